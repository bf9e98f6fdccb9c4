"""Keeps passages' embeddings in a file, so that a second run of a benchmark need not make them."""

import hashlib
import os
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial

import numpy as np

from memory_adapters.engine.embedding.interface import Vectors
from memory_adapters.engine.embedding.model_files import DEFAULT_MODEL, files_from_hub
from memory_adapters.engine.embedding.onnx_encoder import OnnxEncoder
from memory_adapters.errors import InvalidInput


class CachingEncoder(OnnxEncoder):
    """A model from the hub, for `Client(embedder=...)`. Queries are always embedded afresh."""

    def __init__(self, path: str | os.PathLike[str], model: str = DEFAULT_MODEL) -> None:
        super().__init__(model, partial(files_from_hub, model), loads_by_name=True)
        self._path = path
        try:
            with closing(self._connect()) as cache:
                cache.execute(
                    "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)"
                )
        except sqlite3.Error as error:
            raise InvalidInput(f"{path} cannot serve as an embedding cache: {error}") from error

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(self._path, timeout=60)

    def encode(self, passages: Sequence[str]) -> Vectors:
        return self.cached(passages, super().encode, self.name)

    def cached(
        self, texts: Sequence[str], encode: Callable[[list[str]], Vectors], label: str
    ) -> Vectors:
        """Calls `encode` for the texts that the file does not yet hold under this label."""
        keys = {text: hashlib.sha256(f"{label}\0{text}".encode()).digest()[:16] for text in texts}
        select = "SELECT vector FROM vectors WHERE key = ?"
        with closing(self._connect()) as cache, cache:
            rows = {text: cache.execute(select, (key,)).fetchone() for text, key in keys.items()}
            if missing := [text for text, row in rows.items() if row is None]:
                rows |= zip(missing, ((each.tobytes(),) for each in encode(missing)), strict=True)
                made = [(keys[text], *rows[text]) for text in missing]
                cache.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", made)
        return np.array([np.frombuffer(rows[text][0], np.float32) for text in texts])
