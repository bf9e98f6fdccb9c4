"""The close look: everything that the fitted weights know about a candidate.

A signal is named "group.detail". `Hit.why` reports the groups.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import simsimd
from numpy.typing import NDArray

from memory_adapters.engine import dates
from memory_adapters.engine.embedding import pack_signs
from memory_adapters.engine.ranking.candidates import Scan, choose, scan
from memory_adapters.engine.ranking.corpus import Corpus, Positions
from memory_adapters.engine.ranking.question import CUES, Question
from memory_adapters.engine.ranking.topic import Topic, find_topic
from memory_adapters.engine.storage import Transaction
from memory_adapters.engine.traits import COUNTED

Values = NDArray[Any]
_Signals = Iterator[tuple[str, Values | float]]

_REACH = 8
_NEIGHBOURS = {"two_before": -2, "before": -1, "after": 1, "two_after": 2}
_LEADERS = 16
_UNRELATED_TOKENS = 0.15
_MONTHS_AHEAD_IN_A_MEMORY = 5
_ENDS_ASKING = COUNTED.index("ends_asking")


@dataclass(frozen=True)
class Evidence:
    """The candidates for one question, and their signals."""

    positions: Positions
    names: tuple[str, ...]
    values: NDArray[np.float64]
    """A row for each name, and a column for each position."""
    directions: NDArray[np.float32]
    is_vague: bool

    def __getitem__(self, name: str) -> NDArray[np.float64]:
        row: NDArray[np.float64] = self.values[self.names.index(name)]
        return row


def gather(transaction: Transaction, question: Question, corpus: Corpus) -> Evidence:
    topic = find_topic(question, corpus)
    found = scan(question, topic, corpus)
    positions = choose(question, topic, corpus, found)
    look = _Look(question, topic, corpus, found, positions)
    signals = dict(look.signals(transaction))
    values = np.empty((len(signals), len(positions)))
    for row, value in enumerate(signals.values()):
        values[row] = value
    return Evidence(positions, tuple(signals), values, look.directions, topic.is_vague)


class _Look:
    def __init__(
        self, question: Question, topic: Topic, corpus: Corpus, found: Scan, positions: Positions
    ) -> None:
        self.question, self.topic, self.corpus, self.found = question, topic, corpus, found
        self.positions = positions
        self.directions = corpus.directions(positions)
        self.around, self.together = corpus.surroundings(positions, _REACH)
        self.is_turn = self.together[:, _REACH - 1] | self.together[:, _REACH + 1]
        # The row of each surrounding turn among the candidates, or one past the last.
        rows = positions.searchsorted(self.around)
        is_candidate = self.together & (positions.take(rows, mode="clip") == self.around)
        self.rows_around = np.where(is_candidate, rows, len(positions))
        self.speakers = corpus["speaker"][positions]
        self.cues = dict(zip(CUES, question.cues, strict=True))
        self.match = 2.0 * topic.named[self.speakers] - 1.5 * topic.is_assistant[self.speakers]
        """A plain sum of the main signals, which says who the leaders are."""

    def signals(self, transaction: Transaction) -> _Signals:
        yield from self._request()
        yield from self._words()
        if self.directions.shape[1]:
            yield from self._meaning()
        if self.question.embedding.token_vectors is not None:
            yield from self._tokens(transaction)
        yield from self._speaker()
        yield from self._form()
        yield from self._time()
        yield from self._company()

    def _request(self) -> _Signals:
        """These are the same for all candidates. They change how much the others count."""
        for name, is_set in self.cues.items():
            yield f"request.{name}", is_set
        topic = self.topic
        yield "request.names_speaker", topic.named.any()
        yield "request.names_speakers", topic.named.sum() > 1
        yield "request.names_date", bool(self.question.periods)
        yield "request.is_vague", topic.is_vague
        yield "request.terms", np.log1p(topic.telling.sum())
        yield "request.unknown_terms", topic.weights @ [not len(at) for at, _ in topic.postings]
        yield "request.memories", np.log(min(len(self.corpus.live), 1000))

    def _held(self, bits: NDArray[np.uint32]) -> NDArray[np.float64]:
        """From bit masks to a last axis with 0 or 1 for each term."""
        return (bits[..., None] >> np.arange(len(self.topic.weights), dtype=np.uint32) & 1) * 1.0

    def _words(self) -> _Signals:
        weights, bits = self.topic.weights, self.found.held_terms[self.around] * self.together
        own, before = bits[:, _REACH], bits[:, _REACH - 1]
        near = np.bitwise_or.reduce(bits[:, _REACH - 2 : _REACH + 3], axis=1)
        wide = np.bitwise_or.reduce(bits, axis=1)
        earlier = np.bitwise_or.reduce(bits[:, :_REACH], axis=1)
        held = self._held(np.array([own, before & ~own, near & ~own, wide & ~own, own & ~earlier]))
        self.held = held[0]
        share, from_before, from_near, from_wide, fresh = held @ weights
        scores = self.found.words[self.around] * self.together
        bm25, best = scores[:, _REACH], max(scores[:, _REACH].max(), 0.1)
        self.match += 4 * bm25
        yield "words.bm25", bm25
        yield "words.of_best", bm25 / best
        yield "words.share", share
        yield "words.share_of_best", share / max(share.max(), 0.1)
        telling = self.held[:, self.topic.telling]
        yield "words.count", np.log1p(telling.sum(axis=1))
        yield "words.all", self.held.all(axis=1) * bool(len(weights))
        yield "words.rare_here", self.held @ _rare_here(weights, self.held)
        yield "conversation.words_added_before", from_before
        yield "conversation.words_added_near", from_near
        yield "conversation.words_added_wide", from_wide
        yield "conversation.words_repeated", share - fresh
        for name, step in _NEIGHBOURS.items():
            yield f"conversation.words_{name}", scores[:, _REACH + step] / best
        yield "conversation.words_mean", self._mean_around(scores) / best

    def _mean_around(self, values: Values) -> Values:
        mean: Values = values.sum(axis=1) / self.together.sum(axis=1) * self.is_turn
        return mean

    def _meaning(self) -> _Signals:
        found = self.found
        first, closest = found.first[self.positions], found.closest[self.positions]
        scores = (found.closest[self.around] - found.usual) / found.spread * self.together
        standard = scores[:, _REACH]
        self.match += standard
        yield "meaning.standard", standard
        yield "meaning.below_best", standard - standard.max()
        yield "meaning.later_passage", (closest - first) / found.spread
        for name, step in _NEIGHBOURS.items():
            yield f"conversation.meaning_{name}", scores[:, _REACH + step]
        yield "conversation.meaning_mean", self._mean_around(scores)
        if self.question.embedding.token_vectors is None:
            yield "meaning.above_unrelated", self._above_unrelated(closest)
        else:
            yield "meaning.closest", closest
            yield "meaning.whole_question", self._cosines(self.question.embedding.vector)

    def _cosines(self, vector: NDArray[np.float32]) -> Values:
        # Not a matrix product, whose rounding differs from row to row and would break ties.
        return np.asarray(simsimd.cdist(vector[None], self.directions, "dot"))[0]

    def _above_unrelated(self, cosines: Values) -> Values:
        """Cosines on a common scale: some models give unrelated texts 0, and others 0.8."""
        sample = self.corpus.sample
        vectors = self.corpus.directions(sample[:: len(sample) // 24 + 1])
        pairs = np.sort(np.asarray(simsimd.cdist(vectors, vectors, "dot")), axis=None)
        # A few memories may all be on one subject, so they say less.
        unrelated = np.clip(pairs[len(pairs) // 10], 0, 0.95) * (1 - 1 / len(vectors)) ** 2
        scaled: Values = np.maximum((cosines - unrelated) / (1 - unrelated), -0.2)
        return scaled

    def _tokens(self, transaction: Transaction) -> _Signals:
        """For each of the question's tokens, the likest token in a memory."""
        topic, vectors = self.topic, self.question.embedding.token_vectors
        assert vectors is not None
        likeness = np.zeros((len(self.positions) + 1, len(vectors)))
        if len(vectors):
            stored = self.corpus.token_signs(transaction, self.positions)
            likeness[:-1] = _likest(pack_signs(vectors), stored)
        own, weights = likeness[:-1], topic.token_weights
        # A long memory keeps only its first tokens, but all of its words.
        spelt = np.flatnonzero(topic.token_terms >= 0)
        own[:, spelt] = np.maximum(own[:, spelt], 0.4 * self.held[:, topic.token_terms[spelt]])
        near = likeness[self.rows_around[:, _REACH - 2 : _REACH + 3].T]
        mean, best = own @ weights, own.max(axis=0)
        salience = weights * np.linalg.norm(vectors, axis=1) ** 2
        self.match += 10 * mean
        yield "tokens.mean", mean
        yield "tokens.below_best", mean - mean.max()
        yield "tokens.salient", own @ salience / (salience.sum() or 1)
        yield "tokens.rare_here", own @ _rare_here(weights, own)
        yield "tokens.close", own**2 @ weights
        yield "tokens.loose", np.minimum(own, 0.25) @ weights
        yield "tokens.of_best", own @ (weights / np.maximum(best, 0.1))
        yield (
            "tokens.weakest",
            ((0.6 - own) * weights).max(axis=1, initial=0) / weights.max(initial=1e-9),
        )
        yield "conversation.tokens_added_before", np.maximum(near[1] - own, 0) @ weights
        yield "conversation.tokens_added_near", (near.max(axis=0) - own) @ weights
        yield "request.tokens_found", best @ weights

    def _speaker(self) -> _Signals:
        topic, speakers = self.topic, self.speakers
        named, is_assistant = topic.named[speakers], topic.is_assistant[speakers]
        yield "speaker.named", named
        yield "speaker.not_named", ~named & topic.named.any()
        yield "speaker.user", topic.is_user[speakers]
        yield "speaker.assistant", is_assistant
        yield "speaker.assistant_asked_for", is_assistant & self.cues["asks_what_you_said"]
        yield "speaker.assistant_in_summary", is_assistant & self.cues["asks_summary"]

    def _form(self) -> _Signals:
        all_counts = self.corpus["traits"]["counts"]
        counts = dict(zip(COUNTED, np.log1p(all_counts[self.positions].T * 1.0), strict=True))
        lengths = self.corpus["length"][self.positions]
        for name, values in counts.items():
            yield f"form.{name}", values
        yield "form.length", np.log1p(np.minimum(lengths, 600))
        yield "form.relative_length", np.log((lengths + 1) / self.found.usual_length).clip(-3, 3)
        yield "form.numbers_asked_for", counts["numbers"] * self.cues["asks_amount"]
        yield "form.rule_for_advice", (counts["rule"] > 0) * self.cues["asks_advice"]
        yield "form.liking_for_advice", (counts["liking"] > 0) * self.cues["asks_advice"]
        yield "form.denial_asked_for", (counts["denial"] > 0) * self.cues["asks_whether"]
        yield "time.words_asked_for", (counts["time"] > 0) * self.cues["asks_when"]
        before, after = self.together[:, _REACH - 1], self.together[:, _REACH + 1]
        was_asked = all_counts[self.around[:, _REACH - 1], _ENDS_ASKING] * before
        yield "conversation.is_turn", self.is_turn
        yield "conversation.answers", was_asked
        yield "conversation.opens", after & ~before
        yield "conversation.turns_before", self.together[:, :_REACH].sum(axis=1) / _REACH
        yield "conversation.turns_after", self.together[:, _REACH + 1 :].sum(axis=1) / _REACH
        words_before = self.found.words[self.around[:, _REACH - 1]]
        yield "conversation.answers_the_words", was_asked * words_before

    def _time(self) -> _Signals:
        mentions = self.corpus["traits"]["mentions"][self.positions]
        is_dated = mentions["unit"][:, 0] > 0
        yield "time.date_asked_for", is_dated & self.cues["asks_when"]
        yield "form.dated", is_dated
        said_in, said_near, said_after, tells_of = np.zeros((4, len(self.positions)))
        if periods := self.question.periods:
            days = self.corpus["at"][self.positions] // dates.MICROS_IN_A_DAY
            firsts, lasts = np.array(periods).T[:, :, None]
            distance = np.maximum(np.maximum(firsts - days, days - lasts), 0).min(axis=0)
            said_in, said_near = distance == 0, 1 / (1 + distance / 3)
            said_after = (days > lasts).any(axis=0) / (1 + distance / 14)
            for row in np.flatnonzero(is_dated):
                tells_of[row] = _overlap(mentions[row].tolist(), int(days[row]), periods)
        self.match += 2 * np.maximum(said_near, tells_of)
        yield "time.said_in_period", said_in
        yield "time.said_near_period", said_near
        yield "time.said_after_period", said_after
        yield "time.tells_of_period", tells_of
        yield "time.in_period", np.maximum(said_in, tells_of)

    def _company(self) -> _Signals:
        """Evidence comes in company: beside the best matches, or saying something like them."""
        match = np.round(self.match - self.match.max(), 6)
        strength = np.exp(match / 3)
        around = np.append(strength, 0)[self.rows_around]
        yield "words.lead" if not self.directions.shape[1] else "meaning.lead", strength
        for name, step in _NEIGHBOURS.items():
            yield f"conversation.lead_{name}", around[:, _REACH + step]
        yield "conversation.lead_earlier", around[:, :_REACH].max(axis=1)
        yield "conversation.lead_later", around[:, _REACH + 1 :].max(axis=1)
        leaders = np.argsort(match, kind="stable")[-_LEADERS:]
        sessions = self.corpus["session"][self.positions]
        days = self.corpus["at"][self.positions] // dates.MICROS_IN_A_DAY
        same = (sessions == sessions[leaders, None]) & (days == days[leaders, None]) & self.is_turn
        shares = strength[leaders] ** 2 / (strength[leaders] ** 2).sum()
        yield "conversation.session_lead", (same * strength[leaders, None]).max(axis=0)
        yield "conversation.session_share", shares @ same
        if self.directions.shape[1]:
            centred = self.directions - self.directions.mean(axis=0)
            centred /= np.sqrt(np.einsum("ij,ij->i", centred, centred))[:, None] + 1e-3
            alike = np.asarray(simsimd.cdist(centred[leaders], centred, "dot"))
            alike[alike > 0.98] = 0  # Neither a memory nor its copy vouches for it.
            weighted = alike * strength[leaders, None]
            is_earlier = (self.positions[leaders, None] < self.positions) & self.is_turn
            yield "related.to_leaders", shares @ alike
            yield "related.to_one_leader", weighted.max(axis=0)
            yield "related.to_other_session", (weighted * ~same).max(axis=0)
            yield "related.to_earlier_leader", (weighted * is_earlier).max(axis=0)


