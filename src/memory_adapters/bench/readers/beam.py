"""BEAM (Tavakoli et al. 2025): very long chats with an assistant, one to a folder."""

import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from memory_adapters.bench.dataset import Conversation, Item, Question, answer_text, last_said
from memory_adapters.bench.readers.files import load_json
from memory_adapters.errors import InvalidInput

NAME = "BEAM"
_MARKER = re.compile(r"\s*->->\s*[\w,/ ]*$")
_SIZE = re.compile(r"\d+[KM]")
_ANSWER_FIELDS = ("answer", "ideal_answer", "ideal_summary", "expected_compliance")


def recognises(record: Mapping[str, Any]) -> bool:
    return "turns" in record and "batch_number" in record


def is_by_product(path: Path) -> bool:
    """Whether a file lies beside a chat, as a second or shortened copy of it may."""
    chats = sorted(path.parent.glob("chat.json*"))
    return bool(chats) and path != chats[0] and (path.parent / "probing_questions").is_dir()


def read(batches: list[Any], path: Path) -> Iterator[Conversation]:
    folder = path.absolute().parent
    items: list[Item] = []
    positions: dict[int, int] = {}
    for turn_id, item in _turns(batches):
        positions[turn_id] = len(items)
        items.append(item)
    now, size = last_said(items), folder.parent.name
    yield Conversation(
        dataset=f"{NAME} {size}" if _SIZE.fullmatch(size) else NAME,
        name=folder.name,
        items=items,
        questions=[
            _question(kind.replace("_", "-"), probe, positions, now)
            for kind, probes in load_json(_questions_file(folder)).items()
            for probe in probes
        ],
    )


def _questions_file(folder: Path) -> Path:
    for place in (folder / "probing_questions", folder):
        for path in sorted(place.glob("probing_questions.json*")):
            return path
    raise InvalidInput(f"The BEAM chat in {folder} has no probing_questions.json beside it.")


def _turns(batches: list[Any]) -> Iterator[tuple[int, Item]]:
    at = None
    for number, batch in enumerate(batches, 1):
        at = _anchor(batch) or at
        for turn in (turn for exchange in batch["turns"] for turn in exchange):
            at = _anchor(turn) or at
            text, session = _MARKER.sub("", turn["content"]), f"session_{number}"
            if text.strip():
                item = {"content": text, "speaker": turn["role"], "session": session, "at": at}
                yield turn["id"], item


def _anchor(record: Mapping[str, Any]) -> datetime | None:
    text = record.get("time_anchor")
    return datetime.strptime(text, "%B-%d-%Y").replace(tzinfo=UTC) if text else None


def _question(
    kind: str, probe: Mapping[str, Any], positions: Mapping[int, int], now: datetime | None
) -> Question:
    if kind == "abstention":
        return Question(text=probe["question"], kind="unanswerable", now=now, answerable=False)

    def turns(cited: Any) -> frozenset[int]:
        return frozenset(positions[turn] for turn in _flatten(cited) if turn in positions)

    cited = probe.get("source_chat_ids")
    roles = cited if kind == "knowledge-update" and isinstance(cited, dict) else {}
    current = turns(roles.get("updated_info"))
    return Question(
        text=probe["question"],
        kind=kind,
        now=now,
        answer=next((answer_text(probe[name]) for name in _ANSWER_FIELDS if name in probe), None),
        evidence=turns(cited),
        stale=turns(roles.get("original_info")) - current,
        current=current,
    )


def _flatten(cited: Any) -> Iterator[int]:
    if isinstance(cited, dict | list):
        for part in cited.values() if isinstance(cited, dict) else cited:
            yield from _flatten(part)
    elif cited is not None:
        yield cited
