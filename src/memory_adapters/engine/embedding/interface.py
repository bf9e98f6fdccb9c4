"""What the engine asks of an embedder, and the two kinds that need no model of ours."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from memory_adapters.errors import BackendUnavailable, InvalidInput

WORDS_ONLY = "none"


class Embedding(NamedTuple):
    vector: NDArray[np.float32]
    """Of length 1, or empty where only words are matched."""
    token_ids: NDArray[np.uint16] = np.empty(0, np.uint16)
    """The tokens that carry meaning. Only the default model gives them."""
    token_signs: NDArray[np.uint8] = np.empty((0, 0), np.uint8)
    """A row for each of them: the signs of its vector, as packed bits."""


class QueryEmbedding(NamedTuple):
    vector: NDArray[np.float32]
    token_vectors: NDArray[np.float32] | None = None
    """A row for each token that carries meaning. Only the default model gives them."""
    token_words: Sequence[str] = ()
    """The word that each of those tokens is part of."""
    token_ids: Sequence[int] = ()
    """The vocabulary is in order of frequency, so a higher id is a rarer token."""


class Encoder(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def loads_by_name(self) -> bool:
        """Whether its name is enough to find it again."""

    def encode(self, passages: Sequence[str]) -> list[Embedding]: ...

    def encode_query(self, text: str) -> QueryEmbedding: ...


def pack_signs(vectors: NDArray[np.float32]) -> NDArray[np.uint8]:
    return np.packbits(vectors > 0, axis=1)


def unit(vector: NDArray[np.float32]) -> NDArray[np.float32]:
    length = np.linalg.norm(vector)
    return vector / length if length else vector


class WordsOnly:
    name = WORDS_ONLY
    loads_by_name = True

    def encode(self, passages: Sequence[str]) -> list[Embedding]:
        return [Embedding(np.empty(0, np.float32))] * len(passages)

    def encode_query(self, text: str) -> QueryEmbedding:
        return QueryEmbedding(np.empty(0, np.float32))


class UsersEncoder:
    """Wraps a caller's object with `name` and `embed(texts)`, and checks what it returns."""

    loads_by_name = False

    def __init__(self, name: str, embedder: Any) -> None:
        self.name = name
        self._embedder = embedder

    def encode(self, passages: Sequence[str]) -> list[Embedding]:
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
        return [Embedding(unit(vector)) for vector in vectors]

    def encode_query(self, text: str) -> QueryEmbedding:
        return QueryEmbedding(self.encode([text])[0].vector)
