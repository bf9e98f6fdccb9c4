"""Turns the arguments of the client's calls into checked records."""

from collections.abc import Iterable, Mapping
from datetime import date, datetime, timedelta
from typing import Any, TypedDict

from memory_adapters.core import limits
from memory_adapters.core.namespaces import Namespace
from memory_adapters.core.records import Hit, Memory, Query
from memory_adapters.core.validation import (
    check_items,
    check_label,
    check_size,
    expiry_after,
    wrong_type,
)
from memory_adapters.errors import InvalidInput
from memory_adapters.protocols.messages import Citation

When = datetime | date | str
Ttl = float | timedelta
Reference = str | Memory | Hit
"""A memory, named by itself, by a hit or by its id."""

STORE_ARGUMENTS = (
    "content", "speaker", "session", "at", "key", "metadata", "importance", "ttl", "action_scope",
)  # fmt: skip


class SearchOptions(TypedDict, total=False):
    where: Mapping[str, Any] | None
    session: str | None
    speaker: str | None
    since: When | None
    until: When | None
    as_of: When | None
    now: When | None
    min_confidence: float | None
    derived: bool


def refuse_unknown(given: Iterable[object], known: Iterable[str], what: str = "argument") -> None:
    names = list(known)
    for name in given:
        if name not in names:
            raise InvalidInput(f"Unknown {what} {name!r:.60}. Use one of: {', '.join(names)}.")


def new_memory(namespace: Namespace, arguments: Mapping[str, Any]) -> Memory:
    refuse_unknown(arguments, STORE_ARGUMENTS)
    fields = {name: value for name, value in arguments.items() if value is not None}
    return Memory(
        content=fields.pop("content", None),
        namespace=namespace,
        expires_at=expiry_after(fields.pop("ttl", None)),
        **fields,
    )


def new_memories(namespace: Namespace, items: object) -> list[Memory]:
    memories, size = [], 0
    for position, item in enumerate(check_items(items, "A batch")):
        try:
            if not isinstance(item, str | Mapping):
                raise wrong_type("It", "text or a dict of store's arguments", item)
            memory = new_memory(namespace, {"content": item} if isinstance(item, str) else item)
        except InvalidInput as error:
            raise InvalidInput(f"items[{position}]: {error} Nothing was stored.") from None
        size += len(memory.content) + len(str(memory.metadata))
        check_size("A batch", size, limits.MAX_BATCH_CHARS, "characters")
        memories.append(memory)
    return memories


def new_query(
    text: str,
    namespaces: tuple[Namespace, ...],
    top_k: int,
    options: Mapping[str, Any],
    *,
    include_pinned: bool = False,
    kind: type[Query] = Query,
) -> Query:
    refuse_unknown(options, SearchOptions.__annotations__)
    return kind(
        text=text, namespaces=namespaces, top_k=top_k, include_pinned=include_pinned, **options
    )


def id_of(reference: object) -> str:
    if isinstance(reference, Hit):
        reference = reference.memory
    return check_label(reference.id if isinstance(reference, Memory) else reference, "id")


def one_or_many(references: object, name: str) -> list[Any]:
    is_one = isinstance(references, str | Memory | Hit)
    return [references] if is_one else check_items(references, name)


def citations_of(references: object) -> list[Citation]:
    cited = [] if references is None else one_or_many(references, "memories")
    check_size("memories", len(cited), limits.MAX_CITATIONS, "items")
    read = (each.memory if isinstance(each, Hit) else each for each in cited)
    return [Citation.of(each) if isinstance(each, Memory) else Citation(id=each) for each in read]


def ids_of(references: object) -> list[str]:
    return [id_of(reference) for reference in one_or_many(references, "ids")]
