"""Finds the memories that the reply to a message may need, whether or not it asks for them."""

from collections.abc import Collection

import numpy as np

from memory_adapters.core import limits
from memory_adapters.engine.ranking.corpus import REACH, Corpus, Flags, Positions
from memory_adapters.engine.ranking.matching import WordMatch
from memory_adapters.engine.ranking.question import Question
from memory_adapters.engine.ranking.signals import (
    AFTER,
    BEFORE,
    Candidates,
    Match,
    best_places,
    union,
)
from memory_adapters.language.languages import LANGUAGES
from memory_adapters.language.words import Words

# How many candidates are taken for each reason.
_BY_MESSAGE, _BY_HISTORY, _STANDING, _CHANGES, _ALWAYS, _PINNED = 72, 20, 28, 16, 8, 16
# A block looks at more than a search does, since most messages are no questions about the past.
_FORMS = (
    "we", "past", "liking", "rule", "denial", "change", "names",
    "is_small_talk", "is_fact", "is_change", "is_always",
)  # fmt: skip
_OF_THE_MESSAGE = ("asks_overview", "asks_advice", "asks_amount", "question", "fact", "change")
_MAX_SEEDS = 400
_MIN_TERMS_IN_A_TEMPLATE, _MIN_SHARE_OF_A_TEMPLATE = 12, 0.6
# In the units of `Match.rough`.
_FOR_WORDS, _FOR_STANDING, _FOR_NO_CONTENT, _FOR_THE_LANGUAGE = 5, 8.0, -3.0, 2.0