def _rare_here(weights: Values, matches: Values) -> Values:
    """Weights that favour what tells the candidates apart."""
    rare: Values = weights / (matches.mean(axis=0) + 0.05) ** 0.5 * matches.any(axis=0)
    return rare / (rare.sum() or 1)


def _likest(asked: NDArray[np.uint8], stored: list[bytes]) -> Values:
    """For each memory and each asked token, the best agreement in sign, from 0 to 1."""
    width = asked.shape[1]
    # A memory with no token gets one of zeros, which is like nothing.
    stored = [signs or bytes(width) for signs in stored]
    sizes = np.fromiter(map(len, stored), np.intp) // width
    signs = np.frombuffer(b"".join(stored), np.uint8).reshape(-1, width)
    distances = np.asarray(
        simsimd.cdist(asked, signs, "hamming", dtype="bin8", out_dtype="float32")
    )
    agreement = 1 - np.minimum.reduceat(distances, sizes.cumsum() - sizes, axis=1).T / (4 * width)
    likeness: Values = np.maximum(agreement - _UNRELATED_TOKENS, 0) / (1 - _UNRELATED_TOKENS)
    return likeness


def _overlap(mentions: list[tuple[int, ...]], said_on: int, periods: list[dates.Days]) -> float:
    """How well a date in a memory fits a period asked for: 1 if it lies within."""
    best = 0.0
    for mention in mentions:
        if mention[0]:
            told = dates.resolve(
                dates.Mention(*mention), said_on, months_ahead=_MONTHS_AHEAD_IN_A_MEMORY
            )
            for asked in periods:
                common = min(told.last, asked.last) - max(told.first, asked.first) + 1
                best = max(best, (max(common, 0) / (told.last - told.first + 1)) ** 0.25)
    return best
