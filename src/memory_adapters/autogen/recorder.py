"""Stores the turns of one agent's conversation."""

from collections import Counter
from collections.abc import Iterable
from uuid import uuid4

from autogen_core import MessageHandlerContext
from autogen_core.models import AssistantMessage, LLMMessage, UserMessage

from memory_adapters.adapter.memory import AdapterMemory
from memory_adapters.autogen.messages import text_of
from memory_adapters.client.client import scope_of, with_scope
from memory_adapters.core.speakers import ASSISTANT, USER, Turn
from memory_adapters.core.validation import without_surrogates

_CHARS_TO_FIND_A_COPY = 2_000
_HITS_BEYOND_COPIES = 20


class Recorder:
    """In a team every agent hears every message, and one copy for each namespace is enough."""

    def __init__(self, binding: AdapterMemory) -> None:
        self._memory = binding
        self._heard: Counter[tuple[str, int]] = Counter()
        self.start_session()

    def start_session(self) -> None:
        self._session = uuid4().hex

    def save(self, messages: Iterable[LLMMessage]) -> None:
        team = _running_team()
        turns = [
            Turn(_speaker_of(message, in_team=team is not None), text)
            for message in messages
            if isinstance(message, UserMessage | AssistantMessage)
            and (text := without_surrogates(text_of(message))).strip()
        ]
        if team is None:
            self._memory.append(turns, session=self._session)
            return
        heard, new = self._heard.copy(), []
        for turn in turns:
            # Counted, so that words which are really said again are stored again.
            words = (team, hash(turn.text))
            heard[words] += 1
            if not self._is_stored(turn.text, team, times=heard[words]):
                new.append(turn)
        self._memory.append(new, session=team)
        self._heard = heard

    def _is_stored(self, text: str, team: str, times: int) -> bool:
        client = self._memory.client
        with self._memory.error_policy("look for a teammate's copy of a turn"):
            hits = with_scope(client, scope_of(client).alone()).search(
                text.strip()[:_CHARS_TO_FIND_A_COPY],
                times + _HITS_BEYOND_COPIES,
                session=None if scope_of(client).connection.text_only else team,
                min_confidence=0,
            )
            return sum(hit.memory.content == text for hit in hits) >= times
        return False


def _running_team() -> str | None:
    """The id of the team whose run this is. A team names its members' runtime agents after it."""
    try:
        agent = MessageHandlerContext.agent_id()
    except RuntimeError:
        return None
    return agent.key if agent.type.endswith(f"_{agent.key}") else None


def _speaker_of(message: UserMessage | AssistantMessage, *, in_team: bool) -> str:
    if isinstance(message, AssistantMessage) and not in_team:
        return ASSISTANT
    return message.source.strip() or USER
