"""Writes an export as plain text, for the person whose data it is. It cannot be imported."""

import json
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple

from memory_adapters.client.scope import THREAD_NAMES, thread_prefixes
from memory_adapters.core.escaping import one_line, printable
from memory_adapters.core.extras import require_extra
from memory_adapters.core.namespaces import owner_of
from memory_adapters.core.records import PINNED_IMPORTANCE
from memory_adapters.core.speakers import role_of
from memory_adapters.core.store_items import labels_of, value_of
from memory_adapters.protocols.export import History, Line, MemoryLine, StateLine
from memory_adapters.protocols.messages import Span
from memory_adapters.protocols.transcripts import transcript_of

if TYPE_CHECKING:
    from memory_adapters.client.checkpoints.layout import ThreadNamespace

_TIME = "%Y-%m-%d %H:%M UTC"
_OBJECT_CODES = range(6)
"""The msgpack extensions in which LangGraph packs a module, a class and its arguments."""
_THREAD_PREFIX_BYTES = len(thread_prefixes("")[1])


class Said(NamedTuple):
    """A message of any framework; or, with no speaker, any other value."""

    speaker: str | None
    text: str
    role: str | None = None
    channel: str | None = None

    def __str__(self) -> str:
        channel, speaker = self.channel and f"({self.channel})", self.speaker and f"{self.speaker}:"
        return " ".join([*filter(None, [channel, speaker]), self.text])


def write_text(lines: Iterable[Line]) -> Iterator[str]:
    held = (line for line in lines if isinstance(line, MemoryLine | StateLine))
    for (tenant, namespace), own in groupby(held, lambda line: (line.tenant, line.namespace)):
        owner = owner_of(namespace)
        name = " / ".join(filter(None, [tenant, *(owner or ["(default)"])]))
        yield f"# {'Data' if owner == namespace else 'Store items'} of {one_line(name)}\n\n"
        # Keys come in order: a chat's or a thread's together, and threads' names before the rest.
        names: dict[bytes, list[bytes]] = {}
        for prefix, group in groupby(own, _prefix_of):
            state = {}
            for line in group:
                if isinstance(line, MemoryLine):
                    yield from _memory(line.memory)
                else:
                    state[line.key] = line.value
            if transcript_of(prefix):
                yield _entry("Chat history", map(str, chat_messages(state.values())))
            elif prefix.startswith(THREAD_NAMES):
                names[prefix[len(THREAD_NAMES) :]] = [*state.values()]
            else:
                for thread_name in names.get(prefix[len(THREAD_NAMES) :], ()):
                    yield from _thread(thread_name, state)


def _prefix_of(line: MemoryLine | StateLine) -> bytes:
    key = line.key if isinstance(line, StateLine) else b""
    return transcript_of(key) or key[:_THREAD_PREFIX_BYTES]


def _entry(heading: str, texts: Iterable[str]) -> str:
    """Users' text is indented, so that it cannot pose as a heading."""
    lines = (line for text in texts for line in printable(text).splitlines())
    return "".join([f"{one_line(heading)}\n", *(f"    {line}\n" for line in lines), "\n"])


def _memory(history: History) -> Iterator[str]:
    for version in history.versions:
        notes, texts = [f"{version.at:{_TIME}}"], [version.content]
        if (labels := labels_of(version.metadata)) is not None:
            notes.append(" / ".join([*labels, version.metadata["key"]]))
            texts = [_json(value_of(version.metadata))]
        else:
            facts = {
                f"{version.speaker}": version.speaker,
                f"conversation {version.session}": version.session,
                f"key {history.key}": history.key,
                "pinned": version.importance == PINNED_IMPORTANCE,
                "earlier version": version is not history.versions[-1],
                "hidden, not erased": history.deleted,
            }
            notes += [note for note, holds in facts.items() if holds]
            texts += [f"Metadata: {_json(version.metadata)}"] if version.metadata else []
        notes += [f"expires {history.expires_at:{_TIME}}"] if history.expires_at else []
        yield _entry(" | ".join(notes), texts)


def chat_messages(entries: Iterable[bytes]) -> list[Said]:
    messages = (each for entry in entries for each in json.loads(entry.partition(b"\n")[2]))
    return [_said(each.get("data", each)) for each in messages]


def _thread(name: bytes, state: dict[bytes, bytes]) -> Iterator[str]:
    require_extra("langgraph", "ormsgpack")
    from memory_adapters.client.checkpoints.layout import ThreadNamespace

    thread = ThreadNamespace.named(name)
    title = f"Thread {thread.thread_id}" + (f", subgraph {thread.ns}" if thread.ns else "")
    for heading, said in thread_sections(thread, state):
        yield _entry(f"{title} | {heading}", map(str, said))


def thread_sections(
    thread: "ThreadNamespace", state: dict[bytes, bytes]
) -> Iterator[tuple[str, list[Said]]]:
    """Its latest values, then whatever else was ever written to it, such as trimmed messages."""
    from memory_adapters.client.checkpoints.deltas import Chunks
    from memory_adapters.client.checkpoints.layout import Write

    keys = [*state]

    def read(span: Span) -> list[tuple[bytes, bytes]]:
        found = keys[bisect_left(keys, span.start) : bisect_left(keys, span.end or b"\xff")]
        return [(key, state[key]) for key in found]

    records = [thread.record(*pair) for pair in read(thread.records())]
    if not records:
        return
    chunks = Chunks(thread.chunks(read(thread.all_chunks())))
    shown, seen, earlier = set(), set(), []
    for channel, (type, layout) in records[-1].channels.items():
        if values := [*map(_said, _items(type, chunks.value(layout)))]:
            shown.update(values)
            yield channel, values
    for record in records:
        for write in sorted(Write.unpack(data) for _, data in read(thread.writes(record.id))):
            for item in () if write.channel.startswith("__pregel") else _items(*write.value):
                # A node may write a whole list again, while a user may really say "yes" twice.
                if (said := _said(item)) not in shown and repr(item) not in seen:
                    seen.add(repr(item))
                    earlier.append(said._replace(channel=write.channel))
    if earlier:
        yield "also written to it, oldest first", earlier


def _items(type: str, data: bytes) -> list[Any]:
    """A serialised value as plain data. No class is imported, and a pickle is never loaded."""
    import ormsgpack

    def unpack(data: bytes) -> Any:
        return ormsgpack.unpackb(data, ext_hook=arguments, option=ormsgpack.OPT_NON_STR_KEYS)

    def arguments(code: int, data: bytes) -> Any:
        return unpack(data)[2] if code in _OBJECT_CODES else unpack(data)

    if type in ("null", "empty"):
        return []
    if type not in ("msgpack", "json"):
        return [f"({len(data):,} bytes of {type}, not shown)"]
    value = unpack(data) if type == "msgpack" else json.loads(data)
    return value if isinstance(value, list) else [] if value is None else [value]


def _said(item: Any) -> Said:
    if isinstance(item, dict) and "contents" in item:  # Agent Framework's word for it.
        item = {**item, "content": item["contents"]}
    kind = isinstance(item, dict) and "content" in item and (item.get("role") or item.get("type"))
    if not isinstance(kind, str):
        return Said(None, item if isinstance(item, str) else _json(item))
    parts = item["content"] if isinstance(item["content"], list) else [item["content"]]
    texts = [part.get("text", part) if isinstance(part, dict) else part for part in parts]
    said = filter(None, [*texts, *(item.get("tool_calls") or ())])
    role = role_of(kind) or kind
    return Said(str(item.get("name") or role), " ".join(str(_said(each)) for each in said), role)


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, skipkeys=True, default=str)
