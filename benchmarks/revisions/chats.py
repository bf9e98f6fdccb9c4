"""Measures what supersession costs and changes on LoCoMo, LongMemEval or BEAM.

python benchmarks/revisions/chats.py PATH [--cache FILE] [--every N] [--pooled N] [--show]

Each question is ranked once, and scored on the order before the step and the order after it.
"""

import argparse
import time
from collections import defaultdict
from itertools import islice
from statistics import fmean
from unittest.mock import patch

from memory_adapters import Client
from memory_adapters.bench.dataset import Conversation
from memory_adapters.bench.embedding_cache import CachingEncoder
from memory_adapters.bench.readers import read_conversations
from memory_adapters.engine import search, supersession


class Watch:
    """Stands in for the step, to time it and to keep the order that it was given."""

    def __call__(self, query, shelves, ranked, pinned):
        self.before = [shelves[each.source][each.slot].id for each in ranked]
        start = time.thread_time()
        placed = supersession.settle(query, shelves, ranked, pinned)
        self.milliseconds = (time.thread_time() - start) * 1000
        return placed


def pooled(conversations, size):
    """One namespace of `size` turns, for timing. Its questions cite no evidence."""
    items, questions = [], []
    for conversation in conversations:
        items += conversation.items
        questions += [type(each)(text=each.text, kind=each.kind) for each in conversation.questions]
        if len(items) >= size:
            break
    return Conversation(dataset="pooled", name="pooled", items=items[:size], questions=questions)


def measure(conversation, embedder, figures, show):
    with (
        Client(backend=":memory:", embedder=embedder) as mem,
        patch.object(search, "settle", Watch()) as watch,
    ):
        items, turn_of = conversation.items, {}
        for start in range(0, len(items), 5_000):
            stored = mem.store_many(items[start : start + 5_000])
            turn_of |= {memory.id: turn for turn, memory in enumerate(stored, start)}
        for question in conversation.questions:
            start = time.thread_time()
            hits = mem.search(question.text, 10, now=question.now, min_confidence=0)
            figures["milliseconds in the search"].append((time.thread_time() - start) * 1000)
            figures["milliseconds in the step"].append(watch.milliseconds)
            figures["share of hits marked"] += [bool(hit.superseded_by) for hit in hits]
            for name, ids in ("before", watch.before), ("after", [hit.memory.id for hit in hits]):
                score(question, [turn_of[id] for id in ids], name, figures)
            for hit in hits:
                if show and hit.superseded_by:
                    later = mem.get(hit.superseded_by).content
                    print(f"{question.text}\n  {hit.memory.content!r:.400}\n  {later!r:.400}")


def score(question, turns, name, figures):
    if question.answerable and question.evidence:
        found = len(question.evidence.intersection(turns)) / len(question.evidence)
        figures[f"evidence recall@10, {name}"].append(found)
    if question.stale and question.current:
        first = next((turn for turn in turns if turn in question.stale | question.current), None)
        figures[f"current turn before the stale one, {name}"].append(first in question.current)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path")
    parser.add_argument("--cache", help="an embedding cache; without one, words alone are used")
    parser.add_argument("--every", type=int, default=1, help="take every Nth conversation")
    parser.add_argument("--updates", action="store_true", help="only those with knowledge updates")
    parser.add_argument("--pooled", type=int, help="time one namespace of this many turns")
    parser.add_argument("--show", action="store_true", help="print each marked hit")
    arguments = parser.parse_args()
    conversations = islice(read_conversations(arguments.path), 0, None, arguments.every)
    if arguments.updates:
        conversations = (each for each in conversations if any(q.stale for q in each.questions))
    if arguments.pooled:
        conversations = [pooled(conversations, arguments.pooled)]
    embedder = CachingEncoder(arguments.cache) if arguments.cache else "none"
    figures = defaultdict(list)
    for conversation in conversations:
        measure(conversation, embedder, figures, arguments.show)
    for name, values in sorted(figures.items()):
        print(f"{name}: {fmean(values):.4f} (of {len(values)})")


if __name__ == "__main__":
    main()
