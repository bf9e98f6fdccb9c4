"""Copies and deletes threads, and removes checkpoints with the bytes that only they use."""

from collections.abc import Callable, Collection, Iterable, Mapping

from langgraph.checkpoint.serde.base import SerializerProtocol

from memory_adapters.client.scope import StateView
from memory_adapters.errors import BackendUnavailable, InvalidInput
from memory_adapters.langgraph.lanes import Lane, Record, new_stamp, thread_prefixes
from memory_adapters.langgraph.reading import lanes_of, newest_first
from memory_adapters.langgraph.tapes import Row, Tapes, covering
from memory_adapters.protocols.messages import Span, StateBatch

_MAX_TRIES = 20

Records = Mapping[str, Record]
"""A lane's records by id."""


def _thread_spans(thread_id: str) -> list[Span]:
    return [Span.under(prefix) for prefix in thread_prefixes(thread_id)]


def delete_threads(state: StateView, thread_ids: Iterable[str]) -> None:
    state.write(StateBatch(clear=[span for id in thread_ids for span in _thread_spans(id)]))


def copy_thread(state: StateView, source_id: str, target_id: str) -> None:
    (_, source), (target_names, target) = thread_prefixes(source_id), thread_prefixes(target_id)
    names, contents, taken = state.read(
        [*_thread_spans(source_id), Span.under(target_names, limit=1)]
    )
    if not names or source_id == target_id:
        return
    lanes = [Lane(target_id, Lane.named(name).ns) for _, name in names]
    batch = StateBatch(
        expect=[(lane.name_key, None) for lane in lanes],
        put=[
            *((lane.name_key, lane.name) for lane in lanes),
            *((target + key[len(source) :], value) for key, value in contents),
        ],
    )
    if taken or not state.write(batch):
        raise InvalidInput(
            f"The thread {target_id!r:.80} already has checkpoints. Delete it first, or copy to "
            "a new id; nothing has changed."
        )


def keep_latest(state: StateView, thread_id: str, serde: SerializerProtocol) -> None:
    for lane in lanes_of(state, thread_id):
        _thin(state, lane, lambda records: _with_delta_ancestors([max(records)], records, serde))


def delete_runs(state: StateView, run_ids: Collection[str], serde: SerializerProtocol) -> None:
    def is_doomed(record: Record) -> bool:
        run_id = serde.loads_typed(record.metadata).get("run_id")
        return run_id is not None and str(run_id) in run_ids

    def survivors(records: Records) -> set[str]:
        kept = {id for id, record in records.items() if not is_doomed(record)}
        if _with_delta_ancestors(kept, records, serde) != kept:
            raise InvalidInput(
                "Later checkpoints rebuild a DeltaChannel from the writes of these runs, and would "
                "lose its value. Delete the later runs with them, or the whole thread."
            )
        return kept

    everything = newest_first(state, lanes_of(state, None), None, None)
    lanes = {lane.prefix: lane for lane, record in everything if is_doomed(record)}.values()
    for lane in lanes:  # Refuse before anything is deleted.
        survivors(_by_id(lane, state.read([lane.records()])[0]))
    for lane in lanes:
        _thin(state, lane, survivors)


def _by_id(lane: Lane, pairs: Iterable[tuple[bytes, bytes]]) -> Records:
    return {record.id: record for record in (lane.record(*pair) for pair in pairs)}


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


def _thin(state: StateView, lane: Lane, choose: Callable[[Records], set[str]]) -> None:
    """Remove all but the chosen checkpoints of a lane, at once."""
    for _ in range(_MAX_TRIES):
        head, pairs, rows = state.read([Span.of(lane.head_key), lane.records(), lane.all_rows()])
        records = _by_id(lane, pairs)
        if not records or len(kept := choose(records)) == len(records):
            return
        if state.write(_removal(lane, head[0][1], records, kept, lane.rows(rows))):
            return
    raise BackendUnavailable(
        f"The thread {lane.thread_id!r:.80} keeps changing; try again when its run has ended."
    )


def _removal(
    lane: Lane, head: bytes, records: Records, kept: set[str], rows: list[Row]
) -> StateBatch:
    expect = [(lane.head_key, head)]
    if not kept:
        return StateBatch(expect=expect, clear=[Span.under(lane.prefix), Span.of(lane.name_key)])
    doomed, tapes = records.keys() - kept, Tapes(rows)
    in_use = covering(stretch for id in kept for stretch in records[id].stretches)
    remaining = {row for stretch in in_use for row in tapes.rows_of(stretch)}
    puts: dict[bytes, bytes | None] = {lane.record_key(id): None for id in doomed}
    puts |= {lane.row_key(row.tape, row.end): None for row in set(rows) - remaining}
    puts |= {lane.row_key(row.tape, row.end): row.data for row in remaining - set(rows)}
    puts[lane.head_key] = new_stamp()
    return StateBatch(expect=expect, clear=[*map(lane.writes, doomed)], put=[*puts.items()])
