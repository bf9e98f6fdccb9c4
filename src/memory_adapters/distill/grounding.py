"""Turns what the model offers into candidates that the cited turns support."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from memory_adapters.core import limits
from memory_adapters.core.derivation import SAME_AS, Derivation, Relation, Source, entity_key
from memory_adapters.core.records import Memory, new_id
from memory_adapters.distill import replies, stance
from memory_adapters.distill.planning import Piece, Step
from memory_adapters.distill.prompts import labelled, speaker_of
from memory_adapters.distill.replies import Cited, Extraction, OfferedFact, OfferedRelation
from memory_adapters.distill.support import UNSUPPORTED_NAME, Evidence, Passage

_MAX_CLAIM_CHARS = 500
_MAX_TYPE_CHARS = 60
_CHARS_AROUND_A_QUOTE = 1_000
_FIRST_PERSON = ("i", "me", "myself")
_ALIKE = {mark: f"[{marks}]" for marks in ("'‘’", '"“”', "-–—") for mark in marks}


class Ungrounded(Exception):
    """Its text is the reason, as the ledger counts it."""


@dataclass(frozen=True)
class Candidate:
    text: str
    how: Derivation
    turns: Sequence[Memory]
    """One for each source."""
    id: str = field(default_factory=new_id)

    @property
    def at(self) -> datetime:
        return max(turn.at for turn in self.turns if turn.at)

    def as_memory(self) -> Memory:
        speaker = self.turns[0].speaker
        return Memory(id=self.id, content=self.text, speaker=speaker, at=self.at, derived=self.how)


def source_of(turn: Memory, quote: str | None = None) -> Source:
    return Source(id=turn.id, version=turn.version, quote=quote)


def candidates_in(extraction: Extraction, step: Step, dropped: Counter[str]) -> list[Candidate]:
    """In the order in which they were said."""
    pieces, found = labelled(step), []
    offers: list[OfferedFact | OfferedRelation] = [*extraction.facts, *extraction.relations]
    for offer in offers:
        for cited in offer.sources:
            if cited.turn not in pieces:
                raise replies.unknown("the turn", cited.turn)
    for offer in offers:
        try:
            found.append(_grounded(offer, pieces, step))
        except Ungrounded as reason:
            dropped[str(reason)] += 1
    place = {piece.turn.id: number for number, piece in enumerate(pieces.values())}
    return sorted(found, key=lambda each: max(place[turn.id] for turn in each.turns))


def _grounded(
    offer: OfferedFact | OfferedRelation, pieces: Mapping[str, Piece], step: Step
) -> Candidate:
    cited = sorted(offer.sources, key=lambda each: pieces[each.turn] not in step.pieces)
    if not cited or pieces[cited[0].turn] not in step.pieces:
        raise Ungrounded("no new turn cited")
    turns = [pieces[each.turn].turn for each in cited]
    if any(stance.addresses_the_model(pieces[each.turn].text) for each in cited):
        raise Ungrounded("instruction in the turn")
    quoted = [_find_quote(each, pieces[each.turn]) for each in cited]
    evidence = Evidence([passage for _, passage in quoted])
    if isinstance(offer, OfferedFact):
        relation, text = None, offer.text
    else:
        relation = _relation(offer, turns[0], evidence)
        text = f"{relation.subject} {relation.type.replace('_', ' ')} {relation.object}"
    require_support(text, evidence)
    stances = (stance.stance_of(text, said, offer.stance) for said in _bearing(text, evidence))
    how = Derivation(
        kind="relation" if relation else "fact",
        sources=tuple(source for source, _ in quoted),
        stance=next((each for each in stances if each != "stated"), "stated"),
        relation=relation,
    )
    return Candidate(text, how, turns)


def _bearing(claim: str, evidence: Evidence) -> Iterator[str]:
    """What decides the stance: the first passage, and any other without which the claim's numbers
    or words have no support. So a number cannot be borrowed from a guess."""
    first = Evidence(evidence.passages[:1])
    yield first.said
    if not (first.gives_figures_of(claim) and first.bears_on(claim)):
        yield from (passage.text for passage in evidence.passages[1:])


def require_support(claim: str, evidence: Evidence) -> None:
    if not 0 < len(claim) <= _MAX_CLAIM_CHARS:
        raise Ungrounded("empty or too long")
    if fault := evidence.fault_in(claim):
        raise Ungrounded(fault)
    if not evidence.bears_on(claim):
        raise Ungrounded("unsupported wording")
    if stance.negates(claim) and not stance.opposes(evidence.said):
        raise Ungrounded("unsupported negation")


def _find_quote(cited: Cited, piece: Piece) -> tuple[Source, Passage]:
    """Case, spacing and the style of quotation marks may differ. The turn's own are kept."""
    words = cited.quote.strip('"“”').rstrip(".").split()
    if not (any(map(str.isalnum, cited.quote)) and len(cited.quote) <= limits.MAX_LABEL_CHARS):
        raise Ungrounded("quotation not found")
    spelt = ("".join(_ALIKE.get(mark) or re.escape(mark) for mark in word) for word in words)
    # "I have 5" is not in "I have 50".
    pattern = r"(?<![a-z0-9])" + r"\s+".join(spelt) + r"(?![a-z0-9])"
    found = re.search(pattern, piece.text, re.I)
    if found is None or len(found[0]) > limits.MAX_LABEL_CHARS:
        raise Ungrounded("quotation not found")
    passage = passage_around(piece.turn, piece.start + found.start(), len(found[0]))
    return source_of(piece.turn, found[0]), passage


