"""The client: checks arguments, scopes every call to a namespace, and hands it to a backend."""

from __future__ import annotations

import builtins
import copy
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import tzinfo
from typing import Any, Self, TypeVar, Unpack
from uuid import UUID

from memory_adapters.backends.connection import open_connection
from memory_adapters.client.arguments import (
    Reference,
    SearchOptions,
    Ttl,
    When,
    citations_of,
    id_of,
    ids_of,
    new_memories,
    new_memory,
    new_query,
)
from memory_adapters.client.prompt.block import BlockOptions, make_block
from memory_adapters.client.prompt.format import (
    DEFAULT_MAX_TOKENS,
    check_max_tokens,
)
from memory_adapters.client.scope import Scope, session_label, session_spans
from memory_adapters.core import limits
from memory_adapters.core.authority import Principal
from memory_adapters.core.namespaces import (
    check_also,
    check_namespace,
    check_segment,
    owner_of,
    user_namespace,
)
from memory_adapters.core.records import (
    DEFAULT_IMPORTANCE,
    Decision,
    Filter,
    Hit,
    Memory,
    Query,
    TextsQuery,
)
from memory_adapters.core.speakers import USER, Turn
from memory_adapters.core.validation import (
    check_count,
    check_flag,
    check_label,
    check_query,
    check_seconds,
    check_zone,
    expiry_after,
    without_surrogates,
    wrong_type,
)
from memory_adapters.errors import InvalidInput
from memory_adapters.protocols.backend import Backend
from memory_adapters.protocols.messages import Change

_UNCHANGED: Any = ...


