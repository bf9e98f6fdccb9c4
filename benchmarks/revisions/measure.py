"""Measures revisions without a key on model-labelled pairs, each stored among 40 unrelated facts.

python -m benchmarks.revisions.measure [PAIRS.json] [--embedder none]
"""

import argparse
import json
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path

from memory_adapters import Client

HERE = Path(__file__).parent
_START = datetime(2025, 1, 1, tzinfo=UTC)


def _item(text: str, day: int) -> dict:
    return {"content": text, "speaker": "user", "session": text, "at": _START + timedelta(days=day)}


def judge(mem: Client, pair: dict[str, str]) -> dict[str, bool]:
    old, new = mem.store_many([_item(pair["earlier"], 30), _item(pair["later"], 180)])
    hits, block = mem.search(pair["question"], 10), mem.context(pair["question"])
    mem.delete([old, new])
    marks = {hit.memory.id: hit.superseded_by for hit in hits if hit.superseded_by}
    outcome = {
        "an unrelated fact is in a mark": any(each != (old.id, new.id) for each in marks.items())
    }
    if pair["relation"] != "revises":
        return outcome | {"true fact marked outdated": old.id in marks}
    return outcome | {
        "revision marked": marks.get(old.id) == new.id,
        "current one is the first hit": bool(hits) and hits[0].memory.id == new.id,
        "current one is in the prompt": new.content in block,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", nargs="?", type=Path, default=HERE / "held_out.json")
    parser.add_argument("--embedder")
    arguments = parser.parse_args()
    counts, totals = Counter(), Counter()
    with Client(backend=":memory:", embedder=arguments.embedder) as mem:
        distractors = (HERE / "distractors.txt").read_text(encoding="utf-8").splitlines()
        mem.store_many([_item(text, 9 * number) for number, text in enumerate(distractors)])
        for pair in json.loads(arguments.pairs.read_bytes()):
            language = "English" if pair["lang"] == "en" else "other languages"
            for name, happened in judge(mem, pair).items():
                totals[language, name] += 1
                counts[language, name] += happened
    for key, total in sorted(totals.items()):
        print(f"{', '.join(key)}: {counts[key]} of {total} ({counts[key] / total:.3f})")


if __name__ == "__main__":
    main()
