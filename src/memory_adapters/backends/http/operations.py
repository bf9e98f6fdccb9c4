"""The table of our server's API, from which both its routes and its client are built.

A request is a JSON object with the fields that the table names, and its reply is
`{"result": ...}`. Released clients send these names, so a row may gain a field with a default, but
nothing in it may be renamed or removed.
"""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import Field, create_model

from memory_adapters.core import limits
from memory_adapters.core.fields import Flag, Label, NamespaceField, Record
from memory_adapters.core.namespaces import Namespace
from memory_adapters.core.records import Decision, Filter, Hit, Memory, Query
from memory_adapters.protocols import messages
from memory_adapters.protocols.backend import Backend, Records, State
from memory_adapters.protocols.blocks import BlockQuery, Candidate
from memory_adapters.protocols.export import History, HistoryPage
from memory_adapters.protocols.messages import Cursor, Id

API_ROOT = "/api/v1/"
IDEMPOTENCY_HEADER = "Idempotency-Key"
MAX_IDEMPOTENCY_CHARS = 255

Kind = Literal["read", "write", "bulk"]
"""The server queues each kind apart. "bulk" is for exports, imports and erasure."""


class Operation:
    """One route. Its `fields` are passed to the protocol's `method` by position, not by name."""

    def __init__(
        self, name: str, method: Callable[..., Any], kind: Kind, result: Any, /, **fields: Any
    ) -> None:
        self.path, self.method, self.kind = API_ROOT + name, method, kind
        self.description = inspect.getdoc(method) or ""
        title = name.title().replace("_", "")
        self.request: type[Record] = create_model(f"{title}Request", __base__=Record, **fields)
        self.reply: type[Record] = create_model(
            f"{title}Reply", __base__=Record, result=(result, ...)
        )


def _list(item: Any, longest: int = limits.MAX_BATCH_ITEMS, shortest: int | None = None) -> Any:
    return Annotated[list[item], Field(min_length=shortest, max_length=longest, fail_fast=True)]


_ONE: dict[str, Any] = {"namespace": NamespaceField}
_SEVERAL: dict[str, Any] = {"namespaces": _list(NamespaceField, limits.MAX_ALSO + 2, shortest=1)}
_PAGING: dict[str, Any] = {"after": Cursor, "newest_first": (Flag, False), "end": (Cursor, 0)}
_LABELS, _MEMORIES = _list(Label), _list(Memory)

# A row is the route's name, the method, its kind, its result, and then the request's fields. An
# optional field is `(type, default)`.
# fmt: off
OPERATIONS = [
    Operation("add", Backend.add, "write", list[Memory], memories=_MEMORIES),
    Operation("search", Backend.search, "read", list[Hit], query=Query),
    Operation("forget", Backend.forget, "bulk", None, **_ONE),

    Operation("needs", Records.needs, "read", list[Candidate], query=BlockQuery),
    Operation("standing_facts", Records.standing_facts, "read", list[Hit], **_SEVERAL),
    Operation("get", Records.get, "read", list[Memory], **_SEVERAL, ids=_LABELS),
    Operation("get_by_keys", Records.get_by_keys, "read", list[Memory], **_ONE, keys=_LABELS),
    Operation("page", Records.page, "read", messages.Page,
              **_ONE, filter=Filter, deleted=Flag, **_PAGING),
    Operation("search_items", Records.search_items, "read", list[Hit],
              **_ONE, search=messages.ItemSearch),
    Operation("item_namespaces", Records.item_namespaces, "read", list[tuple[str, ...]],
              **_ONE, prefix=_list(str)),
    Operation("count", Records.count, "read", int, **_ONE),
    Operation("history", Records.history, "read", list[Memory], **_ONE, id=Label),
    Operation("update", Records.update, "write", Memory, **_ONE, id=Label, change=messages.Change),
    Operation("set_deleted", Records.set_deleted, "write", None, **_ONE, ids=_LABELS, deleted=Flag),
    Operation("erase", Records.erase, "bulk", None, **_ONE, ids=_LABELS),
    Operation("replace", Records.replace, "write", None, **_ONE, memories=_MEMORIES, keys=_LABELS),
    Operation("renew", Records.renew, "write", None, **_ONE, memories=_MEMORIES),
    Operation("forget_tree", Records.forget_tree, "bulk", None, **_ONE),
    Operation("forget_session", Records.forget_session, "bulk", None,
              **_ONE, sessions=_LABELS, clear=_list(messages.Span)),
    Operation("purge", Records.purge, "bulk", None, **_ONE),
    Operation("alias", Records.alias, "write", None, **_ONE, user_id=Label),
    Operation("namespaces", Records.namespaces, "read", list[messages.NamespaceCount],
              prefix=NamespaceField),
    Operation("authorize", Records.authorize, "write", Decision,
              **_SEVERAL, action=Label, cited=_list(messages.Citation, limits.MAX_CITATIONS)),
    Operation("decisions", Records.decisions, "read", messages.DecisionPage, **_SEVERAL, **_PAGING),

    Operation("parts", Records.parts, "read", list[Namespace], namespace=NamespaceField | None),
    Operation("dump", Records.dump, "bulk", HistoryPage, **_ONE, after=Cursor),
    Operation("check_load", Records.check_load, "bulk", None, **_ONE, ids=_LABELS, keys=_LABELS),
    Operation("load", Records.load, "bulk", None, **_ONE, memories=_list(History)),

    Operation("hold_derived", Records.hold_derived, "write", bool,
              **_ONE, run=Id, seconds=messages.LeaseSeconds, renew=Flag),
    Operation("write_derived", Records.write_derived, "write", bool,
              **_ONE, run=Id, batch=messages.DerivedBatch),
    Operation("distilled", Records.distilled, "read", list[str], **_ONE),
    Operation("drop_derived", Records.drop_derived, "bulk", None, **_ONE),

    Operation("read_state", State.read_state, "read", list[list[tuple[bytes, bytes]]],
              **_ONE, spans=_list(messages.Span, limits.MAX_SPANS)),
    Operation("write_state", State.write_state, "write", bool, **_ONE, batch=messages.StateBatch),
]
# fmt: on
