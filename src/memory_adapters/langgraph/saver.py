"""LangGraph's checkpointer."""

import threading
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any, Unpack

from cachetools import LRUCache
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    WRITES_IDX_MAP,
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    DeltaChannelHistory,
    get_checkpoint_metadata,
)
from langgraph.checkpoint.serde.base import SerializerProtocol
from more_itertools import chunked, map_reduce

from memory_adapters.adapter.memory import AdapterMemory
from memory_adapters.adapter.options import Options
from memory_adapters.client.checkpoints import storage
from memory_adapters.client.checkpoints.layout import ThreadNamespace, Typed, Write
from memory_adapters.client.checkpoints.storage import Found, Loaded
from memory_adapters.client.client import Client, scope_of
from memory_adapters.client.scope import StateView, thread_spans
from memory_adapters.core.validation import check_items
from memory_adapters.errors import InvalidInput, Unsupported
from memory_adapters.langgraph import pruning
from memory_adapters.langgraph.runs import RunScoped, TracedThreadId, complete_config
from memory_adapters.protocols.messages import StateBatch

_CHECKPOINTS_AT_ONCE = 20
_CACHE_BYTES = 64_000_000
_MIN_CACHE_ENTRY_BYTES = _CACHE_BYTES // 1_000


class _LastUsed:
    """The checkpoint last used in each thread. Its etag is checked whenever it is used again."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._cache = LRUCache[object, Loaded](_CACHE_BYTES, self._size)

    @staticmethod
    def _size(loaded: Loaded) -> int:
        return max(sum(map(len, loaded.values.values())), _MIN_CACHE_ENTRY_BYTES)

    def get(self, key: object) -> Loaded | None:
        with self._lock:
            return self._cache.get(key)

    def keep(self, key: object, loaded: Loaded) -> None:
        if self._size(loaded) <= _CACHE_BYTES:
            with self._lock:
                self._cache[key] = loaded._replace(writes=[])

    def clear(self) -> None:
        with self._lock:
            self._cache.clear()

    def __deepcopy__(self, _: object) -> "_LastUsed":
        return self  # Frameworks copy their agents, and a lock cannot be copied.


class BecomerSaver(RunScoped, BaseCheckpointSaver[Any]):
    """Keeps a graph's threads in the client's namespace, for sync and async graphs alike.

    Args:
        serde: A LangGraph serializer, such as one that encrypts.
        **options: The adapters' common keywords.

    Raises:
        Unsupported: The backend cannot hold checkpoints, or a keyword would lose a thread's state:
            `ttl`, `read_only`, `save_filter` or `on_error="warn"`.
    """

    def __init__(
        self, *, serde: SerializerProtocol | None = None, **options: Unpack[Options]
    ) -> None:
        super().__init__(serde=serde)
        self._memory = AdapterMemory(options, user_from_config=True)
        _state(self._memory.unbound_client)
        if self._memory.ttl is not None:
            raise Unsupported("Checkpoints do not expire. Drop ttl; use prune or delete_thread.")
        if self._memory.on_error != "raise" or self._memory.read_only or self._memory.save_filter:
            raise Unsupported(
                "A checkpointer cannot take on_error='warn', read_only or save_filter: a graph "
                "needs every checkpoint saved whole, or it loses its thread's state."
            )
        self._recent = _LastUsed()

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        client, thread = self._bound(config).client, _thread(config)
        loaded = self._load(client, thread, _checkpoint_id(config))
        return self._as_tuple(loaded, config) if loaded else None

    def list(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> Iterator[CheckpointTuple]:
        state = _state(self._bound(config).client)
        found = _matching(state, config, _checkpoint_id(before), None if filter else limit)
        if filter:
            found = (each for each in found if self._has_metadata(each, filter))
        if limit is not None:
            found = islice(found, max(limit, 0))
        for group in chunked(found, _CHECKPOINTS_AT_ONCE):
            for loaded in storage.load(state, group):
                yield self._as_tuple(loaded, config)

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        client, thread = self._bound(config).client, _thread(config)
        parent_id = _checkpoint_id(config)
        parent = self._recent.get(_recent_key(client, thread))
        if parent is None or parent.record.id != parent_id:
            parent = self._load(client, thread, parent_id) if parent_id else None
        unchanged = self._unchanged(parent, checkpoint["channel_versions"], new_versions)
        dump = self.serde.dumps_typed
        draft = storage.Draft(
            id=checkpoint["id"],
            parent_id=parent_id,
            checkpoint=dump({**checkpoint, "channel_values": {}}),
            metadata=dump(get_checkpoint_metadata(config, metadata)),
            values={
                name: unchanged.get(name) or dump(value)
                for name, value in checkpoint["channel_values"].items()
            },
        )
        written = storage.write(_state(client), thread, draft, parent)
        self._recent.keep(_recent_key(client, thread), written)
        return self._config(thread, draft.id, config)

    def put_writes(
        self,
        config: RunnableConfig,
        writes: Sequence[tuple[str, Any]],
        task_id: str,
        task_path: str = "",
    ) -> None:
        state, thread = _state(self._bound(config).client), _thread(config)
        if (id := _checkpoint_id(config)) is None:
            raise InvalidInput("put_writes needs a checkpoint_id in the config.")
        replacing: dict[bytes, bytes] = {}
        first_stays: dict[bytes, bytes] = {}
        for position, (channel, value) in enumerate(writes):
            position = WRITES_IDX_MAP.get(channel, position)
            write = Write(task_path, task_id, position, channel, self.serde.dumps_typed(value))
            (replacing if position < 0 else first_stays)[thread.write_key(id, write)] = write.pack()
        if writes:
            state.write(StateBatch(put=[*replacing.items()], put_if_absent=[*first_stays.items()]))

    def delete_thread(self, thread_id: str) -> None:
        self.prune([thread_id], strategy="delete")

    def delete_threads(self, *, filter: Mapping[str, Any]) -> Sequence[str]:
        """Erase whole threads by their metadata, such as one person's in a saver that many share.

        Args:
            filter: Such as `{"user_id": "ada"}`. A thread goes if any checkpoint has these values.

        Returns:
            The ids of the threads that were erased.

        Raises:
            InvalidInput: The filter is empty or holds None, which would match unrelated threads.
        """
        if not isinstance(filter, Mapping) or not filter or None in filter.values():
            raise InvalidInput("filter needs a value for each name, as in {'user_id': 'ada'}.")
        every = _matching(_state(self.client), None, None, None)
        ids = sorted({each.thread.thread_id for each in every if self._has_metadata(each, filter)})
        self.prune(ids, strategy="delete")
        return ids

    def copy_from(
        self, source: BaseCheckpointSaver[Any], *, filter: dict[str, Any] | None = None
    ) -> Sequence[str]:
        """Copy another saver's threads, with their history, subgraphs and pending interrupts.

        Checkpoints that are here already are kept, so a copy that was cut short can be run again.

        Args:
            source: Any LangGraph saver. It is only read.
            filter: Copy only the threads in which a checkpoint's metadata has these values.

        Returns:
            The ids of the threads.

        Raises:
            InvalidInput: An unrelated thread here has the id of one of them.
        """
        state = _state(self.client)
        ids = sorted({_thread(each.config).thread_id for each in source.list(None, filter=filter)})
        for id in ids:
            config: RunnableConfig = {"configurable": {"thread_id": id}}
            theirs = {each.checkpoint["id"]: each for each in source.list(config)}
            ours = {each.record.id for each in _matching(state, config, None, None)}
            if ours and ours.isdisjoint(theirs):
                raise InvalidInput(
                    f"Another thread with the id {id!r:.80} is here already. Delete it and copy "
                    "again; the threads copied so far are whole."
                )
            for checkpoint_id in sorted(theirs.keys() - ours):
                self._put_tuple(theirs[checkpoint_id])
        return ids

    def _put_tuple(self, saved: CheckpointTuple) -> None:
        # A tuple has no task paths, so numbers stand in for them and keep the writes in order.
        tasks = map_reduce(saved.pending_writes or (), lambda each: each[0], lambda each: each[1:])
        for number, (task_id, writes) in enumerate(tasks.items()):
            self.put_writes(saved.config, writes, task_id, f"{number:09}")
        # The checkpoint goes last, so that one which exists is complete.
        place = saved.config["configurable"] | {
            "checkpoint_id": _checkpoint_id(saved.parent_config)
        }
        versions = saved.checkpoint["channel_versions"]
        self.put({"configurable": place}, saved.checkpoint, saved.metadata, versions)

    def get_delta_channel_history(
        self, *, config: RunnableConfig, channels: Sequence[str]
    ) -> Mapping[str, DeltaChannelHistory]:
        state, load = _state(self._bound(config).client), self.serde.loads_typed
        ancestors = storage.ancestors(state, _thread(config), _checkpoint_id(config), channels)
        histories: dict[str, DeltaChannelHistory] = {name: {"writes": []} for name in channels}
        for name, history in histories.items():
            seed = next((n for n, each in enumerate(ancestors) if name in each.values), None)
            for each in ancestors[seed::-1]:
                if name in each.values:
                    history["seed"] = load((each.record.channels[name].type, each.values[name]))
                own = (write for write in each.writes if write.channel == name)
                history["writes"] += [(write.task_id, name, load(write.value)) for write in own]
        return histories

    def delete_for_runs(self, run_ids: Sequence[str]) -> None:
        """Erase the checkpoints of the runs in `run_ids`, in any thread.

        Raises:
            InvalidInput: A checkpoint that stays needs one of theirs for a `DeltaChannel`.
        """
        client = self.client
        if ids := _texts(run_ids, "run_ids"):
            pruning.delete_runs(_state(client), ids, self.serde)
            self._clear_traces(client)

    def copy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        """Make `target_thread_id` an independent copy of `source_thread_id`.

        Raises:
            InvalidInput: The target already has checkpoints.
        """
        pruning.copy_thread(_state(self.client), str(source_thread_id), str(target_thread_id))

    def prune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        """Erase old checkpoints.

        Args:
            thread_ids: The threads to prune.
            strategy: `"keep_latest"` keeps the newest checkpoint of each `checkpoint_ns`, and the
                ancestors that a `DeltaChannel` is rebuilt from. `"delete"` keeps none.
        """
        client, ids = self.client, _texts(thread_ids, "thread_ids")
        if strategy == "delete":
            _state(client).write(StateBatch(clear=[*chain(*map(thread_spans, ids))]))
        elif strategy == "keep_latest":
            for thread_id in ids:
                pruning.keep_latest(_state(client), thread_id, self.serde)
        else:
            raise InvalidInput(f"strategy must be 'keep_latest' or 'delete', not {strategy!r:.60}.")
        self._clear_traces(client)

    def get_next_version(self, current: Any, channel: None) -> Any:
        # No value is looked up by its version, so two forks may safely count to the same one.
        if isinstance(current, str):  # A thread brought over from one of LangGraph's own savers.
            return f"{int(current.partition('.')[0]) + 1:032}"
        return (current or 0) + 1

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return await self._memory.in_reader(self.get_tuple, config)

    async def alist(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> AsyncIterator[CheckpointTuple]:
        tuples = self.list(config, filter=filter, before=before, limit=limit)
        while each := await self._memory.in_reader(next, tuples, None):
            yield each

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        return await self._memory.in_worker(self.put, config, checkpoint, metadata, new_versions)

    async def aput_writes(
        self,
        config: RunnableConfig,
        writes: Sequence[tuple[str, Any]],
        task_id: str,
        task_path: str = "",
    ) -> None:
        await self._memory.in_worker(self.put_writes, config, writes, task_id, task_path)

    async def aget_delta_channel_history(
        self, *, config: RunnableConfig, channels: Sequence[str]
    ) -> Mapping[str, DeltaChannelHistory]:
        read = self.get_delta_channel_history
        return await self._memory.in_reader(read, config=config, channels=channels)

    async def adelete_thread(self, thread_id: str) -> None:
        await self._memory.in_worker(self.delete_thread, thread_id)

    async def adelete_for_runs(self, run_ids: Sequence[str]) -> None:
        await self._memory.in_worker(self.delete_for_runs, run_ids)

    async def acopy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        await self._memory.in_worker(self.copy_thread, source_thread_id, target_thread_id)

    async def aprune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        await self._memory.in_worker(self.prune, thread_ids, strategy=strategy)

    def _load(self, client: Client, thread: ThreadNamespace, id: str | None) -> Loaded | None:
        state, key = _state(client), _recent_key(client, thread)
        # A prune between the two reads can remove what was the newest; then there is a newer one.
        while record := storage.find(state, thread, id):
            for loaded in storage.load(state, [Found(thread, record)], self._recent.get(key)):
                self._recent.keep(key, loaded)
                return loaded
        return None

    def _unchanged(
        self, parent: Loaded | None, versions: ChannelVersions, new_versions: ChannelVersions
    ) -> dict[str, Typed]:
        """The parent's values that need not be serialised again."""
        if parent is None:
            return {}
        before = self.serde.loads_typed(parent.record.checkpoint)["channel_versions"]
        return {
            name: (channel.type, parent.values[name])
            for name, channel in parent.record.channels.items()
            if name not in new_versions and name in versions and versions[name] == before.get(name)
        }

    def _has_metadata(self, found: Found, wanted: Mapping[str, Any]) -> bool:
        metadata = self.serde.loads_typed(found.record.metadata)
        return all(metadata.get(name) == value for name, value in wanted.items())

    def _as_tuple(self, loaded: Loaded, asked_with: RunnableConfig | None) -> CheckpointTuple:
        thread, record, load = loaded.thread, loaded.record, self.serde.loads_typed
        checkpoint = load(record.checkpoint)
        checkpoint["channel_values"] = {
            name: load((channel.type, loaded.values[name]))
            for name, channel in record.channels.items()
        }
        return CheckpointTuple(
            self._config(thread, record.id, asked_with),
            checkpoint,
            load(record.metadata),
            self._config(thread, record.parent_id, asked_with) if record.parent_id else None,
            [(write.task_id, write.channel, load(write.value)) for write in loaded.writes],
        )

    def _config(
        self, thread: ThreadNamespace, id: str, asked_with: RunnableConfig | None
    ) -> RunnableConfig:
        thread_id = thread.thread_id
        if self._memory.needs_config:
            thread_id = TracedThreadId.of(thread_id, complete_config(asked_with) or {})
        place = {"thread_id": thread_id, "checkpoint_ns": thread.ns, "checkpoint_id": id}
        return {"configurable": place}

    def _clear_traces(self, client: Client) -> None:
        self._recent.clear()
        client.sync()  # Empties SQLite's log, which still holds the deleted bytes.


