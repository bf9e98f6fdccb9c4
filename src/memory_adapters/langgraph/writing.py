"""Writes a checkpoint as what it adds to its parent."""

import threading
from collections.abc import Hashable, Mapping
from typing import NamedTuple

from memory_adapters.client.scope import StateView
from memory_adapters.langgraph.lanes import Channel, Lane, Record, Typed, new_stamp
from memory_adapters.langgraph.reading import Loaded
from memory_adapters.langgraph.tapes import Layout, lay_out
from memory_adapters.protocols.messages import StateBatch

_MAX_RECENT_BYTES = 64_000_000
_MAX_RECENT_LANES = 1_000


class Draft(NamedTuple):
    id: str
    parent_id: str | None
    checkpoint: Typed
    metadata: Typed
    values: Mapping[str, Typed]


def write(state: StateView, lane: Lane, draft: Draft, parent: Loaded | None) -> Loaded:
    """Store the draft in one call; in two if the lane has changed since `parent` was read."""
    stamp, channels = new_stamp(), {}
    puts: list[tuple[bytes, bytes | None]] = [(lane.head_key, stamp)]
    for name, (type, data) in draft.values.items():
        old_data, old = _previous(parent, name)
        layout, rows = (old, []) if data and data == old_data else lay_out(data, old_data, old)
        channels[name] = Channel(type, layout)
        puts += [(lane.row_key(row.tape, row.end), row.data) for row in rows]
    record = Record(draft.id, stamp, draft.parent_id, draft.checkpoint, draft.metadata, channels)
    puts.append((lane.record_key(record.id), record.pack()))
    if parent is None:
        state.write(StateBatch(put=puts, put_if_absent=[(lane.name_key, lane.name)]))
    elif not state.write(StateBatch(expect=[(lane.head_key, parent.head)], put=puts)):
        return write(state, lane, draft, None)
    values = {name: data for name, (_, data) in draft.values.items()}
    return Loaded(lane, record, values, [], stamp)


def _previous(parent: Loaded | None, name: str) -> tuple[bytes, Layout]:
    if parent is None or name not in parent.values:
        return b"", Layout([])
    layout = parent.record.channels[name].layout
    is_last_written = parent.head == parent.record.stamp
    return parent.values[name], layout if is_last_written else layout.sealed()


class Recent:
    """The checkpoint last used in each lane. Each use checks it against the backend."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._entries: dict[Hashable, Loaded] = {}
        self._bytes = 0

    def get(self, key: Hashable) -> Loaded | None:
        return self._entries.get(key)

    def keep(self, key: Hashable, loaded: Loaded) -> None:
        with self._lock:
            self._drop(key)
            self._entries[key] = loaded._replace(writes=[])
            self._bytes += _size(loaded)
            while self._bytes > _MAX_RECENT_BYTES or len(self._entries) > _MAX_RECENT_LANES:
                self._drop(next(iter(self._entries)))

    def clear(self) -> None:
        with self._lock:
            self._entries, self._bytes = {}, 0

    def _drop(self, key: Hashable) -> None:
        if dropped := self._entries.pop(key, None):
            self._bytes -= _size(dropped)

    def __deepcopy__(self, _: object) -> "Recent":
        return self  # Frameworks copy their agents, and a lock cannot be copied.


def _size(loaded: Loaded) -> int:
    return sum(map(len, loaded.values.values()))
