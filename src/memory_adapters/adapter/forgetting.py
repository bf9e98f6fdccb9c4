"""Hides a memory together with its echoes: the other turns that would bring its fact back.

Only what surely states the same fact is hidden. Whatever else mentions it is left for the model to
judge. The request to forget and the reply to it are saved after the tool has run, so a note in the
namespace's state, which holds no text, has later saves checked for a day.
"""

import json
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any, NamedTuple

from memory_adapters.client.client import Client, scope_of
from memory_adapters.client.scope import LEDGERS, state_key
from memory_adapters.core import clock
from memory_adapters.core.records import Memory
from memory_adapters.core.speakers import ASSISTANT, USER, role_of
from memory_adapters.errors import NotFound
from memory_adapters.language.english.restatement import (
    are_all_restated,
    clauses_of,
    roots_of,
    speaks_of_forgetting,
    without_amounts,
)
from memory_adapters.language.sentences import split_sentences
from memory_adapters.protocols.messages import Span, StateBatch

_NOTES = LEDGERS + state_key("forgotten")
"""Among the ledgers, which an import leaves as they are when its own differ."""
_MIN_ROOTS_OF_A_STATEMENT = 2
_WATCH_SECONDS = 24 * 3600
_REPLY_SECONDS = 600
_SAVED_TOGETHER = timedelta(seconds=1)


class Forgotten(NamedTuple):
    hidden: list[Memory]
    said_more: list[Memory]
    """The hidden statements that held something besides the fact."""
    kept: list[Memory]
    """What has the fact's words, and may or may not be about it."""


class _Fact:
    """Some of a memory's clauses, by their places."""

    def __init__(self, memory: Memory, places: Sequence[int]) -> None:
        clauses = clauses_of(memory.content, memory.speaker)
        self.clauses = [clauses[place] for place in places if place < len(clauses)]
        self.roots = frozenset[str]().union(*(clause.roots for clause in self.clauses))
        self.topic = without_amounts(self.roots)

    def is_in(self, turn: Memory) -> bool:
        return bool(self.roots) and self.topic <= roots_of(turn.content)

    def is_touched_by(self, turn: Memory) -> bool:
        return not self.roots.isdisjoint(roots_of(turn.content))

    def is_stated_by(self, turn: Memory) -> bool:
        return are_all_restated(self.clauses, clauses_of(turn.content, turn.speaker))

    def is_said_of_the_user_by(self, turn: Memory) -> bool:
        return any(
            USER in clause.people and self.topic <= clause.roots
            for clause in clauses_of(turn.content, turn.speaker)
        )

    def left_of(self, request: str) -> str:
        """The statements that came with a request to forget it, and have nothing to do with it."""
        return " ".join(
            sentence
            for sentence in split_sentences(request)
            if not (speaks_of_forgetting(sentence) or sentence.endswith("?"))
            and len(roots := roots_of(sentence)) >= _MIN_ROOTS_OF_A_STATEMENT
            and roots.isdisjoint(self.topic)
        )

    def is_all_of(self, turn: Memory) -> bool:
        return are_all_restated(clauses_of(turn.content, turn.speaker), self.clauses)


def _places_of(memory: Memory, words: str) -> list[int]:
    """The clauses that have most of these words; all of them, if none has any."""
    wanted = roots_of(words)
    shared = [clause.roots & wanted for clause in clauses_of(memory.content, memory.speaker)]
    places, covered = [], frozenset[str]()
    for place in sorted(range(len(shared)), key=lambda place: -len(shared[place])):
        if not shared[place] <= covered:
            places.append(place)
            covered |= shared[place]
    return places or [*range(len(shared))]


def _is_models(turn: Memory) -> bool:
    return role_of(turn.speaker) == ASSISTANT


def _is_one_exchange(question: Memory, reply: Memory) -> bool:
    """Without a session, turns of different conversations may lie side by side."""
    gap = reply.at - question.at if reply.at and question.at else timedelta.max
    return bool(reply.session) or abs(gap) < _SAVED_TOGETHER


def _with_questions(turns: Iterable[Memory]) -> Iterator[tuple[Memory, Memory | None]]:
    """Each turn, and the turn that it replies to if it is the model's."""
    last: dict[str | None, Memory] = {}
    for turn in turns:
        before, last[turn.session] = last.get(turn.session), turn
        is_reply = before and before.speaker and not _is_models(before) and _is_models(turn)
        yield turn, before if is_reply else None


