"""The private protocol for export and import."""

from typing import Protocol


class Transfer(Protocol):
    pass
