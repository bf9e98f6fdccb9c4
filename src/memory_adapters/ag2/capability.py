"""A capability that gives a `ConversableAgent` long-term memory through its hooks."""

import re
from functools import partial, wraps
from typing import Any, Unpack
from uuid import uuid4
from weakref import WeakKeyDictionary

from autogen import Agent, ConversableAgent
from autogen.agentchat.contrib.capabilities.agent_capability import AgentCapability

from memory_adapters.adapter.agent import Adapter
from memory_adapters.adapter.ledger import never_rewound
from memory_adapters.adapter.memory import AdapterMemory
from memory_adapters.adapter.messages import Message, read_messages
from memory_adapters.adapter.options import Options
from memory_adapters.core.speakers import USER
from memory_adapters.errors import InvalidInput

_Chat = list[dict[str, Any]]
_CODE_OUTPUT = re.compile(r"exitcode: -?\d+ \(execution ")
_BLOCKED = "LLM call blocked by safeguard"
_BEFORE_SEND = "process_message_before_send"
_sessions: WeakKeyDictionary[Agent, tuple[object, str]] = WeakKeyDictionary()
"""For each agent that is talked to, its chat's first message and the id that we gave the chat."""


class BecomerCapability(Adapter, AgentCapability):
    """Recalls before each reply, and saves each reply with what it answers.

    Args:
        session_id: The session of the saved turns. By default each chat gets a random one.
        **options: The adapters' common keywords.

    Raises:
        InvalidInput: A keyword is unknown or has a bad value.
    """

    def __init__(self, session_id: str | None = None, **options: Unpack[Options]) -> None:
        self.session_id = session_id
        self._memory = AdapterMemory(options)

    def add_to_agent(self, agent: ConversableAgent) -> None:
        """Give this agent memory.

        Raises:
            InvalidInput: It has a `BecomerCapability` already.
        """
        if any(map(_is_ours, agent.hook_lists[_BEFORE_SEND])):
            raise InvalidInput(
                f"{agent.name} has memory already. Make a new agent for each user or namespace."
            )
        agent.register_hook("process_all_messages_before_reply", partial(self._recall, agent))
        agent.register_hook(_BEFORE_SEND, self._before_send)
        generate, a_generate = agent.generate_reply, agent.a_generate_reply

        # A reply to messages from no sender is never sent, so no hook would see it.
        @wraps(generate)
        def generate_reply(messages: Any = None, sender: Any = None, *args: Any, **kw: Any) -> Any:
            reply = generate(messages, sender, *args, **kw)
            if sender is None:
                self._save(agent, messages, reply, None)
            return reply

        @wraps(a_generate)
        async def a_generate_reply(
            messages: Any = None, sender: Any = None, *args: Any, **kw: Any
        ) -> Any:
            reply = await a_generate(messages, sender, *args, **kw)
            if sender is None:
                await self._memory.in_worker(self._save, agent, messages, reply, None)
            return reply

        vars(agent).update(generate_reply=generate_reply, a_generate_reply=a_generate_reply)

    def _recall(self, agent: ConversableAgent, chat: _Chat) -> _Chat:
        # Saving goes last, to see a reply as the other hooks leave it.
        agent.hook_lists[_BEFORE_SEND].sort(key=_is_ours)
        names = {message.get("name") for message in chat if message.get("role") == "user"}
        messages = _read(chat, named=len(names) > 1)
        asked = [n for n, message in enumerate(messages) if message.role == USER]
        # Only a caller who keeps the history edits it. A chat that is cleared has undone nothing.
        is_agents = any(own[0] is chat[0] for own in agent.chat_messages.values() if own and chat)
        session = None if is_agents else self.session_id
        if not (asked and (block := self._memory.context(messages, session=session))):
            return chat
        if agent._code_execution_config:  # It would run a remembered code block.
            block = block.replace("```", "'''")
        return [*chat[: asked[-1]], {"role": "user", "content": block}, *chat[asked[-1] :]]

    def _before_send(
        self, sender: ConversableAgent, message: Any, recipient: Agent, silent: bool
    ) -> Any:
        self._save(sender, sender.chat_messages.get(recipient, []), message, recipient)
        return message

    def _save(self, agent: ConversableAgent, chat: _Chat, reply: Any, peer: Agent | None) -> None:
        reply = reply if isinstance(reply, dict) else {"content": reply}
        if reply.get("content") == _BLOCKED:
            return
        role = reply["role"] if reply.get("role") in ("tool", "function") else "assistant"
        whole = [*chat, reply | {"role": role, "name": agent.name}]
        group = getattr(peer, "groupchat", None)
        messages = _read(whole, named=group is not None)
        if group is None and (peer is None or getattr(peer, "llm_config", None)):
            named = _read(whole, named=True)  # The other side is not just the program's proxy.
            messages = [b if a.role == USER else a for a, b in zip(messages, named, strict=True)]
        replies = (n + 1 for n, message in enumerate(chat) if _is_reply(message))
        said = {n: messages[n].text for n in range(max(replies, default=0), len(whole))}
        session = self.session_id
        if session is None and peer is not None:
            session = _session_of(peer, group.messages if group else chat)
        rewound = None if peer is None else never_rewound
        self._memory.save(messages, session=session, said=said, rewound=rewound)

    def _start_afresh(self) -> None:
        self.session_id = None


def _is_ours(hook: object) -> bool:
    return isinstance(getattr(hook, "__self__", None), BecomerCapability)


def _session_of(peer: Agent, chat: _Chat) -> str:
    """AutoGen has no id for a chat. A new one shows by its new first message."""
    first, session = _sessions.get(peer, (None, uuid4().hex))
    if first is not None and not (chat and chat[0] is first):
        session = uuid4().hex
    _sessions[peer] = (chat[0] if chat else None, session)
    return session


def _is_reply(message: dict[str, Any]) -> bool:
    calls = message.get("tool_calls") or message.get("function_call")
    return message.get("role") == "assistant" and not calls


def _read(chat: _Chat, *, named: bool) -> list[Message]:
    messages = read_messages([{"role": "user", **message} for message in chat], named_replies=True)
    return [
        Message(None, "")
        if _CODE_OUTPUT.match(text := message.text.removesuffix("TERMINATE").strip()) or not text
        else message._replace(text=text, name=message.name if named else None)
        for message in messages
    ]
