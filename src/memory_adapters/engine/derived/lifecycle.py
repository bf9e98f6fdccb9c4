"""Does to derived items what was done to their sources, in the same transaction."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from memory_adapters.core.clock import NEVER
from memory_adapters.core.derivation import Source
from memory_adapters.core.derived_items import Item
from memory_adapters.core.namespaces import owner_of
from memory_adapters.engine.derived.compartments import CITED_BY, READ_AS, lock_beside
from memory_adapters.engine.storage import Transaction
from memory_adapters.engine.tables import rows
from memory_adapters.engine.tables.namespaces import Space, Spaces
from memory_adapters.engine.tables.rows import Stored
from memory_adapters.errors import InvalidInput

_WHAT_WAS_SAID = {"content", "speaker", "session", "at"}
_BY_NAME = 2
"""In `deleted`: the item itself was deleted, so restoring a source does not bring it back."""


def _current(transaction: Transaction, space: Space, ids: Iterable[str]) -> list[Stored]:
    """Their current versions, even if deleted or expired. "+ 0" makes SQLite search by id."""
    condition = f"ended + 0 = {NEVER} AND memories.id IN (...)"
    return rows.select_stored(transaction, space, condition, rows.storable(sorted(ids)))


class Turns:
    """Sources as they are now."""

    def __init__(self, transaction: Transaction, owner: Space, ids: Iterable[str]) -> None:
        self._transaction, self._owner = transaction, owner
        self._now = {each.row.id: each for each in _current(transaction, owner, ids)}

    def unrevised(self, source: Source) -> Stored | None:
        """The turn, unless it was revised since. New metadata, expiry or importance is fine."""
        now = self._now.get(source.id)
        if now is None or now.row.version == source.version:
            return now
        for then in rows.select_version(self._transaction, self._owner, source.id, source.version):
            if len({e.memory.model_dump_json(include=_WHAT_WAS_SAID) for e in (then, now)}) == 1:
                return now
        return None

    def all_unrevised(self, sources: Sequence[Source]) -> list[Stored]:
        """The turns; or none, if any of them is gone or revised."""
        found = [turn for turn in map(self.unrevised, sources) if turn]
        return found if len(found) == len(sources) else []


def follow(spaces: Spaces) -> None:
    """Call it at the end of a write. It costs nothing where no existing memory was touched."""
    for owner in spaces.locked:
        is_owner = owner.touched and owner_of(owner.namespace) == owner.namespace
        if is_owner and (derived := lock_beside(spaces, owner)):
            _follow(spaces.transaction, owner, derived)


def _follow(transaction: Transaction, owner: Space, derived: Space) -> None:
    cited_by = CITED_BY.read(transaction, derived, owner.touched)
    items = _current(transaction, derived, (id for ids in cited_by.values() for id in ids))
    read_as = READ_AS.read(transaction, derived, owner.touched)
    turns = Turns(transaction, owner, [*read_as, *(s.id for each in items for s in _cited(each))])
    changed, gone = [], []
    for item in items:
        if sources := turns.all_unrevised(_cited(item)):
            fate = item.row._replace(
                expires=min(turn.row.expires for turn in sources),
                deleted=max(item.row.deleted & _BY_NAME, *(turn.row.deleted for turn in sources)),
            )
            retagged = item.memory.model_copy(update={"metadata": shared_metadata(sources)})
            if retagged.model_dump_json() != item.memory.model_dump_json():
                _rewrite(transaction, derived, Stored(fate, retagged))
            elif fate != item.row:
                changed.append(fate)
        else:
            gone.append(item)
    rows.update_versions(transaction, derived, changed)
    _remove(transaction, derived, gone)
    unread = [
        id
        for id, (version, *_) in read_as.items()
        if not turns.unrevised(Source(id=id, version=int(version)))
    ]
    READ_AS.write(transaction, derived, dict.fromkeys(unread))
    # Links to items that expired and were purged are left until their turn is touched.
    kept = {each.row.id for each in items} - {each.row.id for each in gone}
    CITED_BY.write(
        transaction, derived, {id: None for id, own in cited_by.items() if kept.isdisjoint(own)}
    )


def shared_metadata(turns: Sequence[Stored]) -> dict[str, Any]:
    """An item has the metadata that all of its sources have, so that filters treat them alike."""
    first, *others = (turn.memory.metadata for turn in turns)
    return {
        name: value
        for name, value in first.items()
        if all(name in other and other[name] == value for other in others)
    }


def _rewrite(transaction: Transaction, derived: Space, item: Stored) -> None:
    """An item has one version, so a new row takes the old one's place."""
    [body] = rows.insert_bodies(
        transaction, [(item.memory, rows.read_entry(transaction, item.row))]
    )
    rows.delete_versions(transaction, derived, [item.row])
    number = derived.tick()
    rows.insert_versions(transaction, [item.row._replace(number=number, changed=number, body=body)])


