"""Writes back what only the operator may: aliases, the server's keys and the trace."""

import json

from memory_adapters.backends.exported import AliasLine, DecisionLine, KeyLine
from memory_adapters.engine.clock import to_micros
from memory_adapters.engine.dumping import KEY_COLUMNS
from memory_adapters.engine.spaces import encode_name
from memory_adapters.engine.storage import Transaction

_TABLES = ("memories", "state", "aliases", "api_keys", "decisions")


def is_empty(transaction: Transaction) -> bool:
    return not any(transaction.execute(f"SELECT 1 FROM {table} LIMIT 1") for table in _TABLES)


def insert(transaction: Transaction, line: AliasLine | KeyLine | DecisionLine) -> None:
    if isinstance(line, AliasLine):
        transaction.execute(
            "INSERT INTO aliases (tenant, name, target) VALUES (?, ?, ?)",
            (line.tenant, encode_name(line.name), encode_name(line.target)),
        )
    elif isinstance(line, KeyLine):
        _insert_key(transaction, line)
    else:
        record = line.model_dump(exclude={"type", "tenant", "namespace"})
        record["at"] = to_micros(line.at)
        transaction.execute(
            "INSERT INTO decisions (tenant, name, record) VALUES (?, ?, ?)",
            (line.tenant, encode_name(line.namespace), json.dumps(record)),
        )


def _insert_key(transaction: Transaction, key: KeyLine) -> None:
    row = dict(key) | {
        "namespaces": None if key.namespaces is None else json.dumps(key.namespaces),
        "grants": json.dumps(sorted(key.grants)),
        "read_only": int(key.read_only),
        "withdrawn": int(key.withdrawn),
        "created": to_micros(key.created),
        "revoked": key.revoked and to_micros(key.revoked),
    }
    marks = ", ".join("?" * len(KEY_COLUMNS))
    transaction.execute(
        f"INSERT INTO api_keys ({', '.join(KEY_COLUMNS)}) VALUES ({marks})",
        [row[name] for name in KEY_COLUMNS],
    )
