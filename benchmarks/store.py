"""Time of a search under one user's prefix with BecomerStore, beside SqliteStore.

    python benchmarks/store.py [--items 3000 30000 300000] [--per-user 100]

Both stores get the same items, and the same stand-in for an embedding model, which costs next to
nothing: what is timed is the store. They take turns, and it is CPU time, so that a busy machine
does not decide the result.
SqliteStore needs a Python whose sqlite3 can load extensions to search by a query. Without one it
ignores the query, and the table says so.
"""

import argparse
import random
import sqlite3
import statistics
import tempfile
import time
import zlib
from pathlib import Path

import numpy as np
from langgraph.store.base import BaseStore, PutOp
from langgraph.store.sqlite import SqliteStore
from more_itertools import chunked

from memory_adapters import Client
from memory_adapters.langgraph import BecomerStore

WIDTH = 384
VECTORS = np.random.default_rng(0).normal(size=(4096, WIDTH)).astype(np.float32)
WORDS = [f"word{number}" for number in range(2000)]
NESTED = {"about.topic": 3}
SEARCHES = {
    "prefix": {},
    "nested filter": {"filter": NESTED},
    "query": {"query": "word1 word22 word333"},
    "nested filter and query": {"filter": NESTED, "query": "word1 word22 word333"},
}
PEER_HAS_VECTORS = hasattr(sqlite3.Connection, "enable_load_extension")


class Embedder:
    name = "lookup"

    def embed(self, texts: list[str]) -> list[list[float]]:
        return VECTORS[[zlib.crc32(text.encode()) % len(VECTORS) for text in texts]].tolist()


def fill(stores: list[BaseStore], users: range, per_user: int) -> None:
    """Users take turns, so that one user's items lie scattered among the others'."""
    draw = random.Random(users.start)
    ops = (
        PutOp(
            ("memories", f"user{user}"),
            f"item{number}",
            {"text": " ".join(draw.sample(WORDS, 12)), "about": {"topic": number % 10}},
        )
        for number in range(per_user)
        for user in users
    )
    for batch in chunked(ops, 2000):
        for store in stores:
            store.batch(batch)


def milliseconds(stores: list[BaseStore], users: int, options: dict) -> list[float]:
    """Each store's median over 200 users picked at random."""
    draw, times = random.Random(0), [[] for _ in stores]
    for _ in range(200):
        prefix, counts = ("memories", f"user{draw.randrange(users)}"), set()
        for store, own in zip(stores, times, strict=True):
            start = time.process_time()
            found = store.search(prefix, **options)
            own.append(time.process_time() - start)
            counts.add(sum(item.namespace == prefix for item in found))
        if len(counts) > 1 or 0 in counts:
            raise SystemExit(f"The stores found {counts} items for {options}.")
    return [1000 * statistics.median(own) for own in times]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--items", type=int, nargs="+", default=[3_000, 30_000, 300_000])
    parser.add_argument("--per-user", type=int, default=100)
    options = parser.parse_args()
    index = {"dims": WIDTH, "embed": Embedder().embed} if PEER_HAS_VECTORS else None
    print(f"{'Items':>8}  {'Search':25}{'BecomerStore':>14}{'SqliteStore':>14}{'Ratio':>7}")
    with (
        tempfile.TemporaryDirectory() as folder,
        Client(backend=Path(folder, "ours.db"), embedder=Embedder()) as client,
        SqliteStore.from_conn_string(str(Path(folder, "peer.db")), index=index) as peer,
    ):
        stores, users = [BecomerStore(client=client), peer], 0
        for items in sorted(options.items):
            fill(stores, range(users, users := items // options.per_user), options.per_user)
            for name, search in SEARCHES.items():
                ours, theirs = milliseconds(stores, users, search)
                note = "  (it ignored the query)" if "query" in search and not index else ""
                times = f"{ours:11.2f} ms{theirs:11.2f} ms{ours / theirs:7.1f}"
                print(f"{items:8}  {name:25}{times}{note}", flush=True)


if __name__ == "__main__":
    main()
