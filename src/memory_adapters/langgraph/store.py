"""LangGraph's store."""

from collections.abc import Iterable
from datetime import timedelta
from functools import partial
from itertools import groupby, takewhile
from typing import Any, Literal, Unpack

from langgraph.store.base import (
    BaseStore,
    GetOp,
    InvalidNamespaceError,
    Item,
    ListNamespacesOp,
    MatchCondition,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
)
from more_itertools import chunked

from memory_adapters.adapter.memory import AdapterMemory
from memory_adapters.adapter.options import Options
from memory_adapters.client.client import Client, scope_of
from memory_adapters.client.scope import CompartmentView
from memory_adapters.core.records import Memory
from memory_adapters.core.store_items import STORE_LABEL
from memory_adapters.core.validation import check_items, check_query, wrong_type
from memory_adapters.errors import InvalidInput, NotAuthorized, Unsupported
from memory_adapters.langgraph import items
from memory_adapters.langgraph.runs import RunScoped
from memory_adapters.protocols.messages import ItemSearch

_ITEMS_AT_ONCE = 100
_NO_LIMIT = 2**31 - 1

_Step = tuple[partial[list[Result]], list[Result]]
"""Work for some ops, and their results if it fails under on_error="warn"."""


class BecomerStore(RunScoped, BaseStore):
    """Keeps a graph's items in the client's namespace, with search by meaning and expiry.

    Args:
        **options: The adapters' common keywords. `ttl` is in seconds, and is the default for
            `put`, whose own `ttl` is in minutes. With `read_only`, a put is `NotAuthorized`.

    Raises:
        Unsupported: The backend cannot hold items, or `save_filter` was given.
    """

    supports_ttl = True

    def __init__(self, **options: Unpack[Options]) -> None:
        self._memory = AdapterMemory(options, user_from_config=True)
        _view(self._memory.unbound_client)
        if self._memory.save_filter:
            raise Unsupported("save_filter is for turns. A store keeps each value as it is put.")
        if (ttl := self._memory.ttl) is not None:
            seconds = ttl.total_seconds() if isinstance(ttl, timedelta) else ttl
            self.ttl_config = {"default_ttl": seconds / 60}

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """Check all the ops, then run them in order. Puts that follow each other are atomic.

        Args:
            ops: LangGraph's `GetOp`, `PutOp`, `SearchOp` and `ListNamespacesOp`.

        Returns:
            One result for each op.

        Raises:
            InvalidInput: An op is malformed or over a limit. None of them has run.
        """
        memory = self._bound()
        view = _view(memory.client)
        ops = [*map(self._without_writes, ops)] if memory.read_only else [*ops]
        steps = [step for kind, run in groupby(ops, type) for step in _steps(view, kind, [*run])]
        if memory.on_error == "raise" and not scope_of(memory.client).timeout:
            # A chat's default timeout would cut off a bulk load, so there is none here.
            return [result for work, _ in steps for result in work()]
        results: list[Result] = []
        chars = sum(len(str(op.value)) for op in ops if isinstance(op, PutOp))
        for work, fallback in steps:
            writes = work.func is _put
            results += memory.attempt("use the store", work, writes=writes, chars=chars) or fallback
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        ops = list(ops)
        if any(isinstance(op, PutOp) for op in ops):
            return await self._memory.in_worker(self.batch, ops)
        return await self._memory.in_reader(self.batch, ops)

    def _require_writable(self) -> None:
        if self._memory.read_only:
            raise NotAuthorized("This store was made with read_only=True; nothing has changed.")

    def _without_writes(self, op: Op) -> Op:
        if isinstance(op, PutOp):
            self._require_writable()
        return op._replace(refresh_ttl=False) if isinstance(op, GetOp | SearchOp) else op

    def delete_namespace(self, prefix: tuple[str, ...]) -> int:
        """Erase every item under a prefix, such as one person's in a store that many share.

        Args:
            prefix: At least one whole label. `"*"` is no wildcard here.

        Returns:
            How many items were erased.
        """
        self._require_writable()
        client, erased = self.client, 0
        view, search = _view(client), ItemSearch(prefix=_labels(prefix), limit=_ITEMS_AT_ONCE)
        if not search.prefix:
            raise InvalidInput("prefix is empty. To erase everything, use client.forget().")
        while hits := view.search_items(search):
            view.replace([], [str(hit.memory.key) for hit in hits])
            erased += len(hits)
        client.sync()  # Removes the expired items too, and the deleted bytes from SQLite's log.
        return erased

    def copy_from(
        self,
        source: BaseStore,
        prefix: tuple[str, ...] = (),
        *,
        index: Literal[False] | list[str] | None = None,
    ) -> int:
        """Copy another store's items, with their times. An item that is as new here is kept.

        Args:
            source: Any LangGraph store. It is only read.
            prefix: Copy only the items under these labels.
            index: What a query searches in each item, as for `put`.

        Returns:
            How many items were copied.

        Raises:
            InvalidInput: An item is not JSON or is over a limit. Nothing was copied.
        """
        self._require_writable()
        view, prefix, found = _view(self.client), _labels(prefix), list[Item]()
        # Asked for all at once, since other stores' pages can overlap where times are equal.
        while page := source.search(prefix, limit=_NO_LIMIT, offset=len(found), refresh_ttl=False):
            found += page
        ttl = (self.ttl_config or {}).get("default_ttl")
        memories = [
            items.copy_of(item, PutOp(tuple(item.namespace), item.key, item.value, index, ttl))
            for item in sorted(found, key=lambda item: item.updated_at)
            if tuple(item.namespace[: len(prefix)]) == prefix  # Some stores match half a label.
        ]
        copied = 0
        for group in chunked(memories, _ITEMS_AT_ONCE):
            here = _by_key(view, (str(each.key) for each in group))
            newer = [each for each in group if items.is_newer(each, here.get(each.key))]
            view.replace(newer)
            copied += len(newer)
        return copied


