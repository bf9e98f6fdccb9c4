"""Chooses the memories for a prompt: those likeliest to be needed, for their length."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from memory_adapters.core.records import DEFAULT_IMPORTANCE
from memory_adapters.engine.ranking import scoring
from memory_adapters.engine.ranking.corpus import Corpus, Positions
from memory_adapters.engine.ranking.matching import WordMatch
from memory_adapters.engine.ranking.needs import BlockCandidates, need_candidates
from memory_adapters.engine.ranking.network import chance
from memory_adapters.engine.ranking.question import Question
from memory_adapters.engine.ranking.reader import Reader
from memory_adapters.engine.ranking.signals import BEFORE, Candidates, Signals, Values
from memory_adapters.engine.revisions.successors import Successors
from memory_adapters.engine.standing import rules_for_every_reply
from memory_adapters.protocols.blocks import (
    CHARS_OF_A_HEADING,
    MAX_CHARS_QUOTED,
    BlockQuery,
    Candidate,
    LeftOut,
    digest,
)

# A memory's worth is the chance that it is needed, over this power of its length with its heading.
_POWER_OF_LENGTH = 0.85
# Chosen on the fitting cases, for a mean block of about 2,200 characters out of 1,000 tokens.
MIN_WORTH, _FOR_TOKENS = 2.4e-5, 1_000
_CHARS_FOR_A_TOKEN = 4
_MIN_ODDS_TO_BRING, _MIN_CHANCE_OF_A_CHANGE = -1.8, 0.03
_MAX_FOLLOWED_UP, _LEADING = 40, 4
_MIN_ODDS_OF_A_CHANGE = -5.5
_IMPORTANCE = 3.0
_BEFORE_RULES = 3
_WORTH_WITHOUT_CONTENT = 0.3
_SURE_ENOUGH = 0.6
_MAX_TERMS_IN_A_SHORT_ANSWER = 3


class _Offer(NamedTuple):
    """A `Candidate` that is not read yet. Other memories are named by their positions."""

    confidence: float = 0.0
    needs: Sequence[int] = ()
    successor: int | None = None
    left_out: LeftOut | None = None
    why: dict[str, float] | None = None


def needs(reader: Reader, question: Question) -> list[Candidate]:
    query, corpus = question.query, reader.corpus
    assert isinstance(query, BlockQuery)
    if not len(corpus):
        return []
    admitted = corpus.admitted(query)
    pinned = corpus.pinned if admitted is None else corpus.pinned[admitted[corpus.pinned]]
    # Every message gets these, the newest first.
    unasked = dict.fromkeys(pinned[::-1][: query.max_tokens // 4].tolist(), "pinned")
    rules = {} if query.min_confidence else rules_for_every_reply(reader, admitted)
    for rule, changes in rules.items():
        unasked |= {each: unasked.get(each, "standing") for each in (*changes, rule)}
    offers: dict[int, _Offer] = {}
    breadth = max(query.max_tokens / _FOR_TOKENS, 1)
    candidates = (
        None
        if _is_small_talk(question, corpus)
        else need_candidates(question, corpus, query.known, breadth)
    )
    if candidates:
        offers = _offers(reader, candidates, query, unasked)
    # A rule that goes with every message must not take the place of this one's best memories.
    best = [position for position, offer in offers.items() if not offer.left_out][:_BEFORE_RULES]
    order = list(dict.fromkeys([*best, *unasked, *offers]))
    for position, reason in unasked.items():
        offer = offers.get(position, _Offer())
        needed = [*dict.fromkeys([*offer.needs, *rules.get(position, ())])]
        offers[position] = offer._replace(needs=needed, left_out=None, why={reason: 1.0})
    for position, digested in zip(order, corpus["digest"].take(order).tolist(), strict=True):
        # The model may have an order's words, but only the block tells what they may justify.
        if digested in query.known and not corpus["authorised"][position]:
            offers[position] = offers[position]._replace(left_out=LeftOut.IN_PROMPT)
    if not query.explain:
        wanted = [position for position in order if not offers[position].left_out]
        for position in wanted:  # It grows by what they need.
            wanted += [each for each in offers[position].needs if each not in wanted]
        order = wanted
    reader.fetch(order)
    return [_candidate(reader, position, offers[position]) for position in order]


def _is_small_talk(question: Question, corpus: Corpus) -> bool:
    """A guess gives way to a memory that says something and holds all of the message's words."""
    if question.is_small_talk or not question.seems_small_talk:
        return question.is_small_talk
    words = WordMatch(question.words, corpus, expand=False)
    (holders,) = (words.terms_held() >= max(len(words.terms), 1)).nonzero()
    is_spoken_filler = corpus["has_speaker"] & (corpus["is_small_talk"] > _SURE_ENOUGH)
    return bool(is_spoken_filler[holders].all())


def _candidate(reader: Reader, position: int, offer: _Offer) -> Candidate:
    return Candidate(
        memory=reader[position],
        confidence=offer.confidence,
        superseded_by=None if offer.successor is None else reader[offer.successor].id,
        why=offer.why or {},
        needs=tuple(reader[each].id for each in offer.needs),
        order=position,
        left_out=offer.left_out,
    )


def worth(chances: Values, chars: Values) -> Values:
    return np.asarray(chances / cost_in_chars(chars) ** _POWER_OF_LENGTH)


def cost_in_chars(chars: Values) -> Values:
    return np.asarray(np.minimum(chars, MAX_CHARS_QUOTED) + CHARS_OF_A_HEADING)


