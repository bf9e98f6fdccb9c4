"""The `State` protocol on the local engine."""

from collections.abc import Sequence

from memory_adapters.backends.local.caller import Caller
from memory_adapters.core.namespaces import Namespace
from memory_adapters.engine.tables import state
from memory_adapters.protocols.messages import Span, StateBatch


class LocalState(Caller):
    def read_state(
        self, namespace: Namespace, spans: Sequence[Span]
    ) -> list[list[tuple[bytes, bytes]]]:
        with self._reading() as spaces:
            space = spaces.find(namespace)
            return state.read(spaces.transaction, space, spans) if space else [[] for _ in spans]

    def write_state(self, namespace: Namespace, batch: StateBatch) -> bool:
        return bool(self._write(namespace, lambda tx, space: state.write(tx, space, batch)))
