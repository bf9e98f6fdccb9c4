"""LoCoMo (Maharana et al. 2024): long conversations between two people."""

import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

from memory_adapters.bench.dataset import Conversation, Item, Question, answer_text, last_said

NAME = "LoCoMo"
_KINDS = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop", 5: "unanswerable"}
_SESSION = re.compile(r"session_(\d+)")
# Published ids include "D:11:26", "D30:05" and several in one string.
_TURN_ID = re.compile(r"D:?(\d+):(\d+)")

_TurnId = tuple[int, int]


def recognises(record: Mapping[str, Any]) -> bool:
    return "qa" in record and "conversation" in record


def read(samples: list[Any]) -> Iterator[Conversation]:
    for number, sample in enumerate(samples, 1):
        items: list[Item] = []
        positions: dict[_TurnId, int] = {}
        for turn_id, item in _turns(sample["conversation"]):
            positions |= dict.fromkeys(_turn_ids(turn_id), len(items))
            items.append(item)
        now = last_said(items)
        yield Conversation(
            dataset=NAME,
            name=str(sample.get("sample_id", number)),
            items=items,
            questions=[_question(qa, positions, now) for qa in sample["qa"]],
        )


def _turns(conversation: Mapping[str, Any]) -> Iterator[tuple[str, Item]]:
    numbers = sorted(int(match[1]) for key in conversation if (match := _SESSION.fullmatch(key)))
    for session in (f"session_{number}" for number in numbers):
        date = conversation[f"{session}_date_time"]
        at = datetime.strptime(date, "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
        for turn in conversation[session]:
            text = turn["text"]
            if caption := turn.get("blip_caption"):
                text += f" [shares {caption}]"
            if text.strip():
                item = {"content": text, "speaker": turn["speaker"], "session": session, "at": at}
                yield turn["dia_id"], item


def _turn_ids(text: str) -> list[_TurnId]:
    return [(int(session), int(turn)) for session, turn in _TURN_ID.findall(text)]


def _question(
    qa: Mapping[str, Any], positions: Mapping[_TurnId, int], now: datetime | None
) -> Question:
    kind = _KINDS.get(int(qa["category"]))
    if kind is None:
        raise ValueError(f"category {qa['category']} is not from 1 to 5")
    if kind == "unanswerable":  # Its "evidence" is the turn that tempts a wrong answer.
        return Question(text=qa["question"], kind=kind, now=now, answerable=False)
    cited = _turn_ids(" ".join(qa["evidence"]))
    return Question(
        text=qa["question"],
        kind=kind,
        now=now,
        answer=answer_text(qa["answer"]),
        evidence=frozenset(positions[turn] for turn in cited if turn in positions),
    )
