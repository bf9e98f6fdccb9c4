"""Lets one run at a time add derived items, to sources that are still as it read them."""

from collections.abc import Sequence

from memory_adapters.core.clock import from_micros, now_micros
from memory_adapters.core.records import Memory
from memory_adapters.engine.derived import lifecycle
from memory_adapters.engine.derived.compartments import HELD_UNTIL, READ_AS
from memory_adapters.engine.embedding.entries import Entry
from memory_adapters.engine.storage import Transaction
from memory_adapters.engine.tables import rows, versions
from memory_adapters.engine.tables.access import Access
from memory_adapters.engine.tables.namespaces import Space, Spaces
from memory_adapters.engine.tables.rows import Stored
from memory_adapters.errors import InvalidInput
from memory_adapters.protocols.messages import DerivedBatch, Draft


def hold(transaction: Transaction, derived: Space, run: str, seconds: float, renew: bool) -> bool:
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
    turns, now = lifecycle.Turns(transaction, owner, (each.id for each in sources)), now_micros()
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
    lifecycle.remove(transaction, derived, batch.remove)
    memories = [
        _memory(draft, turns.all_unrevised(draft.derived.sources), access) for draft in batch.add
    ]
    bodies = rows.insert_bodies(transaction, list(zip(memories, entries, strict=True)))
    new = [
        versions.new_version(derived, access, memory, body, [])._replace(id=memory.id)
        for memory, body in zip(memories, bodies, strict=True)
    ]
    rows.insert_versions(transaction, new)
    lifecycle.link(transaction, derived, links)
    read = {each.source.id: [str(each.source.version), *each.items] for each in batch.read}
    READ_AS.write(transaction, derived, read)
    return True


def _memory(draft: Draft, turns: Sequence[Stored], access: Access) -> Memory:
    """It is never pinned, and carries no authority, whatever its sources do."""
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
        metadata=lifecycle.shared_metadata(turns),
        stored_by=access.name,
    )