def _cited(item: Stored) -> tuple[Source, ...]:
    return Item.of(item.memory).how.sources


def _remove(transaction: Transaction, derived: Space, items: Sequence[Stored]) -> None:
    rows.delete_versions(transaction, derived, [each.row for each in items])
    gone = {each.row.id for each in items}
    cited_by = CITED_BY.read(transaction, derived, {s.id for each in items for s in _cited(each)})
    left = {turn: [id for id in own if id not in gone] or None for turn, own in cited_by.items()}
    CITED_BY.write(transaction, derived, left)


def link(transaction: Transaction, derived: Space, items: Iterable[tuple[str, Source]]) -> None:
    """Record that each of these item ids rests on that source."""
    citing = defaultdict(list)
    for id, source in items:
        citing[source.id].append(id)
    before = CITED_BY.read(transaction, derived, citing)
    after = {turn: dict.fromkeys([*before.get(turn, ()), *ids]) for turn, ids in citing.items()}
    CITED_BY.write(transaction, derived, after)


def remove(transaction: Transaction, derived: Space, ids: Iterable[str]) -> None:
    _remove(transaction, derived, _current(transaction, derived, ids))


def withdraw(spaces: Spaces, owner: Space, ids: Collection[str]) -> None:
    """Remove all trace of turns that are about to merge into other memories."""
    if ids and (derived := lock_beside(spaces, owner)):
        cited_by = CITED_BY.read(spaces.transaction, derived, ids)
        remove(spaces.transaction, derived, (id for own in cited_by.values() for id in own))
        for marks in (CITED_BY, READ_AS):
            marks.write(spaces.transaction, derived, dict.fromkeys(ids))


def refuse_named(spaces: Spaces, owner: Space, id: str) -> None:
    """An edited item would no longer be what its sources support."""
    if (derived := lock_beside(spaces, owner)) and _current(spaces.transaction, derived, [id]):
        raise InvalidInput(f"Memory {id} is derived. Change its source, or delete it.")


def erase_named(spaces: Spaces, owner: Space, ids: Sequence[str]) -> list[str]:
    """Erase those that are derived items, so that no run makes them again. Return the others."""
    transaction, derived = spaces.transaction, lock_beside(spaces, owner)
    if derived is None or not (items := _current(transaction, derived, ids)):
        return list(ids)
    _remove(transaction, derived, items)
    gone = {each.row.id for each in items}
    amended = {
        turn: [word for word in mark if word not in gone]
        for turn, mark in READ_AS.read(transaction, derived).items()
        if not gone.isdisjoint(mark)
    }
    READ_AS.write(transaction, derived, amended)
    return [id for id in ids if id not in gone]


def set_deleted_named(spaces: Spaces, owner: Space, ids: Sequence[str], deleted: bool) -> list[str]:
    """Hide or restore those that are derived items. Return the others."""
    transaction, derived = spaces.transaction, lock_beside(spaces, owner)
    if derived is None:
        return list(ids)
    items = _current(transaction, derived, ids)
    hidden = [each.row._replace(deleted=_BY_NAME if deleted else 1) for each in items]
    rows.update_versions(transaction, derived, hidden)
    if not deleted:  # `follow` restores an item whose sources are all there.
        owner.touched.update(_cited(each)[0].id for each in items)
    found = {each.row.id for each in items}
    return [id for id in ids if id not in found]