def forget(client: Client, id: str, words: str = "") -> Forgotten:
    """Hide a memory of the client's own namespace, and the echoes of what `words` name in it."""
    target = client.history(id)[-1]
    places = _places_of(target, words)
    fact, hidden, mentions = _Fact(target, places), {target.id: target}, []
    # A summary's sources have no quotes, and most of them are about something else.
    sources = {each.id for each in target.derived.sources if each.quote} if target.derived else ()
    for turn, question in _with_questions(client.list()):
        if turn.id in hidden:
            continue
        is_in = fact.is_in(turn)
        is_echo = turn.id in sources or (is_in and fact.is_stated_by(turn))
        if question and question.id in hidden:
            is_echo |= fact.is_touched_by(turn) or (
                _is_one_exchange(question, turn) and fact.is_all_of(question)
            )
        if is_echo and not turn.action_scope:
            hidden[turn.id] = turn
        elif is_in:
            mentions.append((turn, question))
    # Where nobody else has used these words, "during your pregnancy" can only be about the fact.
    if all(question and not turn.action_scope for turn, question in mentions):
        hidden |= {turn.id: turn for turn, _ in mentions if fact.is_said_of_the_user_by(turn)}
    client.delete([*hidden])
    note = json.dumps([places, time.time(), False]).encode()
    scope_of(client).state("Forgetting").write(StateBatch(put=[(_key(target.id), note)]))
    said_more = [each for each in hidden.values() if not (_is_models(each) or fact.is_all_of(each))]
    kept = [turn for turn, _ in mentions if turn.id not in hidden]
    return Forgotten([*hidden.values()], said_more, kept)


def hide_new_echoes(client: Client, stored: Sequence[Memory]) -> list[Memory]:
    """Hide those of the turns just stored that bring back a forgotten fact. Return the others,
    and what else a request to forget said, which is stored again without the request."""
    scope = scope_of(client)
    if not (stored and scope.connection.has_records):
        return [*stored]
    state, hidden = scope.bookkeeping(), set[str]()
    # A text outside any conversation, with no person's turn beside it, was saved by a tool.
    is_exchange = any(turn.session or (turn.speaker and not _is_models(turn)) for turn in stored)
    changes: list[tuple[bytes, bytes | None]] = []
    left: dict[Memory, str] = {}
    for key, note in state.read([Span.under(_NOTES)])[0]:
        places, since, was_answered = json.loads(note)
        age, fact = time.time() - since, _still_forgotten(client, key, places)
        if fact is None or age > _WATCH_SECONDS:
            changes.append((key, None))
            continue
        is_next = is_exchange and not was_answered and age < _REPLY_SECONDS
        if is_next:
            changes.append((key, json.dumps([places, since, True]).encode()))
        for turn, question in _with_questions(stored):
            is_in, of_forgetting = fact.is_in(turn), speaks_of_forgetting(turn.content)
            if not _is_models(turn):
                is_echo = is_next and is_in and not fact.is_all_of(turn)
                is_echo |= of_forgetting and (is_in or is_next)
            elif question and question.id in hidden:
                is_echo = fact.is_touched_by(turn)
            else:
                is_echo = is_in and (
                    is_next or of_forgetting or (is_exchange and fact.is_said_of_the_user_by(turn))
                )
            if is_echo:
                hidden.add(turn.id)
                if turn.speaker and not _is_models(turn):
                    left[turn] = fact.left_of(left.get(turn, turn.content))
            elif is_in and not _is_models(turn):  # The user has brought it up again.
                changes.append((key, None))
                break
    rests = [_with_content(turn, text) for turn, text in left.items() if text]
    added = client.store_many(rests) if rests else []
    if hidden:
        client.delete(hidden)
    if changes:
        state.write(StateBatch(put=changes))
    return [*added, *(turn for turn in stored if turn.id not in hidden)]


def _with_content(turn: Memory, content: str) -> dict[str, Any]:
    details = turn.model_dump(include={"speaker", "session", "at", "metadata"})
    ttl = turn.expires_at and max((turn.expires_at - clock.now()).total_seconds(), 0.001)
    return {"content": content, "ttl": ttl, **details}


def _key(id: str) -> bytes:
    return _NOTES + id.encode()


def _still_forgotten(client: Client, key: bytes, places: list[int]) -> _Fact | None:
    id = key.removeprefix(_NOTES).decode()
    with suppress(NotFound):  # It has been erased since, or has expired.
        return None if client.get(id) else _Fact(client.history(id)[-1], places)
    return None
