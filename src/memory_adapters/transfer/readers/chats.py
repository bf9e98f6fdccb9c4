"""Chat histories as the agent frameworks save them and as ChatGPT and Claude export them."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from memory_adapters.core.speakers import ASSISTANT, USER, role_of
from memory_adapters.core.validation import without_surrogates
from memory_adapters.transfer.readers.fields import KNOWN, looks_like
from memory_adapters.transfer.readers.rows import (
    NOT_SPEECH,
    PARTS_LEFT_OUT,
    Row,
    first,
    split_parts,
)
from memory_adapters.transfer.report import Notes

_Json = dict[str, Any]
_BODIES = ("parts", "blocks", "contents", "value")
_NAMES = ("name", "source", "author", "author_name")
# What LangChain and AutoGen write as a message's `type`.
_TYPES = {
    USER: "human|HumanMessage(Chunk)?",
    ASSISTANT: "ai|AIMessage(Chunk)?|(Text|MultiModal|User|Assistant)Message",
    "system": r"system|tool|function|[A-Z]\w+Message",
}
_CITATION = re.compile("\ue200(file)?cite[^\ue200\ue201]*\ue201")
# Of an entity or a link, only its name was shown.
_MARKUP = re.compile(
    '\ue200(?:\\w*entity\ue202\\["[^"]*", ?"([^"]*)"|(?:url|link_title)\ue202([^\ue200-\ue202]*))?'
    "[^\ue200\ue201]*\ue201|[\ue200-\ue206]|【[^【】†]*†[^【】]*】|</?antArtifact\\b[^<>]*>"
    r"|:*contentReference\[oaicite:\d+\]\{index=\d+\}|<antThinking>.*?(?:</antThinking>|\Z)"
    r"|```\s*This block is not supported on your current device yet.\s*```",
    re.S,
)


def read(place: str, value: _Json, notes: Notes) -> list[Row] | None:
    """None if the value is in none of these formats."""
    if "mapping" in value and "content" not in value:
        return list(_chatgpt(place, value, notes))
    if "chat_messages" in value:
        return list(_claude(place, value, notes))
    if "conversations_memory" in value:  # Claude's memories.json.
        texts = [value["conversations_memory"], *(value.get("project_memories") or {}).values()]
        paragraphs = (note for text in texts for note in (text or "").split("\n\n") if note.strip())
        owner = {"owner": value.get("account_uuid")}
        return [Row(place, {"content": note}, defaults=owner) for note in paragraphs]
    if "sender_name" in value and "timestamp_ms" in value:
        fields = {name: _mended(each) for name, each in ({"content": ""} | value).items()}
        formerly = {name: each for name, each in value.items() if name != "content"}
        return [
            Row(place, fields, formerly={"content": value.get("content"), "metadata": formerly})
        ]
    return _framework_message(place, value)


def oldest_first(entries: list[Any]) -> list[Any]:
    """Messenger lists the newest message first."""
    is_timed = all(isinstance(it, dict) and type(it.get("timestamp_ms")) is int for it in entries)
    return sorted(entries, key=lambda it: -it["timestamp_ms"])[::-1] if is_timed else entries


def _mended(value: Any) -> Any:
    """Messenger writes each byte of UTF-8 as a character of its own."""
    with suppress(AttributeError, UnicodeError):
        return value.encode("latin-1").decode()
    return value


def _role(message: _Json) -> Any:
    if "from" in message and "value" in message:  # ShareGPT.
        others = {"gpt": ASSISTANT, "function_call": "tool", "observation": "tool"}
        return others.get(message["from"], message["from"])
    if "kind" in message and "parts" in message:  # Pydantic AI.
        return USER if message["kind"] == "request" else ASSISTANT
    kind = str(message.get("type"))
    # These mark what is no message in AutoGen, ADK and OpenAI's Responses API.
    marks = {"models_usage", "summary" if kind == "reasoning" else None}
    marks |= set() if message.get("content") else {"invocation_id", "invocationId", "call_id"}
    roles = (role for role, types in _TYPES.items() if re.fullmatch(types, kind))
    return next(roles, "tool" if message.keys() & marks else None)


def _framework_message(place: str, outer: _Json) -> list[Row] | None:
    if "role" in outer and ("content" in outer or not outer.keys() & _BODIES):
        return None
    # LangChain wraps a message in `data` or `kwargs`, and ADK in `content`.
    inners = [outer["content"]] if "content" in outer else map(outer.get, ("data", "kwargs"))
    inner = next((it for it in inners if type(it) is dict and it.keys() & {"content", "parts"}), {})
    message = {name: each for name, each in outer.items() if each is not inner} | inner
    if not (role := message.get("role") or _role(message)):
        return None
    extra, name = message.get("additional_kwargs") or {}, first(*map(message.get, _NAMES))
    fields = {
        field: each
        for field, each in (extra | message).items()
        if field not in ("type", "from", "request_timestamp", *_NAMES, *_BODIES)
        and (field in KNOWN or looks_like(field, each) or (field == "tool_calls" and each))
    }
    role = (
        "system" if "lc_source" in extra else USER if name == USER and role == ASSISTANT else role
    )
    fields |= {
        "role": role,
        "name": name,
        "content": first(*map(message.get, ("content", *_BODIES))),
    }
    # Version 0.1 took such a message for a note with many fields.
    rest = {field: each for field, each in outer.items() if field not in KNOWN and each is not None}
    formerly = {"speaker": None, "metadata": rest | (outer.get("metadata") or {})}
    return [Row(place, fields, formerly=formerly)]


def _chatgpt(place: str, conversation: _Json, notes: Notes) -> Iterator[Row]:
    nodes, title = conversation["mapping"], conversation.get("title")
    messages = {id: node["message"] for id, node in nodes.items() if node.get("message")}
    parents = {id: node.get("parent") for id, node in nodes.items()}
    times = {id: messages.get(id, {}).get("create_time") or 0 for id in nodes}
    session = conversation.get("conversation_id") or conversation.get("id")
    at = conversation.get("create_time")
    for message in _branch(messages, parents, conversation.get("current_node"), times.get, notes):
        at, about = message.get("create_time") or at, message.get("metadata") or {}
        notes.add("Attached files left out", len(about.get("attachments") or ()))
        if (
            (message.get("content") or {}).get("content_type") in ("text", "multimodal_text")
            and message.get("recipient") in (None, "all")
            and not about.get("is_visually_hidden_from_conversation")
        ):
            role, parts = message["author"]["role"], message["content"].get("parts")
            yield _turn(place, role, parts, {"at": at, "session": session}, title, notes)
        else:
            notes.add(NOT_SPEECH)


def _claude(place: str, conversation: _Json, notes: Notes) -> Iterator[Row]:
    messages, title = conversation["chat_messages"] or [], conversation.get("name")
    by_id = {message.get("uuid"): message for message in messages}
    parents = {id: message.get("parent_message_uuid") for id, message in by_id.items()}
    # Old conversations are a plain list: their messages name no parent, or all the same one.
    if all(list(parents.values())[1:]) and any(it in by_id for it in parents.values() if it):
        last = conversation.get("current_leaf_message_uuid")
        messages = _branch(
            by_id, parents, last, lambda it: by_id[it].get("created_at") or "", notes
        )
    elif all(message.get("created_at") for message in messages):
        messages = sorted(messages, key=lambda message: message["created_at"])
    at, owner = conversation.get("created_at"), (conversation.get("account") or {}).get("uuid")
    for message in messages:
        at = message.get("created_at") or at
        files = message.get("files") or message.get("attachments") or ()
        notes.add("Attached files left out", len(files))
        # `text` repeats the parts, with the reasoning and a placeholder for each tool call.
        parts = message.get("content") or message.get("text")
        about = {"at": at, "session": conversation.get("uuid"), "owner": owner}
        yield _turn(place, message["sender"], parts, about, title, notes)


def _branch(
    messages: _Json, parents: _Json, last: Any, time_of: Callable[[Any], Any], notes: Notes
) -> list[_Json]:
    """Edits and second answers make a conversation a tree. This is the branch that it ended on."""
    if last not in parents:
        inner = set(parents.values())
        last = max((id for id in reversed(parents) if id not in inner), key=time_of, default=None)
    seen: dict[Any, None] = {}
    while last in parents and last not in seen:
        seen[last], last = None, parents[last]
    branch = [messages[id] for id in reversed(seen) if id in messages]
    notes.add("Messages on abandoned branches left out", len(messages) - len(branch))
    return branch


def _turn(place: str, role: str, parts: Any, about: _Json, title: Any, notes: Notes) -> Row:
    texts, others = split_parts(parts)
    # Both services cut text in the middle of an emoji now and then.
    text = whole = without_surrogates("\n".join(texts))
    if role_of(role) == ASSISTANT and _MARKUP.search(whole):
        text = _MARKUP.sub(r"\1\2", whole).strip()
    notes.add(PARTS_LEFT_OUT, bool(text and (others or text != whole)))
    title, formerly = without_surrogates(title or ""), {"content": _CITATION.sub("", whole)}
    fields = {"role": role, "content": text, "title": title, "session": about["session"] or title}
    return Row(place, fields, defaults=about, formerly=formerly)
