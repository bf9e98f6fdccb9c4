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

from memory_adapters.adapter.memory import AdapterMemory
from memory_adapters.adapter.messages import Message
from memory_adapters.adapter.retries import without_retries
from memory_adapters.autogen.messages import fingerprint, last_index, read
from memory_adapters.client.client import scope_of, with_scope
from memory_adapters.client.prompt.block import Block
from memory_adapters.core.records import Memory
from memory_adapters.core.speakers import USER

_CHARS_TO_FIND_A_COPY = 2_000
_HITS_BEYOND_COPIES = 20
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
        self._rewound = None if loaded_session else _nothing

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
        self,
        memory: AdapterMemory,
        messages: Sequence[LLMMessage],
        window: Sequence[LLMMessage],
        in_loop: bool = False,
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
        session = None if in_team or self._rewound else self.session
        return await memory.ablock(turns, session=session, in_prompt=in_prompt, in_loop=in_loop)

    async def save(
        self, memory: AdapterMemory, messages: Sequence[LLMMessage], start: int
    ) -> list[Memory]:
        """Store the turns from `start` on."""
        team = _running_team()
        notices = self.notices | self._replayed if team else self.notices
        turns = without_retries(read(each, notices, in_team=bool(team)) for each in messages)
        if not (new := [turn for turn in turns[start:] if turn.text.strip()]):
            return []
        if team is None:
            options: dict[str, Any] = {"session": self.session, "rewound": self._rewound}
            return await memory.asave(turns, only=set(new).__contains__, **options)
        # Every agent hears every message. Each gives it the same id, from its words and how often
        # they were said, so that one copy is stored and words really said again are stored again.
        heard, times = self._heard[team, memory].copy(), {}
        for turn in new:
            heard[words := hash((turn.speaker, turn.text))] += 1
            times[turn._replace(id=f"{words}.{heard[words]}")] = heard[words]
        await memory.asave(
            [*times],
            session=team,
            rewound=_nothing,
            only=lambda turn: _copies_stored(memory, turn.text, team, times[turn]) < times[turn],
        )
        self._heard[team, memory] = heard
        return []


def _nothing(ids: list[str]) -> list[str]:
    return []


def _is_notice(message: BaseChatMessage) -> bool:
    if not isinstance(message, HandoffMessage):
        return isinstance(message, ToolCallSummaryMessage)
    # A person answers a swarm with a hand-off too. Only a model's sets `context`.
    is_models = "context" in message.model_fields_set or message.content.startswith("Transferred")
    return is_models and message.source != USER


def _copies_stored(memory: AdapterMemory, text: str, team: str, wanted: int) -> int:
    """Ask a plain backend, where agents cannot share a record of the ids that are saved."""
    scope = scope_of(memory.client)
    if scope.connection.has_records:
        return 0
    hits = with_scope(memory.client, scope.alone()).search(
        text.strip()[:_CHARS_TO_FIND_A_COPY],
        wanted + _HITS_BEYOND_COPIES,
        session=None if scope.connection.text_only else team,
        min_confidence=0,
    )
    return sum(hit.memory.content == text for hit in hits)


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
