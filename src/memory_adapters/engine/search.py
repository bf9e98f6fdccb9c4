"""Answers a search: ranks the memories, and puts each current statement before what it revises."""

import numpy as np

from memory_adapters.core.records import Filter, Hit
from memory_adapters.engine.ranking.question import Question
from memory_adapters.engine.ranking.reader import Reader
from memory_adapters.engine.ranking.scoring import CANDIDATES, Ranked, rank, search_candidates
from memory_adapters.engine.ranking.signals import Candidates, union
from memory_adapters.engine.revisions.successors import Successors
from memory_adapters.language.english.questions import ASKS_FOR_THE_FORMER, LOOKS_BACK

MAX_PINNED = 1_000
_FOLLOWED_UP, _LEADING = 10, 2


def search(reader: Reader, question: Question) -> list[Hit]:
    query, corpus, hits = question.query, reader.corpus, {}
    if len(corpus) and query.text.strip() and (candidates := search_candidates(question, corpus)):
        hits = _hits(reader, candidates)
    if query.include_pinned:
        admitted = corpus.admitted(query)
        pinned = corpus.pinned if admitted is None else corpus.pinned[admitted[corpus.pinned]]
        newest = pinned[::-1][:MAX_PINNED].tolist()
        reader.fetch(newest)
        for position in newest:
            hits.setdefault(
                position,
                Hit(memory=reader[position], score=0.0, confidence=0.0, why={"pinned": 1.0}),
            )
    return list(hits.values())


def _hits(reader: Reader, candidates: Candidates) -> dict[int, Hit]:
    """By position."""
    question = candidates.match.question
    top_k, lowered = question.query.top_k, question.text.lower()
    ranked = rank(candidates, max(top_k, _FOLLOWED_UP))
    successors = _successors(reader, candidates, list(ranked))
    if successors and not (question.periods and LOOKS_BACK.search(lowered)):
        if ASKS_FOR_THE_FORMER.search(lowered):
            ranked = _former_first(ranked, successors)
        else:
            ranked = _current_first(ranked, successors, candidates.match.admitted)
    best = list(ranked)[:top_k]
    reader.fetch([*best, *successors.values()])
    ids = {old: reader[new].id for old, new in successors.items()}
    return {
        position: Hit(
            memory=reader[position], superseded_by=ids.get(position), **ranked[position]._asdict()
        )
        for position in best
    }


def _successors(reader: Reader, candidates: Candidates, best: list[int]) -> dict[int, int]:
    """The position of what revises each of the best positions, where anything does."""
    match, query = candidates.match, candidates.match.question.query
    if best and (query.session or query.speaker or query.since or query.until):
        # What these filters hide has still made a hit outdated.
        admitted, match.admitted = match.admitted, match.corpus.admitted(Filter(where=query.where))
        candidates = Candidates(match, union(np.array(best), match.choose(CANDIDATES)))
        match.admitted = admitted
    rows = candidates.positions.searchsorted(best[:_FOLLOWED_UP])
    found = Successors(candidates, reader, rows[:_LEADING].tolist())
    found.follow(rows[found.can_read[rows]].tolist())
    sure = found.sure | {
        echo: found.sure[source] for echo, source in found.echoes(rows.tolist()).items()
    }
    return {
        int(candidates.positions[old]): int(candidates.positions[new]) for old, new in sure.items()
    }


def _current_first(
    ranked: dict[int, Ranked], successors: dict[int, int], admitted: np.ndarray | None
) -> dict[int, Ranked]:
    """A revision takes the place, the score and at least the confidence of what it revises."""
    placed: dict[int, Ranked] = {}
    for position, old in ranked.items():
        chain = [position]
        while chain[-1] in successors:
            chain.append(successors[chain[-1]])
        for later in reversed(chain[1:]):
            if admitted is None or admitted[later]:
                new = placed.get(later) or _raised(ranked.get(later), old)
                placed[later] = new._replace(confidence=max(new.confidence, old.confidence))
        placed.setdefault(position, old)
    return placed


def _raised(own: Ranked | None, old: Ranked) -> Ranked:
    if own is None:
        return old._replace(why={"revision": 1.0})
    earned = 2 ** min(own.score - old.score, -0.01)
    why = {name: share * earned for name, share in own.why.items()} | {"revision": 1 - earned}
    return Ranked(old.score, own.confidence, why)


def _former_first(ranked: dict[int, Ranked], successors: dict[int, int]) -> dict[int, Ranked]:
    placed: dict[int, Ranked] = {}
    for position, new in ranked.items():
        for old in ranked:
            if successors.get(old) == position:
                placed.setdefault(
                    old, ranked[old]._replace(score=max(ranked[old].score, new.score))
                )
        placed.setdefault(position, new)
    return placed
