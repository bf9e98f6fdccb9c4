"""Moves memories in and out: our own exports, tables, notes, chat histories and Mem0's output."""

from memory_adapters.transfer.exporting import export_database, export_memories
from memory_adapters.transfer.importing import import_database, import_memories
from memory_adapters.transfer.report import ImportReport

__all__ = [
    "ImportReport",
    "export_database",
    "export_memories",
    "import_database",
    "import_memories",
]
