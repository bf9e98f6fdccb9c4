"""An adapter's hold on memory: whose it is, how much to recall, and what to do on an error."""

import copy
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self

from memory_adapters.adapter.options import Options, UserFromConfig
from memory_adapters.client.arguments import new_query, refuse_unknown
from memory_adapters.client.async_client import sync_client
from memory_adapters.client.client import Client, scope_of, with_scope
from memory_adapters.client.prompt.format import (
    DEFAULT_MAX_TOKENS,
    check_max_tokens,
    format_context,
)
from memory_adapters.client.scope import Task
from memory_adapters.core import limits
from memory_adapters.core.namespaces import check_also, check_segment, task_segment, user_namespace
from memory_adapters.core.records import PINNED_IMPORTANCE, Hit, Memory
from memory_adapters.core.speakers import Turn
from memory_adapters.core.validation import check_count, expiry_after, without_surrogates
from memory_adapters.errors import InvalidInput, MemoryAdaptersError

logger = logging.getLogger("memory_adapters")

_MAX_HITS_TO_LOOK_THROUGH = 320


class Binding:
    """Immutable, so one adapter can serve overlapping runs. Its methods block: async adapters
    call them through `asyncio.to_thread`."""

    def __init__(self, options: Mapping[str, Any], *, user_from_config: bool = False) -> None:
        """`user_from_config` says that the framework has a run's config to give a function."""
        refuse_unknown(options, Options.__annotations__, "keyword")
        given = {name: value for name, value in options.items() if value is not None}
        self.top_k = check_count(given.get("top_k", 5), "top_k", limits.MAX_TOP_K)
        self.max_tokens = check_max_tokens(given.get("max_tokens", DEFAULT_MAX_TOKENS))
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
        also = check_also(given.get("also", ()))
        base = _base_client(given)
        if self.task_id is not None and scope_of(base).task:
            raise InvalidInput(
                "That client is bound to a task already; leave out task_id and role."
            )
        if self.ttl is not None:
            scope_of(base).records("ttl=")
        self.also = also
        self._base = base if user_id is None else base.for_user(user_id)
        self._client = self._scoped()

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

    def for_user(self, user_id: str) -> Self:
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

    def for_run(self, config: Any) -> Self:
        """Bound to the user of the run with this config. None means that there is no run."""
        if self._user_from_config is None or config is None:
            return self
        try:
            user_id = self._user_from_config(config)
        except (LookupError, AttributeError) as error:
            raise InvalidInput(
                f"The user_id function found no user in the config: {error!r}"
            ) from error
        if user_id is None:
            raise InvalidInput("The user_id function gave no user for this run.")
        return self.for_user(check_segment(user_id, "What the user_id function gave"))

    @contextmanager
    def error_policy(self, operation: str) -> Iterator[None]:
        """With on_error="warn", log a failure of memory in this block and go on after it."""
        try:
            yield
        except MemoryAdaptersError as error:
            if self.on_error == "raise":
                raise
            logger.warning("Memory could not %s, and the agent goes on: %s", operation, error)

    def hits(
        self, query: str, *, in_prompt: Iterable[str] = (), top_k: int | None = None
    ) -> list[Hit]:
        """The pinned memories and the best `top_k` others, less the texts already in the prompt."""
        client, wanted = self.client, top_k or self.top_k
        known = {text.strip() for text in in_prompt}
        query = query[: limits.MAX_TEXT_CHARS]
        asked = min(wanted + min(len(known), 3 * wanted), limits.MAX_TOP_K)
        with self.error_policy("recall"):
            while True:
                found = client._search(
                    new_query(query, scope_of(client).readable, asked, {}, include_pinned=True)
                )
                pinned, others = _fresh(found, known)
                if (
                    len(others) >= wanted
                    or len(found) < asked
                    or asked >= _MAX_HITS_TO_LOOK_THROUGH
                ):
                    return pinned + others[:wanted]
                asked *= 4
        return []

    def context(
        self, query: str, *, in_prompt: Iterable[str] = (), latest: Sequence[Memory] = ()
    ) -> str:
        """The block for a prompt, or "". It ends with the `latest` turns, if any are given."""
        hits = self.hits(query, in_prompt=[*in_prompt, *(turn.content for turn in latest)])
        return format_context(hits, query, self.max_tokens, latest=latest)

    def item(self, text: str, **details: Any) -> dict[str, Any]:
        """Arguments for `store_many`, with this adapter's ttl and the details the backend keeps."""
        kept = {} if scope_of(self._base).connection.text_only else details
        return {"content": without_surrogates(text), "ttl": self.ttl, **kept}

    def save(self, turns: Iterable[Turn], *, session: str | None = None) -> list[Memory]:
        """Store the turns that have text, all or none."""
        client = self.client
        session = without_surrogates(session or "").strip()[: limits.MAX_LABEL_CHARS] or None
        items = [
            self.item(turn.text, speaker=turn.speaker, session=session)
            for turn in turns
            if turn.text.strip()
        ]
        with self.error_policy("save a turn"):
            return client.store_many(items)
        return []

    def __repr__(self) -> str:
        return "<a user for each run>" if self.needs_config else repr(self._client)


def _base_client(given: Mapping[str, Any]) -> Client:
    connection = {name: given[name] for name in ("api_key", "backend", "base_url") if name in given}
    client: object = given.get("client")
    if client is None:
        return Client(**connection)
    if connection:
        raise InvalidInput(f"Pass client or {' and '.join(connection)}, not both.")
    return sync_client(client)


def _fresh(hits: Iterable[Hit], known: set[str]) -> tuple[list[Hit], list[Hit]]:
    """The pinned hits and the others, without known texts and without repeats."""
    pinned: list[Hit] = []
    others: list[Hit] = []
    seen = set()
    for hit in hits:
        memory = hit.memory
        text = memory.content.strip()
        # An authorised memory is shown even if its text is there: its heading has the id to cite.
        if memory.action_scope or not (text in known or (memory.speaker, text) in seen):
            seen.add((memory.speaker, text))
            (pinned if memory.importance >= PINNED_IMPORTANCE else others).append(hit)
    return pinned, others
