"""Finds the memories that the reply to a message may need, whether or not it asks for them."""

from collections.abc import Collection

import numpy as np

from memory_adapters.engine.ranking.corpus import Corpus, Flags, Positions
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

_BY_MESSAGE, _BY_HISTORY, _STANDING, _CHANGES, _ALWAYS, _PINNED = 72, 20, 28, 16, 8, 16
# A block looks at more than a search does, since most messages are no questions about the past.
_FORMS = (
    "we",
    "past",
    "liking",
    "rule",
    "denial",
    "change",
    "names",
    "is_small_talk",
    "is_fact",
    "is_change",
    "is_always",
)
_OF_THE_MESSAGE = ("asks_overview", "asks_advice", "asks_amount", "question", "fact", "change")
_MAX_SEEDS = 400
_MIN_TERMS_IN_A_TEMPLATE, _MIN_SHARE_OF_A_TEMPLATE = 12, 0.6
# In the units of `Match.rough`.
_FOR_STANDING, _FOR_NO_CONTENT, _FOR_THE_LANGUAGE = 8.0, -3.0, 2.0


class BlockCandidates(Candidates):
    has_template: bool
    """Whether the message has a fixed text around its own words."""
    repeats: Positions
    """The memories that are no candidates because their speaker said the same again later."""


def need_candidates(
    question: Question, corpus: Corpus, known: Collection[int] = ()
) -> BlockCandidates | None:
    """`known` has the digests of the texts that the model can already see."""
    words, vectors, earlier_runs = _without_template(question, corpus)
    match = Match(question, corpus, words, vectors)
    history = question.history and WordMatch(question.history, corpus, expand=False)
    standard = match.meaning.standard if match.meaning else np.zeros((1, len(corpus)), np.float32)
    of_history = standard[int(question.embeds_history)]
    of_a_part = standard[-len(question.parts) :].max(axis=0) if question.parts else standard[0]
    by_history = of_history + 5 * history.bm25 if history else match.by_text

    match.rough += _FOR_NO_CONTENT * corpus.lacks_content
    language = LANGUAGES.index(question.words.language)
    if language and not match.meaning:
        # With words alone, the message's own language is often all that there is to go by.
        match.rough += _FOR_THE_LANGUAGE * (corpus["language"] == language)
    if question.parts:
        match.rough += np.maximum(of_a_part - standard[0], 0)
    match.admitted, copies = _offered(match, earlier_runs)
    said_by_user = ~corpus.by_assistant
    is_new = ~np.isin(corpus["digest"], np.array(list(known), np.uint64)) if known else 1
    nearness = np.maximum(match.by_text, by_history)
    pools = [
        match.choose(_BY_MESSAGE),
        match.best((nearness + _FOR_STANDING * corpus["is_standing"] * said_by_user), _STANDING),
        match.best((nearness + _FOR_STANDING * corpus["is_change"] * said_by_user), _CHANGES),
        match.best(corpus["is_always"] * said_by_user, _ALWAYS),
        match.admitted_among(corpus.pinned)[-_PINNED:],
    ]
    if history:  # The conversation's own turns match it best, and are in the prompt already.
        pools.append(
            match.best((by_history + _FOR_NO_CONTENT * corpus.lacks_content) * is_new, _BY_HISTORY)
        )
    if len(known) > _BY_HISTORY // 2:
        pools.append(match.best(match.rough * is_new, _BY_MESSAGE // 2))
    positions = union(*pools)
    if not len(positions):
        return None

    candidates = BlockCandidates(match, positions)
    candidates.has_template, candidates.repeats = len(earlier_runs) > 0, union(copies, earlier_runs)
    signals, around, together = candidates.signals, candidates.around, candidates.together
    profile = candidates.profile
    in_its_language = (corpus["language"].take(around) == language) & bool(language)
    signals["conversation.in_its_language"] = in_its_language.any(axis=0)
    signals |= {f"form.{name}": profile[name] for name in _FORMS}
    signals |= {f"request.{name}": question.form[name] for name in _OF_THE_MESSAGE}
    leading = (
        candidates.conversations == candidates.conversations[candidates.leaders, None]
    ) * candidates.strengths
    signals["conversation.lead"] = leading.max(axis=0) * (together[BEFORE] | together[AFTER])
    signals["conversation.is_turn"] = together[BEFORE] | together[AFTER]
    signals["request.names_date"] = bool(question.periods)
    signals["request.has_history"] = has_history = bool(history)
    signals["request.follows_up"] = follows_up = question.follows_up
    signals["history.words"] = history.bm25.take(positions) if history else 0.0
    signals["history.match"] = own = by_history.take(positions) * has_history
    signals["history.below_best"] = (own - own.max()) * has_history
    signals["history.match_in_follow_up"] = own * follows_up
    signals["history.nearby"] = (
        np.delete(by_history.take(around) * together, 2, 0).max(axis=0) * has_history
    )
    signals["meaning.best_part"] = (of_a_part - standard[0]).take(positions)
    signals["words.of_memory"] = np.minimum(
        words.held(positions).sum(axis=0) / np.maximum(corpus["length"].take(positions), 1), 1
    )
    signals["form.standing_for_request"] = candidates.profile["is_standing"] * (
        1 - min(signals["words.bm25"].max(), 1)
    )
    signals["request.best_words"] = signals["words.bm25"].max()
    if match.meaning:
        signals["related.typical"] = (
            candidates.with_centre - corpus.geometry.centre @ corpus.geometry.centre
        ) / (1 - corpus.geometry.unrelated)
        signals["meaning.below_best"] = (
            signals["meaning.standard"] - signals["meaning.standard"].max()
        )
        is_later = candidates.times[candidates.leaders, None] < candidates.times
        signals["related.to_earlier_leader"] = (candidates.like_leaders * is_later).max(axis=0)
        signals["request.best_meaning"] = signals["meaning.cosine"].max()
    return candidates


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
