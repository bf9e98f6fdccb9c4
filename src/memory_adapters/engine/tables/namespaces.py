"""Finds a namespace's row. Every read and write starts here, so aliases and reach apply to all."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from memory_adapters.core.namespaces import Namespace, owner_of
from memory_adapters.engine.storage import Transaction, execute
from memory_adapters.engine.tables import stamps
from memory_adapters.engine.tables.access import Access
from memory_adapters.errors import QuotaExceeded

_SEGMENT_END = b"\xff"  # Never part of UTF-8, so a prefix of bytes is a prefix of whole segments.
_CLOCK_BITS = 32


def encode_name(namespace: Namespace) -> bytes:
    # The default namespace is spelt as one empty segment, so that no other lies below it.
    segments = namespace if owner_of(namespace) else ("", *namespace)
    return b"".join(segment.encode() + _SEGMENT_END for segment in segments)


def decode_name(name: bytes) -> Namespace:
    segments = tuple(segment.decode() for segment in name.split(_SEGMENT_END)[:-1])
    return segments if segments[0] else segments[1:]


def name_range(name: bytes) -> tuple[bytes, bytes]:
    """The bounds, the first inclusive, of this name and all names below it."""
    return name, name + _SEGMENT_END


@dataclass(slots=True)
class Space:
    """A namespace's row in `spaces`."""

    id: int
    name: bytes
    stamp: int
    clock: int
    erased: int
    touched: set[str] = field(default_factory=set, compare=False)
    """The ids of the memories whose rows this transaction has changed or removed."""

    def __post_init__(self) -> None:
        self.clock = max(self.clock, self.numbers[0])

    @property
    def namespace(self) -> Namespace:
        return decode_name(self.name)

    @property
    def numbers(self) -> tuple[int, int]:
        """The least and the greatest number that a row of this space can have."""
        return self.id << _CLOCK_BITS, ((self.id + 1) << _CLOCK_BITS) - 1

    def tick(self) -> int:
        if self.clock == self.numbers[1]:
            raise QuotaExceeded(f"A namespace takes 2**{_CLOCK_BITS} changes; this one is full.")
        self.clock += 1
        return self.clock


SPACE_COLUMNS = "id, name, stamp, clock, erased"
_SELECT = f"SELECT {SPACE_COLUMNS} FROM spaces WHERE tenant = ? AND "


class Spaces:
    """The namespaces that one caller uses within one transaction."""

    def __init__(self, transaction: Transaction, access: Access) -> None:
        self.transaction = transaction
        self.access = access
        self._locked: dict[bytes, tuple[Space, int]] = {}

    def resolve(self, namespace: Namespace) -> bytes:
        """The stored name that this namespace means, once aliases are followed."""
        name = encode_name(namespace)
        user = name[: name.index(_SEGMENT_END) + 1]
        for (target,) in self.transaction.execute(
            "SELECT target FROM aliases WHERE tenant = ? AND name = ?", (self.access.tenant, user)
        ):
            name = target + name[len(user) :]
        if self.access.namespaces is not None:
            self.access.require_reach(decode_name(name), asked_as=namespace)
        return name

    def select(self, condition: str, *parameters: Any) -> list[Space]:
        """The tenant's spaces that meet an SQL condition."""
        rows = execute(self.transaction, _SELECT + condition, self.access.tenant, *parameters)
        return [Space(*row) for row in rows]

    def find(self, namespace: Namespace) -> Space | None:
        return next(iter(self.select("name = ?", self.resolve(namespace))), None)

    def find_all(self, namespaces: Iterable[Namespace]) -> list[Space]:
        found = (self.find(namespace) for namespace in namespaces)
        return list({space.id: space for space in found if space}.values())

    def tree(self, name: bytes | None) -> list[Space]:
        """The space with this name and those below it; with no name, all of the tenant's."""
        bounds = name_range(name) if name else (b"", _SEGMENT_END * 2)
        return self.select("name >= ? AND name < ? ORDER BY name", *bounds)

    def with_compartments(self, name: bytes) -> list[Space]:
        return [
            space
            for space in self.tree(name)
            if space.name == name or space.name[len(name) :].startswith(b"\0")
        ]

    def lock(self, namespace: Namespace) -> Space:
        """Queue behind this namespace's other writers, creating it if need be."""
        return self.lock_name(self.resolve(namespace))

    def lock_name(self, name: bytes) -> Space:
        if name not in self._locked:
            select = _SELECT + "name = ?"
            if not (rows := self.transaction.lock_rows(select, (self.access.tenant, name))):
                self.transaction.execute(
                    "INSERT INTO spaces (tenant, name, stamp) VALUES (?, ?, ?) "
                    "ON CONFLICT DO NOTHING",
                    (self.access.tenant, name, stamps.new_stamp()),
                )
                rows = self.transaction.lock_rows(select, (self.access.tenant, name))
            space = Space(*rows[0])
            self._locked[name] = space, space.clock
        return self._locked[name][0]

    @property
    def locked(self) -> list[Space]:
        return [space for space, _ in self._locked.values()]

    def save_clocks(self) -> None:
        """Publish this transaction's changes to the indexes. Call it before the commit."""
        for space, clock_at_start in self._locked.values():
            if space.clock != clock_at_start:
                stamps.keep(self.transaction, space.numbers[0], clock_at_start, space.stamp)
                self.transaction.execute(
                    "UPDATE spaces SET clock = ?, erased = ?, stamp = ? WHERE id = ?",
                    (space.clock, space.erased, stamps.new_stamp(), space.id),
                )
