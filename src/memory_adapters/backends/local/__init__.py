"""The backend that runs the engine in this process, on SQLite or PostgreSQL."""

from memory_adapters.backends.local.records import LocalRecords
from memory_adapters.backends.local.state import LocalState


class LocalBackend(LocalRecords, LocalState):
    """Meets every protocol, with one part for each. The protocols say what the methods do."""
