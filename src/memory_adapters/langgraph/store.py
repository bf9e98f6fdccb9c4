"""LangGraph's store."""

import asyncio
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import timedelta
from functools import partial
from itertools import groupby, islice
from typing import Any, Unpack

from langgraph.store.base import (
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    MatchCondition,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    validate_op_namespace,
)
from more_itertools import chunked

from memory_adapters.adapter.memory import AdapterMemory
from memory_adapters.adapter.options import Options
from memory_adapters.client.client import Client, scope_of
from memory_adapters.client.scope import CompartmentView
from memory_adapters.core import limits
from memory_adapters.core import store_items as filters
from memory_adapters.core.records import Filter, Hit, Memory
from memory_adapters.core.validation import check_query, wrong_type
from memory_adapters.errors import InvalidInput
from memory_adapters.langgraph import items
from memory_adapters.langgraph.runs import RunScoped

_KEYS_IN_A_SEARCH = 2_000

_Step = tuple[Callable[[], Sequence[Result]], list[Result]]
"""Work for some ops, and their results if it fails under on_error="warn"."""


class BecomerStore(RunScoped, BaseStore):
    """Keeps a graph's items in the client's namespace, with search by meaning and expiry.

    It takes every adapter's keywords. `ttl` is in seconds, as for the others, and is the default
    for `put`, whose own `ttl` is in minutes.
    """

    supports_ttl = True

    def __init__(self, **options: Unpack[Options]) -> None:
        self._memory = AdapterMemory(options, user_from_config=True)
        _view(self._memory.unbound_client)
        if (ttl := self._memory.ttl) is not None:
            seconds = ttl.total_seconds() if isinstance(ttl, timedelta) else ttl
            self.ttl_config = {"default_ttl": seconds / 60}

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """Check all the ops, then run them in order. Puts that follow each other are atomic."""
        binding = self._bound()
        view = _view(binding.client)
        steps = [step for kind, run in groupby(ops, type) for step in _steps(view, kind, [*run])]
        results: list[Result] = []
        for work, fallback in steps:
            outcome: Sequence[Result] = fallback
            with binding.error_policy("use the store"):
                outcome = work()
            results += outcome
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, list(ops))


def _view(client: Client) -> CompartmentView:
    return scope_of(client).compartment(filters.STORE_LABEL, "BecomerStore")


def _steps(view: CompartmentView, kind: type, ops: list[Any]) -> list[_Step]:
    for op in ops:
        validate_op_namespace(op)
    if issubclass(kind, GetOp):
        return [(partial(_get, view, ops), [None] * len(ops))]
    if issubclass(kind, PutOp):
        changes = {
            items.memory_key(op.namespace, op.key): (
                None if op.value is None else items.to_memory(op, view.namespace)
            )
            for op in ops
        }
        return [(partial(_put, view, changes, len(ops)), [None] * len(ops))]
    if issubclass(kind, SearchOp):
        return [(partial(_search, view, _checked_search(op)), [[]]) for op in ops]
    if issubclass(kind, ListNamespacesOp):
        return [(partial(_namespaces, view, _checked_listing(op)), [[]]) for op in ops]
    raise wrong_type("An op", "a GetOp, PutOp, SearchOp or ListNamespacesOp", ops[0])


def _check_counts(**counts: object) -> None:
    for name, count in counts.items():
        if not isinstance(count, int) or count < 0:
            raise InvalidInput(f"{name} must be a whole number, 0 or more, not {count!r:.60}.")


def _checked_search(op: SearchOp) -> SearchOp:
    _check_counts(limit=op.limit, offset=op.offset)
    query = check_query("" if op.query is None else op.query, "query").strip()
    return op._replace(filter=filters.check_filter(op.filter, "filter"), query=query)


