"""Chat histories and LangGraph threads, read without their frameworks."""

import json
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Annotated, Any

from pydantic import Field

from memory_adapters.backends.local import LocalBackend
from memory_adapters.client.checkpoints.layout import ThreadNamespace
from memory_adapters.client.scope import THREAD_NAMES, thread_prefixes
from memory_adapters.core.fields import Text
from memory_adapters.core.namespaces import Namespace
from memory_adapters.protocols.messages import Span
from memory_adapters.protocols.transcripts import TRANSCRIPTS, has_expired, transcript_prefix
from memory_adapters.server.inspector.messages import LONG_CHARS, Answer, InNamespace, excerpt
from memory_adapters.transfer.readable import Said, chat_messages, thread_sections

MAX_LISTED = 500


class Named(InNamespace):
    name: Text | None = None
    """Only the one with this id."""


class OfHistory(InNamespace):
    id: Annotated[str, Field(pattern="^([0-9a-f]{2}){16,200}$")]
    """As the listing gave it."""


def chat_ends(
    backend: LocalBackend, namespace: Namespace, name: str | None = None
) -> dict[bytes, bytes]:
    """The newest entry of each chat history, by its prefix."""
    prefix = transcript_prefix(name) if name else TRANSCRIPTS
    ends = _last_of_each(backend, namespace, prefix, len(transcript_prefix("")))
    return dict(islice(((key, end) for key, end in ends if not has_expired(end)), MAX_LISTED))


def thread_names(
    backend: LocalBackend, namespace: Namespace, name: str | None = None
) -> dict[bytes, bytes]:
    prefix = thread_prefixes(name)[0] if name else THREAD_NAMES
    names = _last_of_each(backend, namespace, prefix, len(thread_prefixes("")[0]))
    return dict(islice(names, MAX_LISTED))


def _last_of_each(
    backend: LocalBackend, namespace: Namespace, prefix: bytes, width: int
) -> Iterator[tuple[bytes, bytes]]:
    """Keys that share their first `width` bytes are a group. This reads one value of each."""
    span = Span.under(prefix, reverse=True, limit=1)
    while found := backend.read_state(namespace, [span])[0]:
        key, value = found[0]
        yield key[:width], value
        span = span.model_copy(update={"end": key[:width]})


def chats(backend: LocalBackend, asked: Named) -> Answer:
    """Each chat history's session, if it was recorded, and its last message."""
    items = [
        {
            "id": prefix.hex(),
            "name": _session_of(end) or asked.name,
            "last": excerpt("".join(map(str, chat_messages([end])[-1:]))),
        }
        for prefix, end in chat_ends(backend, asked.namespace, asked.name).items()
    ]
    return Answer(items=items)


def chat(backend: LocalBackend, asked: OfHistory) -> Answer:
    """One chat history's messages."""
    [pairs] = backend.read_state(asked.namespace, [Span.under(bytes.fromhex(asked.id))])
    entries = [] if pairs and has_expired(pairs[-1][1]) else [entry for _, entry in pairs]
    name = _session_of(entries[-1]) if entries else None
    return Answer(name=name, sections=[_section("", chat_messages(entries))])


def _session_of(entry: bytes) -> Any:
    """None if version 0.1 wrote it."""
    return json.loads(entry.partition(b"\n")[0]).get("session")


def threads(backend: LocalBackend, asked: Named) -> Answer:
    """Each thread's id."""
    items = [
        {"id": prefix.hex(), "name": excerpt(ThreadNamespace.named(name).thread_id)}
        for prefix, name in thread_names(backend, asked.namespace, asked.name).items()
    ]
    return Answer(items=items)


def thread(backend: LocalBackend, asked: OfHistory) -> Answer:
    """One thread's latest values, those of its subgraphs, and what else was written to them."""
    [names] = backend.read_state(asked.namespace, [Span.under(bytes.fromhex(asked.id))])
    graphs = sorted((ThreadNamespace.named(name) for _, name in names), key=lambda each: each.ns)
    sections = []
    for graph in graphs:
        [state] = backend.read_state(asked.namespace, [Span.under(graph.prefix)])
        for title, said in thread_sections(graph, dict(state)):
            sections.append(_section(f"Subgraph {graph.ns}: {title}" if graph.ns else title, said))
    return Answer(name=excerpt(graphs[0].thread_id) if graphs else None, sections=sections)


def _section(title: str, messages: Iterable[Said]) -> dict[str, Any]:
    turns = [each._asdict() | {"text": excerpt(each.text, chars=LONG_CHARS)} for each in messages]
    return {"title": excerpt(title), "turns": turns}
