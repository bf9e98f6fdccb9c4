"""The private protocol for derived items."""

from typing import Protocol


class Derived(Protocol):
    pass
