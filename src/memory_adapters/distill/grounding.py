"""Keeps what the model offers only if the turns said its numbers, dates, names and words."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from memory_adapters.core import limits
from memory_adapters.core.clock import MICROS_IN_A_DAY, to_micros
from memory_adapters.core.derivation import (
    SAME_AS,
    Derivation,
    Relation,
    Source,
    entity_key,
    entity_words,
)
from memory_adapters.core.records import Memory, new_id
from memory_adapters.distill import prompts
from memory_adapters.distill.planning import Piece, Step
from memory_adapters.distill.prompts import OfferedFact, OfferedRelation, speaker_of
from memory_adapters.language.english import dates, stance
from memory_adapters.language.english.vocabulary import NUMBER_WORDS, STOP_WORDS
from memory_adapters.language.words import terms

_UNSUPPORTED_NAME = "unsupported name"
_MAX_CLAIM_CHARS = 500
_MAX_TYPE_CHARS = 60
_CHARS_AROUND_A_QUOTE = 1_000
_FIRST_PERSON = ("i", "me", "myself")
_ALIKE = {mark: f"[{marks}]" for marks in ("'‘’", '"“”', "-–—") for mark in marks}
# "One" is too often a pronoun to count as a number.
_NUMBER_WORDS = {word: number for word, number in NUMBER_WORDS.items() if number > 1}
_SCALES = r"hundred|thousand|million|billion"
_NUMBER = re.compile(rf"\d+(?:[.,]\d+)*|\b(?:{'|'.join(_NUMBER_WORDS)}|{_SCALES})\b")
_THOUSANDS = re.compile(r",(?=\d{3}\b)")
_WORD = re.compile(r"[^\W_]+[+#]*")
_NOT_NAMES = STOP_WORDS | set(
    """user assistant after afterwards also although before both during each earlier finally first
    however later meanwhile next now once since while""".split()  # noqa: SIM905
)
_MIN_SHARE_OF_WORDS = 1 / 3
_MONTHS_AHEAD = 11


def _numbers(text: str) -> set[str]:
    found = _NUMBER.findall(_THOUSANDS.sub("", text.lower()))
    return {str(_NUMBER_WORDS.get(number, number)) for number in found}


class Passage(NamedTuple):
    turn: Memory
    text: str


@dataclass(frozen=True)
class Evidence:
    """Numbers, dates and words must be in the passages. Names may be anywhere in their turns."""

    passages: Sequence[Passage]

    @cached_property
    def said(self) -> str:
        return "\n".join(passage.text for passage in self.passages)

    @cached_property
    def _speakers(self) -> str:
        return "\n".join({speaker_of(passage.turn) for passage in self.passages})

    @cached_property
    def _words_of_turns(self) -> set[str]:
        contents = {passage.turn.content for passage in self.passages}
        return set(entity_words("\n".join([*contents, self._speakers])))

    @cached_property
    def _numbers_said(self) -> set[str]:
        return _numbers(f"{self.said}\n{self._speakers}")

    @cached_property
    def _terms_said(self) -> set[str]:
        return set(terms(self.said))

    def has_name(self, entity: str) -> bool:
        words = set(entity_words(entity)) - {"the", "a", "an"}
        return bool(words) and words <= self._words_of_turns

    def fault_in(self, claim: str) -> str | None:
        """Why the claim is not supported, if it is not."""
        undated = dates.without_mentions(claim)
        if not all(map(self._has_date, dates.find_mentions(claim))):
            return "unsupported date"
        if not _numbers(undated) <= self._numbers_said:
            return "unsupported number"
        capitalised = {word.lower() for word in _WORD.findall(claim) if word[0].isupper()}
        names = capitalised.intersection(_WORD.findall(undated)) - _NOT_NAMES
        return None if all(map(self.has_name, names)) else _UNSUPPORTED_NAME

    def has_figures_of(self, claim: str) -> bool:
        return self.fault_in(claim) in (None, _UNSUPPORTED_NAME)

    def has_words_of(self, claim: str) -> bool:
        """Whether enough of the claim's other words were said."""
        own = set(terms(dates.without_mentions(claim))) - set(terms(f"user {self._speakers}"))
        return len(own & self._terms_said) >= max(len(own) * _MIN_SHARE_OF_WORDS, 1)

    def _has_date(self, claimed: dates.Mention) -> bool:
        for passage in self.passages:
            today = to_micros(passage.turn.at) // MICROS_IN_A_DAY
            mentions = dates.find_mentions(passage.text)
            if claimed in mentions:
                return True
            meant = [
                dates.resolve(mention, today, months_ahead=ahead)
                for mention in mentions
                for ahead in (0, _MONTHS_AHEAD)
            ]
            claim = dates.resolve(claimed, today)
            if claimed.unit == dates.Unit.CALENDAR and any(
                _fits(claim, days) for days in meant or [dates.Days(today, today)]
            ):
                return True
        return False


def _fits(claim: dates.Days, meant: dates.Days) -> bool:
    """They overlap, and the claim is no more exact than what was said: "last week" gives no day."""
    overlap = claim.first <= meant.last and meant.first <= claim.last
    return overlap and claim.last - claim.first >= meant.last - meant.first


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


def candidates_in(
    offered: prompts.Extraction, step: Step, dropped: Counter[str]
) -> list[Candidate]:
    """In the order in which they were said."""
    pieces, found = prompts.labelled(step), []
    offers: list[OfferedFact | OfferedRelation] = [*offered.facts, *offered.relations]
    for offer in offers:
        for cited in offer.sources:
            if cited.turn not in pieces:
                raise prompts.unknown_label("the turn", cited.turn)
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
    stances = (
        stance.stance_of(text, said, offer.stance) for said in _deciding_passages(text, evidence)
    )
    how = Derivation(
        kind="relation" if relation else "fact",
        sources=tuple(source for source, _ in quoted),
        stance=next((each for each in stances if each != "stated"), "stated"),
        relation=relation,
    )
    return Candidate(text, how, turns)


def _deciding_passages(claim: str, evidence: Evidence) -> Iterator[str]:
    """The passages that set a claim's stance: the first, and the others if it rests on them."""
    first = Evidence(evidence.passages[:1])
    yield first.said
    if not (first.has_figures_of(claim) and first.has_words_of(claim)):
        yield from (passage.text for passage in evidence.passages[1:])


def require_support(claim: str, evidence: Evidence) -> None:
    if not 0 < len(claim) <= _MAX_CLAIM_CHARS:
        raise Ungrounded("empty or too long")
    if fault := evidence.fault_in(claim):
        raise Ungrounded(fault)
    if not evidence.has_words_of(claim):
        raise Ungrounded("unsupported wording")
    if stance.negates(claim) and not stance.opposes(evidence.said):
        raise Ungrounded("unsupported negation")


def _find_quote(cited: prompts.Citation, piece: Piece) -> tuple[Source, Passage]:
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
    if type == SAME_AS:  # A wrong alias spoils the graph, so both names must be in the quotation.
        evidence = Evidence([Passage(turn.model_copy(update={"content": evidence.said}), "")])
    if not (evidence.has_name(subject) and evidence.has_name(object)):
        raise Ungrounded(_UNSUPPORTED_NAME)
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
        is_supported = basis.has_figures_of(sentence) and basis.has_words_of(sentence)
        if is_supported and not everything.fault_in(sentence):
            kept.append(sentence)
        else:
            dropped["unsupported sentence of a summary"] += 1
    return "".join(kept).strip()
