"""An optional layer of facts, summaries and a graph, which a language model derives from turns."""

from memory_adapters.core.derivation import Derivation
from memory_adapters.distill.chat_endpoint import ChatEndpoint
from memory_adapters.distill.distiller import Distiller
from memory_adapters.distill.models import Estimate, Ledger, Prices
from memory_adapters.distill.store import derived_items, drop_derived

__all__ = [
    "ChatEndpoint",
    "Derivation",
    "Distiller",
    "Estimate",
    "Ledger",
    "Prices",
    "derived_items",
    "drop_derived",
]
