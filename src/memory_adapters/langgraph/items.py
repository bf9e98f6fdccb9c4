"""How a store item is kept as a memory.

The memory's text is what a query searches. Its metadata holds the item, with each namespace label
and each field of the value under a name of its own, so that a backend can filter on them.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from numbers import Real
from typing import Any

from langgraph.store.base import PutOp, get_text_at_path

from memory_adapters.core import limits
from memory_adapters.core.namespaces import Namespace
from memory_adapters.core.records import Memory
from memory_adapters.core.store_items import FIELD_MARK, ITEM_FORMAT, check_metadata, value_of
from memory_adapters.core.validation import check_items, check_json_object, expiry_after, wrong_type

_NO_TEXT = "{}"
"""A memory's text cannot be blank."""
SEARCHABLE = {"searchable": True}


def memory_key(namespace: tuple[str, ...], key: str) -> str:
    return hashlib.blake2b(json.dumps([*namespace, str(key)]).encode(), digest_size=16).hexdigest()


def under(prefix: tuple[str, ...]) -> dict[str, Any]:
    return {f"label{depth}": label for depth, label in enumerate(prefix)}


def fields(value: Mapping[str, Any]) -> dict[str, Any]:
    return {FIELD_MARK + name: each for name, each in value.items()}


def among(memory_keys: list[str]) -> dict[str, Any]:
    return {"id": {"$in": memory_keys}}


def to_memory(op: PutOp, compartment: Namespace) -> Memory:
    value = check_json_object(op.value, "A store item's value", limits.MAX_ITEM_BYTES)
    if op.ttl is not None and (isinstance(op.ttl, bool) or not isinstance(op.ttl, Real)):
        raise wrong_type("A store item's ttl", "a number of minutes", op.ttl)
    seconds = None if op.ttl is None else float(op.ttl) * 60
    text, now = _searched_text(value, op.index), datetime.now(UTC)
    key = memory_key(op.namespace, op.key)
    metadata = {
        "format": ITEM_FORMAT,
        "id": key,
        "namespace": op.namespace,
        "key": str(op.key),
        "created": now.isoformat(),
        "ttl": seconds,
        "searchable": bool(text),
        **under(op.namespace),
        **fields(value),
    }
    return Memory(
        content=text or _NO_TEXT,
        namespace=compartment,
        key=key,
        at=now,
        metadata=check_metadata(metadata, "A store item"),
        expires_at=expiry_after(seconds),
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
    """The value as prose, in which JSON's escapes would split and join words."""
    if isinstance(value, dict):
        for field, each in value.items():
            yield from _lines(each, f"{name} {field}".strip())
    elif isinstance(value, list):
        for position, each in enumerate(value):
            yield from _lines(each, "" if position else name)
    elif value is not None:
        yield f"{name}: {value}" if name else str(value)


def succeeding(memory: Memory, earlier: Memory | None) -> Memory:
    """The memory with the time of creation of the one that it replaces."""
    if earlier is None:
        return memory
    created = {"created": earlier.metadata["created"]}
    return memory.model_copy(update={"metadata": memory.metadata | created})


def renewed(memory: Memory) -> Memory:
    return memory.model_copy(update={"expires_at": expiry_after(memory.metadata["ttl"])})


def namespace_of(memory: Memory) -> tuple[str, ...]:
    return tuple(memory.metadata["namespace"])


def item_arguments(memory: Memory) -> dict[str, Any]:
    """The keywords for an `Item` or a `SearchItem`."""
    return {
        "value": value_of(memory.metadata),
        "namespace": namespace_of(memory),
        "key": memory.metadata["key"],
        "created_at": datetime.fromisoformat(memory.metadata["created"]),
        "updated_at": memory.at,
    }
