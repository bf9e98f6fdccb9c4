"""Quantised vectors that are compared as if their lengths were 1."""

from typing import NamedTuple, Self

import numpy as np
import simsimd
from numpy.typing import NDArray

Products = NDArray[np.float32]


class Vectors(NamedTuple):
    """SimSIMD takes the products, so that equal rows give equal bits and no thread pool wakes."""

    rows: NDArray[np.int8]
    inverse_lengths: NDArray[np.float32]

    @classmethod
    def of(cls, rows: NDArray[np.int8]) -> Self:
        squares = np.asarray(simsimd.dot(rows, rows), np.float32).reshape(-1)
        return cls(rows, np.reciprocal(np.sqrt(np.maximum(squares, np.float32(1)))))

    def take(self, places: NDArray[np.intp]) -> "Vectors":
        return Vectors(self.rows.take(places, axis=0), self.inverse_lengths.take(places))

    def units(self) -> NDArray[np.float32]:
        units: NDArray[np.float32] = self.rows * self.inverse_lengths[:, None]
        return units

    def cosines(self, others: "Vectors") -> Products:
        """A row for each of these, and a column for each of the others."""
        return others._times(self.rows, self.inverse_lengths[:, None])

    def paired_cosines(self, others: "Vectors") -> Products:
        """Of each with the one in the same row of the others."""
        products: Products = np.asarray(simsimd.dot(self.rows, others.rows), np.float32).reshape(-1)
        return products * self.inverse_lengths * others.inverse_lengths

    def products(self, probes: NDArray[np.float32]) -> Products:
        """A row for each probe, which may have any length, and a column for each of these."""
        steps = np.abs(probes).max(axis=1, keepdims=True) / 127 + 1e-12
        return self._times(np.rint(probes / steps).astype(np.int8), steps)

    def _times(self, rows: NDArray[np.int8], scales: NDArray[np.float32]) -> Products:
        if not len(self.rows):
            return np.empty((len(rows), 0), np.float32)
        products: Products = np.asarray(simsimd.cdist(rows, self.rows, "dot", out_dtype="float32"))
        products *= self.inverse_lengths
        products *= scales
        return products
