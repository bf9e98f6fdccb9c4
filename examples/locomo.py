"""Loads LoCoMo's conversations in one process, and finds the evidence for its questions in another.

python examples/locomo.py locomo10.json
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean

from memory_adapters import Client, MemoryAdaptersError
from memory_adapters.bench.readers import read_conversations


def load(conversations, database):
    for conversation in conversations:
        with Client(backend=database, user_id=conversation.name) as memory:
            # Each item holds a turn's content, speaker, session and date.
            stored = memory.store_many(
                {**item, "metadata": {"turn": turn}} for turn, item in enumerate(conversation.items)
            )
        print(f"{conversation.name}: stored {len(stored)} turns")


def answer(conversations, database):
    recalls = []
    for conversation in conversations:
        with Client(backend=database, user_id=conversation.name) as memory:
            for question in conversation.questions:
                if question.evidence:
                    hits = memory.search(question.text, top_k=10, now=question.now)
                    found = question.evidence & {hit.memory.metadata["turn"] for hit in hits}
                    recalls.append(len(found) / len(question.evidence))
    if not recalls:
        sys.exit("No question there names its evidence.")
    print(f"evidence recall@10: {mean(recalls):.3f} over {len(recalls)} questions")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("path", help="LoCoMo's JSON file, gzipped or not")
    parser.add_argument("--limit", type=int, help="the most conversations to use")
    parser.add_argument("--step", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.step:
        step, database = arguments.step
        conversations = list(read_conversations(arguments.path))[: arguments.limit]
        {"load": load, "answer": answer}[step](conversations, database)
        return
    with tempfile.TemporaryDirectory() as folder:
        database = Path(folder) / "locomo.db"
        for step in ("load", "answer"):  # The two processes share nothing but this file.
            command = [sys.executable, __file__, "--step", step, database, *sys.argv[1:]]
            if failure := subprocess.run(command).returncode:
                sys.exit(failure)


if __name__ == "__main__":
    try:
        main()
    except MemoryAdaptersError as error:
        sys.exit(str(error))
