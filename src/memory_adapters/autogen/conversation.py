"""What is known of one model context's conversation, and how it is recalled for and saved."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any
from uuid import uuid4
from weakref import finalize

from autogen_agentchat.agents import AssistantAgent, CodeExecutorAgent, SocietyOfMindAgent
from autogen_agentchat.messages import BaseChatMessage, HandoffMessage, ToolCallSummaryMessage
from autogen_core import MessageHandlerContext
from autogen_core.model_context import ChatCompletionContext
from autogen_core.models import LLMMessage, UserMessage

from memory_adapters.adapter.ledger import never_rewound
from memory_adapters.adapter.memory import AdapterMemory
from memory_adapters.adapter.messages import Message
from memory_adapters.adapter.repeats import save_from, save_heard
from memory_adapters.autogen.messages import fingerprint, last_index, read
from memory_adapters.client.prompt.block import Block
from memory_adapters.core.records import Memory
from memory_adapters.core.speakers import USER

_Messages = Sequence[LLMMessage]
_conversations: dict[int, "Conversation"] = {}


class Conversation:
    def __init__(self) -> None:
        self.notices: set[int] = set()
        """The fingerprints of the tool results and hand-offs that arrived as messages."""
        self.blocks: dict[AdapterMemory, str] = {}
        """This turn's block from each `BecomerMemory`."""
        self.marks: list[int] = []
        """The fingerprints of the messages that a `BecomerMemory` last found."""
        self.unsaved = 0
        """Where this turn's new messages start among those."""
        self._last_ids: set[str] = set()
        self._replayed: set[int] = set()
        self._heard: defaultdict[tuple[object, ...], Counter[int]] = defaultdict(Counter)
        self.start()

    def start(self, loaded_session: str | None = None) -> None:
        """Only a conversation that was loaded from a state can have gone back in time."""
        self.session = loaded_session or uuid4().hex
        self._is_loaded, self.blocks = bool(loaded_session), {}

    def note(self, incoming: Sequence[BaseChatMessage]) -> None:
        """Keep what these messages lose when they all become a user's message."""
        for message in incoming:
            if isinstance(message, HandoffMessage):
                self.notices.update(map(fingerprint, message.context))
            if _is_notice(message):
                self.notices.add(fingerprint(message.to_model_message()))
        # After an agent has failed, its team hands it the same messages again.
        again = [each for each in incoming if each.id in self._last_ids]
        self._replayed = {fingerprint(each.to_model_message()) for each in again}
        self._last_ids, self.blocks = {each.id for each in incoming}, {}

    async def recall(
        self, memory: AdapterMemory, messages: _Messages, window: _Messages, in_loop: bool = False
    ) -> Block:
        """The block for the newest incoming message, less what the model sees in `window`."""
        in_team = _running_team() is not None
        turns = [read(each, self.notices, in_team=in_team) for each in messages]
        in_prompt = [read(each, (), in_team=in_team).text for each in window]
        if in_team and (newest := last_index(messages, UserMessage)):
            # The newest message is a teammate's reply, and the task still says what is needed.
            task = next((each for each in turns[::-1] if each.speaker == USER), turns[0])
            texts = dict.fromkeys(filter(None, (task.text, turns[newest].text)))
            turns[newest] = Message(USER, "\n".join(texts))
        session = self.session if self._is_loaded and not in_team else None
        return await memory.in_reader(
            memory.block, turns, session=session, in_prompt=in_prompt, in_loop=in_loop
        )

    async def save(self, memory: AdapterMemory, messages: _Messages, start: int) -> list[Memory]:
        """Store the turns from `start` on. Return the memories."""
        team = _running_team()
        notices = self.notices | self._replayed if team else self.notices
        turns = [read(each, notices, in_team=bool(team)) for each in messages]
        if team:
            heard = self._heard[team, memory]
            return await memory.in_worker(save_heard, memory, turns, start, team, heard)
        options = {"session": self.session, "rewound": None if self._is_loaded else never_rewound}
        return await memory.in_worker(save_from, memory, turns, start, **options)


def _is_notice(message: BaseChatMessage) -> bool:
    if not isinstance(message, HandoffMessage):
        return isinstance(message, ToolCallSummaryMessage)
    # A person answers a swarm with a hand-off too. Only a model's sets `context`.
    is_models = "context" in message.model_fields_set or message.content.startswith("Transferred")
    return is_models and message.source != USER


def _running_team() -> str | None:
    """The id of the team whose run this is. A team names its members' runtime agents after it."""
    try:
        agent = MessageHandlerContext.agent_id()
    except RuntimeError:
        return None
    return agent.key if agent.type.endswith(f"_{agent.key}") else None


def conversation_of(context: ChatCompletionContext) -> Conversation:
    if (key := id(context)) not in _conversations:  # A program's own context may be unhashable.
        _conversations[key] = Conversation()
        finalize(context, _conversations.pop, key)
    return _conversations[key]


def _noting(stock: Any) -> Any:
    async def add(model_context: ChatCompletionContext, messages: Sequence[Any]) -> None:
        conversation_of(model_context).note(messages)
        await stock(model_context, messages)

    return staticmethod(add)


# This method is the last place where a teammate's tool result can be told from its words.
for _agent in (AssistantAgent, CodeExecutorAgent, SocietyOfMindAgent):
    setattr(_agent, "_add_messages_to_context", _noting(_agent._add_messages_to_context))  # noqa: B010
