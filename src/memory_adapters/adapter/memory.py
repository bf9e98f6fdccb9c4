"""The rules behind `AgentMemory` and every adapter: whose memory, what to recall, what to save."""

import copy
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any, Self, TypeVar
from uuid import UUID
from weakref import WeakKeyDictionary

from memory_adapters.adapter.forgetting import hide_new_echoes
from memory_adapters.adapter.health import CircuitBreaker, logger, observed
from memory_adapters.adapter.ledger import Ledger, Rewound
from memory_adapters.adapter.messages import Message, Messages, read_messages
from memory_adapters.adapter.options import Options, UserFromConfig
from memory_adapters.adapter.runs import RunConfig
from memory_adapters.backends.connection import Connection, open_connection
from memory_adapters.client.arguments import refuse_unknown
from memory_adapters.client.async_client import in_worker_of, sync_client
from memory_adapters.client.client import Client, scope_of, with_scope
from memory_adapters.client.prompt.block import Block, BlockOptions, make_block
from memory_adapters.client.prompt.format import DEFAULT_MAX_TOKENS, check_max_tokens
from memory_adapters.client.scope import Scope, Task, session_label
from memory_adapters.core import limits
from memory_adapters.core.namespaces import check_also, check_segment, task_segment, user_namespace
from memory_adapters.core.recent import Recent
from memory_adapters.core.records import Hit, Memory
from memory_adapters.core.speakers import ASSISTANT, USER, Turn
from memory_adapters.core.validation import (
    check_count,
    check_flag,
    check_fraction,
    check_json_object,
    check_seconds,
    check_zone,
    expiry_after,
    without_surrogates,
    wrong_type,
)
from memory_adapters.core.workers import within
from memory_adapters.errors import BackendUnavailable, InvalidInput, MemoryAdaptersError

DEFAULT_SEARCH_TOP_K = 5
DEFAULT_TIMEOUT_SECONDS = 10.0
# The default grows with the text to be saved, since a long document is slow to embed.
_MIN_CHARS_A_SECOND = 2_000
_HITS_TO_FIND_A_COPY = 20
_MAX_HELD_BLOCKS = 1_000
_breakers: WeakKeyDictionary[Connection, dict[bool, CircuitBreaker]] = WeakKeyDictionary()
"""For reads and for writes apart, since a locked database can still be read."""
_Result = TypeVar("_Result")


