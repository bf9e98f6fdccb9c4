"""The private protocol for derived items, which are read as a compartment's memories."""

from typing import Annotated, Protocol

from pydantic import Field

from memory_adapters.derivation import Derivation, Source
from memory_adapters.fields import Flag, Label, NamespaceField, Record

_MOST_IN_A_BATCH = 5_000

Id = Annotated[str, Field(pattern="^[0-9a-f]{20}$")]
Ids = Annotated[list[Id], Field(max_length=_MOST_IN_A_BATCH)]
LeaseSeconds = Annotated[float, Field(ge=0, le=600)]


class Draft(Record):
    """A derived item. Its speaker, session, time, metadata and expiry come from its sources."""

    id: Id
    content: Label
    derived: Derivation


class Reading(Record):
    """A turn that the model has read."""

    source: Source
    items: Ids
    """What stands for the turn. If one of these goes, the turn is read again."""


class DerivedBatch(Record):
    add: list[Draft] = Field(default_factory=list, max_length=_MOST_IN_A_BATCH)
    remove: Ids = Field(default_factory=list)
    read: list[Reading] = Field(default_factory=list, max_length=_MOST_IN_A_BATCH)


class Derived(Protocol):
    def hold_derived(
        self, namespace: NamespaceField, run: Id, seconds: LeaseSeconds, renew: Flag
    ) -> bool:
        """Become the only run that may write, for so long; 0 lets go. False if another is.

        A renewal fails once the run has lost its hold, as it does to `forget`.
        """

    def write_derived(self, namespace: NamespaceField, run: Id, batch: DerivedBatch) -> bool:
        """Apply all of it; or nothing, if the run has lost its hold or a source has changed."""

    def distilled(self, namespace: NamespaceField) -> list[str]:
        """The ids of the turns that have been read, and need not be read again."""

    def drop_derived(self, namespace: NamespaceField) -> None:
        """Erase every derived item, and the record of what was read."""