def _checked_listing(op: ListNamespacesOp) -> ListNamespacesOp:
    _check_counts(limit=op.limit, offset=op.offset, max_depth=op.max_depth or 0)
    for match_type, _ in op.match_conditions or ():
        if match_type not in ("prefix", "suffix"):
            raise InvalidInput(f"match_type must be 'prefix' or 'suffix', not {match_type!r:.60}.")
    return op


def _by_key(view: CompartmentView, keys: Iterable[str]) -> dict[str | None, Memory]:
    return {memory.key: memory for memory in view.get(list(dict.fromkeys(keys)))}


def _renew(view: CompartmentView, memories: Iterable[Memory | None]) -> None:
    if expiring := [items.renewed(each) for each in memories if each and each.expires_at]:
        view.renew(expiring)


def _get(view: CompartmentView, ops: list[GetOp]) -> list[Result]:
    keys = [items.memory_key(op.namespace, op.key) for op in ops]
    found = [*map(_by_key(view, keys).get, keys)]
    _renew(view, (memory for op, memory in zip(ops, found, strict=True) if op.refresh_ttl))
    return [Item(**items.item_arguments(memory)) if memory else None for memory in found]


def _put(view: CompartmentView, changes: dict[str, Memory | None], count: int) -> list[Result]:
    new = {key: memory for key, memory in changes.items() if memory}
    earlier = _by_key(view, new) if new else {}
    view.replace(
        [items.succeeding(memory, earlier.get(key)) for key, memory in new.items()],
        [key for key in changes if key not in new],
    )
    return [None] * count


def _search(view: CompartmentView, op: SearchOp) -> list[Result]:
    if not op.limit:
        return [[]]
    filter, end = op.filter or {}, op.offset + op.limit
    flat = {
        name: each
        for name, each in filter.items()
        if "." not in name and not isinstance(each, dict | list)
    }
    where = items.under(op.namespace_prefix) | items.fields(flat)

    def matching() -> Iterator[Memory]:
        memories = view.each(Filter(where=where))
        return (
            each for each in memories if filters.matches(filters.value_of(each.metadata), filter)
        )

    if not op.query:
        hits = [Hit(memory=memory) for memory in islice(matching(), op.offset, end)]
    elif len(flat) == len(filter):
        hits = _best(view, op.query, [where], end)[op.offset :]
    else:
        groups = chunked((str(memory.key) for memory in matching()), _KEYS_IN_A_SEARCH)
        hits = _best(view, op.query, map(items.among, groups), end)[op.offset :]
    if op.refresh_ttl:
        _renew(view, (hit.memory for hit in hits))
    return [[SearchItem(**items.item_arguments(hit.memory), score=hit.score) for hit in hits]]


def _best(
    view: CompartmentView, query: str, wheres: Iterable[dict[str, Any]], count: int
) -> list[Hit]:
    """The best of the items that meet any of these filters, however unrelated to the query."""
    hits: list[Hit] = []
    top_k = min(count, limits.MAX_TOP_K)
    for where in wheres:
        found = view.search(query, where=where | items.SEARCHABLE, top_k=top_k, min_confidence=0)
        if len(found) == top_k < count:
            raise InvalidInput(f"With a query, offset + limit is over the limit of {top_k:,}.")
        hits += found
    return sorted(hits, key=lambda hit: -(hit.score or 0))[:count]


def _namespaces(view: CompartmentView, op: ListNamespacesOp) -> list[Result]:
    found = {
        namespace[: op.max_depth]
        for namespace in set(map(items.namespace_of, view.each(Filter())))
        if all(_meets(namespace, condition) for condition in op.match_conditions or ())
    }
    return [sorted(found)[op.offset : op.offset + op.limit]]


def _meets(namespace: tuple[str, ...], condition: MatchCondition) -> bool:
    step = 1 if condition.match_type == "prefix" else -1
    pairs = zip(namespace[::step], condition.path[::step], strict=False)
    return len(namespace) >= len(condition.path) and all(
        wanted in ("*", label) for label, wanted in pairs
    )