class AdapterMemory:
    """`AgentMemory` as adapters see it. One serves overlapping runs, from any thread."""

    def __init__(self, options: Mapping[str, Any], *, user_from_config: bool = False) -> None:
        """`user_from_config` says that the framework has a run's config to give a function."""
        refuse_unknown(options, Options.__annotations__, "keyword")
        given = {name: value for name, value in options.items() if value is not None}

        def checked(name: str, check: Callable[..., _Result], *more: Any) -> _Result | None:
            return check(given[name], name, *more) if name in given else None

        self.top_k = checked("top_k", check_count, limits.MAX_TOP_K)
        self.max_tokens = check_max_tokens(given.get("max_tokens", DEFAULT_MAX_TOKENS))
        confidence = checked("min_confidence", check_fraction)
        self._filters: dict[str, Any] = {} if confidence is None else {"min_confidence": confidence}
        self.tz = checked("tz", check_zone)
        self.read_only = bool(checked("read_only", check_flag))
        self.metadata = checked("metadata", check_json_object) or {}
        self.timeout = checked("timeout", check_seconds)
        self.save_filter = given.get("save_filter")
        if not (self.save_filter is None or callable(self.save_filter)):
            raise wrong_type("save_filter", "a function of a text and a speaker", self.save_filter)
        self.on_error: str = given.get("on_error", "raise")
        if self.on_error not in ("raise", "warn"):
            raise InvalidInput(f"on_error must be 'raise' or 'warn', not {self.on_error!r:.60}.")
        self.task_id: str | None = given.get("task_id")
        self.role: str | None = given.get("role")
        if self.role is not None and self.task_id is None:
            raise InvalidInput("role needs a task_id.")
        if self.task_id is not None:
            task_segment(self.task_id, self.role)
        self.ttl = given.get("ttl")
        expiry_after(self.ttl)

        user_id = given.get("user_id")
        self._user_from_config: UserFromConfig | None = None
        if callable(user_id) and user_from_config:
            self._user_from_config, user_id = user_id, None
        user_namespace(user_id)
        self.also = check_also(given.get("also", ()))
        base = _base_client(given, self.timeout)
        if self.task_id is not None and scope_of(base).task:
            raise InvalidInput(
                "That client is bound to a task already; leave out task_id and role."
            )
        if self.ttl is not None:
            scope_of(base).records("ttl=")
        if scope_of(base).connection.text_only and (self.metadata or confidence):
            scope_of(base).records("metadata=" if self.metadata else "min_confidence=")
        self._base = base if user_id is None else base.for_user(user_id)
        self._client = self._scoped()
        self._held: Recent[Block] = Recent(_MAX_HELD_BLOCKS)
        if "client" not in given:
            self._open(scope_of(base).connection)

    def _open(self, connection: Connection) -> None:
        """Fail now if the settings are wrong; under "warn", not if the backend is merely down."""
        if connection.is_open:
            return
        seconds = None if self.on_error == "raise" else self.timeout or DEFAULT_TIMEOUT_SECONDS
        try:
            within(seconds, lambda: connection.backend, connection.place, writes=False)
        except BackendUnavailable as error:
            self._raise_or_warn("be opened yet", error)

    def _scoped(self) -> Client:
        scope = scope_of(self._base)
        if self.task_id is None and not self.also:
            return self._base
        task = scope.task if self.task_id is None else Task(self.task_id, self.role, True)
        return with_scope(self._base, replace(scope, also=(*scope.also, *self.also), task=task))

    @property
    def needs_config(self) -> bool:
        return self._user_from_config is not None

    @property
    def client(self) -> Client:
        if self.needs_config:
            raise InvalidInput(
                "user_id is a function of a run's config, and there is no run here. "
                "Use for_user(id) outside a run."
            )
        return self._client

    @property
    def unbound_client(self) -> Client:
        """For asking what the backend can do before the user is known; never for memories."""
        return self._base

    @property
    def has_records(self) -> bool:
        """Whether the backend can read, change and remove one memory by its id."""
        return scope_of(self._base).connection.has_records

    def for_user(self, user_id: str | UUID) -> Self:
        other = copy.copy(self)
        other._user_from_config = None
        other._base = self._base.for_user(user_id)
        other._client = other._scoped()
        return other

    def for_role(self, role: str | None) -> Self:
        """The same task, as this role; or with None, its shared namespace alone."""
        other = copy.copy(self)
        other.role = role
        other._client = other._scoped()
        return other

    def tagged(self, **tags: str) -> Self:
        """A copy that saves with this metadata, and recalls nothing that has other values of it."""
        other = copy.copy(self)
        if not scope_of(self._base).connection.text_only:
            other.metadata = self.metadata | tags
            where = {name: {"$in": [value, None]} for name, value in tags.items()}
            other._filters = self._filters | {"where": where}
        return other

    def for_run(self, config: Any) -> Self:
        """Bound to the user of the run with this config. None means that there is no run."""
        if self._user_from_config is None or config is None:
            return self
        try:
            user_id = self._user_from_config(RunConfig.of(config))
        except (LookupError, AttributeError, TypeError) as error:
            raise InvalidInput(
                f"The user_id function found no user in the config: {error!r}"
            ) from error
        if user_id is None:
            raise InvalidInput("The user_id function gave no user for this run.")
        return self.for_user(check_segment(user_id, "What the user_id function gave"))

    def _raise_or_warn(self, operation: str, error: MemoryAdaptersError) -> None:
        if self.on_error == "raise":
            raise error
        logger.warning("Memory could not %s, and the agent goes on: %s", operation, error)

    def attempt(
        self, operation: str, work: Callable[[], _Result], *, writes: bool = False, chars: int = 0
    ) -> _Result | None:
        """Do work on the backend under `timeout` and `on_error`. None says that it failed."""
        scope = scope_of(self._base)
        seconds = scope.timeout or DEFAULT_TIMEOUT_SECONDS + chars // _MIN_CHARS_A_SECOND
        timed = partial(within, seconds, work, scope.connection.place, writes=writes)
        if self.on_error == "warn":
            breakers = _breakers.setdefault(scope.connection, {})
            timed = partial(breakers.setdefault(writes, CircuitBreaker()).call, timed)
        try:
            return observed("save" if writes else "recall", timed)
        except MemoryAdaptersError as error:
            self._raise_or_warn(operation, error)
            return None

    async def in_worker(
        self, method: Callable[..., _Result], /, *args: Any, **kwargs: Any
    ) -> _Result:
        """Await any blocking function that uses this memory, and may write to it."""
        return await in_worker_of(self._base, partial(method, *args, **kwargs), writes=True)

    async def in_reader(
        self, method: Callable[..., _Result], /, *args: Any, **kwargs: Any
    ) -> _Result:
        """Await one that only reads, in a thread that does not queue behind writes."""
        return await in_worker_of(self._base, partial(method, *args, **kwargs))

    def still_stored(self, ids: Sequence[str]) -> list[Memory]:
        """Those of these memories that have not been removed, as they are now, in this order."""
        scope = scope_of(self.client)
        found = scope.records("Reading by id").get(scope.readable, ids) if ids else ()
        by_id = {memory.id: memory for memory in found}
        return [by_id[id] for id in ids if id in by_id]

    def search(self, query: str, **options: Any) -> list[Hit]:
        """`Client.search` with this adapter's settings, for frameworks that want documents."""
        search = partial(self.client.search, query, **self.search_options | options)
        return self.attempt("recall", search) or []

    @property
    def search_options(self) -> dict[str, Any]:
        return {"top_k": self.top_k or DEFAULT_SEARCH_TOP_K, **self._filters}

    def block(
        self,
        messages: Messages,
        *,
        session: object = None,
        rewound: Rewound | None = None,
        in_prompt: Iterable[str] | None = None,
        latest: Sequence[Memory] = (),
        in_loop: bool = False,
        **changes: Any,
    ) -> Block:
        """The block for the newest user message.

        `in_prompt` are the texts not to quote, which by default are a list's own. `changes` are
        fields of `BlockOptions`. Once anything follows that message, or with `in_loop`, the block
        that it got before is given again, unless a memory in it has been changed or removed.
        """
        scope, label, read = scope_of(self.client), session_label(session), read_messages(messages)
        end = max((n + 1 for n, message in enumerate(read) if message.role == USER), default=0)
        turns = tuple(
            Turn(ASSISTANT if message.role == ASSISTANT else message.speaker, message.text)
            for n, message in enumerate(read[:end], 1)
            if message.role and (message.text or n == end)
        )
        if in_prompt is None:
            in_prompt = () if isinstance(messages, str) else (message.text for message in read)
        known = [*in_prompt]
        options = BlockOptions(
            max_tokens=self.max_tokens, top_k=self.top_k, tz=self.tz, search=self._filters
        )
        key = scope.readable, label, hash(turns)
        held = self._held.get(key) if in_loop or end < len(read) else None

        def recall() -> Block:
            if held is not None and (not self.has_records or self._still_holds(held)):
                return held
            if label and self.has_records:
                ledger = Ledger(scope, label)
                abandoned = self._abandoned(ledger, ledger.compare(read, rewound).abandoned)
                known.extend(memory.content for memory in abandoned)
            asked = turns or [Turn(USER, "")]
            return make_block(
                scope, asked, replace(options, **changes), in_prompt=known, latest=latest
            )

        block = self._held[key] = self.attempt("recall", recall) or held or Block()
        return block

    def _still_holds(self, block: Block) -> bool:
        shown = {hit.memory.id: hit.memory.content for hit in block.shown}
        return shown == {memory.id: memory.content for memory in self.still_stored([*shown])}

    def context(self, messages: Messages, **options: Any) -> str:
        """The text of `block`, or ""."""
        return self.block(messages, **options).text

    async def acontext(self, messages: Messages, **options: Any) -> str:
        return await self.in_reader(self.context, messages, **options)

    def item(self, text: str, **details: Any) -> dict[str, Any] | None:
        """Arguments for `store_many` under this adapter's settings; None to store nothing."""
        if self.read_only or not text.strip():
            return None
        if self.save_filter:
            text = self.save_filter(text, details.get("speaker"))
            if not isinstance(text, str | None):
                raise wrong_type("What save_filter returns", "text or None", text)
            if not (text and text.strip()):
                return None
        details["metadata"] = {**self.metadata, **(details.get("metadata") or {})}
        if scope_of(self._base).connection.text_only:
            details |= {"speaker": None, "session": None}
        return {"content": without_surrogates(text), "ttl": self.ttl, **details}

    def append(self, messages: Messages, *, session: object = None) -> list[Memory]:
        """Store turns that are known to be new, all or none."""
        client, label = self.client, session_label(session)
        speakers, items = [], []
        for turn in read_messages(messages):
            if turn.role and (item := self.item(turn.text, speaker=turn.speaker, session=label)):
                speakers.append(turn.speaker)
                items.append(item)
        if not items:
            return []

        def store() -> list[Memory]:
            stored = [  # A backend that keeps only text returns no speaker.
                memory.model_copy(update={"speaker": speaker})
                for memory, speaker in zip(client.store_many(items), speakers, strict=True)
            ]
            return hide_new_echoes(client, stored)

        chars = sum(len(item["content"]) for item in items)
        return self.attempt("save a turn", store, writes=True, chars=chars) or []

    def save(
        self,
        messages: Messages,
        *,
        session: object = None,
        rewound: Rewound | None = None,
        only: Callable[[Message], bool] | None = None,
        said: Mapping[int, str] | None = None,
    ) -> list[Memory]:
        """Store the turns that are not stored yet, and withdraw those that they replace.

        With `rewound`, it alone says which missing turns were undone. A new turn that `only`
        refuses is noted and never stored. `said` does as `only` by place in `messages`, and gives
        each turn's words as they were delivered, which a guard may have changed.
        """
        client, label, read = self.client, session_label(session), read_messages(messages)
        if self.read_only:
            return []
        has_records = self.has_records
        words = {id(read[n]): text for n, text in (said or {}).items()}
        wanted = only or (lambda turn: said is None or id(turn) in words)

        def work() -> list[Memory]:
            stored: dict[int, Memory] = {}
            while True:
                ledger = Ledger(scope_of(client), label)
                difference = ledger.compare(read, rewound)
                new = [n for n, place in enumerate(difference.places) if place is None]
                # Another writer may have saved the same turns at the same moment.
                if (copies := [stored.pop(n) for n in [*stored] if n not in new]) and has_records:
                    client.erase(copies)
                if not new:
                    return []
                turns = {n: difference.turns[n] for n in new if n not in stored}
                items = {
                    n: item
                    for n, turn in turns.items()
                    if wanted(turn) or ledger.was_stored(difference.edited.get(n))
                    if (text := words.get(id(turn), turn.text))
                    if (item := self.item(text, speaker=turn.speaker, session=label))
                }
                if not has_records:
                    items = self._not_saved_elsewhere(items, difference.turns)
                # The ledger is written last, so that a crash can repeat a turn and never lose one.
                stored |= zip(items, client.store_many(items.values()), strict=True)
                if abandoned := self._abandoned(ledger, difference.abandoned):
                    client.delete(abandoned)
                if ledger.write(difference, {n: memory.id for n, memory in stored.items()}):
                    return hide_new_echoes(client, [*stored.values()])

        # A history is mostly stored already, so its length must not excuse a hung backend.
        chars = sum(len(message.text) for message in read[-2:])
        return self.attempt("save a turn", work, writes=True, chars=chars) or []

    async def asave(self, messages: Messages, **options: Any) -> list[Memory]:
        return await self.in_worker(self.save, messages, **options)

    def _not_saved_elsewhere(
        self, items: dict[int, dict[str, Any]], turns: list[Message]
    ) -> dict[int, dict[str, Any]]:
        """With no shared ledger, a search tells how much of a history another process saved."""
        alone = with_scope(self.client, scope_of(self.client).alone())
        asked = [n for n, turn in enumerate(turns) if turn.role == USER]
        for n, next_asked in reversed([*pairwise(asked)]):
            if n in items and next_asked > n + 1:
                text = items[n]["content"]
                if text in alone.recall(text, _HITS_TO_FIND_A_COPY, min_confidence=0):
                    return {place: item for place, item in items.items() if place >= next_asked}
        return items

    def withdraw(self, ids: Collection[str], *, session: object) -> None:
        """Hide the turns that were saved from the messages with these ids."""

        def work() -> None:
            ledger = Ledger(scope_of(self.client), session_label(session))
            places = {n for n, entry in enumerate(ledger.entries) if entry.message_id in ids}
            if abandoned := self._abandoned(ledger, places):
                self.client.delete(abandoned)

        if ids and not self.read_only:
            self.attempt("withdraw a turn", work, writes=True)

    def _abandoned(self, ledger: Ledger, places: Iterable[int]) -> list[Memory]:
        ids = [id for place in places if (id := ledger.entries[place].memory_id)]
        return self.still_stored(ids) if self.has_records else []

    def __repr__(self) -> str:
        return "<a user for each run>" if self.needs_config else repr(self._client)


def _base_client(given: Mapping[str, Any], timeout: float | None) -> Client:
    """The client that was given, or one whose backend may not be open yet."""
    names = ("api_key", "backend", "base_url", "embedder")
    if "client" not in given:
        api_key, backend, base_url, embedder = map(given.get, names)
        connection = open_connection(api_key, backend, base_url, None, embedder, timeout)
        return with_scope(Client.__new__(Client), Scope(connection, (), timeout=timeout))
    if both := [name for name in names if name in given]:
        raise InvalidInput(f"Pass client or {' and '.join(both)}, not both.")
    client = sync_client(given["client"])
    return with_scope(client, replace(scope_of(client), timeout=timeout)) if timeout else client