def _state(client: Client) -> StateView:
    return scope_of(client).state("BecomerSaver")


def _recent_key(client: Client, thread: ThreadNamespace) -> tuple[tuple[str, ...], bytes]:
    return scope_of(client).namespace, thread.prefix


def _setting(config: RunnableConfig | None, name: str) -> str | None:
    value = (config or {}).get("configurable", {}).get(name)
    return None if value is None else str.__str__(str(value))  # Plain, even if it was traced.


def _checkpoint_id(config: RunnableConfig | None) -> str | None:
    return _setting(config, "checkpoint_id") or None


def _thread(config: RunnableConfig) -> ThreadNamespace:
    thread_id = _setting(config, "thread_id")
    if thread_id is None:
        raise InvalidInput("The config needs a thread, as in {'configurable': {'thread_id': '1'}}.")
    return ThreadNamespace(thread_id, _setting(config, "checkpoint_ns") or "")


def _texts(ids: Iterable[object], name: str) -> set[str]:
    return set(map(str, check_items(ids, name)))


def _matching(
    state: StateView, config: RunnableConfig | None, before: str | None, expected: int | None
) -> Iterator[Found]:
    thread_id, ns = _setting(config, "thread_id"), _setting(config, "checkpoint_ns")
    if thread_id is not None and ns is not None:
        threads = [ThreadNamespace(thread_id, ns)]
    else:
        every = storage.thread_namespaces(state, thread_id)
        threads = [thread for thread in every if ns in (None, thread.ns)]
    id = _checkpoint_id(config)
    if id is None:
        yield from storage.newest_first(state, threads, before, expected)
    elif before is None or id < before:
        yield from (
            Found(thread, one) for thread in threads if (one := storage.find(state, thread, id))
        )
