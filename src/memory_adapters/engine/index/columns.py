"""Containers that grow by appending, for the index."""

from collections.abc import Hashable
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

_Value = TypeVar("_Value", bound=Hashable)


class Column:
    """A NumPy array with room to grow, so that appending does not copy it each time."""

    def __init__(self, dtype: DTypeLike, width: int | None = None) -> None:
        self._room: NDArray[Any] = np.empty((0,) if width is None else (0, width), dtype)
        self.values = self._room

    def extend(self, new: ArrayLike) -> None:
        new = np.asarray(new, self._room.dtype)
        used = len(self.values)
        needed = used + len(new)
        if needed > len(self._room):
            self._room = np.empty((needed + needed // 4, *self._room.shape[1:]), self._room.dtype)
            self._room[:used] = self.values
        self._room[used:needed] = new
        self.values = self._room[:needed]

    @property
    def nbytes(self) -> int:
        return self._room.nbytes


class Codes(Generic[_Value]):
    """Numbers each distinct value, so that a column can hold it."""

    def __init__(self) -> None:
        self.values: list[_Value] = []
        self._codes: dict[_Value, int] = {}

    def code(self, value: _Value) -> int:
        code = self._codes.setdefault(value, len(self.values))
        if code == len(self.values):
            self.values.append(value)
        return code

    def find(self, value: _Value) -> int:
        """The value's code, or -1, which no value has."""
        return self._codes.get(value, -1)
