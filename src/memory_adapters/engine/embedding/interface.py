"""What the engine asks of an embedder, and the one that needs no model."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

WORDS_ONLY = "none"

Vectors = NDArray[np.float32]
"""A row of length 1 for each text. The width is 0 where only words are matched."""


@runtime_checkable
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
