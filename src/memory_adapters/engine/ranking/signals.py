"""Picks the candidates for a message, and measures all that the fitted weights know of them.

A signal is named "group.detail". `Hit.why` reports the groups.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import log1p
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memory_adapters.core.clock import MICROS_IN_A_DAY, is_bare_date
from memory_adapters.engine.index.vectors import Vectors
from memory_adapters.engine.ranking.corpus import PROFILE, REACH, Corpus, Flags, Positions
from memory_adapters.engine.ranking.matching import MeaningMatch, WordMatch
from memory_adapters.engine.ranking.question import Question
from memory_adapters.language.english import dates
from memory_adapters.language.languages import ENGLISH

Values = NDArray[Any]

_OFFSETS = np.arange(-REACH, REACH + 1)[:, None]
BEFORE, AFTER = REACH - 1, REACH + 1
_FORMS = (
    "self", "you", "asking", "ends_asking", "time", "numbers", "lines", "length",
    "is_boilerplate", "is_question", "is_follow_up", "is_general", "is_standing",
)  # fmt: skip
_OPENING_TURNS = 8
_MAX_MEMORIES_FITTED_ON = 5_000
_MONTHS_AHEAD_IN_A_MEMORY = 5
_DAYS_UNTIL_TOLD = 10
_LEADERS = 12
# The rough score that picks candidates, in standard deviations of the cosine.
_WORDS, _NAMED, _ASSISTANT, _IN_PERIOD, _INSTANCE = 5.0, 1.5, -1.5, 2.0, 2.5
_FROM_NEIGHBOURS = np.array([0.3, 0.45, 0.0, 0.3, 0.2])[:, None]


@dataclass(frozen=True)
class Signals:
    names: tuple[str, ...]
    values: NDArray[np.float64]
    """A row for each name, and a column for each candidate."""

    @classmethod
    def of(cls, named: dict[str, Any], names: Sequence[str] | None, count: int) -> "Signals":
        """Only these `names`, if any are given."""
        names = tuple(names or named)
        values = np.empty((len(names), count))
        for row, name in enumerate(names):
            values[row] = named[name]
        return cls(names, values)


def best_places(scores: Values, count: int) -> Positions:
    """The places of the highest scores, ascending. Among equals, the last."""
    if len(scores) <= count:
        return np.arange(len(scores))
    least = np.partition(scores, -count)[-count]
    (places,) = (scores >= least).nonzero()
    if len(places) > count:
        (tied,) = (scores[places] == least).nonzero()
        places = np.delete(places, tied[: len(places) - count])
    return np.asarray(places)


def union(*positions: Positions) -> Positions:
    """As `np.union1d`, at a third of its cost."""
    joined = np.sort(np.concatenate(positions))
    distinct: Positions = np.concatenate([joined[:1], joined[1:][joined[1:] != joined[:-1]]])
    return distinct


class Match:
    """A message against every memory."""

    def __init__(
        self, question: Question, corpus: Corpus, words: WordMatch, vectors: Values
    ) -> None:
        self.question, self.corpus, self.words, self.vectors = question, corpus, words, vectors
        self.admitted = corpus.admitted(question.query)
        self.meaning = MeaningMatch(vectors, corpus) if vectors.shape[1] else None
        self.by_text = _WORDS * words.bm25
        """How well each memory's own text matches."""
        if self.meaning:
            self.by_text += self.meaning.standard[0]
        if words.instances is not None:
            self.by_text += _INSTANCE * words.instances
        self.rough = self.by_text.copy()
        """The same, with who said it."""
        self.named = None
        if words.named:
            is_named = np.zeros(len(corpus.speaker_names), np.bool_)
            is_named[words.named] = True
            self.named = is_named.take(corpus["speaker"])
            self.rough += _NAMED * self.named
        if not question.form["asks_what_you_said"]:
            self.rough += _ASSISTANT * corpus.by_assistant
        self._favour = corpus["importance"]
        """It helps a memory to become a candidate, and is no sign that it matches."""
        for first, last in question.periods:
            start, end = (day * MICROS_IN_A_DAY for day in (first, last + _DAYS_UNTIL_TOLD))
            self._favour = self._favour + _IN_PERIOD * (
                (corpus["at"] >= start) & (corpus["at"] < end)
            )

    def surroundings(self, positions: Positions) -> tuple[Positions, Flags]:
        """A column for each position: those around it, and which are of its conversation."""
        around = positions + _OFFSETS
        numbers = self.corpus.conversations.take(around + REACH)
        together = numbers == numbers[REACH]
        return np.where(together, around, positions), together

    def best(self, scores: Values, count: int) -> Positions:
        """The admitted positions with the highest of these scores, ascending."""
        if self.admitted is None:
            return best_places(scores, count)
        (admitted,) = self.admitted.nonzero()
        return admitted[best_places(scores[admitted], count)]

    def choose(self, count: int) -> Positions:
        """The admitted positions that match best, or stand next to one that does, ascending."""
        scores = self.rough + self._favour
        pool = self.best(scores, 2 * count)
        if len(pool) > count:
            around, _ = self.surroundings(pool[best_places(self.by_text[pool], count // 2)])
            pool = self.admitted_among(union(pool, around.ravel()))
            around, together = self.surroundings(pool)
            borrowed = (self.by_text.take(around) * together * _FROM_NEIGHBOURS).max(axis=0)
            pool = pool[best_places(scores[pool] + borrowed, count)]
        return pool

    def admitted_among(self, positions: Positions) -> Positions:
        return positions if self.admitted is None else positions[self.admitted[positions]]


class Candidates:
    """The memories that get a close look."""

    def __init__(self, match: Match, positions: Positions) -> None:
        self.match, self.corpus, self.positions = match, match.corpus, positions
        self.around, self.together = match.surroundings(positions)
        self.profile = dict(zip(PROFILE, self.corpus.profiles(positions).T, strict=True))
        self.by_assistant = self.corpus.by_assistant.take(positions)
        self.times = self.corpus["at"].take(positions)
        self.conversations = self.corpus.conversations.take(positions + REACH)
        self.signals: dict[str, Any] = {}
        self._measure_words()
        if match.meaning:
            self._measure_meaning(match.meaning)
        self._measure_setting()
        self._measure_time()
        self._measure_leaders()

    def __len__(self) -> int:
        return len(self.positions)

    @cached_property
    def vectors(self) -> Vectors:
        vectors = self.corpus.vectors(self.positions)
        if len(self.corpus.unread):
            vectors.inverse_lengths[self.corpus["language"][self.positions] > 0] = 0
        return vectors

    @cached_property
    def lacks_content(self) -> Flags:
        """Which are only a question, small talk or a stock reply.

        The classifier takes one plain statement in ten for a request, so it needs a second sign.
        """
        chances, profile = self.corpus.lacks_content.take(self.positions), self.profile
        has_sign = self.by_assistant | (profile["asking"] + profile["questions"] > 0)
        return np.asarray((chances > np.where(has_sign, 0.6, 0.9)) & (profile["change"] == 0))

    def centred(self, cosines: Values, rows: Positions) -> Values:
        """These rows' cosines with each candidate, less what all of the memories have in common."""
        space = self.corpus.geometry
        in_common = self.with_centre + (self.with_centre[rows, None] - space.centre @ space.centre)
        return np.asarray((cosines - in_common) / (1 - space.unrelated))

    def _measure_words(self) -> None:
        words, signals = self.match.words, self.signals
        bm25 = words.bm25.take(self.positions)
        held = words.held(self.around)
        own = held[:, REACH]
        self.telling_held = own[words.telling].sum(axis=0)
        signals["words.bm25"] = bm25
        signals["words.share"] = share = words.weights @ own
        signals["words.count"] = np.log1p(self.telling_held)
        signals["words.instance"] = (
            0 if words.instances is None else words.instances[self.positions]
        )
        signals["conversation.words_nearby"] = words.weights @ held.any(axis=1) - share
        before = words.bm25.take(self.around[BEFORE]) * self.together[BEFORE] / max(bm25.max(), 0.1)
        signals["conversation.words_before"] = before
        signals["conversation.answers_the_words"] = before * self.corpus["ends_asking"].take(
            self.around[BEFORE]
        )
        signals["request.terms"] = log1p(len(words.telling))
        signals["request.unknown_terms"] = words.unknown
        signals["request.is_vague"] = words.is_vague

    def _measure_meaning(self, meaning: MeaningMatch) -> None:
        signals, space, vectors = self.signals, self.corpus.geometry, self.vectors
        standard = meaning.standard[0].take(self.around) * self.together
        question, asked = self.match.question, self.match.vectors[0]
        whitened = space.whitened(asked)
        probes = np.array(
            [
                asked,
                space.centre,
                whitened,
                self.corpus.model.implied(
                    self.match.vectors[int(question.embeds_history and question.follows_up > 0.5)]
                ),
            ]
        )
        cosines, self.with_centre, apart, implied = vectors.products(probes)
        later = 0.0 if meaning.later_passage is None else meaning.later_passage.take(self.positions)
        scale = 1 / (1 - space.unrelated)  # Some embedders give unrelated texts 0, and others 0.8.
        signals["meaning.standard"] = standard[REACH]
        signals["meaning.whitened"] = (apart - whitened @ space.centre) * (5 * scale**0.5)
        signals["meaning.implied"] = (implied - probes[3] @ space.centre) * (5 * scale**0.5)
        signals["meaning.cosine"] = np.maximum((cosines + (later - space.unrelated)) * scale, -0.2)
        signals["meaning.later_passage"] = later * scale
        signals["conversation.meaning_before"] = standard[BEFORE]
        signals["conversation.meaning_after"] = standard[AFTER]
        follows_on = vectors.paired_cosines(self.corpus.vectors(self.around[BEFORE]))
        signals["conversation.follows_on"] = (
            (follows_on - self.with_centre) * self.together[BEFORE] * scale
        )

    def _measure_setting(self) -> None:
        match, signals, profile, corpus = self.match, self.signals, self.profile, self.corpus
        form, named = match.question.form, match.named
        signals["speaker.named"] = named is not None and named.take(self.positions)
        signals["speaker.not_named"] = named is not None and ~signals["speaker.named"]
        signals["speaker.assistant"] = self.by_assistant
        signals["speaker.assistant_asked_for"] = form["asks_what_you_said"] and self.by_assistant
        signals["speaker.assistant_in_overview"] = form["asks_overview"] and self.by_assistant
        for name in _FORMS:
            signals[f"form.{name}"] = profile[name]
        signals["form.longer_than_usual"] = np.minimum(
            profile["length"] - log1p(corpus.usual_length), 3
        )
        signals["form.numbers_asked_for"] = form["asks_amount"] and profile["numbers"]
        signals["form.standing_for_advice"] = (
            form["asks_advice"] and profile["is_standing"] + profile["is_always"]
        )
        signals["time.date_asked_for"] = form["asks_when"] and self._mentions["unit"][:, 0] > 0
        signals["request.is_general"] = form["general"]
        signals["request.is_small_talk"] = form["small_talk"]
        signals["request.is_english"] = match.question.words.language == ENGLISH
        signals["request.is_personal"] = form["is_personal"]
        signals["request.memories"] = log1p(min(len(corpus), _MAX_MEMORIES_FITTED_ON))
        signals["request.names_speaker"] = named is not None
        starts = corpus.conversations[REACH:-REACH].searchsorted(self.conversations)
        signals["conversation.turns_before"] = np.minimum(
            (self.positions - starts) / _OPENING_TURNS, 1
        )

    @cached_property
    def _mentions(self) -> Values:
        return self.corpus.rows("mentions", self.positions)

    def _measure_time(self) -> None:
        question = self.match.question
        in_period = said_near = tells_of_another = np.zeros(len(self))
        tells_of = np.zeros(len(self))
        if periods := question.periods:
            offsets = question.utc_offset * ~is_bare_date(self.times)
            days = (self.times + offsets) // MICROS_IN_A_DAY
            firsts, lasts = np.array(periods).T[:, :, None]
            distance = np.maximum(np.maximum(firsts - days, days - lasts), 0).min(axis=0)
            for row in self._mentions["unit"][:, 0].nonzero()[0].tolist():
                tells_of[row] = _overlap(self._mentions[row].tolist(), int(days[row]), periods)
            # When a memory gives a date of its own, the day on which it was said counts for less.
            is_of_another = (self._mentions["unit"][:, 0] > 0) & (tells_of == 0)
            nearness = 1 / (1 + distance / 3)
            said_near, tells_of_another = nearness * ~is_of_another, nearness * is_of_another
            in_period = np.maximum(said_near == 1, tells_of)
        self.signals["time.said_near_period"] = said_near
        self.signals["time.tells_of_period"] = tells_of
        self.signals["time.tells_of_another"] = tells_of_another
        self.signals["time.in_period"] = in_period

    def _measure_leaders(self) -> None:
        """Evidence tends to say something like the best candidates."""
        signals, rough = self.signals, self.match.rough.take(self.positions)
        gaps = (rough.max() - rough).round(5)
        strength = np.exp(gaps / -3)
        signals["meaning.lead" if self.match.meaning else "words.lead"] = strength
        self.leaders = leaders = gaps.argsort(kind="stable")[:_LEADERS]
        self.strengths = strengths = strength[leaders, None]
        if self.match.meaning:
            alike = self.centred(self.vectors.take(leaders).cosines(self.vectors), leaders)
            # A leader is as like itself as the next is, or the second of twins would come first.
            itself = np.arange(len(leaders)), leaders
            alike[itself] = 0
            alike[itself] = alike.max(axis=1)
            alike *= strengths
            signals["related.to_leaders"] = alike.sum(axis=0) / strengths.sum()
            signals["related.to_one_leader"] = alike.max(axis=0)
            self.like_leaders = alike


def _overlap(mentions: list[tuple[int, ...]], said_on: int, periods: list[dates.Days]) -> float:
    """How well a date in a memory fits a period that is asked for: 1 if it lies within."""
    best = 0.0
    for mention in map(dates.Mention._make, mentions):
        if mention.unit:
            for told in dates.meanings(mention, said_on, _MONTHS_AHEAD_IN_A_MEMORY):
                for asked in periods:
                    common = min(told.last, asked.last) - max(told.first, asked.first) + 1
                    best = max(best, (max(common, 0) / (told.last - told.first + 1)) ** 0.25)
    return best