class ConversationMatch(Match):
    """A message, its parts and its history against every memory that a block may show."""

    def __init__(self, question: Question, corpus: Corpus) -> None:
        words, vectors, earlier_runs = _without_template(question, corpus)
        super().__init__(question, corpus, words, vectors)
        standard = self.meaning.standard if self.meaning else np.zeros((1, len(corpus)), np.float32)
        self.history = question.history and WordMatch(question.history, corpus, expand=False)
        self.by_history = self.by_text
        if self.history:
            self.by_history = (
                standard[int(question.embeds_history)] + _FOR_WORDS * self.history.bm25
            )
        self.gain_of_a_part = np.zeros(len(corpus), np.float32)
        """How much nearer a memory is to one of the message's sentences than to all of it."""
        if question.parts:
            self.gain_of_a_part = standard[-len(question.parts) :].max(axis=0) - standard[0]
            self.rough += np.maximum(self.gain_of_a_part, 0)
        self.rough += _FOR_NO_CONTENT * corpus.lacks_content
        self.language = LANGUAGES.index(question.words.language)
        if self.language and not self.meaning:
            # With words alone, the message's own language is often all that there is to go by.
            self.rough += _FOR_THE_LANGUAGE * (corpus["language"] == self.language)
        self.admitted, copies = _offered(self, earlier_runs)
        self.has_template = len(earlier_runs) > 0
        self.repeats = union(copies, earlier_runs)
        """The memories that are not offered because the same was said again later."""

    def choose_needs(self, known: Collection[int], breadth: float) -> Positions:
        corpus, said_by_user = self.corpus, ~self.corpus.by_assistant
        nearness = np.maximum(self.by_text, self.by_history)
        pools = [
            self.choose(min(int(_BY_MESSAGE * breadth), limits.MAX_TOP_K)),
            self.best(nearness + _FOR_STANDING * corpus["is_standing"] * said_by_user, _STANDING),
            self.best(nearness + _FOR_STANDING * corpus["is_change"] * said_by_user, _CHANGES),
            self.best(corpus["is_always"] * said_by_user, _ALWAYS),
            self.admitted_among(corpus.pinned)[-_PINNED:],
        ]
        # The conversation's own turns match it best, and are in the prompt already.
        is_new = ~np.isin(corpus["digest"], np.array(list(known), np.uint64)) if known else 1
        if self.history:
            by_history = self.by_history + _FOR_NO_CONTENT * corpus.lacks_content
            pools.append(self.best(by_history * is_new, _BY_HISTORY))
        if len(known) > _BY_HISTORY // 2:
            pools.append(self.best(self.rough * is_new, _BY_MESSAGE // 2))
        return union(*pools)


class BlockCandidates(Candidates):
    match: ConversationMatch

    def __init__(self, match: ConversationMatch, positions: Positions) -> None:
        super().__init__(match, positions)
        self._measure_request()
        self._measure_history()
        if match.meaning:
            signals, space = self.signals, self.corpus.geometry
            standard, is_later = (
                signals["meaning.standard"],
                self.times[self.leaders, None] < self.times,
            )
            typical = self.with_centre - space.centre @ space.centre
            signals["related.typical"] = typical / (1 - space.unrelated)
            signals["related.to_earlier_leader"] = (self.like_leaders * is_later).max(axis=0)
            signals["meaning.below_best"] = standard - standard.max()
            signals["request.best_meaning"] = signals["meaning.cosine"].max()

    def _measure_request(self) -> None:
        match, signals, corpus, positions = self.match, self.signals, self.corpus, self.positions
        signals |= {f"form.{name}": self.profile[name] for name in _FORMS}
        signals |= {f"request.{name}": match.question.form[name] for name in _OF_THE_MESSAGE}
        signals["request.names_date"] = bool(match.question.periods)
        signals["request.best_words"] = best = signals["words.bm25"].max()
        signals["form.standing_for_request"] = self.profile["is_standing"] * (1 - min(best, 1))
        signals["meaning.best_part"] = match.gain_of_a_part.take(positions)
        lengths = np.maximum(corpus["length"].take(positions), 1)
        signals["words.of_memory"] = np.minimum(
            match.words.held(positions).sum(axis=0) / lengths, 1
        )
        in_its_language = corpus["language"].take(self.around) == match.language
        signals["conversation.in_its_language"] = bool(match.language) and in_its_language.any(
            axis=0
        )
        signals["conversation.is_turn"] = is_turn = self.together[BEFORE] | self.together[AFTER]
        with_a_leader = self.conversations == self.conversations[self.leaders, None]
        signals["conversation.lead"] = (with_a_leader * self.strengths).max(axis=0) * is_turn

    def _measure_history(self) -> None:
        match, signals = self.match, self.signals
        signals["request.has_history"] = has_history = bool(match.history)
        signals["request.follows_up"] = follows_up = match.question.follows_up
        around = match.by_history.take(self.around) * self.together * has_history
        signals["history.words"] = match.history.bm25.take(self.positions) if match.history else 0.0
        signals["history.match"] = own = around[REACH]
        signals["history.below_best"] = own - own.max()
        signals["history.match_in_follow_up"] = own * follows_up
        signals["history.nearby"] = np.delete(around, REACH, 0).max(axis=0)


def need_candidates(
    question: Question, corpus: Corpus, known: Collection[int] = (), breadth: float = 1
) -> BlockCandidates | None:
    """`known` has the digests of the texts that the model can already see. `breadth` widens the
    choice for a budget that is so many times the usual one."""
    match = ConversationMatch(question, corpus)
    positions = match.choose_needs(known, breadth)
    return BlockCandidates(match, positions) if len(positions) else None


def _offered(match: Match, earlier_runs: Positions) -> tuple[Flags, Positions]:
    """What passes the filters, less filler, earlier runs and older copies; and those copies."""
    corpus = match.corpus
    is_offered: Flags = corpus["small_talk"] == 0
    is_offered[earlier_runs] = False
    if match.admitted is not None:
        is_offered &= match.admitted
    (offered,) = is_offered.nonzero()
    seeds = offered[best_places(match.rough[offered], _MAX_SEEDS)]
    keys = corpus["digest"][seeds] + corpus.voices[seeds].astype(np.uint64)
    order = np.lexsort((corpus["at"][seeds], keys))
    copies = seeds[order[:-1][keys[order[1:]] == keys[order[:-1]]]]
    is_offered[copies] = False
    is_offered |= corpus["authorised"] & (True if match.admitted is None else match.admitted)
    return is_offered, copies


def _without_template(
    question: Question, corpus: Corpus
) -> tuple[WordMatch, np.ndarray, Positions]:
    """The message's words and vectors without any fixed text around them, and the memories that
    have only that text in common with it. A template shows by standing in earlier memories too."""
    words = WordMatch(question.words, corpus, question.date_terms)
    whole = words, question.vectors, np.empty(0, np.intp)
    if not question.parts or len(words.terms) < _MIN_TERMS_IN_A_TEMPLATE:
        return whole
    (runs,) = (words.terms_held() >= _MIN_SHARE_OF_A_TEMPLATE * len(words.terms)).nonzero()
    if not len(runs):
        return whole
    in_most = words.held(runs).mean(axis=1) > 0.75
    fixed = {term for term, is_fixed in zip(words.terms, in_most, strict=True) if is_fixed}
    own = [place for place, part in enumerate(question.parts) if not fixed.issuperset(part.terms)]
    if not own:
        return whole
    parts = [question.parts[place] for place in own]
    joined = Words(
        question.words.language,
        [word for part in parts for word in part.words],
        [other for part in parts for other in part.others],
    )
    words = WordMatch(joined, corpus, question.date_terms | fixed)
    vectors = question.vectors.copy()
    of_parts = vectors[-len(question.parts) :]
    total = of_parts[own].sum(axis=0)
    vectors[0] = total / (np.linalg.norm(total) or 1)
    of_parts[[place for place in range(len(of_parts)) if place not in own]] = vectors[0]
    return words, vectors, runs[~words.held(runs)[words.telling].any(axis=0)]
