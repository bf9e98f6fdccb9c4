"""The rows of the server's keys. Each function needs the operator's transaction."""

import json
from typing import Any

from memory_adapters.core.clock import from_micros, now_micros, to_micros
from memory_adapters.engine.storage import Transaction
from memory_adapters.protocols.export import KeyLine

_FIELDS = [name for name in KeyLine.model_fields if name != "type"]
_COLUMNS = ", ".join(_FIELDS)
_DECODERS: dict[str, Any] = {
    **dict.fromkeys(("namespaces", "grants"), json.loads),
    **dict.fromkeys(("read_only", "withdrawn"), bool),
    **dict.fromkeys(("created", "revoked"), from_micros),
}


def insert(transaction: Transaction, key: KeyLine) -> None:
    row = dict(key) | {
        "namespaces": None if key.namespaces is None else json.dumps(key.namespaces),
        "grants": json.dumps(sorted(key.grants)),
        "created": to_micros(key.created),
        "revoked": key.revoked and to_micros(key.revoked),
    }
    insert = f"INSERT INTO api_keys ({_COLUMNS}) VALUES ({', '.join('?' * len(_FIELDS))})"
    transaction.execute(insert, [row[name] for name in _FIELDS])


def select(transaction: Transaction, **equal: str) -> list[KeyLine]:
    """The keys whose columns have these values, oldest first, with the revoked ones."""
    condition = "".join(f" AND {column} = ?" for column in equal)
    sql = f"SELECT {_COLUMNS} FROM api_keys WHERE 1 = 1{condition} ORDER BY created, id"
    return [_decode(row) for row in transaction.execute(sql, [*equal.values()])]


def revoke(transaction: Transaction, id: str, *, withdraw: bool) -> None:
    """A key that is revoked again keeps its first date, and stays withdrawn if it was."""
    changes = "revoked = coalesce(revoked, ?)" + (", withdrawn = 1" if withdraw else "")
    transaction.execute(f"UPDATE api_keys SET {changes} WHERE id = ?", (now_micros(), id))


def _decode(values: Any) -> KeyLine:
    row = dict(zip(_FIELDS, values, strict=True))
    decoded = {
        name: decode(row[name]) for name, decode in _DECODERS.items() if row[name] is not None
    }
    return KeyLine(**row | decoded)
