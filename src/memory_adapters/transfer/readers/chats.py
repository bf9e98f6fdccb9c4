"""Chat histories as the agent frameworks save them and as ChatGPT and Claude export them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from memory_adapters.core.speakers import ASSISTANT, USER, role_of
from memory_adapters.core.validation import without_surrogates
from memory_adapters.transfer.readers import rows
from memory_adapters.transfer.readers.rows import Row, first
from memory_adapters.transfer.report import NOT_SPEECH, PARTS_LEFT_OUT, Notes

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
    r"|:{0,2}contentReference\[oaicite:\d+\]\{index=\d+\}|<antThinking>.*?(?:</antThinking>|\Z)"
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
    if "sender_name" in value and "timestamp_ms" in value:  # Messenger.
        fields = {name: _mended(each) for name, each in ({"content": ""} | value).items()}
        rest = {name: each for name, each in value.items() if name != "content"}
        return [Row(place, fields, formerly={"content": value.get("content"), "metadata": rest})]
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
    read = ("type", "from", "request_timestamp", *_NAMES, *_BODIES)
    fields = {it: each for it, each in (extra | message).items() if it not in read and each != []}
    kept = (*rows.KNOWN, "tool_calls")  # Other fields are the framework's bookkeeping.
    fields = {it: each for it, each in fields.items() if it in kept or rows.looks_like(it, each)}
    if "lc_source" in extra or (name == USER and role == ASSISTANT):  # A notice; AutoGen's user.
        role = "system" if "lc_source" in extra else USER
    fields.update(role=role, name=name, content=first(*map(message.get, ("content", *_BODIES))))
    # Version 0.1 took such a message for a note with many fields.
    rest = {
        field: each for field, each in outer.items() if field not in rows.KNOWN and each is not None
    }
    formerly = {"speaker": None, "metadata": rest | (outer.get("metadata") or {})}
    return [Row(place, fields, formerly=formerly)]


def _chatgpt(place: str, conversation: _Json, notes: Notes) -> Iterator[Row]:
    nodes, title = conversation["mapping"], conversation.get("title")
    tree = {id: (node.get("parent"), node.get("message")) for id, node in nodes.items()}
    session = conversation.get("conversation_id") or conversation.get("id")
    at = conversation.get("create_time")
    for message in _branch(tree, conversation.get("current_node"), "create_time", notes):
        at, about = message.get("create_time") or at, message.get("metadata") or {}
        notes.add("Attached files left out", len(about.get("attachments") or ()))
        is_hidden = about.get("is_visually_hidden_from_conversation")
        is_text = (message.get("content") or {}).get("content_type") in ("text", "multimodal_text")
        if is_text and message.get("recipient") in (None, "all") and not is_hidden:
            role, parts = message["author"]["role"], message["content"].get("parts")
            yield _turn(place, role, parts, {"at": at, "session": session}, title, notes)
        else:
            notes.add(NOT_SPEECH)


def _claude(place: str, conversation: _Json, notes: Notes) -> Iterator[Row]:
    messages, title = conversation["chat_messages"] or [], conversation.get("name")
    tree = {it.get("uuid"): (it.get("parent_message_uuid"), it) for it in messages}
    parents = [parent for parent, _ in tree.values()]
    # Old conversations are a plain list: their messages name no parent, or all the same one.
    if all(parents[1:]) and any(parent in tree for parent in parents if parent):
        messages = _branch(tree, conversation.get("current_leaf_message_uuid"), "created_at", notes)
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


def _branch(tree: _Json, last: Any, time: str, notes: Notes) -> list[_Json]:
    """Edits make a conversation a tree of (parent, message). This is the branch it ended on."""
    if last not in tree:
        inner = {parent for parent, _ in tree.values()}
        leaves = {id: (it or {}).get(time) for id, (_, it) in tree.items() if id not in inner}
        last = max(reversed(leaves), key=lambda id: str(leaves[id] or ""), default=None)
    branch = []
    while last in tree:
        last, message = tree.pop(last)
        branch += [message] if message else []
    notes.add("Messages on abandoned branches left out", sum(bool(it) for _, it in tree.values()))
    return branch[::-1]


def _turn(place: str, role: str, parts: Any, about: _Json, title: Any, notes: Notes) -> Row:
    texts, others = rows.split_parts(parts)
    # Both services cut text in the middle of an emoji now and then.
    text = whole = without_surrogates("\n".join(texts))
    if role_of(str(role).strip()) == ASSISTANT and _MARKUP.search(whole):
        text = _MARKUP.sub(r"\1\2", whole).strip()
    notes.add(PARTS_LEFT_OUT, bool(text and (others or text != whole)))
    title, formerly = without_surrogates(title or ""), {"content": _CITATION.sub("", whole)}
    fields = {"role": role, "content": text, "title": title, "session": about["session"] or title}
    return Row(place, fields, defaults=about, formerly=formerly)
