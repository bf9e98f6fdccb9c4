"""One memory: its whole text, its versions, what revised it, and edits to it."""

import json
from typing import Any

from memory_adapters.core.fields import Flag, Fraction, Record, Text
from memory_adapters.core.validation import check_json_object
from memory_adapters.errors import InvalidInput, NotFound
from memory_adapters.protocols.backend import Backend
from memory_adapters.server.inspector.cards import Card
from memory_adapters.server.inspector.scope import OfMemory

_QUERY_CHARS = 2_000
_NEIGHBOURS = 20


class OfVersion(OfMemory):
    version: int | None = None
    """None is the current one."""


class Detail(Record):
    memory: Card
    content: str
    metadata: str
    """JSON as text, in both directions: JavaScript would round 2**60 and make 1.0 into 1."""
    versions: list[Card]
    """Oldest first, so the last is the current one."""
    deleted: bool


class Revisions(Record):
    earlier: list[Card]
    later: list[Card]


class Edit(OfMemory):
    version: int
    """The one that the person was looking at."""
    content: Text | None = None
    metadata: str | None = None
    """All of it, as it should be afterwards."""
    importance: Fraction | None = None
    ends_expiry: Flag = False


def memory(backend: Backend, asked: OfVersion) -> Detail:
    """One version in full, and the cards of all."""
    client = asked.client(backend)
    versions, current = client.history(asked.id), client.get(asked.id)
    wanted = versions[-1].version if asked.version is None else asked.version
    shown = next((each for each in versions if each.version == wanted), None)
    if shown is None:
        raise NotFound(f"This memory has no version {wanted}.")
    return Detail(
        memory=Card.of(shown),
        content=shown.content,
        metadata=json.dumps(shown.metadata, ensure_ascii=False, indent=2),
        versions=[Card.of(each) for each in versions],
        deleted=current is None,
    )


def revisions(backend: Backend, asked: OfMemory) -> Revisions:
    """The other memories that this one supersedes, and those that supersede it.

    No such link is stored. A search finds them, so this searches for the memory's own words.
    """
    client = asked.client(backend)
    own = client.get(asked.id)
    if own is None or own.derived:
        return Revisions(earlier=[], later=[])
    words = own.content.strip()[:_QUERY_CHARS]
    hits = client.search(words, _NEIGHBOURS, min_confidence=0, derived=False)
    successors = {hit.memory.id: hit.superseded_by for hit in hits}

    def chain(id: str) -> list[str]:
        later: list[str] = []
        while (successor := successors.get(id)) and successor not in later:
            later.append(id := successor)
        return later

    return Revisions(
        earlier=[Card.of(hit.memory) for hit in hits if own.id in chain(hit.memory.id)],
        later=[Card.of(found) for id in chain(own.id) if (found := client.get(id))],
    )


def edit(backend: Backend, asked: Edit) -> Card:
    """Change what the person changed, and nothing else."""
    client = asked.client(backend)
    current = client.get(asked.id)
    if current is None:
        raise NotFound("This memory was deleted or erased, or has expired, since you opened it.")
    if current.version != asked.version:
        raise InvalidInput("This memory has changed since you opened it. Open it again to edit it.")
    changes = asked.model_dump(include={"content", "importance"}, exclude_none=True)
    if asked.metadata is not None:
        changes["metadata"] = _difference(current.metadata, _parse(asked.metadata))
    if asked.ends_expiry:
        changes["ttl"] = None
    return Card.of(client.update(asked.id, **changes))


def _parse(text: str) -> dict[str, Any]:
    try:
        parsed = json.loads(text.strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"The metadata is not JSON: {error}.") from None
    return check_json_object(parsed, "metadata")


def _difference(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    """What `update` must merge in. Compared as JSON, where 1, 1.0 and true differ."""
    return dict.fromkeys(old.keys() - new.keys()) | {
        name: value
        for name, value in new.items()
        if name not in old or json.dumps(value) != json.dumps(old[name])
    }
