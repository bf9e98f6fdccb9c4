"""Keeps passages' embeddings in a file, so that a second run of a benchmark need not make them."""

import hashlib
import os
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from functools import partial

import numpy as np

from memory_adapters.engine.embedding.interface import Vectors
from memory_adapters.engine.embedding.model_files import DEFAULT_MODEL, files_from_hub
from memory_adapters.engine.embedding.onnx_encoder import OnnxEncoder
from memory_adapters.errors import InvalidInput

_TABLE = "embeddings_v2"


class CachingEncoder(OnnxEncoder):
    """The default model, for `Client(embedder=...)`. Queries are always embedded afresh."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        super().__init__(DEFAULT_MODEL, partial(files_from_hub, DEFAULT_MODEL), loads_by_name=True)
        self._path = path
        try:
            with closing(self._connect()) as cache:
                cache.execute(
                    f"CREATE TABLE IF NOT EXISTS {_TABLE} (digest BLOB PRIMARY KEY, vector BLOB)"
                )
        except sqlite3.Error as error:
            raise InvalidInput(f"{path} cannot serve as an embedding cache: {error}") from error

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(self._path, timeout=60)

    def encode(self, passages: Sequence[str]) -> Vectors:
        select = f"SELECT vector FROM {_TABLE} WHERE digest = ?"
        with closing(self._connect()) as cache, cache:
            rows = {text: cache.execute(select, (_digest(text),)).fetchone() for text in passages}
            if missing := [text for text, row in rows.items() if row is None]:
                made = [(vector.tobytes(),) for vector in super().encode(missing).astype("<f2")]
                rows.update(zip(missing, made, strict=True))
                cache.executemany(
                    f"INSERT OR IGNORE INTO {_TABLE} VALUES (?, ?)",
                    [(_digest(text), *rows[text]) for text in missing],
                )
        return np.array([np.frombuffer(rows[text][0], "<f2") for text in passages], np.float32)


def _digest(text: str) -> bytes:
    return hashlib.sha1(text.encode(), usedforsecurity=False).digest()
