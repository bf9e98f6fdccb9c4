"""What an export holds. These models are its file format, so a field's meaning never changes."""

import base64
from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, PlainSerializer

from memory_adapters.core import limits
from memory_adapters.core.fields import (
    Flag,
    Fraction,
    Kinds,
    Label,
    Metadata,
    NamespaceField,
    Record,
    Text,
    Time,
)
from memory_adapters.core.records import DEFAULT_IMPORTANCE
from memory_adapters.protocols.messages import Id


def _from_base64(value: object) -> object:
    return base64.b64decode(value, validate=True) if isinstance(value, str) else value


_Bytes = Annotated[
    bytes,
    BeforeValidator(_from_base64),
    PlainSerializer(lambda value: base64.b64encode(value).decode()),
]
_SortedKinds = Annotated[Kinds, PlainSerializer(sorted)]
_KeyId = Annotated[str, Field(pattern="^[0-9a-f]{16}$")]
_VersionNumber = Annotated[int, Field(ge=1, lt=2**48)]


class Revision(Record):
    """One version of a memory."""

    content: Text
    speaker: Label | None = None
    session: Label | None = None
    at: Time | None = None
    metadata: Metadata = Field(default_factory=dict)
    importance: Fraction = DEFAULT_IMPORTANCE
    version: _VersionNumber = 1
    action_scope: _SortedKinds = frozenset()
    stored_by: Label | None = None
    credential: _KeyId | None = None
    """The id of the server's key that wrote it."""


class History(Record):
    """A memory with its versions, oldest first."""

    id: Id | None = None
    key: Label | None = None
    expires_at: Time | None = None
    deleted: Flag = False
    versions: list[Revision] = Field(min_length=1, fail_fast=True)


def ids_and_keys(histories: Sequence[History]) -> tuple[list[str], list[str]]:
    """The ids and the keys by which these would join memories that are already stored."""
    ids = [history.id for history in histories if history.id and not history.key]
    return ids, [history.key for history in histories if history.key]


class HistoryPage(Record):
    memories: list[History]
    after: int | None


class _Line(Record):
    type: str
    tenant: Annotated[str, Field(pattern="^[^\0]*$", max_length=128)] = ""


class MemoryLine(_Line):
    type: Literal["memory"] = "memory"
    namespace: NamespaceField
    memory: History


class StateLine(_Line):
    """A piece of a chat history, a checkpoint or a counter."""

    type: Literal["state"] = "state"
    namespace: NamespaceField
    key: Annotated[_Bytes, Field(max_length=limits.MAX_STATE_KEY_BYTES)]
    value: Annotated[_Bytes, Field(max_length=limits.MAX_STATE_BATCH_BYTES)]


class AliasLine(_Line):
    type: Literal["alias"] = "alias"
    name: Annotated[NamespaceField, Field(min_length=1, max_length=1)]
    target: Annotated[NamespaceField, Field(min_length=1)]


class KeyLine(_Line):
    type: Literal["key"] = "key"
    id: _KeyId
    secret_hash: _Bytes = Field(repr=False)
    name: Label
    namespaces: list[NamespaceField] | None
    read_only: Flag
    grants: _SortedKinds
    created: Time
    revoked: Time | None
    withdrawn: Flag


class DecisionLine(_Line):
    type: Literal["decision"] = "decision"
    namespace: NamespaceField
    allowed: Flag
    reason: Text
    cited: list[tuple[Label, _VersionNumber | None]]
    action: Label
    asked_by: Label | None
    at: Time


Line = MemoryLine | StateLine | AliasLine | KeyLine | DecisionLine
