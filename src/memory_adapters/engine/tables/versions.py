"""Adds and changes memories. Every change is a new version, and the latest `at` is current."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from memory_adapters.core.authority import require_grants
from memory_adapters.core.clock import NEVER, from_micros, now_micros, to_micros
from memory_adapters.core.derivation import is_derived_compartment
from memory_adapters.core.records import Memory, new_id
from memory_adapters.core.store_items import labels_of
from memory_adapters.core.validation import check_json_object
from memory_adapters.engine.embedding.entries import Entry
from memory_adapters.engine.storage import Transaction
from memory_adapters.engine.tables import rows, stamps
from memory_adapters.engine.tables.access import Access
from memory_adapters.engine.tables.namespaces import Space, Spaces
from memory_adapters.engine.tables.rows import Version
from memory_adapters.errors import InvalidInput
from memory_adapters.protocols.messages import Change

MAX_CLOCK_SKEW = 86_400 * 1_000_000
"""In microseconds. A date further ahead than this is taken as meant, and not as a wrong clock."""


def in_time_order(versions: Iterable[Version]) -> list[Version]:
    """Oldest first; equal times go to the later write."""
    return sorted(versions, key=lambda row: (row.at, row.version))


def chain(versions: Iterable[Version]) -> list[Version]:
    """Make each version end where the next begins, and expire or hide with the current one."""
    ordered = in_time_order(versions)
    current, origin = ordered[-1], min(row.origin for row in ordered)
    ends = [*(row.at for row in ordered[1:]), NEVER]
    return [
        row._replace(ended=end, origin=origin, expires=current.expires, deleted=current.deleted)
        for row, end in zip(ordered, ends, strict=True)
    ]


def require_authority_over(access: Access, versions: Iterable[Version], operation: str) -> None:
    """Only a writer who could have given a memory its authority may touch it."""
    for row in versions:
        if row.action_scope and row.ended == NEVER:
            require_grants(
                access.principal, row.kinds, f"{operation} the authorised memory {row.id}"
            )


def is_withdrawn(transaction: Transaction, access: Access, memory: Memory) -> bool:
    """Whether an operator has withdrawn the authority of a key that had a hand in this version.

    An edit of metadata, expiry or importance keeps the text and its date, so the keys of all the
    versions up to this one with that text and date count.
    """
    if not memory.action_scope:
        return False
    found = transaction.execute(
        f"SELECT 1 FROM {rows.WITH_BODIES} WHERE memories.id = ? AND version <= ? AND at = ? "
        "AND content = ? AND action_scope IS NOT NULL AND "
        "(SELECT withdrawn FROM api_keys WHERE api_keys.id = credential AND tenant = ?) = 1",
        (memory.id, memory.version, to_micros(memory.at), memory.content.encode(), access.tenant),
    )
    return bool(found)


def signed(memory: Memory, access: Access) -> Memory:
    """The memory as this caller may store it."""
    if memory.derived or is_derived_compartment(memory.namespace):
        raise InvalidInput("Derived items are written by distill alone, and follow their sources.")
    require_grants(access.principal, memory.action_scope, "attach that action_scope")
    return memory.model_copy(update={"stored_by": access.name})


def new_version(
    space: Space, access: Access, memory: Memory, body: int, earlier: Sequence[Version]
) -> Version:
    number, labels = space.tick(), labels_of(memory.metadata)
    return Version(
        number=number,
        space=space.id,
        origin=number,
        changed=number,
        id=earlier[0].id if earlier else new_id(),
        version=1 + max((row.version for row in earlier), default=0),
        key_hash=rows.hash_key(memory.key) if memory.key else None,
        at=to_micros(memory.at) if memory.at else now_micros(),
        ended=NEVER,
        expires=to_micros(memory.expires_at),
        deleted=0,
        importance=memory.importance,
        action_scope=rows.encode_kinds(memory.action_scope),
        credential=access.credential,
        body=body,
        item_path=None if labels is None else rows.item_path(labels),
    )


def save_chains(
    transaction: Transaction,
    space: Space,
    before: Iterable[Version],
    memories: Iterable[Sequence[Version]],
) -> None:
    """Write each memory's versions, touching only the rows that differ from `before`."""
    known = {row.number: row for row in before}
    after = sorted(row for versions in memories for row in chain(versions))
    rows.update_versions(
        transaction, space, [row for row in after if known.get(row.number, row) != row]
    )
    rows.insert_versions(transaction, [row for row in after if row.number not in known])


def _refuse_if_buried(versions: Sequence[Version], current: Version) -> None:
    """A write with an older date joins the history. Refuse it where that would go unnoticed."""
    if in_time_order(versions)[-1] != current:
        return
    if current.deleted:
        raise InvalidInput(
            f"That key belongs to the deleted memory {current.id}, which has a later date, so this "
            "would stay hidden. Restore or erase that memory first."
        )
    if current.at > now_micros() and any(row.kinds != current.kinds for row in versions):
        raise InvalidInput(
            f"That key belongs to the memory {current.id}, which is dated in the future, so this "
            "would not change what it authorises. Erase that memory first."
        )