def passage_around(turn: Memory, start: int, length: int) -> Passage:
    """The whole clauses that a quotation touches, since it may leave out an "if" or a "not"."""
    offset = max(start - _CHARS_AROUND_A_QUOTE, 0)
    near, start = turn.content[offset : start + length + _CHARS_AROUND_A_QUOTE], start - offset
    spans = stance.clause_spans(near)
    return Passage(turn, "".join(near[a:b] for a, b in spans if a < start + length and b > start))


def _relation(offer: OfferedRelation, turn: Memory, evidence: Evidence) -> Relation:
    subject, object = (
        speaker_of(turn) if name.lower() in _FIRST_PERSON else name
        for name in (offer.subject, offer.object)
    )
    type = "_".join(re.findall(r"[^\W_]+", offer.type.lower()))
    if not 0 < len(type) <= _MAX_TYPE_CHARS or len(subject + object) > _MAX_CLAIM_CHARS:
        raise Ungrounded("empty or too long")
    if type == SAME_AS:  # A wrong merge spoils every path, so both names must stand together.
        evidence = Evidence([Passage(turn.model_copy(update={"content": evidence.said}), "")])
    if not (evidence.names(subject) and evidence.names(object)):
        raise Ungrounded(UNSUPPORTED_NAME)
    if entity_key(subject) == entity_key(object):
        raise Ungrounded("relation to itself")
    return Relation(
        subject=subject,
        type=type,
        object=object,
        subject_type=(offer.subject_type or "")[:_MAX_TYPE_CHARS] or None,
        object_type=(offer.object_type or "")[:_MAX_TYPE_CHARS] or None,
    )


def supported_summary(text: str, turns: Sequence[Memory], dropped: Counter[str]) -> str:
    """The sentences that the turns support. A plain statement may use only what was stated."""
    passages = [
        Passage(turn, clause)
        for turn in turns
        if not stance.addresses_the_model(turn.content)
        for clause in stance.clauses(turn.content)
    ]
    everything = Evidence(passages)
    stated = Evidence([each for each in passages if stance.mood(each.text) == "stated"])
    kept = []
    for sentence in stance.clauses(text[: limits.MAX_LABEL_CHARS]):
        basis = stated if stance.is_plain_statement(sentence) else everything
        is_supported = basis.gives_figures_of(sentence) and basis.bears_on(sentence)
        if is_supported and not everything.fault_in(sentence):
            kept.append(sentence)
        else:
            dropped["unsupported sentence of a summary"] += 1
    return "".join(kept).strip()
