"""Writes a checkpoint as a delta on its parent, and reads it back: its record, then its values."""

import heapq
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from more_itertools import chunked

from memory_adapters.client.checkpoints.deltas import (
    Chunk,
    Chunks,
    Layout,
    encode_delta,
    merge_extents,
)
from memory_adapters.client.checkpoints.layout import (
    Channel,
    Record,
    ThreadNamespace,
    Typed,
    Write,
    new_etag,
)
from memory_adapters.client.scope import THREAD_NAMES, StateView, thread_prefixes
from memory_adapters.protocols.messages import Span, StateBatch

_SPANS_AT_ONCE = 500
_RECORDS_AT_ONCE = 200

Pairs = list[tuple[bytes, bytes]]


class Found(NamedTuple):
    thread: ThreadNamespace
    record: Record


class Loaded(NamedTuple):
    """A checkpoint whose values are still serialised."""

    thread: ThreadNamespace
    record: Record
    values: dict[str, bytes]
    writes: list[Write]
    thread_etag: bytes


def thread_namespaces(state: StateView, thread_id: str | None) -> list[ThreadNamespace]:
    """The namespaces of this thread; with no id, those of all threads."""
    prefix = THREAD_NAMES if thread_id is None else thread_prefixes(thread_id)[0]
    return [ThreadNamespace.named(name) for _, name in state.read([Span.under(prefix)])[0]]


def find(state: StateView, thread: ThreadNamespace, id: str | None) -> Record | None:
    """The record with this id; with none, the newest."""
    pairs = state.read([Span.of(thread.record_key(id)) if id else thread.records(limit=1)])[0]
    return thread.record(*pairs[0]) if pairs else None


def newest_first(
    state: StateView, threads: Sequence[ThreadNamespace], before: str | None, expected: int | None
) -> Iterator[Found]:
    """The records, read page by page. `expected` is how many the caller is likely to take."""
    first_size = max(1, min(expected or _RECORDS_AT_ONCE, _RECORDS_AT_ONCE // (len(threads) or 1)))

    def of_thread(thread: ThreadNamespace, page: Pairs) -> Iterator[Found]:
        size = first_size + 1
        while True:
            records = [thread.record(*pair) for pair in page]
            yield from (Found(thread, record) for record in records)
            if len(page) < size:
                return
            size = _RECORDS_AT_ONCE
            page = state.read([thread.records(before=records[-1].id, limit=size)])[0]

    spans = (thread.records(before=before, limit=first_size + 1) for thread in threads)
    pages = chain.from_iterable(map(state.read, chunked(spans, _SPANS_AT_ONCE)))
    return heapq.merge(
        *map(of_thread, threads, pages), key=lambda each: each.record.id, reverse=True
    )


def load(state: StateView, found: Sequence[Found], known: Loaded | None = None) -> Iterator[Loaded]:
    """Read these checkpoints from one snapshot, leaving out any that are gone by now.

    Values are taken from `known`, and not read again, where that is the same record.
    """
    threads = {thread.prefix: thread for thread, _ in found}
    known_values = {known.record.etag: known.values} if known else {}
    spans = []
    for thread, record in found:
        spans += [Span.of(thread.record_key(record.id)), Span.of(thread.etag_key)]
        spans.append(thread.writes(record.id))
    chunk_spans = [
        (thread, span)
        for prefix, thread in threads.items()
        for extent in merge_extents(
            extent
            for own, record in found
            if own.prefix == prefix and record.etag not in known_values
            for extent in record.extents
        )
        for span in thread.chunks_of(extent)
    ]
    results = state.read([*spans, *(span for _, span in chunk_spans)])
    chunks: dict[bytes, list[Chunk]] = {prefix: [] for prefix in threads}
    for (thread, _), pairs in zip(chunk_spans, results[len(spans) :], strict=True):
        chunks[thread.prefix] += thread.chunks(pairs)
    readers = {prefix: Chunks(own) for prefix, own in chunks.items()}
    for (thread, record), (stored, etag, writes) in zip(found, chunked(results, 3), strict=False):
        if not stored:
            continue
        if (current := thread.record(*stored[0])).etag != record.etag:
            yield from load(state, [Found(thread, current)])
            continue
        values = known_values.get(record.etag) or {
            name: readers[thread.prefix].value(channel.layout)
            for name, channel in record.channels.items()
        }
        # By task path, task and position, which is the order in which LangGraph applies them.
        in_order = sorted(Write.unpack(data) for _, data in writes)
        yield Loaded(thread, record, values, in_order, etag[0][1])


def ancestors(
    state: StateView, thread: ThreadNamespace, id: str | None, channels: Collection[str]
) -> list[Loaded]:
    """A checkpoint's ancestors, newest first, back to where each channel last had a value.

    Only those values are loaded.
    """
    record, wanted, found = find(state, thread, id), set(channels), []
    older = (each.record for each in newest_first(state, [thread], id, None))
    while wanted and record and (parent_id := record.parent_id):
        # Ids grow with time, but a parent from a machine whose clock was ahead may be out of order.
        record = next((each for each in older if each.id <= parent_id), None)
        if record is None or record.id != parent_id:
            record = find(state, thread, parent_id)
        if record:
            seeds = {name: record.channels[name] for name in wanted & record.channels.keys()}
            found.append(Found(thread, record._replace(channels=seeds)))
            wanted -= seeds.keys()
    return [*load(state, found)] if found else []


class Draft(NamedTuple):
    id: str
    parent_id: str | None
    checkpoint: Typed
    metadata: Typed
    values: Mapping[str, Typed]


def write(state: StateView, thread: ThreadNamespace, draft: Draft, parent: Loaded | None) -> Loaded:
    """Store the draft in one call; in two if the thread has changed since `parent` was read."""
    etag, channels = new_etag(), {}
    puts: list[tuple[bytes, bytes | None]] = [(thread.etag_key, etag)]
    for name, (type, data) in draft.values.items():
        old_data, old = _previous(parent, name)
        layout, chunks = (
            (old, []) if data and data == old_data else encode_delta(data, old_data, old)
        )
        channels[name] = Channel(type, layout)
        puts += [(thread.chunk_key(chunk.blob, chunk.end), chunk.data) for chunk in chunks]
    record = Record(draft.id, etag, draft.parent_id, draft.checkpoint, draft.metadata, channels)
    puts.append((thread.record_key(record.id), record.pack()))
    if parent is None:
        state.write(StateBatch(put=puts, put_if_absent=[(thread.name_key, thread.name)]))
    elif not state.write(StateBatch(expect=[(thread.etag_key, parent.thread_etag)], put=puts)):
        return write(state, thread, draft, None)
    values = {name: data for name, (_, data) in draft.values.items()}
    return Loaded(thread, record, values, [], etag)


def _previous(parent: Loaded | None, name: str) -> tuple[bytes, Layout]:
    if parent is None or name not in parent.values:
        return b"", Layout([])
    layout = parent.record.channels[name].layout
    # If anything was written after the parent, its blob may have grown, so a new one is started.
    is_last_written = parent.thread_etag == parent.record.etag
    return parent.values[name], layout if is_last_written else Layout(layout.parts)
