"""Adds derived items, and does to them what is done to their sources, in the same transaction.

One run at a time may add items, and only to sources that are still as it read them.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from typing import Any

from memory_adapters.core.clock import NEVER, from_micros, now_micros
from memory_adapters.core.derivation import Source
from memory_adapters.core.derived_items import Item
from memory_adapters.core.namespaces import owner_of
from memory_adapters.core.records import Memory
from memory_adapters.engine.derived.compartments import CITED_BY, HELD_UNTIL, READ_AS, lock_beside
from memory_adapters.engine.embedding.entries import Entry
from memory_adapters.engine.storage import Transaction
from memory_adapters.engine.tables import rows, versions
from memory_adapters.engine.tables.access import Access
from memory_adapters.engine.tables.namespaces import Space, Spaces
from memory_adapters.engine.tables.rows import Stored
from memory_adapters.errors import InvalidInput
from memory_adapters.protocols.messages import DerivedBatch, Draft

_WHAT_WAS_SAID = {"content", "speaker", "session", "at"}
_BY_NAME = 2
"""In `deleted`: the item itself was deleted, so restoring a source does not bring it back."""


def hold(transaction: Transaction, derived: Space, run: str, seconds: float, renew: bool) -> bool:
    """Take, renew or end a run's lease, as `Derived.hold_derived` describes."""
    leases, now = HELD_UNTIL.read(transaction, derived), now_micros()
    is_taken = any(other != run and int(until) > now for other, (until,) in leases.items())
    if run not in leases and (renew or is_taken):
        return False
    own = [str(now + round(seconds * 1e6))] if seconds else None
    HELD_UNTIL.write(transaction, derived, {**dict.fromkeys(leases), run: own})
    return True


def distilled(transaction: Transaction, derived: Space) -> list[str]:
    select = "SELECT id FROM memories WHERE number BETWEEN ? AND ? AND expires > ?"
    present = {id for (id,) in transaction.execute(select, (*derived.numbers, now_micros()))}
    marks = READ_AS.read(transaction, derived)
    return [turn for turn, (_, *items) in marks.items() if present.issuperset(items)]


def write(
    spaces: Spaces,
    owner: Space,
    derived: Space,
    run: str,
    batch: DerivedBatch,
    entries: list[Entry],
) -> bool:
    transaction, access = spaces.transaction, spaces.access
    links = [(draft.id, source) for draft in batch.add for source in draft.derived.sources]
    sources = [*(source for _, source in links), *(each.source for each in batch.read)]
    turns, now = Turns(transaction, owner, (each.id for each in sources)), now_micros()
    found = map(turns.unrevised, sources)
    if not HELD_UNTIL.read(transaction, derived, [run]) or not all(
        turn and not turn.row.deleted and turn.row.expires > now for turn in found
    ):
        return False
    ids = [draft.id for draft in batch.add]
    if len(set(ids)) < len(ids) or any(
        rows.versions_with(transaction, space, "id", ids) for space in (owner, derived)
    ):
        raise InvalidInput("A derived item needs an id that is not in use.")
    _remove(transaction, derived, _current(transaction, derived, batch.remove))
    memories = [
        _memory(draft, turns.all_unrevised(draft.derived.sources), access) for draft in batch.add
    ]
    bodies = rows.insert_bodies(transaction, list(zip(memories, entries, strict=True)))
    new = [
        versions.new_version(derived, access, memory, body, [])._replace(id=memory.id)
        for memory, body in zip(memories, bodies, strict=True)
    ]
    rows.insert_versions(transaction, new)
    _link(transaction, derived, links)
    read = {each.source.id: [str(each.source.version), *each.items] for each in batch.read}
    READ_AS.write(transaction, derived, read)
    return True


def _memory(draft: Draft, turns: Sequence[Stored], access: Access) -> Memory:
    """A derived item is never pinned, and carries no authority, whatever its sources do."""
    for source, turn in zip(draft.derived.sources, turns, strict=True):
        needs_none = draft.derived.kind == "summary" and source.quote is None
        if not (needs_none or (source.quote and source.quote in turn.memory.content)):
            raise InvalidInput(f"Derived item {draft.id} does not quote its source {source.id}.")
    first = turns[0].memory
    return Memory(
        id=draft.id,
        content=draft.content,
        derived=draft.derived,
        speaker=None if draft.derived.kind == "summary" else first.speaker,
        session=first.session,
        at=from_micros(max(turn.row.at for turn in turns)),
        expires_at=from_micros(min(turn.row.expires for turn in turns)),
        metadata=_shared_metadata(turns),
        stored_by=access.name,
    )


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
    items = _current(transaction, derived, chain(*cited_by.values()))
    read_as = READ_AS.read(transaction, derived, owner.touched)
    turns = Turns(transaction, owner, [*read_as, *(s.id for each in items for s in _cited(each))])
    changed, gone = [], []
    for item in items:
        if sources := turns.all_unrevised(_cited(item)):
            fate = item.row._replace(
                expires=min(turn.row.expires for turn in sources),
                deleted=max(item.row.deleted & _BY_NAME, *(turn.row.deleted for turn in sources)),
            )
            retagged = item.memory.model_copy(update={"metadata": _shared_metadata(sources)})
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


def _shared_metadata(turns: Sequence[Stored]) -> dict[str, Any]:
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


def _link(transaction: Transaction, derived: Space, items: Iterable[tuple[str, Source]]) -> None:
    """Record that each of these item ids rests on that source."""
    citing = defaultdict(list)
    for id, source in items:
        citing[source.id].append(id)
    before = CITED_BY.read(transaction, derived, citing)
    after = {turn: dict.fromkeys([*before.get(turn, ()), *ids]) for turn, ids in citing.items()}
    CITED_BY.write(transaction, derived, after)


def withdraw(spaces: Spaces, owner: Space, ids: Collection[str]) -> None:
    """Remove all trace of turns that are about to merge into other memories."""
    if ids and (derived := lock_beside(spaces, owner)):
        citing = chain(*CITED_BY.read(spaces.transaction, derived, ids).values())
        _remove(spaces.transaction, derived, _current(spaces.transaction, derived, citing))
        for marks in (CITED_BY, READ_AS):
            marks.write(spaces.transaction, derived, dict.fromkeys(ids))


def refuse_named(spaces: Spaces, owner: Space, id: str) -> None:
    """Refuse to edit a derived item, which would no longer be what its sources support."""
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
