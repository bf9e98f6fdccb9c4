"""Finds, at query time, the later statements that revise a search's best hits."""

from memory_adapters.engine.revisions.ordering import MIN_RANKED, Placed, settle
from memory_adapters.engine.revisions.shelf import Shelf

__all__ = ["MIN_RANKED", "Placed", "Shelf", "settle"]
