"""What the engine asks of an embedder, and the two kinds that need no model of ours."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from memory_adapters.errors import BackendUnavailable, InvalidInput

WORDS_ONLY = "none"

Vectors = NDArray[np.float32]
"""A row of length 1 for each text. The width is 0 where only words are matched."""


class Encoder(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def loads_by_name(self) -> bool:
        """Whether its name is enough to find it again."""

    def encode(self, passages: Sequence[str]) -> Vectors:
        """Takes at least one text. No text's vector depends on the others."""

    def encode_queries(self, texts: Sequence[str]) -> Vectors:
        """The same for queries, which some models read differently."""


def unit(vector: NDArray[np.float32]) -> NDArray[np.float32]:
    length = np.linalg.norm(vector)
    return vector / length if length else vector


class WordsOnly:
    name = WORDS_ONLY
    loads_by_name = True

    def encode(self, passages: Sequence[str]) -> Vectors:
        return np.empty((len(passages), 0), np.float32)

    def encode_queries(self, texts: Sequence[str]) -> Vectors:
        return self.encode(texts)


class UsersEncoder:
    """Wraps a caller's object with `name` and `embed(texts)`, and checks what it returns."""

    loads_by_name = False

    def __init__(self, name: str, embedder: Any) -> None:
        self.name = name
        self._embedder = embedder

    def encode(self, passages: Sequence[str]) -> Vectors:
        try:
            returned = list(self._embedder.embed(list(passages)))
        except Exception as error:
            raise BackendUnavailable(f"The embedder {self.name!r} failed: {error!r}") from error
        fault = InvalidInput(
            f"The embedder {self.name!r} must return one vector of finite numbers for each text, "
            "all of one width."
        )
        try:
            vectors = np.asarray(returned, dtype=np.float32)
        except (TypeError, ValueError) as error:
            raise fault from error
        well_formed = vectors.ndim == 2 and len(vectors) == len(passages) and vectors.size
        if not well_formed or not np.isfinite(vectors).all():
            raise fault
        return np.array([unit(vector) for vector in vectors])

    def encode_queries(self, texts: Sequence[str]) -> Vectors:
        return self.encode(texts)
