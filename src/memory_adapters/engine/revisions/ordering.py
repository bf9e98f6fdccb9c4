"""Puts each current statement before those that it revises, and marks them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from memory_adapters.core.records import Query
from memory_adapters.engine.ranking import Ranked
from memory_adapters.engine.revisions.lexicon import finder
from memory_adapters.engine.revisions.reading import is_plain
from memory_adapters.engine.revisions.shelf import Shelf
from memory_adapters.engine.revisions.successors import Successors
from memory_adapters.language.english.vocabulary import MONTHS

MIN_RANKED = 5
"""Rank this many whatever `top_k` is: the runners-up are the likeliest revisions."""

_FOLLOWED_UP = 3
_COMPARED = 10
_LONGEST_CHAIN = 5
_QUERY_CHARS_READ = 1_000
_ASKS_FOR_THE_FORMER = finder(
    """used?_to_(?:be|live|work|have|drive|like|do|go|play|use|eat) did_\\w+_(?:\\w+_)?used?_to
    previous(?:ly)? former(?:ly)? original(?:ly)? initial(?:ly)? (?:my|our|the|s)_old at_first
    in_the_past (?:did|was|were)_.{0,80}(?:before|earlier|prior_to)"""
)
_ASKS_ABOUT_A_TIME = re.compile(
    rf"\b(?:did|was|were)\b.{{0,80}}\b(?:ago|last year|in (?:\d{{4}}|{'|'.join(MONTHS)}))\b"
)

_Spot = tuple[int, int]


class Placed(NamedTuple):
    ranked: Ranked
    superseded_by: str | None


def settle(
    query: Query, shelves: Sequence[Shelf], ranked: Sequence[Ranked], pinned: Sequence[Ranked]
) -> list[Placed]:
    """The best `top_k` and then the pinned ones. All that are passed must have been fetched."""
    text = query.text[-_QUERY_CHARS_READ:].lower()
    successors = _find_successors(query, text, shelves, ranked, pinned)
    if not successors or _ASKS_ABOUT_A_TIME.search(text):
        best = list(ranked)
    elif _ASKS_FOR_THE_FORMER.search(text):
        best = _former_first(ranked, successors)
    else:
        best = _current_first(query, shelves, ranked, successors)
    best = best[: query.top_k]
    shown = set(map(_spot, best))
    best += [
        each
        for each in _current_first(query, shelves, pinned, successors)
        if _spot(each) not in shown
    ]
    ids = {old: shelves[source][slot].id for old, (source, slot) in successors.items()}
    return [Placed(each, ids.get(_spot(each))) for each in best]


def _spot(ranked: Ranked) -> _Spot:
    return ranked.source, ranked.slot


def _find_successors(
    query: Query,
    text: str,
    shelves: Sequence[Shelf],
    ranked: Sequence[Ranked],
    pinned: Sequence[Ranked],
) -> dict[_Spot, _Spot]:
    notes = [
        each for each in ranked[_FOLLOWED_UP:_COMPARED] if is_plain(shelves[each.source][each.slot])
    ]
    compared = [*ranked[:_FOLLOWED_UP], *notes, *pinned[:_COMPARED]]
    followed = set(map(_spot, [*ranked[:_FOLLOWED_UP], *pinned[:_COMPARED]]))
    found: dict[_Spot, _Spot] = {}
    for source, shelf in enumerate(shelves):
        slots = [each.slot for each in compared if each.source == source]
        successors, seen = Successors(shelf, query, text, slots[:MIN_RANKED]), set()
        for slot in slots:
            look_further = (source, slot) in followed
            for _ in range(_LONGEST_CHAIN):
                if slot in seen:
                    break
                seen.add(slot)
                later = successors.of(slot, look_further=False)
                if later is None and look_further:
                    later = successors.of(slot, look_further=True)
                if later is None:
                    break
                found[source, slot] = source, later
                slot, look_further = later, True
    return found


def _current_first(
    query: Query, shelves: Sequence[Shelf], ranked: Sequence[Ranked], successors: dict[_Spot, _Spot]
) -> list[Ranked]:
    """A revision takes the place, the score and at least the confidence of what it revises."""
    own = {_spot(each): each for each in ranked}
    placed: dict[_Spot, Ranked] = {}
    for each in ranked:
        chain = [_spot(each)]
        while chain[-1] in successors:
            chain.append(successors[chain[-1]])
        for source, slot in reversed(chain[1:]):
            if query.admits(shelves[source][slot]):
                raised = placed.get((source, slot)) or _raised(own.get((source, slot)), each, slot)
                confidence = max(raised.confidence, each.confidence)
                placed[source, slot] = replace(raised, confidence=confidence)
        placed.setdefault(_spot(each), each)
    return list(placed.values())


def _raised(own: Ranked | None, old: Ranked, slot: int) -> Ranked:
    if own is None or not 0 < own.score <= old.score:
        return replace(old, slot=slot, why={"revision": 1.0})
    earned = own.score / old.score
    why = {name: share * earned for name, share in own.why.items()} | {"revision": 1 - earned}
    return replace(own, score=old.score, why=why)


def _former_first(ranked: Sequence[Ranked], successors: dict[_Spot, _Spot]) -> list[Ranked]:
    placed: dict[_Spot, Ranked] = {}
    for each in ranked:
        for old in ranked[:_COMPARED]:
            if successors.get(_spot(old)) == _spot(each):
                placed.setdefault(_spot(old), replace(old, score=max(old.score, each.score)))
        placed.setdefault(_spot(each), each)
    return list(placed.values())
