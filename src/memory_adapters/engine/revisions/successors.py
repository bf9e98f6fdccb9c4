"""Works out, for the candidates of one message, which later memory has changed which."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from memory_adapters.core.records import Memory
from memory_adapters.core.speakers import ASSISTANT, role_of
from memory_adapters.engine.ranking.corpus import REACH
from memory_adapters.engine.ranking.reader import Reader
from memory_adapters.engine.ranking.signals import Candidates, Values
from memory_adapters.engine.revisions import verifier
from memory_adapters.engine.revisions.links import link_signals
from memory_adapters.engine.revisions.verifier import Statement

_MIN_ODDS, _MIN_ODDS_WITH_A_SIGN = -4.0, -6.5
# Reading a pair costs a tenth of a search, and 98 in 100 marks have odds above this. So below it,
# pairs are read only for the leading rows, or among few candidates.
_MIN_ODDS_FURTHER_DOWN, _FEW = -2.3, 64
_LEAD_OF_A_CHANGE_WORD = 5.0
_MAX_CHARS_READ = 600
_MAX_VERIFIED, _MAX_FOR_A_ROW, _LONGEST_CHAIN = 10, 3, 3


def is_promising(named: Mapping[str, Values], odds: Values) -> Values:
    """Which pairs, by their link's signals and log odds, are worth the verifier's time."""
    has_sign = (
        (named["later.is_change"] > 0.25) | (named["later.change"] > 0) | (named["alike"] == 0)
    )
    return np.asarray(odds >= np.where(has_sign, _MIN_ODDS_WITH_A_SIGN, _MIN_ODDS))


def verifiable(candidates: Candidates) -> Values:
    """Which candidates are short English statements, which is all that the verifier can read."""
    corpus, positions = candidates.corpus, candidates.positions
    is_short = corpus["chars"].take(positions) <= verifier.MAX_CHARS
    return np.asarray(
        is_short & ~candidates.lacks_content & (corpus["language"].take(positions) == 0)
    )


class Successors:
    """Its keys and values are places among the candidates."""

    def __init__(self, candidates: Candidates, reader: Reader, leading: Sequence[int]) -> None:
        """The `leading` rows are those whose revisions matter most."""
        self._candidates, self._reader = candidates, reader
        self._is_leading = np.full(len(candidates), len(candidates) <= _FEW)
        self._is_leading[list(leading)] = True
        self._positions: list[int] = candidates.positions.tolist()
        self._statements: dict[int, Statement] = {}
        self._followed: set[int] = set()
        self.can_read = verifiable(candidates)
        self.sure: dict[int, int] = {}
        """The latest memory that revises each."""
        self.likely: dict[int, list[int]] = {}
        """Those that may have updated each, the likeliest first."""

    def follow(self, rows: Iterable[int], min_odds: Values | None = None) -> None:
        """Looks for what changed these, and for what changed that in turn.

        `min_odds` says, for each candidate, how likely a link to it must be to count in `likely`.
        """
        for _ in range(_LONGEST_CHAIN):
            if not (new := [row for row in rows if row not in self._followed]):
                break
            self._followed.update(new)
            self._link(new, min_odds)
            rows = list(self.sure.values())

    def _link(self, rows: Sequence[int], min_odds: Values | None) -> None:
        candidates = self._candidates
        model = candidates.corpus.model
        earlier, later, signals = link_signals(candidates, np.array(rows), model.link.names)
        odds = model.link(signals.values).round(6)
        named = dict(zip(signals.names, signals.values, strict=True))
        if min_odds is not None:
            may_update = named["later.assistant"] <= named["earlier.assistant"]
            is_correction = named["next_is_change"] * named["same_speaker"] > 0.5
            (kept,) = ((is_correction | (odds >= min_odds[later])) & may_update).nonzero()
            for place in kept[(-odds[kept]).argsort(kind="stable")].tolist():
                self.likely.setdefault(int(earlier[place]), []).append(int(later[place]))
        can_read, is_personal = self.can_read, candidates.profile["self"] > 0
        is_worth_reading = is_promising(named, odds) & can_read[earlier] & can_read[later]
        is_worth_reading &= self._is_leading[earlier] | (odds >= _MIN_ODDS_FURTHER_DOWN)
        is_worth_reading &= candidates.profile["questions"][later] == 0
        # What one speaker says of themselves never revises another's, and needs no reading.
        is_worth_reading &= (named["same_speaker"] > 0) | ~(
            is_personal[earlier] | is_personal[later]
        )
        (kept,) = is_worth_reading.nonzero()
        if not len(kept):
            return
        priority = odds[kept] + _LEAD_OF_A_CHANGE_WORD * (named["later.change"][kept] > 0)
        kept = kept[(-priority).argsort(kind="stable")]
        by_row: dict[int, list[tuple[int, int, float, float]]] = {row: [] for row in rows}
        for pair in zip(
            *(each[kept].tolist() for each in (earlier, later, named["alike"], odds)), strict=True
        ):
            by_row[pair[0]].append(pair)
        pairs = [pair for own in by_row.values() for pair in own[:_MAX_FOR_A_ROW]][:_MAX_VERIFIED]
        self._reader.fetch(self._positions[row] for pair in pairs for row in pair[:2])
        for old, new, *numbers in sorted(pairs, key=lambda pair: self._preference(*pair[:2])):
            if self._may_supersede(old, new):
                found = verifier.features(self._statement(old), self._statement(new), *numbers)
                if verifier.revises(model.revision, found):
                    self.sure[old] = new
                    self._is_leading[new] |= self._is_leading[old]

    def _preference(self, old: int, new: int) -> tuple[bool, int, int]:
        """The latest revision is named, unless it only goes back to the old value."""
        is_another = self._statement(old).values.keys().isdisjoint(self._statement(new).values)
        return is_another, int(self._candidates.times[new]), new

    def _memory(self, row: int) -> Memory:
        return self._reader[self._positions[row]]

    def _statement(self, row: int) -> Statement:
        if row not in self._statements:
            self._statements[row] = verifier.read_statement(
                self._memory(row).content[:_MAX_CHARS_READ]
            )
        return self._statements[row]

    def _may_supersede(self, old_row: int, new_row: int) -> bool:
        old, new = self._memory(old_row), self._memory(new_row)
        if old.key and new.key:
            return False  # Two keys are the caller's word that these are two things.
        if old.content == new.content:
            return False
        if not verifier.may_revise(self._statement(old_row), self._statement(new_row)):
            return False
        is_far = abs(self._positions[new_row] - self._positions[old_row]) > REACH
        if is_far and self._statement(new_row).is_only_a_correction:
            return False  # "Actually, it's at 4pm" is about whatever was said just before.
        if new.speaker != old.speaker and (
            new.speaker == "tool" or role_of(new.speaker) == ASSISTANT
        ):
            return role_of(old.speaker) == ASSISTANT and new.action_scope >= old.action_scope
        return new.action_scope >= old.action_scope

    def echoes(self, rows: Sequence[int]) -> dict[int, int]:
        """For each of these that is an assistant's echo of a value since changed: its source."""
        candidates, times = self._candidates, self._candidates.times
        changes = {old: later[0] for old, later in self.likely.items()} | self.sure
        if not (replies := changes and [row for row in rows if candidates.by_assistant[row]]):
            return {}
        triples = [
            (old, reply, new)
            for old, new in sorted(changes.items(), key=lambda pair: pair[0] in self.sure)
            for reply in replies
            if not candidates.by_assistant[old]
            and (times[old], old) < (times[reply], reply) < (times[new], new)
        ]
        self._reader.fetch(self._positions[row] for triple in triples for row in triple)
        found = {}
        for triple in triples:
            said, echo, now = map(self._statement, triple)
            value = said.values.keys() - now.terms or said.terms - now.terms
            if value & echo.terms and 2 * len(said.terms & echo.terms) >= len(said.terms):
                found[triple[1]] = triple[0]
        return found