def _view(client: Client) -> CompartmentView:
    return scope_of(client).compartment(STORE_LABEL, "BecomerStore")


def _labels(namespace: object) -> tuple[str, ...]:
    """LangGraph checks labels in `put` and the like, but not in ops that are passed to `batch`."""
    labels = tuple(check_items(namespace, "A store's namespace"))
    if not all(isinstance(each, str) and each and not {".", "\0"} & {*each} for each in labels):
        raise InvalidNamespaceError(
            f"A namespace's labels must be text, not empty, with no dot or NUL: {labels!r:.200}"
        )
    return labels


def _steps(view: CompartmentView, kind: type, ops: list[Any]) -> list[_Step]:
    if issubclass(kind, SearchOp):
        return [(partial(_search, view, _checked_search(op), op.refresh_ttl), [[]]) for op in ops]
    if issubclass(kind, ListNamespacesOp):
        return [(partial(_namespaces, view, _checked_listing(op)), [[]]) for op in ops]
    if not issubclass(kind, GetOp | PutOp):
        raise wrong_type("An op", "a GetOp, PutOp, SearchOp or ListNamespacesOp", ops[0])
    keys = [items.memory_key(_labels(op.namespace), op.key) for op in ops]
    if issubclass(kind, GetOp):
        return [(partial(_get, view, keys, ops), [None] * len(ops))]
    memories = (None if op.value is None else items.to_memory(op) for op in ops)
    changes = dict(zip(keys, memories, strict=True))
    return [(partial(_put, view, changes, len(ops)), [None] * len(ops))]


def _check_counts(**counts: object) -> None:
    for name, count in counts.items():
        if not isinstance(count, int) or count < 0:
            raise InvalidInput(f"{name} must be a whole number, 0 or more, not {count!r:.60}.")


def _checked_search(op: SearchOp) -> ItemSearch:
    _check_counts(limit=op.limit, offset=op.offset)
    return ItemSearch(
        prefix=_labels(op.namespace_prefix),
        filter=op.filter,
        query=check_query("" if op.query is None else op.query, "query").strip(),
        offset=min(op.offset, _NO_LIMIT),
        limit=min(op.limit, _NO_LIMIT),
    )


def _checked_listing(op: ListNamespacesOp) -> ListNamespacesOp:
    _check_counts(limit=op.limit, offset=op.offset, max_depth=op.max_depth or 0)
    for match_type, path in op.match_conditions or ():
        _labels(path)
        if match_type not in ("prefix", "suffix"):
            raise InvalidInput(f"match_type must be 'prefix' or 'suffix', not {match_type!r:.60}.")
    return op


def _by_key(view: CompartmentView, keys: Iterable[str]) -> dict[str | None, Memory]:
    return {memory.key: memory for memory in view.get(list(dict.fromkeys(keys)))}


def _renew(view: CompartmentView, memories: Iterable[Memory | None]) -> None:
    if expiring := [items.renewed(each) for each in memories if each and each.expires_at]:
        view.renew(expiring)


def _get(view: CompartmentView, keys: list[str], ops: list[GetOp]) -> list[Result]:
    found = [*map(_by_key(view, keys).get, keys)]
    _renew(view, (memory for op, memory in zip(ops, found, strict=True) if op.refresh_ttl))
    return [Item(**items.item_arguments(memory)) if memory else None for memory in found]


def _put(view: CompartmentView, changes: dict[str, Memory | None], count: int) -> list[Result]:
    new = {key: memory for key, memory in changes.items() if memory}
    for key, earlier in _by_key(view, new).items() if new else ():
        new[str(key)] = items.with_created(new[str(key)], earlier.metadata["created"])
    view.replace([*new.values()], [key for key in changes if key not in new])
    return [None] * count


def _search(view: CompartmentView, search: ItemSearch, refresh_ttl: bool) -> list[Result]:
    hits = view.search_items(search)
    if refresh_ttl:
        _renew(view, (hit.memory for hit in hits))
    return [[SearchItem(**items.item_arguments(hit.memory), score=hit.score) for hit in hits]]


def _namespaces(view: CompartmentView, op: ListNamespacesOp) -> list[Result]:
    conditions = op.match_conditions or ()
    path = next((each.path for each in conditions if each.match_type == "prefix"), ())
    found = {
        namespace[: op.max_depth]
        for namespace in view.item_namespaces([*takewhile(lambda label: label != "*", path)])
        if all(_meets(namespace, condition) for condition in conditions)
    }
    return [sorted(found)[op.offset : op.offset + op.limit]]


def _meets(namespace: tuple[str, ...], condition: MatchCondition) -> bool:
    step = 1 if condition.match_type == "prefix" else -1
    pairs = zip(namespace[::step], condition.path[::step], strict=False)
    return len(namespace) >= len(condition.path) and all(
        wanted in ("*", label) for label, wanted in pairs
    )
