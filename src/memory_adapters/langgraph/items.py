"""Turns a store item into the memory that holds it, and back. See `core.store_items`."""

import hashlib
import json
from collections.abc import Iterator
from datetime import UTC, datetime
from numbers import Real
from typing import Any

from langgraph.store.base import Item, PutOp, get_text_at_path

from memory_adapters.core import limits
from memory_adapters.core.clock import to_micros
from memory_adapters.core.records import Memory
from memory_adapters.core.store_items import FIELD_MARK, ITEM_FORMAT, labels_of, value_of
from memory_adapters.core.validation import (
    check_items,
    check_json_object,
    check_time,
    expiry_after,
    wrong_type,
)

_NO_TEXT = "{}"
"""A memory's text cannot be blank."""


def memory_key(namespace: tuple[str, ...], key: str) -> str:
    return hashlib.blake2b(json.dumps([*namespace, str(key)]).encode(), digest_size=16).hexdigest()


def to_memory(op: PutOp) -> Memory:
    value = check_json_object(op.value, "A store item's value", limits.MAX_ITEM_BYTES)
    if op.ttl is not None and (isinstance(op.ttl, bool) or not isinstance(op.ttl, Real)):
        raise wrong_type("A store item's ttl", "a number of minutes", op.ttl)
    seconds = None if op.ttl is None else float(op.ttl) * 60
    text, now = _searched_text(value, op.index), datetime.now(UTC)
    key = memory_key(op.namespace, op.key)
    metadata = {
        "format": ITEM_FORMAT,
        "namespace": op.namespace,
        "key": str(op.key),
        "created": now.isoformat(),
        "ttl": seconds,
        "searchable": bool(text),
        # Clients of version 0.1 that share our server filter on the next two.
        "id": key,
        **{f"label{depth}": label for depth, label in enumerate(op.namespace)},
        **{FIELD_MARK + name: each for name, each in value.items()},
    }
    expires_at = expiry_after(seconds)
    return Memory(
        content=text or _NO_TEXT, key=key, at=now, metadata=metadata, expires_at=expires_at
    )


def _searched_text(value: dict[str, Any], index: object) -> str:
    if index is False:
        return ""
    if index is None:
        text = "\n".join(_lines(value, "")).strip() or _NO_TEXT
    else:
        paths = check_items(index, "index")
        for path in paths:
            if not isinstance(path, str):
                raise wrong_type("A path in index", "text", path)
        text = "\n".join(each for path in paths for each in get_text_at_path(value, path)).strip()
    return text[: limits.MAX_TEXT_CHARS]


def _lines(value: Any, name: str) -> Iterator[str]:
    """The value as plain lines. As JSON, escapes such as a newline's would run into its words."""
    if isinstance(value, dict):
        for field, each in value.items():
            yield from _lines(each, f"{name} {field}".strip())
    elif isinstance(value, list):
        for position, each in enumerate(value):
            yield from _lines(each, "" if position else name)
    elif value is not None:
        yield f"{name}: {value}" if name else str(value)


def with_created(memory: Memory, created: str) -> Memory:
    return memory.model_copy(update={"metadata": memory.metadata | {"created": created}})


def copy_of(item: Item, op: PutOp) -> Memory:
    """The memory for this put, with the times that the item had in another store."""
    memory = with_created(to_memory(op), check_time(item.created_at, "created_at").isoformat())
    return memory.model_copy(update={"at": check_time(item.updated_at, "updated_at")})


def is_newer(memory: Memory, other: Memory | None) -> bool:
    return other is None or to_micros(memory.at) > to_micros(other.at)


def renewed(memory: Memory) -> Memory:
    return memory.model_copy(update={"expires_at": expiry_after(memory.metadata["ttl"])})


def item_arguments(memory: Memory) -> dict[str, Any]:
    """The keywords for an `Item` or a `SearchItem`."""
    return {
        "value": value_of(memory.metadata),
        "namespace": labels_of(memory.metadata),
        "key": memory.metadata["key"],
        "created_at": datetime.fromisoformat(memory.metadata["created"]),
        "updated_at": memory.at,
    }
