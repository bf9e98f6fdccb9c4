"""Builds the stores that are searched, once, from embeddings that the work folder keeps."""

import hashlib
import json
import shutil
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.speed.contestants import BARE, OURS, Worker
from benchmarks.speed.systems import USER
from benchmarks.speed.systems.ours import backend_at
from memory_adapters.backends.local import LocalBackend
from memory_adapters.backends.locations import database_location
from memory_adapters.bench.embedding_cache import CachingEncoder
from memory_adapters.client.arguments import new_memory
from memory_adapters.engine import storage
from memory_adapters.engine.embedding.entries import make_entries
from memory_adapters.engine.tables.access import Access

DISTINCT = 20_000
"""Past this many turns, a store of ours repeats their texts and what is derived from them."""
_BATCH = 2_000


def user(number):
    return f"user-{number}"


class Stores:
    def __init__(self, turns, work):
        self.turns, self.work = turns, work
        (work / "home").mkdir(parents=True, exist_ok=True)
        self._encoder = CachingEncoder(work / "embeddings.db")
        self._prepared, self._width = [], 0

    def worker(self, contestant, location):
        return Worker(contestant, location, self.work)

    @contextmanager
    def empty(self):
        with TemporaryDirectory(dir=self.work) as folder:
            yield Path(folder)

    @contextmanager
    def copy(self, contestant, size):
        """A store that may be written to."""
        with self.empty() as folder:
            if contestant is not BARE:
                shutil.copytree(self.built(contestant, size), folder, dirs_exist_ok=True)
            yield folder

    def built(self, contestant, size):
        if contestant is OURS:
            return self.ours(size, lambda folder: self.fill(folder, {USER: range(size)}))
        return self._once(
            f"{contestant.name}-{size}", lambda folder: self._fill_peer(contestant, folder, size)
        )

    def ours(self, label, build):
        return self._once(f"ours-{self._format}-{label}", build)

    def _once(self, name, build):
        folder, done = self.work / name, self.work / f"{name}.done"
        if not done.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            build(folder)
            done.touch()
        return folder

    @cached_property
    def _format(self):
        """Changes with what the engine stores, so that no outdated store is searched."""
        schema = Path(storage.__file__).with_name("sqlite.sql").read_text()
        entries = make_entries([self.turns[n]["content"] for n in range(200)], self._encoder)
        return hashlib.sha256(f"{schema}{entries}".encode()).hexdigest()[:8]

    def _fill_peer(self, contestant, folder, size):
        path = self.work / f"vectors-{size}"
        if not path.with_suffix(".json").exists():
            texts, vectors = [], []
            for batch in self.turns.batches(size):
                texts += [turn["content"] for turn in batch]
                vectors += list(self._encoder.encode(texts[len(vectors) :]))
            np.save(path, vectors)
            path.with_suffix(".json").write_text(json.dumps(texts))
        with self.worker(contestant, folder) as worker:
            worker.time("remember", str(path))
            for batch in self.turns.batches(size):
                worker.time("add", batch)

    def fill(self, location, numbers_by_user):
        """As `store_many` would, but with entries that are derived once for all stores."""
        backend = LocalBackend.open(database_location(backend_at(location)), None, Access())
        for name, numbers in numbers_by_user.items():
            for start in range(0, len(numbers), _BATCH):
                items = [self._item(number) for number in numbers[start : start + _BATCH]]
                with backend._writing() as spaces:
                    backend._add(spaces.transaction, spaces.lock((name,)), items, self._width)
        backend.close()

    def _item(self, number):
        while (start := len(self._prepared)) <= number % DISTINCT:
            memories = [new_memory((USER,), self.turns[n]) for n in range(start, start + 100)]
            entries, self._width = make_entries([each.content for each in memories], self._encoder)
            self._prepared += zip(memories, entries, strict=True)
        memory, entry = self._prepared[number % DISTINCT]
        if number >= DISTINCT:
            memory = memory.model_copy(update={"session": f"{memory.session}-{number // DISTINCT}"})
        return memory, entry
