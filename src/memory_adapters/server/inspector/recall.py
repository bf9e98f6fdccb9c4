"""What an agent is given and what a search finds, and where a missing memory has got to."""

import json
import re
from typing import Annotated, Any

from pydantic import Field

from memory_adapters.adapter.memory import AdapterMemory
from memory_adapters.adapter.messages import Message, read_messages
from memory_adapters.backends.local import LocalBackend
from memory_adapters.client.client import scope_of
from memory_adapters.client.prompt.block import standing_facts
from memory_adapters.core.clock import NEVER, from_micros, now_micros
from memory_adapters.core.escaping import printable
from memory_adapters.core.fields import Fraction, Label, QueryText, Text, Time
from memory_adapters.core.namespaces import owner_of
from memory_adapters.core.records import Filter, Hit
from memory_adapters.core.speakers import USER
from memory_adapters.engine.tables.rows import Stored
from memory_adapters.errors import InvalidInput
from memory_adapters.language.english.vocabulary import STOP_WORDS
from memory_adapters.language.tokens import count_tokens
from memory_adapters.server.inspector.browsing import derived_items
from memory_adapters.server.inspector.messages import Answer, InNamespace, card, excerpt

_SPEAKER = re.compile(r"^(user|human|assistant|ai|system|tool): ?", re.I | re.M)
_JSON = re.compile(r'\s*(\[\s*)?\{\s*["\']')
_TIMEOUT_SECONDS = 120
_CUE_CHARS = 5
"""So that "allergy" finds "allergic"."""
_MAX_FOUND, _MAX_ALIKE = 50, 3
_SECONDS_ELSEWHERE = 5


class Asking(InNamespace):
    """The limits are what a page can show at once."""

    top_k: Annotated[int, Field(ge=1, le=100)] | None = None
    min_confidence: Fraction | None = None
    as_of: Time | None = None


class Search(Asking):
    query: QueryText
    filter: Filter = Filter()


class Conversation(Asking):
    messages: Text
    max_tokens: Annotated[int, Field(ge=1, le=32_000)] | None = None
    tz: Label | None = None
    session: Label | None = None


class Words(InNamespace):
    words: Label


def search(backend: LocalBackend, asked: Search) -> Answer:
    """What `Client.search` gives."""
    options = asked.model_dump(include={"top_k", "min_confidence", "as_of"}, exclude_none=True)
    hits = asked.client(backend).search(asked.query, **options, **vars(asked.filter))
    return Answer(hits=[_hit(each, asked.query) for each in hits])


def block(backend: LocalBackend, asked: Conversation) -> Answer:
    """The block that an adapter with these settings adds to the prompt."""
    messages = read_pasted(asked.messages)
    said = [each.text for each in messages if each.role == USER]
    if not said:
        raise InvalidInput("This conversation has no message from the user.")
    settings = asked.model_dump(include={"top_k", "max_tokens", "min_confidence", "tz"})
    client = asked.client(backend)
    memory = AdapterMemory(settings | {"client": client, "timeout": _TIMEOUT_SECONDS})
    then = {"as_of": asked.as_of, "now": asked.as_of, "min_confidence": asked.min_confidence}
    changes: dict[str, Any] = {"search": then} if asked.as_of else {}
    made = memory.block(messages, session=asked.session, explain=True, **changes)
    return Answer(
        text=made.text,
        tokens=count_tokens(made.text),
        turns=sum(each.role is not None for each in messages),
        asked=excerpt(said[-1]),
        as_of=asked.as_of,
        readable=[*map(backend.resolve, scope_of(client).readable)],
        shown=[_hit(hit, said[-1]) | {"is_cut": _is_cut(hit, made.text)} for hit in made.shown],
        left_out=[_hit(hit, said[-1]) | {"reason": why.value} for hit, why in made.left_out],
    )


def standing(backend: LocalBackend, asked: InNamespace) -> Answer:
    """The user's constraints, preferences and rules."""
    hits = standing_facts(scope_of(asked.client(backend)))
    return Answer(items=[card(hit.memory) for hit in hits], after=None)


def _hit(hit: Hit, query: str) -> dict[str, Any]:
    return vars(hit) | {"memory": card(hit.memory, query)}


def _is_cut(hit: Hit, text: str) -> bool:
    """By its letters alone, since a block quotes and escapes the rest."""
    own, whole = (re.sub(r"&lt;|\W", "", each) for each in (printable(hit.memory.content), text))
    return own not in whole


def read_pasted(text: str) -> list[Message]:
    """Messages as JSON, lines that start with "user:" and "assistant:", or one user's message."""
    if _JSON.match(text):
        try:
            given = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise InvalidInput(
                f'That is not JSON: {error}. If it is one message, put "user:" in front.'
            ) from None
        listed = given.get("messages", [given]) if isinstance(given, dict) else given
        return read_messages([*map(_with_role, listed)] if isinstance(listed, list) else listed)
    before, *parts = _SPEAKER.split(text)
    turns = [(USER, before)] if before.strip() else []
    turns += zip(parts[::2], parts[1::2], strict=True)
    return read_messages([{"role": role.lower(), "content": it.strip()} for role, it in turns])


def _with_role(message: Any) -> Any:
    """LangChain's dumps have a `type` in place of a role, and may keep the message under `data`."""
    if not isinstance(message, dict) or "role" in message:
        return message
    inner = message["data"] if isinstance(message.get("data"), dict) else message
    return {"role": message.get("type")} | inner


def find(backend: LocalBackend, asked: Words) -> Answer:
    """Every version with these words or this id, in any state and any namespace within reach."""
    client, words = asked.client(backend), asked.words.casefold().split()
    telling = [word for word in re.findall(r"\w+", " ".join(words)) if word not in STOP_WORDS]
    cues = [word[:_CUE_CHARS] for word in telling or words]
    own = [*map(backend.resolve, scope_of(client).readable)]

    def matches(id: str, text: str) -> bool:
        return id in words or all(cue in text.casefold() for cue in cues)

    found, is_whole = backend.scan(matches, own, _MAX_FOUND, _SECONDS_ELSEWHERE)
    items = [_found(backend, each, asked.words) for each in found]
    if not any(owner_of(each.memory.namespace) in own for each in found):
        alike = client.search(asked.words, _MAX_ALIKE)
        items += [{"memory": card(hit.memory), "is_alike": True} for hit in alike]
    return Answer(items=items, is_whole=is_whole)


def _found(backend: LocalBackend, stored: Stored, words: str) -> dict[str, Any]:
    row, memory = stored.row, stored.memory
    owner, is_expired = owner_of(memory.namespace), row.expires <= now_micros()
    if memory.derived:
        every = derived_items(backend, InNamespace(namespace=owner))
        memory = every.marked(every.by_id[row.id]) if row.id in every.by_id else memory
    shown = card(memory, words)
    if is_expired:  # Its writer was promised that nothing would serve its text any more.
        shown = {name: shown[name] for name in ("id", "version", "namespace", "at", "expires_at")}
    return {
        "memory": shown,
        "is_expired": is_expired,
        "is_item": owner != memory.namespace and not memory.derived,
        "deleted": bool(row.deleted),
        "replaced_at": None if row.ended == NEVER else from_micros(row.ended),
    }