class Client:
    """Lasting memory for one namespace. Safe to share between threads.

    Any call raises `InvalidInput` for a bad argument, `Unsupported` for what its backend cannot
    do, `NotAuthorized` for what its key or principal may not, and `BackendUnavailable` if the
    backend fails or times out. Where a call takes an id, a `Memory` or a `Hit` will do.

    Args:
        api_key: A key of our server; or, with no `backend`, of the hosted service.
        user_id: Whose memory it is.
        base_url: The hosted service's address.
        backend: A path, a `sqlite:///`, `postgresql://` or `http(s)://` URL, or a `Backend`. By
            default `MEMORY_ADAPTERS_URL`, or else a SQLite file in the user's data folder.
        namespace: One segment or several, in place of `user_id`.
        also: Further namespaces that searches and `get` may read.
        principal: Who writes to a local database, and with which grants.
        embedder: A local database's model: a name, a folder, "none" or an object.
        timeout: Seconds that one call of the backend may take; by default, no limit of ours.
    """

    def __init__(
        self,
        api_key: str | None = None,
        user_id: str | UUID | None = None,
        base_url: str | None = None,
        *,
        backend: str | os.PathLike[str] | Backend | None = None,
        namespace: str | Iterable[str] | None = None,
        also: Iterable[str | Iterable[str]] = (),
        principal: Principal | None = None,
        embedder: object = None,
        timeout: float | None = None,
    ) -> None:
        if namespace is None:
            owner = user_namespace(user_id)
        elif user_id is None:
            owner = check_namespace(namespace, "namespace")
        else:
            raise InvalidInput("Pass user_id or namespace, not both.")
        others = check_also(also)
        timeout = None if timeout is None else check_seconds(timeout, "timeout")
        connection = open_connection(api_key, backend, base_url, principal, embedder, timeout)
        _ = connection.backend  # Opens it now, with any migration, outside every call's timeout.
        self._scope = Scope(connection, owner, others, timeout=timeout)

    def store(
        self,
        content: str,
        user_id: str | None = None,
        *,
        speaker: str | None = None,
        session: str | None = None,
        at: When | None = None,
        key: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        importance: float | None = None,
        ttl: Ttl | None = None,
        action_scope: Iterable[str] | None = None,
    ) -> Memory:
        """Keep a text. Under a `key` that exists, this adds a version to that memory.

        Args:
            content: The text.
            user_id: Another user, for this call alone.
            speaker: Who said it.
            session: The conversation that it belongs to.
            at: When it was said; by default, now.
            key: A name under which later stores revise it.
            metadata: JSON values that `where` can filter on.
            importance: From 0 to 1. At 1 it is pinned, and is in every block.
            ttl: How long it lasts, in seconds or as a `timedelta`.
            action_scope: The kinds of action that it may justify.

        Returns:
            The memory as stored, with its id.
        """
        arguments = {
            "content": content,
            "speaker": speaker,
            "session": session,
            "at": at,
            "key": key,
            "metadata": metadata,
            "importance": importance,
            "ttl": ttl,
            "action_scope": action_scope,
        }
        return self._add([new_memory(self._scope.for_call(user_id).namespace, arguments)])[0]

    def store_many(self, items: Iterable[str | Mapping[str, Any]]) -> builtins.list[Memory]:
        """Keep all of the `items`, or none. Each is a text, or a dict of `store`'s arguments.

        Returns:
            The memories as stored, in the same order.
        """
        return self._add(new_memories(self._scope.namespace, items))

    def recall(
        self,
        query: str,
        top_k: int = 5,
        user_id: str | None = None,
        **options: Unpack[SearchOptions],
    ) -> builtins.list[str]:
        """As `search`, but gives only the texts. `user_id` is another user, for this call alone."""
        readable = self._scope.for_call(user_id).readable
        hits = self._search(new_query(query, readable, top_k, options, kind=TextsQuery))
        return [hit.memory.content for hit in hits]

    def search(
        self, query: str, top_k: int = 5, **options: Unpack[SearchOptions]
    ) -> builtins.list[Hit]:
        """The memories that bear on the query, best first. Filters apply before the top k.

        Args:
            query: A question or a few words.
            top_k: The most hits to give.
            **options: The filters of `list`; `as_of`, to search memory as it was then; `now`, for
                words such as "yesterday"; `min_confidence`; and `derived=False` to leave out what
                `distill` made.

        Returns:
            The hits; none if nothing bears on the query.
        """
        return self._search(new_query(query, self._scope.readable, top_k, options))

    def context(
        self,
        query: str,
        max_tokens: int = DEFAULT_MAX_TOKENS,
        *,
        top_k: int | None = None,
        tz: str | tzinfo | None = None,
        **options: Unpack[SearchOptions],
    ) -> str:
        """A quoted block for a prompt, with the memories that a reply is likeliest to need.

        Args:
            query: The message to be answered.
            max_tokens: The most that the block may take.
            top_k: The most memories to show besides the pinned ones. By default the budget decides.
            tz: The user's time zone, for "yesterday" and for the dates shown.
            **options: As in `search`, except that `min_confidence` has no default. With one,
                standing facts seldom arrive unasked.

        Returns:
            The block, or "" if there is nothing to show.

        Raises:
            InvalidInput: An argument is unknown, of the wrong type or beyond its limit.
        """
        settings = BlockOptions(
            max_tokens=check_max_tokens(max_tokens),
            top_k=None if top_k is None else check_count(top_k, "top_k", limits.MAX_TOP_K),
            tz=None if tz is None else check_zone(tz, "tz"),
            search=options,
        )
        return make_block(self._scope, [Turn(USER, check_query(query, "query"))], settings).text

    def get(self, id: Reference) -> Memory | None:
        """The memory with this `id`; None if it is unknown, deleted, expired or out of reach."""
        found = self._scope.records("get").get(self._scope.readable, [id_of(id)])
        return found[0] if found else None

    def history(self, id: Reference) -> builtins.list[Memory]:
        """Every version of the memory with this `id`, oldest first.

        Raises:
            NotFound: This namespace has no such memory.
        """
        return self._scope.records("history").history(self._scope.namespace, id_of(id))

    def list(
        self,
        *,
        where: Mapping[str, Any] | None = None,
        session: str | None = None,
        speaker: str | None = None,
        since: When | None = None,
        until: When | None = None,
        deleted: bool = False,
    ) -> Iterator[Memory]:
        """The memories in the order stored, read a page at a time; or only the deleted ones.

        Args:
            where: Conditions on metadata, such as `{"stars": {"$gte": 4}}`.
            session: Only this conversation's.
            speaker: Only this speaker's.
            since: The earliest `at`, inclusive.
            until: The latest `at`, inclusive.
            deleted: Give the deleted memories instead.
        """
        filter = Filter(where=where, session=session, speaker=speaker, since=since, until=until)
        return self._scope.memories(filter, check_flag(deleted, "deleted"))

    def update(
        self,
        id: Reference,
        content: str = _UNCHANGED,
        *,
        metadata: Mapping[str, Any] | None = _UNCHANGED,
        importance: float | None = _UNCHANGED,
        ttl: Ttl | None = _UNCHANGED,
    ) -> Memory:
        """Add a version of a memory, in which only what is passed has changed.

        Args:
            id: The memory.
            content: Its new text.
            metadata: Merged with the old by name. A value of None removes that name.
            importance: From 0 to 1; None is the default.
            ttl: How long it lasts from now on; None is for ever.

        Returns:
            The new version.

        Raises:
            NotFound: This namespace has no such memory.
        """
        fields: dict[str, Any] = {
            "content": content,
            "metadata": metadata,
            "importance": DEFAULT_IMPORTANCE if importance is None else importance,
        }
        if ttl is not _UNCHANGED:
            fields |= {"sets_expiry": True, "expires_at": expiry_after(ttl)}
        change = Change(
            **{name: value for name, value in fields.items() if value is not _UNCHANGED}
        )
        return self._scope.records("update").update(self._scope.namespace, id_of(id), change)

    def delete(self, ids: Reference | Iterable[Reference]) -> None:
        """Hide the memories with these `ids`, one or several, until they are restored.

        Raises:
            NotFound: This namespace has no such memory.
        """
        self._scope.records("delete").set_deleted(self._scope.namespace, ids_of(ids), True)

    def restore(self, ids: Reference | Iterable[Reference]) -> None:
        """Bring back the deleted memories with these `ids`.

        Raises:
            NotFound: This namespace has no such memory.
        """
        self._scope.records("restore").set_deleted(self._scope.namespace, ids_of(ids), False)

    def erase(self, ids: Reference | Iterable[Reference]) -> None:
        """Remove the memories with these `ids` for good. Chat histories and checkpoints stay.

        Raises:
            NotFound: This namespace has no such memory.
        """
        self._scope.records("erase").erase(self._scope.namespace, ids_of(ids))

    def forget(self, children: bool = False, *, user_id: str | None = None) -> None:
        """Erase all of a namespace's memories, chat histories, checkpoints and aliases, for good.

        Args:
            children: Also erase the namespaces below it, such as a user's tasks.
            user_id: Another user, for this call alone.
        """
        if isinstance(children, str) and user_id is None:  # BECOMER's client takes the id first.
            children, user_id = False, children
        namespace = self._scope.for_call(user_id).namespace
        self._scope.settle_writes()
        if check_flag(children, "children"):
            self._scope.records("forget(children=True)").forget_tree(namespace)
        else:
            self._scope.backend.forget(namespace)

    def forget_session(self, session: str | int | UUID, children: bool = False) -> None:
        """Erase one conversation for good: its turns, with their versions and what was derived
        from them, its chat history and its LangGraph thread.

        Args:
            session: The `session`, `session_id` or `thread_id`. An unknown one erases nothing.
            children: Also erase it in the namespaces below this one, such as a user's tasks.

        Raises:
            InvalidInput: The id is blank or of another type.
            NotAuthorized: A turn carries authority that the caller lacks. Nothing in its
                namespace is erased.
            Unsupported: The backend keeps no sessions.
        """
        if isinstance(session, bool) or not isinstance(session, str | int | UUID):
            raise wrong_type("session", "text, a number or a UUID", session)
        id, records = str(session), self._scope.records("forget_session")
        label = check_label(session_label(id) or "", "session")
        # Adapters trim a session's id and `store` does not, so both spellings are erased.
        is_storable = len(id) <= limits.MAX_LABEL_CHARS and id == without_surrogates(id)
        labels, own = [label, id if is_storable else label], self._scope.namespace
        self._scope.settle_writes()
        for namespace in records.parts(own) if check_flag(children, "children") else [own]:
            if namespace == owner_of(namespace):
                records.forget_session(namespace, labels, session_spans(id))

    def count(self) -> int:
        """How many memories `list` would give."""
        return self._scope.records("count").count(self._scope.namespace)

    def sync(self, user_id: str | None = None) -> None:
        """Erase what has expired here, or for another `user_id`. Writes are on disk without it."""
        scope = self._scope.for_call(user_id)
        scope.within_timeout(lambda: scope.connection.sync(scope.namespace), writes=True)

    def alias(self, user_id: str) -> None:
        """Make `user_id` mean this namespace, and move its memories here. It cannot be undone."""
        self._scope.records("alias").alias(self._scope.namespace, check_segment(user_id, "user_id"))

    def authorize(self, action: str, memories: Reference | Iterable[Reference]) -> Decision:
        """Allow an action only if memories are cited and each, as stored now, may justify it.

        The decision joins the trace. Where none can be made or recorded, this raises.

        Args:
            action: The kind of action.
            memories: What is cited for it.

        Returns:
            The decision, which is true if the action is allowed.
        """
        records, cited = self._scope.records("authorize"), citations_of(memories)
        return records.authorize(self._scope.readable, check_label(action, "action"), cited)

    def decisions(self) -> Iterator[Decision]:
        """This namespace's trace, oldest first, read a page at a time."""
        return self._scope.decisions()

    def for_user(self, user_id: str | UUID) -> Self:
        """A client with the same settings, bound to `user_id`."""
        return with_scope(self, self._scope.for_user(check_segment(user_id, "user_id")))

    def close(self) -> None:
        """Let go of the backend. Copies made by `for_user` stay usable."""
        self._scope = replace(self._scope, open_connection=None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        connection = self._scope.open_connection
        backend = connection.name if connection else "closed"
        return f"<{type(self).__name__} {self._scope.namespace!r} on {backend}>"

    def __deepcopy__(self, _: object) -> Self:
        return copy.copy(self)  # Frameworks copy their agents, and a connection cannot be copied.

    def _add(self, memories: builtins.list[Memory]) -> builtins.list[Memory]:
        backend = self._scope.backend
        return [*backend.add(memories)] if memories else []

    def _search(self, query: Query) -> builtins.list[Hit]:
        return [*self._scope.backend.search(query)]


_AnyClient = TypeVar("_AnyClient", bound=Client)


def scope_of(client: Client) -> Scope:
    """What the rest of this package may know of a client."""
    return client._scope


def with_scope(client: _AnyClient, scope: Scope) -> _AnyClient:
    """A copy of the client that works in another scope."""
    other = copy.copy(client)
    other._scope = scope
    return other
