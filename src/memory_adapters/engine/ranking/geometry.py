"""How a namespace's vectors lie: what they all have in common, and where they mostly differ."""

import numpy as np
from numpy.typing import NDArray

from memory_adapters.engine.index.vectors import Vectors

Floats = NDArray[np.float32]

_WEIGHT_OF_USUAL_CENTRE = 20  # In memories: the mean of three says little about what is usual.
_COMPARED = 24


class Geometry:
    def __init__(self, sample: Vectors, usual: Floats, made_from: object) -> None:
        """`usual` is the embedder's mean vector for everyday text, or empty if unknown."""
        self.made_from = made_from
        units, count = sample.units(), len(sample.rows)
        total = units.sum(axis=0)
        if not len(usual):
            # Another embedder's scale has to be told from the least alike of these memories.
            few = sample.take(np.arange(0, count, count // _COMPARED + 1))
            pairs = np.sort(few.cosines(few), axis=None)
            unrelated = np.clip(pairs[len(pairs) // 10], 0, 0.95) * min(count - 1, 2) / 2
            usual = total * np.float32(unrelated**0.5 / (np.linalg.norm(total) or 1))
        weight = _WEIGHT_OF_USUAL_CENTRE
        self.centre: Floats = (total + weight * usual) / (count + weight)
        self.unrelated = float(usual @ usual)
        """The cosine that this embedder gives to unrelated texts."""
        self._sample = units - self.centre
        ridge = np.eye(count, dtype=np.float32) * (1 - self.unrelated)
        self._inverse = np.linalg.inv(self._sample @ self._sample.T + ridge)
        self.nbytes = self._sample.nbytes + self._inverse.nbytes

    def whitened(self, vector: Floats) -> Floats:
        """Centred, of length 1, and shrunk along the directions that many memories share, as rare
        words count for more than common ones. This is ridge whitening in its dual form."""
        centred = vector - self.centre
        rest = centred - self._inverse @ (self._sample @ centred) @ self._sample
        return np.asarray(rest / (np.linalg.norm(rest) + 1e-6), np.float32)