def _offers(
    reader: Reader, candidates: BlockCandidates, query: BlockQuery, unasked: Collection[int]
) -> dict[int, _Offer]:
    """By position, the most worthwhile first."""
    corpus, positions = candidates.corpus, candidates.positions
    network, admitted = corpus.model.need, corpus.admitted(query)
    signals = Signals.of(candidates.signals, network.names, len(candidates))
    importance = _IMPORTANCE * (corpus["importance"].take(positions) - DEFAULT_IMPORTANCE)
    chances = chance(network(signals.values) + importance).round(6)
    worths = worth(chances, corpus["chars"].take(positions))
    # However short, an old question or a stock reply is worth little unless it is likely itself.
    worths[candidates.lacks_content & (chances < 0.5)] *= _WORTH_WITHOUT_CONTENT
    order = np.lexsort((candidates.times, worths))[::-1]
    reasons = _reasons_to_leave_out(candidates, query, worths, order)

    places = positions.tolist()
    wanted = [row for row in order.tolist() if row not in reasons]
    always = [row for row, each in enumerate(places) if each in unasked]
    successors = Successors(candidates, reader, [*wanted[:_LEADING], *always])
    # A change that the message may need anyway costs little to bring.
    is_wanted_change = (chances > _MIN_CHANCE_OF_A_CHANGE) & (candidates.profile["is_change"] > 0.5)
    min_odds = np.where(is_wanted_change, _MIN_ODDS_OF_A_CHANGE, _MIN_ODDS_TO_BRING)
    successors.follow([*wanted[:_MAX_FOLLOWED_UP], *always], min_odds)
    brought = {row: later[:2] for row, later in successors.likely.items()}
    brought |= {row: [later, *brought.get(row, ())] for row, later in successors.sure.items()}
    for echo, source in successors.echoes(wanted).items():
        brought[echo] = brought[source]
        if source in successors.sure:
            reasons[echo] = LeftOut.OUTDATED
    needed = {places[row]: [places[each] for each in later] for row, later in brought.items()}
    for row in wanted:
        asked = _question_before(candidates, row)
        if asked is not None and (admitted is None or admitted[asked]):
            needed.setdefault(places[row], []).append(asked)

    whys = scoring.explain(network, signals, order) if query.explain else [None] * len(order)
    offers, listed = {}, chances.tolist()
    for row, why in zip(order.tolist(), whys, strict=True):
        successor = places[successors.sure[row]] if row in successors.sure else None
        offers[places[row]] = _Offer(
            listed[row], needed.get(places[row], ()), successor, reasons.get(row), why
        )
    for position in {each for own in needed.values() for each in own}:
        offers.setdefault(position, _Offer(left_out=LeftOut.UNLIKELY))
    for position in candidates.match.repeats.tolist() if query.explain else ():
        if admitted is None or admitted[position]:
            offers.setdefault(position, _Offer(left_out=LeftOut.REPEAT))
    return offers


def _reasons_to_leave_out(
    candidates: BlockCandidates, query: BlockQuery, worths: Values, order: Positions
) -> dict[int, LeftOut]:
    corpus, positions = candidates.corpus, candidates.positions
    lacks_content, digests = candidates.lacks_content, corpus["digest"].take(positions)
    costs = cost_in_chars(corpus["chars"].take(positions))
    # A larger budget is a wish for more, and a chance falls steeply with its rank.
    is_likely = worths >= MIN_WORTH * min(_FOR_TOKENS / query.max_tokens, 1) ** 2
    if query.min_confidence is not None:
        is_likely = scoring.judge(candidates)[2] >= query.min_confidence
    elif not candidates.match.has_template:
        is_fact = ~(lacks_content | candidates.by_assistant)
        if (
            len(corpus) <= 3 * len(candidates)
            and costs @ is_fact <= query.max_tokens * _CHARS_FOR_A_TOKEN / 2
        ):
            is_likely |= is_fact
    is_the_message = digests == np.uint64(digest(query.text))
    is_repeat = is_the_message & (
        corpus["has_speaker"].take(positions) | (candidates.profile["questions"] > 0)
    )
    reasons, room = {}, query.max_tokens * _CHARS_FOR_A_TOKEN
    columns = (
        each.take(order).tolist()
        for each in (digests, is_repeat, is_likely, costs, corpus["authorised"].take(positions))
    )
    for row, digested, repeats, likely, cost, is_authorised in zip(
        order.tolist(), *columns, strict=True
    ):
        if not is_authorised and (digested in query.known or repeats):
            reasons[row] = LeftOut.REPEAT
        elif not likely:
            reasons[row] = LeftOut.UNLIKELY
        elif room <= 0 and not is_authorised:
            reasons[row] = LeftOut.BUDGET
        else:
            room -= cost
    return reasons


def _question_before(candidates: Candidates, row: int) -> int | None:
    """An answer such as "the second one" means nothing without its question."""
    corpus, before = candidates.corpus, int(candidates.around[BEFORE, row])
    is_short = corpus["length"][candidates.positions[row]] <= _MAX_TERMS_IN_A_SHORT_ANSWER
    is_answer = is_short and candidates.together[BEFORE, row] and corpus["ends_asking"][before]
    is_the_message = is_answer and corpus["digest"][before] == digest(
        candidates.match.question.query.text
    )
    return before if is_answer and not is_the_message else None
