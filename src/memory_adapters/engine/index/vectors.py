"""Quantised vectors that are compared as if their lengths were 1."""

from typing import NamedTuple, Self

import numpy as np
import simsimd
from numpy.typing import NDArray

Cosines = NDArray[np.float32]


class Directions(NamedTuple):
    """SimSIMD takes the products: equal rows give equal bits, and no thread pool wakes."""

    vectors: NDArray[np.int8]
    inverse_lengths: NDArray[np.float32]

    @classmethod
    def of(cls, vectors: NDArray[np.int8]) -> Self:
        squares = np.asarray(simsimd.dot(vectors, vectors), np.float32).reshape(-1)
        return cls(vectors, np.reciprocal(np.sqrt(np.maximum(squares, np.float32(1)))))

    def take(self, rows: NDArray[np.intp]) -> "Directions":
        return Directions(self.vectors.take(rows, axis=0), self.inverse_lengths.take(rows))

    def cosines(self, others: "Directions") -> Cosines:
        """A row for each of these, and a column for each of the others."""
        products = simsimd.cdist(self.vectors, others.vectors, "dot", out_dtype="float32")
        cosines: Cosines = np.asarray(products)
        cosines *= others.inverse_lengths
        cosines *= self.inverse_lengths[:, None]
        return cosines

    def paired_cosines(self, others: "Directions") -> Cosines:
        """Of each with the one in the same row of the others."""
        products = np.asarray(simsimd.dot(self.vectors, others.vectors), np.float32).reshape(-1)
        cosines: Cosines = products * self.inverse_lengths * others.inverse_lengths
        return cosines

    def mean_cosines(self) -> Cosines:
        """Of each with all of these, itself among them."""
        floats = self.vectors.astype(np.float32)
        centre = self.inverse_lengths @ floats / len(floats)
        products = simsimd.cdist(centre[None], floats, "dot", out_dtype="float32")
        cosines: Cosines = np.asarray(products)[0] * self.inverse_lengths
        return cosines