def add(
    transaction: Transaction, space: Space, access: Access, items: Sequence[tuple[Memory, Entry]]
) -> list[tuple[str, int, int]]:
    """Store signed memories, revising where a key exists. Return each id, version and time."""
    keys = [rows.hash_key(memory.key) for memory, _ in items if memory.key]
    before = rows.versions_with(transaction, space, "key_hash", keys)
    require_authority_over(access, before, "revise")
    by_key: defaultdict[bytes | None, list[Version]] = defaultdict(list)
    for row in sorted(before, key=lambda row: row.version):
        by_key[row.key_hash].append(row)
    latest = {row.key_hash: row.at for row in before if row.ended == NEVER}
    unkeyed, added = [], []
    for (memory, _), body in zip(items, rows.insert_bodies(transaction, items), strict=True):
        versions = by_key[rows.hash_key(memory.key)] if memory.key else []
        row = new_version(space, access, memory, body, versions[-1:])
        last = latest.get(row.key_hash, -NEVER)
        if memory.at is None and 0 <= last - row.at < MAX_CLOCK_SKEW:
            row = row._replace(at=last + 1)  # The last writer's clock was ahead of this one's.
        versions.append(row)
        if memory.key:
            latest[row.key_hash] = max(last, row.at)
        else:
            unkeyed.append(versions)
        added.append((row.id, row.version, row.at))
    for row in before:
        if row.ended == NEVER:
            _refuse_if_buried([new for new in by_key[row.key_hash] if new.ended == NEVER], row)
    save_chains(transaction, space, before, [*by_key.values(), *unkeyed])
    return added


def update(spaces: Spaces, space: Space, id: str, change: Change, entry: Entry | None) -> int:
    """Apply a change, whose new text has this entry. Return the current version's number."""
    transaction, access = spaces.transaction, spaces.access
    if not (found := rows.select_live(transaction, space, "id", [id])):
        raise rows.not_found(id)
    current, memory = found[0]
    require_authority_over(access, [current], "change")
    changed = _apply(change, memory)
    if changed.model_dump_json() == memory.model_dump_json():
        return current.version
    if is_withdrawn(transaction, access, memory):  # A new text must not regain the authority.
        changed = changed.model_copy(update={"action_scope": frozenset()})
    before = rows.versions_with(transaction, space, "id", [id])
    body = (signed(changed, access), entry or rows.read_entry(transaction, current))
    row = new_version(space, access, body[0], rows.insert_bodies(transaction, [body])[0], before)
    after = [*before, row]
    if changed.content == memory.content or change.keeps_date:
        # The new version takes the old one's number, and so keeps its place in the conversation.
        after = [other for other in before if other != current] + [
            row._replace(number=current.number),
            current._replace(number=row.number, changed=row.number),
        ]
    if changed.content != memory.content and change.keeps_date:
        # An index reads each number's text once. With its stamp unknown, it is built anew.
        stamps.drop(transaction, *space.numbers)
        space.stamp = stamps.new_stamp()
    save_chains(transaction, space, before, [after])
    return row.version


def _apply(change: Change, memory: Memory) -> Memory:
    fields: dict[str, object] = {}
    if change.content not in (None, memory.content):
        fields["content"] = change.content
        if not change.keeps_date:
            # It is dated no earlier than the text that it replaces, or it would not become current.
            fields["at"] = from_micros(max(now_micros(), to_micros(memory.at)))
    if change.metadata:
        merged = {**memory.metadata, **change.metadata}
        for name, value in change.metadata.items():
            if value is None:
                del merged[name]
        fields["metadata"] = check_json_object(merged, "metadata")
    if change.importance is not None:
        fields["importance"] = change.importance
    if change.sets_expiry:
        fields["expires_at"] = change.expires_at
    return memory.model_copy(update=fields)


def set_deleted(spaces: Spaces, space: Space, ids: Sequence[str], deleted: bool) -> None:
    versions = rows.require_versions(spaces.transaction, space, ids, expiring_after=now_micros())
    require_authority_over(spaces.access, versions, "delete" if deleted else "restore")
    changed = [row._replace(deleted=int(deleted)) for row in versions if row.deleted != deleted]
    rows.update_versions(spaces.transaction, space, changed)


def renew(spaces: Spaces, space: Space, memories: Sequence[Memory]) -> None:
    expiry, now = {memory.id: to_micros(memory.expires_at) for memory in memories}, now_micros()
    versions = rows.versions_with(spaces.transaction, space, "id", list(expiry))
    require_authority_over(spaces.access, versions, "renew")
    renewed = [row._replace(expires=expiry[row.id]) for row in versions if row.expires > now]
    rows.update_versions(spaces.transaction, space, renewed)
