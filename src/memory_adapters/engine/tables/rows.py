"""Reads and writes the rows that hold memories' versions."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from memory_adapters.core.clock import NEVER, from_micros, now_micros
from memory_adapters.core.derivation import Derivation
from memory_adapters.core.records import Memory, is_id
from memory_adapters.core.validation import to_json
from memory_adapters.engine.embedding.entries import Entry
from memory_adapters.engine.storage import Transaction, execute
from memory_adapters.engine.tables.namespaces import Space
from memory_adapters.engine.tables.removals import log_removals
from memory_adapters.errors import NotFound

IS_CURRENT = f"ended = {NEVER}"
IS_LIVE = f"{IS_CURRENT} AND deleted = 0 AND expires > ?"
WITH_BODIES = "memories JOIN bodies ON bodies.id = memories.body"
MAX_PATH_LABELS = 16
_DETAILS = ("speaker", "session", "key", "stored_by", "metadata")
_NO_DETAILS = dict.fromkeys((*_DETAILS, "derived"))
_BLANK = Memory.model_construct(content="")


class Version(NamedTuple):
    """A row of `memories`."""

    number: int
    space: int
    origin: int
    changed: int
    id: str
    version: int
    key_hash: bytes | None
    at: int
    ended: int
    expires: int
    deleted: int
    importance: float
    action_scope: str | None
    credential: str | None
    body: int
    item_path: bytes | None

    @property
    def kinds(self) -> frozenset[str]:
        return frozenset(json.loads(self.action_scope) if self.action_scope else ())


VERSION_COLUMNS = ", ".join(f"memories.{name}" for name in Version._fields)


class Stored(NamedTuple):
    row: Version
    memory: Memory


def hash_key(key: str) -> bytes:
    return hashlib.blake2b(key.encode(), digest_size=16).digest()


def item_path(labels: Sequence[str]) -> bytes:
    """A store item's namespace as an index key, which starts with that of each of its prefixes.

    Labels are hashed, because text may live only in `bodies`. Those past the limit share one hash.
    """
    parts, rest = labels[:MAX_PATH_LABELS], labels[MAX_PATH_LABELS:]
    return b"".join(
        b"/" + hash_key(each) for each in [*parts, *([json.dumps(rest)] if rest else [])]
    )


def encode_kinds(kinds: frozenset[str]) -> str | None:
    return json.dumps(sorted(kinds)) if kinds else None


def select_versions(transaction: Transaction, condition: str, *parameters: Any) -> list[Version]:
    select = f"SELECT {VERSION_COLUMNS} FROM memories WHERE {condition}"
    return [Version(*row) for row in execute(transaction, select, *parameters)]


def select_stored(
    transaction: Transaction, space: Space, condition: str, *parameters: Any
) -> list[Stored]:
    """The space's versions that meet an SQL condition, with their text."""
    select = f"SELECT {VERSION_COLUMNS}, details, content FROM {WITH_BODIES} WHERE space = ? AND "
    rows = execute(transaction, select + condition, space.id, *parameters)
    namespace, found = space.namespace, []
    for *columns, details, content in rows:
        row = Version(*columns)
        fields = {
            "id": row.id,
            "content": content.decode(),
            "namespace": namespace,
            "at": from_micros(row.at),
            "importance": row.importance,
            "expires_at": from_micros(row.expires),
            "action_scope": row.kinds,
            "version": row.version,
            **_decode_details(details),
        }
        # These values were checked when they were stored, and a copy is the quickest to make.
        found.append(Stored(row, _BLANK.model_copy(update=fields)))
    return found


def select_version(transaction: Transaction, space: Space, id: str, version: int) -> list[Stored]:
    return select_stored(transaction, space, "memories.id = ? AND version = ?", id, version)


def select_by_numbers(
    transaction: Transaction, space: Space, numbers: Sequence[int]
) -> dict[int, Stored]:
    found = select_stored(transaction, space, "number IN (...)", numbers)
    return {stored.row.number: stored for stored in found}


def storable(values: Sequence[Any]) -> list[Any]:
    """Without repeats, and without text that is no id, which a database might choke on."""
    return [each for each in dict.fromkeys(values) if isinstance(each, bytes) or is_id(each)]


def select_live(
    transaction: Transaction, space: Space, column: str, values: Sequence[Any]
) -> list[Stored]:
    """The current versions with these values in a column, unless deleted or expired."""
    condition = f"{IS_LIVE} AND memories.{column} IN (...)"
    return select_stored(transaction, space, condition, now_micros(), storable(values))


def versions_with(
    transaction: Transaction, space: Space, column: str, values: Sequence[Any]
) -> list[Version]:
    """Every version with one of these values in a column, whatever its state."""
    condition = f"space = ? AND {column} IN (...)"
    return select_versions(transaction, condition, space.id, storable(values))


def not_found(id: str) -> NotFound:
    return NotFound(f"There is no memory {id!r:.80} in this namespace.")


def require_versions(
    transaction: Transaction, space: Space, ids: Sequence[str], expiring_after: int
) -> list[Version]:
    """Every version of these memories, all of which must exist and expire after that time."""
    rows = versions_with(transaction, space, "id", ids)
    found = {row.id for row in rows if row.expires > expiring_after}
    for id in ids:
        if id not in found:
            raise not_found(id)
    return rows


def insert_bodies(transaction: Transaction, bodies: Sequence[tuple[Memory, Entry]]) -> list[int]:
    return transaction.insert_many(
        "INSERT INTO bodies (details, terms, traits, vectors, content) VALUES (?, ?, ?, ?, ?)",
        [(_encode_details(memory), *entry, memory.content.encode()) for memory, entry in bodies],
    )


def _encode_details(memory: Memory) -> bytes:
    details = {name: value for name in _DETAILS if (value := getattr(memory, name))}
    if memory.derived:
        details["derived"] = memory.derived.model_dump(mode="json", exclude_defaults=True)
    return to_json(details)


def _decode_details(encoded: bytes) -> dict[str, Any]:
    details = {**_NO_DETAILS, "metadata": {}, **json.loads(encoded.decode())}
    if details["derived"]:
        details["derived"] = Derivation(**details["derived"])
    return details


def read_entry(transaction: Transaction, row: Version) -> Entry:
    columns = ", ".join(Entry._fields)
    return Entry(*transaction.execute(f"SELECT {columns} FROM bodies WHERE id = ?", (row.body,))[0])


def insert_versions(transaction: Transaction, rows: Sequence[Version]) -> None:
    marks = ", ".join("?" * len(Version._fields))
    transaction.execute_many(
        f"INSERT INTO memories ({', '.join(Version._fields)}) VALUES ({marks})", rows
    )


def update_versions(transaction: Transaction, space: Space, rows: Sequence[Version]) -> None:
    """Write changed rows back under their numbers."""
    space.touched.update(row.id for row in rows)
    columns = ", ".join(f"{name} = ?" for name in Version._fields[1:])
    transaction.execute_many(
        f"UPDATE memories SET {columns} WHERE number = ?",
        [(*row._replace(changed=space.tick())[1:], row.number) for row in rows],
    )


def delete_versions(transaction: Transaction, space: Space, rows: Sequence[Version]) -> None:
    """Remove rows for good. Their bodies go too, by the schema's triggers."""
    if rows:
        numbers = [row.number for row in rows]
        execute(transaction, "DELETE FROM memories WHERE number IN (...)", numbers)
        space.touched.update(row.id for row in rows)
        space.erased = space.tick()
        log_removals(transaction, space.id, space.erased, numbers)
