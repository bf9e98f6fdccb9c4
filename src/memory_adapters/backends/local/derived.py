"""The `Derived` protocol on the local engine."""

from memory_adapters.backends.local.basics import Basics
from memory_adapters.core.derivation import derived_compartment
from memory_adapters.core.namespaces import Namespace, owner_of
from memory_adapters.engine.derived import writing
from memory_adapters.engine.derived.compartments import lock_beside, name_beside
from memory_adapters.engine.embedding import encoders
from memory_adapters.engine.embedding.entries import make_entries
from memory_adapters.engine.tables import erasure
from memory_adapters.engine.tables.namespaces import Space, Spaces
from memory_adapters.errors import InvalidInput
from memory_adapters.protocols.messages import DerivedBatch


class LocalDerived(Basics):
    def hold_derived(self, namespace: Namespace, run: str, seconds: float, renew: bool) -> bool:
        if owner_of(namespace) != namespace:
            raise InvalidInput("A compartment has no derived items of its own.")

        def hold(spaces: Spaces, owner: Space) -> bool:
            name = name_beside(owner.name)
            derived = lock_beside(spaces, owner) if renew else spaces.lock_name(name)
            return bool(derived and writing.hold(spaces.transaction, derived, run, seconds, renew))

        return bool(self._write_spaces(namespace, hold))

    def write_derived(self, namespace: Namespace, run: str, batch: DerivedBatch) -> bool:
        self.access.require_write()
        entries, width = make_entries([draft.content for draft in batch.add], self.encoder)

        def write(spaces: Spaces, owner: Space) -> bool:
            transaction, derived = spaces.transaction, lock_beside(spaces, owner)
            if derived is None:
                return False
            if entries:
                encoders.record_or_require(transaction, self.encoder, width)
            erasure.purge_expired(transaction, derived)
            return writing.write(transaction, owner, derived, self.access, run, batch, entries)

        return bool(self._write_spaces(namespace, write))

    def distilled(self, namespace: Namespace) -> list[str]:
        with self._reading() as spaces:
            derived = spaces.find(derived_compartment(namespace))
            return writing.distilled(spaces.transaction, derived) if derived else []

    def drop_derived(self, namespace: Namespace) -> None:
        self._forget(derived_compartment(namespace), children=False)
