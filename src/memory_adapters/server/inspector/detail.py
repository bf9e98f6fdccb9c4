"""One memory: its whole text, its versions, what rests on it, and changes to it."""

import json
from typing import Any

from memory_adapters.backends.local import LocalBackend
from memory_adapters.core.fields import Flag, Fraction, Text
from memory_adapters.core.records import Memory
from memory_adapters.core.validation import check_json_object
from memory_adapters.errors import InvalidInput, NotFound
from memory_adapters.protocols.messages import Change
from memory_adapters.server.inspector.browsing import derived_items
from memory_adapters.server.inspector.messages import Answer, InNamespace, OfMemory, card, excerpt

_QUERY_CHARS = 2_000
_NEIGHBOURS = 20


class Edit(OfMemory):
    content: Text | None = None
    keeps_date: Flag = False
    metadata: str | None = None
    """All of it, as JSON text: JavaScript would round 2**60, and make 1.0 into 1."""
    importance: Fraction | None = None
    ends_expiry: Flag = False


def memory(backend: LocalBackend, asked: OfMemory) -> Answer:
    """One version in full, the cards of all, and the derived items that a change would affect."""
    versions, every = _versions(backend, asked), derived_items(backend, asked)
    wanted = versions[-1].version if asked.version is None else asked.version
    shown = next((each for each in versions if each.version == wanted), None)
    if shown is None:
        raise NotFound(f"This memory has no version {wanted}.")
    later, items = versions[versions.index(shown) + 1 :], every.by_id.values()
    if item := every.by_id.get(shown.id):
        shown = every.marked(item)
    resting = [each for each in items if any(it.id == shown.id for it in each.how.sources)]
    going = {shown.id, *(each.memory.id for each in resting)}
    ended = [
        each for each in items if (by := every.ender(each.memory.id)) and by.memory.id in going
    ]
    return Answer(
        memory=card(shown),
        content=shown.content,
        metadata=json.dumps(shown.metadata, ensure_ascii=False, indent=2),
        versions=[*map(card, versions)],
        replaced_at=later[0].at if later else None,
        deleted=not backend.get([asked.namespace], [asked.id]),
        resting=[card(every.marked(each)) for each in resting],
        ended=[card(each.memory) for each in ended if each.memory.id not in going],
    )


def revisions(backend: LocalBackend, asked: OfMemory) -> Answer:
    """The other memories that this one supersedes, and those that supersede it.

    No such link is stored. A search finds them, so this searches for the memory's own words.
    """
    client = asked.client(backend)
    own = client.get(asked.id)
    if own is None or own.derived:
        return Answer(earlier=[], later=[])
    words = own.content.strip()[:_QUERY_CHARS]
    hits = client.search(words, _NEIGHBOURS, min_confidence=0, derived=False)
    successors = {hit.memory.id: hit.superseded_by for hit in hits}

    def chain(id: str) -> list[str]:
        later: list[str] = []
        while (successor := successors.get(id)) and successor not in later:
            later.append(id := successor)
        return later

    return Answer(
        earlier=[card(hit.memory) for hit in hits if own.id in chain(hit.memory.id)],
        later=[card(found) for id in chain(own.id) if (found := client.get(id))],
    )


def edit(backend: LocalBackend, asked: Edit) -> Answer:
    """Change what the person changed, and nothing else."""
    old = _unchanged(backend, asked).metadata
    change = Change(
        **asked.model_dump(include={"content", "keeps_date", "importance"}),
        metadata=None if asked.metadata is None else _difference(old, _parse(asked.metadata)),
        sets_expiry=asked.ends_expiry,
    )
    return Answer(**card(backend.update(asked.namespace, asked.id, change)))


def delete(backend: LocalBackend, asked: OfMemory) -> Answer:
    backend.set_deleted(asked.namespace, [_unchanged(backend, asked).id], True)
    return Answer()


def restore(backend: LocalBackend, asked: OfMemory) -> Answer:
    """A derived item stays hidden while a source of it is deleted, so that is refused."""
    derivation = _unchanged(backend, asked).derived
    for source in derivation.sources if derivation else ():
        if not backend.get([asked.namespace], [source.id]):
            text = excerpt(backend.history(asked.namespace, source.id)[-1].content)
            raise InvalidInput(f"It rests on “{text}”, which is deleted. Restore that first.")
    backend.set_deleted(asked.namespace, [asked.id], False)
    return Answer()


def erase(backend: LocalBackend, asked: OfMemory) -> Answer:
    backend.erase(asked.namespace, [_unchanged(backend, asked).id])
    return Answer()


def forget(backend: LocalBackend, asked: InNamespace) -> Answer:
    backend.forget(asked.namespace)
    return Answer()


def _versions(backend: LocalBackend, asked: OfMemory) -> list[Memory]:
    try:
        return backend.history(asked.namespace, asked.id)
    except NotFound:
        raise NotFound("This memory has expired, or was erased.") from None


def _unchanged(backend: LocalBackend, asked: OfMemory) -> Memory:
    """The current version, if that is what the person saw."""
    current = _versions(backend, asked)[-1]
    if current.version != asked.version:
        raise InvalidInput("This memory has changed since you opened it.")
    return current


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
