"""Disk and time of a long LangGraph chat with BecomerSaver, beside SqliteSaver.

    python benchmarks/checkpoints.py [--turns 200] [--words 40] [--rounds 3]

The two savers take turns, one chat turn each, so that a busy machine slows both alike. Disk is the
size of each one's files once it is closed. Every checkpoint is then read back and compared.
"""

import argparse
import random
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph

from memory_adapters import Client
from memory_adapters.langgraph import BecomerSaver

THREAD: Any = {"configurable": {"thread_id": "chat"}}


def text(seed: str, words: int) -> str:
    draw = random.Random(seed)
    letters = "abcdefghijklmnopqrstuvwxyz"
    return " ".join("".join(draw.choices(letters, k=draw.randint(2, 7))) for _ in range(words))


def chat_graph(saver: Any, words: int) -> Any:
    def reply(state: MessagesState) -> dict[str, Any]:
        return {"messages": [AIMessage(text(f"reply {len(state['messages'])}", words))]}

    builder = StateGraph(MessagesState).add_node(reply).add_edge(START, "reply")
    return builder.compile(checkpointer=saver)


def chat(savers: dict[str, Any], turns: int, words: int) -> dict[str, float]:
    """The seconds that each saver's chat took."""
    graphs = [(name, chat_graph(saver, words)) for name, saver in savers.items()]
    seconds = dict.fromkeys(savers, 0.0)
    for turn in range(turns):
        question = text(f"question {turn}", words)
        graphs.reverse()
        for name, graph in graphs:
            start = time.perf_counter()
            graph.invoke({"messages": [HumanMessage(question)]}, THREAD)
            seconds[name] += time.perf_counter() - start
    return seconds


def contents(saver: Any) -> list[list[str]]:
    return [
        [message.content for message in each.checkpoint["channel_values"].get("messages", [])]
        for each in saver.list(THREAD)
    ]


def one_round(turns: int, words: int, *, verify: bool) -> dict[str, tuple[int, float]]:
    """Each saver's bytes and seconds."""
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = Path(folder, "BecomerSaver.db"), Path(folder, "SqliteSaver.db")
        with Client(backend=ours) as client, SqliteSaver.from_conn_string(str(theirs)) as peer:
            savers = {"BecomerSaver": BecomerSaver(client=client), "SqliteSaver": peer}
            seconds = chat(savers, turns, words)
            del savers
            if verify and contents(BecomerSaver(client=client)) != contents(peer):
                raise SystemExit("The two savers' checkpoints differ.")
        return {
            name: (sum(file.stat().st_size for file in Path(folder).glob(f"{name}.db*")), taken)
            for name, taken in seconds.items()
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--turns", type=int, default=200)
    parser.add_argument("--words", type=int, default=40, help="in each message")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    ratios = []
    for number in range(options.rounds):
        results = one_round(options.turns, options.words, verify=number == 0)
        for name, (size, seconds) in results.items():
            print(f"{name:14}{size / 1e6:8.2f} MB{seconds:8.2f} s")
        (our_size, our_time), (their_size, their_time) = results.values()
        ratios.append((their_size / our_size, our_time / their_time))
    disk, duration = map(statistics.median, zip(*ratios, strict=True))
    print(f"Median: 1/{disk:.0f} of SqliteSaver's disk, {duration:.2f} of its time.")


if __name__ == "__main__":
    main()
