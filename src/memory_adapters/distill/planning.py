"""Divides the work that is left into steps, each of which is committed by itself."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from more_itertools import constrained_batches

from memory_adapters.core.derived_items import Items
from memory_adapters.core.records import Memory
from memory_adapters.distill.store import Store
from memory_adapters.language.sentences import best_cut

_MAX_STEP_TURNS = 20
_MAX_STEP_CHARS = 8_000
_RECENT_TURNS = 4
_RECENT_CHARS = 500
_SUMMARISED_CHARS = 1_000
_MIN_TO_SUMMARISE = 4


class Piece(NamedTuple):
    """A turn, or a part of a long one."""

    turn: Memory
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.turn.content[self.start : self.end]

    @property
    def is_last(self) -> bool:
        return self.end >= len(self.turn.content)


class Step(NamedTuple):
    """Its pieces are of one session, in order."""

    is_summary: bool
    pieces: Sequence[Piece]
    recent: Sequence[Piece] = ()

    @property
    def turns_ended(self) -> int:
        return 0 if self.is_summary else sum(piece.is_last for piece in self.pieces)


def plan(store: Store, items: Items) -> list[Step]:
    """Steps in the order in which things were said, so that a summary serves the next step."""
    ordered = sorted(store.turns(), key=lambda turn: turn.at.timestamp() if turn.at else 0)
    distilled = set(store.records.distilled(store.namespace))
    place = {turn.id: number for number, turn in enumerate(ordered)}
    summaries = (item for item in items.by_id.values() if item.how.kind == "summary")
    summarised = {source.id for item in summaries for source in item.how.sources}
    sessions = defaultdict(list)
    for turn in ordered:
        sessions[turn.session].append(turn)
    steps: list[Step] = []
    for session in sessions.values():
        steps += _extractions(session, distilled)
        openings = (Piece(t, 0, _SUMMARISED_CHARS) for t in session if t.id not in summarised)
        steps += (Step(True, own) for own in _batches(openings) if len(own) >= _MIN_TO_SUMMARISE)
    return sorted(steps, key=lambda step: (place[step.pieces[-1].turn.id], step.is_summary))


def _extractions(session: Sequence[Memory], distilled: Collection[str]) -> Iterator[Step]:
    place = {turn.id: number for number, turn in enumerate(session)}
    unread = (piece for turn in session if turn.id not in distilled for piece in _pieces(turn))
    for pieces in _batches(unread):
        first = place[pieces[0].turn.id]
        before = session[max(first - _RECENT_TURNS, 0) : first]
        # The end of a turn is what the next one answers.
        ends = [Piece(t, max(len(t.content) - _RECENT_CHARS, 0), len(t.content)) for t in before]
        yield Step(False, pieces, ends)


def _pieces(turn: Memory) -> Iterator[Piece]:
    start, text = 0, turn.content
    while len(text) - start > _MAX_STEP_CHARS:
        limit = start + _MAX_STEP_CHARS
        end = best_cut(text, limit - _MAX_STEP_CHARS // 4, limit)
        yield Piece(turn, start, end)
        start = end
    yield Piece(turn, start, len(text))


def _batches(pieces: Iterable[Piece]) -> Iterator[Sequence[Piece]]:
    return constrained_batches(pieces, _MAX_STEP_CHARS, _MAX_STEP_TURNS, lambda it: len(it.text))
