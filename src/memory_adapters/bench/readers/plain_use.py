"""The package's own model-labelled sets: plain stored facts, and off-topic questions."""

import re
from collections.abc import Iterator
from importlib.resources import files

from memory_adapters.bench.dataset import Conversation, Item, Question

NAME = "Plain use"
OFF_TOPIC = "off-topic"
_FACT = re.compile(r"- (?P<label>\w+): (?P<text>.+)")
_QUESTION = re.compile(
    r"(?P<kind>[\w-]+)\((?P<cited>[\w ]*)(?:>(?P<stale>[\w ]+))?\): (?P<text>.+)"
)


def read_plain_use() -> Iterator[Conversation]:
    """Namespaces of 3 to 60 facts with no speaker, session or date."""
    for section in "\n".join(_lines("plain_use.txt")).split("== ")[1:]:
        name, *lines = section.splitlines()
        yield _conversation(name, lines)


def off_topic_questions() -> list[Question]:
    """Questions that should get `[]` from any conversation."""
    return [
        Question(text=line, kind=OFF_TOPIC, answerable=False) for line in _lines("off_topic.txt")
    ]


def _lines(name: str) -> list[str]:
    text = (files("memory_adapters.bench") / "data" / name).read_text(encoding="utf-8")
    return [line for line in text.splitlines() if line and not line.startswith("#")]


def _conversation(name: str, lines: list[str]) -> Conversation:
    items: list[Item] = []
    positions: dict[str, int] = {}
    questions = []
    for line in lines:
        if (fact := _FACT.fullmatch(line)) and fact["label"] not in positions:
            positions[fact["label"]] = len(items)
            items.append({"content": fact["text"]})
        elif asked := _QUESTION.fullmatch(line):
            questions.append(_question(asked, positions))
        else:
            raise ValueError(f"{name}: neither a new fact nor a question: {line!r}")
    return Conversation(dataset=NAME, name=name, items=items, questions=questions)


def _question(asked: re.Match[str], positions: dict[str, int]) -> Question:
    evidence = frozenset(positions[label] for label in asked["cited"].split())
    stale = frozenset(positions[label] for label in (asked["stale"] or "").split())
    return Question(
        text=asked["text"],
        kind=asked["kind"],
        answerable=bool(evidence),
        evidence=evidence,
        stale=stale,
        current=evidence if stale else frozenset(),
    )
