"""Finds, at query time, the later statements that revise a search's best hits."""

from memory_adapters.engine.supersession.ordering import FEWEST_RANKED, Placed, settle
from memory_adapters.engine.supersession.shelf import Shelf

__all__ = ["FEWEST_RANKED", "Placed", "Shelf", "settle"]
