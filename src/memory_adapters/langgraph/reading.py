"""Reads checkpoints in two steps: their records, and then their values and writes."""

import heapq
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from memory_adapters.client.scope import StateView
from memory_adapters.langgraph.groups import in_lists
from memory_adapters.langgraph.lanes import NAMES, Lane, Record, Write, thread_prefixes
from memory_adapters.langgraph.tapes import Tapes, covering
from memory_adapters.protocols.messages import Span

_SPANS_AT_ONCE = 500
_RECORDS_AT_ONCE = 200

Pairs = list[tuple[bytes, bytes]]


class Found(NamedTuple):
    lane: Lane
    record: Record


class Loaded(NamedTuple):
    """A checkpoint whose values are still serialised."""

    lane: Lane
    record: Record
    values: dict[str, bytes]
    writes: list[Write]
    head: bytes


def lanes_of(state: StateView, thread_id: str | None) -> list[Lane]:
    """A thread's lanes, or those of all threads."""
    prefix = NAMES if thread_id is None else thread_prefixes(thread_id)[0]
    return [Lane.named(name) for _, name in state.read([Span.under(prefix)])[0]]


def find(state: StateView, lane: Lane, id: str | None) -> Record | None:
    """The record with this id; with none, the newest."""
    pairs = state.read([Span.of(lane.record_key(id)) if id else lane.records(limit=1)])[0]
    return lane.record(*pairs[0]) if pairs else None


def newest_first(
    state: StateView, lanes: Sequence[Lane], before: str | None, expected: int | None
) -> Iterator[Found]:
    """The lanes' records, read as they are needed. The caller expects to take this many."""
    first_size = max(1, min(expected or _RECORDS_AT_ONCE, _RECORDS_AT_ONCE // (len(lanes) or 1)))

    def of_lane(lane: Lane, page: Pairs) -> Iterator[Found]:
        size = first_size + 1
        while True:
            records = [lane.record(*pair) for pair in page]
            yield from (Found(lane, record) for record in records)
            if len(page) < size:
                return
            size = _RECORDS_AT_ONCE
            page = state.read([lane.records(before=records[-1].id, limit=size)])[0]

    spans = (lane.records(before=before, limit=first_size + 1) for lane in lanes)
    pages = chain.from_iterable(map(state.read, in_lists(spans, _SPANS_AT_ONCE)))
    return heapq.merge(*map(of_lane, lanes, pages), key=lambda each: each.record.id, reverse=True)


def load(state: StateView, found: Sequence[Found], known: Loaded | None = None) -> Iterator[Loaded]:
    """Read these checkpoints from one snapshot, leaving out any that are gone by now.

    Values are taken from `known`, and not read again, where that is the same record.
    """
    lanes = {lane.prefix: lane for lane, _ in found}
    known_values = {known.record.stamp: known.values} if known else {}
    spans = []
    for lane, record in found:
        spans += [Span.of(lane.record_key(record.id)), Span.of(lane.head_key)]
        spans.append(lane.writes(record.id))
    row_spans = [
        (lane, span)
        for prefix, lane in lanes.items()
        for stretch in covering(
            stretch
            for own, record in found
            if own.prefix == prefix and record.stamp not in known_values
            for stretch in record.stretches
        )
        for span in lane.rows_of(stretch)
    ]
    results = state.read([*spans, *(span for _, span in row_spans)])
    tapes = {
        prefix: Tapes(
            row
            for (lane, _), pairs in zip(row_spans, results[len(spans) :], strict=True)
            if lane.prefix == prefix
            for row in lane.rows(pairs)
        )
        for prefix in lanes
    }
    for (lane, record), (stored, head, writes) in zip(found, in_lists(results, 3), strict=False):
        if not stored:
            continue
        if (current := lane.record(*stored[0])).stamp != record.stamp:
            yield from load(state, [Found(lane, current)])
            continue
        values = known_values.get(record.stamp) or {
            name: tapes[lane.prefix].value(channel.layout)
            for name, channel in record.channels.items()
        }
        yield Loaded(lane, record, values, [Write.unpack(data) for _, data in writes], head[0][1])
