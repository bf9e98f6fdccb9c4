"""Our own format of cases: turns with ids, and messages that name the turns that they need."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import Any

from memory_adapters.bench.dataset import Conversation, Item, Question
from memory_adapters.bench.readers.files import load_json
from memory_adapters.core.validation import check_time

NAMES = EVERYDAY, OTHER_LANGUAGES = "Everyday", "Everyday in other languages"
_OTHER_CASES, _CHATS, _TURNS_OF_A_CHAT, _CHARS_OF_A_TURN = 2, 33, 6, 500
_OTHER_CASES_WITHOUT_CHATS, _HAYSTACKS = 6, 20


def recognises(record: Mapping[str, Any]) -> bool:
    return {"turns", "questions"} <= record.keys()


def read_everyday() -> Iterator[Conversation]:
    """The package's own model-labelled cases, which no weights were fitted on."""
    return read(load_json(Path(str(files("memory_adapters.bench") / "data/everyday.json"))), "")


def read(records: Sequence[Mapping[str, Any]], name: str) -> Iterator[Conversation]:
    """Cases that have a `domain` are everyday ones. Any others are a data set called `name`."""
    for record in records:
        everyday = EVERYDAY if record.get("lang") == "en" else OTHER_LANGUAGES
        places = {turn["id"]: place for place, turn in enumerate(record["turns"])}
        yield Conversation(
            dataset=everyday if "domain" in record else name,
            name=str(record["id"]),
            items=[_item(turn) for turn in record["turns"]],
            questions=[_question(each, places) for each in record["questions"]],
            repeats={
                places[t["id"]]: places[t["repeats"]] for t in record["turns"] if t.get("repeats")
            },
        )


def _item(turn: Mapping[str, Any]) -> Item:
    details = {name: turn.get(name) for name in ("speaker", "session")}
    return {"content": turn["text"], "at": check_time(turn["at"], "at"), **details}


def _question(record: Mapping[str, Any], places: Mapping[str, int]) -> Question:
    evidence = frozenset(places[id] for id in record["evidence"])
    stale = frozenset(places[id] for id in record.get("stale", ()))
    return Question(
        text=record["question"],
        kind=record["kind"],
        now=check_time(record["now"], "now") if record.get("now") else None,
        answerable=bool(evidence),
        evidence=evidence,
        stale=stale,
        current=evidence if stale else frozenset(),
        history=tuple(record.get("history") or ()),
    )


def chats_of(haystacks: Sequence[Conversation]) -> list[list[Item]]:
    """The sessions of LongMemEval's first histories."""
    return [session for each in haystacks[:_HAYSTACKS] for session in sessions_of(each.items)]


def among_others(
    case: Conversation,
    cases: Sequence[Conversation],
    chats: Sequence[Sequence[Item]],
    seed: object = 0,
) -> Conversation:
    """The case among about 300 other turns: two other cases and the openings of 33 chats, or six
    other cases if there are no chats. Whole sessions are spread over the case's own dates."""
    chance = random.Random(f"{case.name} {seed}")
    others = [each for each in cases if each.name != case.name]
    count = min(_OTHER_CASES if chats else _OTHER_CASES_WITHOUT_CHATS, len(others))
    start, end = case.items[0]["at"], case.items[-1]["at"]
    added: list[Item] = []
    for other in chance.sample(others, count):
        first, last = other.items[0]["at"], other.items[-1]["at"]
        for session in sessions_of(other.items):
            share = (session[0]["at"] - first) / (last - first) * chance.uniform(0.97, 0.99)
            added += _moved(session, start + (end - start) * (share + 0.005), other.name)
    for number, chat in enumerate(chance.sample(chats, min(_CHATS, len(chats)))):
        added += _moved(
            _opening_of(chat), start + (end - start) * chance.random(), f"chat {number}"
        )
    return with_turns(case, added)


def _opening_of(chat: Sequence[Item]) -> list[Item]:
    return [
        {**turn, "content": turn["content"][:_CHARS_OF_A_TURN]} for turn in chat[:_TURNS_OF_A_CHAT]
    ]


def sessions_of(items: Sequence[Item]) -> list[list[Item]]:
    """Notes that have no session are grouped by their day."""
    sessions: dict[object, list[Item]] = {}
    for item in items:
        sessions.setdefault(item.get("session") or item["at"].date(), []).append(item)
    return list(sessions.values())


def _moved(session: Sequence[Item], start: Any, label: str) -> list[Item]:
    shift, name = start - session[0]["at"], session[0].get("session")
    return [
        {**each, "at": each["at"] + shift, "session": name and f"{label}/{name}"}
        for each in session
    ]


def with_turns(case: Conversation, added: Sequence[Item]) -> Conversation:
    """The case with more sessions, all in the order in which they began."""
    sessions = sorted([*sessions_of(case.items), *sessions_of(added)], key=lambda own: own[0]["at"])
    return with_items(case, [item for session in sessions for item in session])


def with_items(case: Conversation, items: Sequence[Item]) -> Conversation:
    """The case with these items, among which are all that its questions cite."""
    place_of_item = {id(item): place for place, item in enumerate(items)}
    places = {
        n: place_of_item[id(item)] for n, item in enumerate(case.items) if id(item) in place_of_item
    }

    def moved(question: Question) -> Question:
        cited = ("evidence", "stale", "current")
        changes: dict[str, Any] = {
            n: frozenset(places[p] for p in getattr(question, n)) for n in cited
        }
        return replace(question, **changes)

    return replace(
        case,
        items=items,
        questions=[moved(question) for question in case.questions],
        repeats={places[echo]: places[source] for echo, source in case.repeats.items()},
    )
