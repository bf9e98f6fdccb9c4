"""Measures unkeyed supersession on model-labelled pairs, each stored among unrelated facts.

python benchmarks/revisions/measure.py held_out [--embedder none] [--misses]
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from memory_adapters import Client

HERE = Path(__file__).parent
START = datetime(2025, 1, 1, tzinfo=UTC)


class Pair(NamedTuple):
    revises: bool
    earlier: str
    later: str
    question: str


def read_pairs(part: str) -> Iterator[Pair]:
    revises = True
    for line in (HERE / f"{part}.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            revises = line == "[revises]"
        elif not line.startswith("#"):
            yield Pair(revises, *line.split(" | "))


def item(text: str, day: int) -> dict:
    speaker, _, content = text.rpartition("> ")
    return {"content": content, "speaker": speaker or None, "at": START + timedelta(days=day)}


def judge(mem: Client, pair: Pair, *, later_first: bool) -> dict[str, bool]:
    items = [item(pair.earlier, 30), item(pair.later, 180)]
    stored = mem.store_many(items[::-1] if later_first else items)
    old, new = (memory.id for memory in sorted(stored, key=lambda memory: memory.at))
    hits = mem.search(pair.question)
    # Asking with its own words shows a memory's mark even where the question misses it.
    marks = {
        hit.memory.id: hit.superseded_by
        for text in (items[1]["content"], items[0]["content"])
        for hit in mem.search(text)
    }
    mem.delete([old, new])
    marks = {id: later for id, later in marks.items() if later}
    outcome = {"a distractor is involved": any(each != (old, new) for each in marks.items())}
    if not pair.revises:
        return outcome | {"falsely displaced": marks.get(old) == new}
    return outcome | {
        "current comes first": bool(hits) and hits[0].memory.id == new,
        "old one is marked": marks.get(old) == new,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["development", "held_out"])
    parser.add_argument("--embedder")
    parser.add_argument("--misses", action="store_true", help="print each pair that goes wrong")
    arguments = parser.parse_args()
    counts, totals = Counter(), Counter()
    with Client(backend=":memory:", embedder=arguments.embedder) as mem:
        distractors = (HERE / "distractors.txt").read_text(encoding="utf-8").splitlines()
        mem.store_many([item(text, 9 * number) for number, text in enumerate(distractors)])
        for number, pair in enumerate(read_pairs(arguments.part)):
            outcome = judge(mem, pair, later_first=number % 2 == 1)
            totals.update(outcome.keys())
            counts.update(name for name, happened in outcome.items() if happened)
            wanted = ("current comes first", "old one is marked")
            wrong = [name for name, happened in outcome.items() if happened != (name in wanted)]
            if wrong and arguments.misses:
                print(f"{pair.earlier[:70]} | {pair.later[:70]}  ({'; '.join(wrong)})")
    for name, total in totals.items():
        print(f"{name}: {counts[name]} of {total} ({counts[name] / total:.1%})")


if __name__ == "__main__":
    main()
