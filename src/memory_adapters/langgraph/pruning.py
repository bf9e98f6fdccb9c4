"""Copies threads, and removes checkpoints together with the bytes that only they use."""

from collections.abc import Callable, Collection, Iterable, Mapping

from langgraph.checkpoint.serde.base import SerializerProtocol

from memory_adapters.client.checkpoints.deltas import Chunk, Chunks, merge_extents
from memory_adapters.client.checkpoints.layout import Record, ThreadNamespace, new_etag
from memory_adapters.client.checkpoints.storage import newest_first, thread_namespaces
from memory_adapters.client.scope import StateView, thread_prefixes, thread_spans
from memory_adapters.errors import BackendUnavailable, InvalidInput
from memory_adapters.protocols.messages import Span, StateBatch

_MAX_TRIES = 20

Records = Mapping[str, Record]
"""A thread's records by id."""


def copy_thread(state: StateView, source_id: str, target_id: str) -> None:
    (_, source), (target_names, target) = thread_prefixes(source_id), thread_prefixes(target_id)
    names, contents, taken = state.read(
        [*thread_spans(source_id), Span.under(target_names, limit=1)]
    )
    if not names or source_id == target_id:
        return
    threads = [ThreadNamespace(target_id, ThreadNamespace.named(name).ns) for _, name in names]
    batch = StateBatch(
        expect=[(thread.name_key, None) for thread in threads],
        put=[
            *((thread.name_key, thread.name) for thread in threads),
            *((target + key[len(source) :], value) for key, value in contents),
        ],
    )
    if taken or not state.write(batch):
        raise InvalidInput(
            f"The thread {target_id!r:.80} already has checkpoints. Delete it first, or copy to "
            "a new id; nothing has changed."
        )


def keep_latest(state: StateView, thread_id: str, serde: SerializerProtocol) -> None:
    for thread in thread_namespaces(state, thread_id):
        _keep_only(
            state, thread, lambda records: _with_delta_ancestors([max(records)], records, serde)
        )


def delete_runs(state: StateView, run_ids: Collection[str], serde: SerializerProtocol) -> None:
    def is_of_the_runs(record: Record) -> bool:
        run_id = serde.loads_typed(record.metadata).get("run_id")
        return run_id is not None and str(run_id) in run_ids

    def survivors(records: Records) -> set[str]:
        kept = {id for id, record in records.items() if not is_of_the_runs(record)}
        if _with_delta_ancestors(kept, records, serde) != kept:
            raise InvalidInput(
                "Later checkpoints rebuild a DeltaChannel from the writes of these runs, and would "
                "lose its value. Delete the later runs with them, or the whole thread."
            )
        return kept

    everything = newest_first(state, thread_namespaces(state, None), None, None)
    threads = {
        thread.prefix: thread for thread, record in everything if is_of_the_runs(record)
    }.values()
    for thread in threads:  # A dry run, so that a refusal comes before any deletion.
        survivors(_by_id(thread, state.read([thread.records()])[0]))
    for thread in threads:
        _keep_only(state, thread, survivors)


def _by_id(thread: ThreadNamespace, pairs: Iterable[tuple[bytes, bytes]]) -> Records:
    return {record.id: record for record in (thread.record(*pair) for pair in pairs)}


def _with_delta_ancestors(
    ids: Collection[str], records: Records, serde: SerializerProtocol
) -> set[str]:
    """These checkpoints, and those whose writes or snapshots their DeltaChannels replay."""
    needed = set(ids)
    walked: set[tuple[str, str]] = set()
    for id in ids:
        counters = serde.loads_typed(records[id].metadata).get("counters_since_delta_snapshot")
        versions = serde.loads_typed(records[id].checkpoint)["channel_versions"] if counters else {}
        # A channel with no version has never been written, so it has nothing to replay.
        for channel in versions.keys() & (counters or ()):
            record: Record | None = records[id]
            while record and (record.id, channel) not in walked:
                needed.add(record.id)
                walked.add((record.id, channel))
                record = None if channel in record.channels else records.get(record.parent_id or "")
    return needed


def _keep_only(
    state: StateView, thread: ThreadNamespace, choose: Callable[[Records], set[str]]
) -> None:
    """Remove all but the chosen checkpoints of a thread, at once."""
    for _ in range(_MAX_TRIES):
        thread_etag, pairs, chunks = state.read(
            [Span.of(thread.etag_key), thread.records(), thread.all_chunks()]
        )
        records = _by_id(thread, pairs)
        if not records or len(kept := choose(records)) == len(records):
            return
        if state.write(_removal(thread, thread_etag[0][1], records, kept, thread.chunks(chunks))):
            return
    raise BackendUnavailable(
        f"The thread {thread.thread_id!r:.80} keeps changing; try again when its run has ended."
    )


def _removal(
    thread: ThreadNamespace,
    thread_etag: bytes,
    records: Records,
    kept: set[str],
    chunks: list[Chunk],
) -> StateBatch:
    expect = [(thread.etag_key, thread_etag)]
    if not kept:
        return StateBatch(
            expect=expect, clear=[Span.under(thread.prefix), Span.of(thread.name_key)]
        )
    removed, reader = records.keys() - kept, Chunks(chunks)
    in_use = merge_extents(extent for id in kept for extent in records[id].extents)
    remaining = {chunk for extent in in_use for chunk in reader.chunks_of(extent)}
    puts: dict[bytes, bytes | None] = {thread.record_key(id): None for id in removed}
    puts |= {thread.chunk_key(chunk.blob, chunk.end): None for chunk in set(chunks) - remaining}
    puts |= {
        thread.chunk_key(chunk.blob, chunk.end): chunk.data for chunk in remaining - set(chunks)
    }
    puts[thread.etag_key] = new_etag()
    return StateBatch(expect=expect, clear=[*map(thread.writes, removed)], put=[*puts.items()])
