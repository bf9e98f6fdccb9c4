"""The fitted model: a weighted sum of signals, plus one small layer for how they combine."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]


def chance(log_odds: Matrix) -> Matrix:
    return np.asarray((1 + np.tanh(log_odds / 2)) / 2)


@dataclass(frozen=True)
class Network:
    """output = bias + direct · x + outer · tanh(inner · x + offsets), with x the signals."""

    names: tuple[str, ...]
    direct: Matrix
    inner: Matrix
    """A row for each unit, and a column for each signal."""
    offsets: Matrix
    outer: Matrix
    bias: float = 0.0

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        rows = np.array(list(data["signals"].values()))
        offsets, outer = np.array(data["offsets"]), np.array(data["outer"])
        return cls(tuple(data["signals"]), rows[:, 0], rows[:, 1:].T, offsets, outer, data["bias"])

    def to_json(self) -> dict[str, Any]:
        """Each signal's direct weight comes first, then its weight in each unit."""
        rows = np.column_stack([self.direct, self.inner.T]).round(4).tolist()
        return {
            "signals": dict(zip(self.names, rows, strict=True)),
            "offsets": self.offsets.round(4).tolist(),
            "outer": self.outer.round(4).tolist(),
            "bias": round(self.bias, 4),
        }

    def _units(self, values: Matrix) -> Matrix:
        return self.inner @ values + self.offsets[:, None]

    def __call__(self, values: Matrix) -> Matrix:
        """From a row for each signal and a column for each case, to a number for each case."""
        return self.bias + self.direct @ values + self.outer @ np.tanh(self._units(values))

    def contributions(self, values: Matrix, baseline: Matrix) -> Matrix:
        """What each signal adds to the output for one column of `baseline`. They sum exactly.

        A unit's change is shared among the signals as they shared in the change of its input.
        """
        start, end = self._units(baseline), self._units(values)
        change = end - start
        moved = np.abs(change) > 1e-9
        slopes = (np.tanh(end) - np.tanh(start)) / np.where(moved, change, 1)
        weights = self.direct[:, None] + self.inner.T @ (slopes * self.outer[:, None])
        parts: Matrix = weights * (values - baseline)
        return parts
