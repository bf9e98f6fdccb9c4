"""The backend that runs the engine in this process, on SQLite or PostgreSQL."""

from memory_adapters.backends.local.derived import LocalDerived
from memory_adapters.backends.local.records import LocalRecords
from memory_adapters.backends.local.state import LocalState
from memory_adapters.backends.local.transfer import LocalTransfer


class LocalBackend(LocalRecords, LocalState, LocalTransfer, LocalDerived):
    """Meets every protocol, with one part for each. The protocols say what the methods do."""
