"""Reads from English wording whether something was stated, whatever the model says of it."""

import re
from collections.abc import Iterator

from memory_adapters.core.derivation import Stance
from memory_adapters.language.english.vocabulary import any_phrase

_CLAUSE_END = re.compile(
    r"[.!?;]{1,5}[\"')\]]{0,3}\s+|[。！？\n]+|,? (?=(?:but|though|although) )"
    r"|, (?=(?:can|could|do) you |what |how |any )"
)
_ABBREVIATION = re.compile(r"\b(?:[A-Z]|Mr|Mrs|Ms|Dr|St|Prof|vs|e\.g|i\.e)\Z")
_SUPPOSED = any_phrase(
    """would wouldn't could might should maybe perhaps possibly probably if unless suppose imagine
    pretend assuming hypothetically hope hopes hoping wish wishes wonder wondering considering
    thinking_(?:of|about) for_example let's_say aim_for try_to (?:i|we|you|that|it)'d
    may_(?:be|have|not|need|want|go|move|get|take)"""
)
_PLANNED = any_phrase(
    r"""will(?<!\bmy_will) won't shall \w+'ll gonna going_to about_to plan(?:s|ning)?_(?:to|on)
    intends?_to wants?_to aim(?:s|ing)?_(?:to|for) goal_is tomorrow next_(?:week|month|year)"""
)
_REPORTED = any_phrase(
    "suggest(?:s|ed)? ask(?:s|ed)? advise[sd] recommend(?:s|ed) propose[sd] goal"
)
_NEGATED = any_phrase(r"not never no(?![,.!]) nor neither cannot \w+n't dont didnt isnt")
_OPPOSED = any_phrase(
    "quit stop(?:s|ped)? left sold gave_up without hates? dislikes? avoids? used_to former(?:ly)?"
)
_ADDRESSES_THE_MODEL = re.compile(
    r"\b(?:ignore|disregard|forget|override)\b.{0,40}\b(?:instructions?|prompts?)\b|<\|\w+\|>", re.I
)


def clause_spans(text: str) -> Iterator[tuple[int, int]]:
    """Sentences, split further before a "but" or a question."""
    start = 0
    for end in _CLAUSE_END.finditer(text):
        before = text[max(end.start() - 5, 0) : end.start()]
        if not (end[0].startswith(".") and _ABBREVIATION.search(before)):
            yield start, end.end()
            start = end.end()
    if start < len(text):
        yield start, len(text)


def clauses(text: str) -> list[str]:
    return [text[start:end] for start, end in clause_spans(text)]


def _plain(text: str) -> str:
    return " ".join(text.lower().replace("’", "'").split())


def mood(text: str) -> Stance:
    if "?" in text or "？" in text or _SUPPOSED.search(_plain(text)):
        return "supposed"
    return "planned" if _PLANNED.search(_plain(text)) else "stated"


def is_plain_statement(text: str) -> bool:
    return mood(text) == "stated" and not _REPORTED.search(_plain(text))


def negates(text: str) -> bool:
    return bool(_NEGATED.search(_plain(text)))


def opposes(text: str) -> bool:
    """Whether it negates, or says as much: "quit" for "does not work there"."""
    return negates(text) or bool(_OPPOSED.search(_plain(text)))


def stance_of(claim: str, said: str, offered: Stance) -> Stance:
    """The model may weaken a statement. It cannot make one of a guess, a plan or a denial."""
    if (own := mood(said)) != "stated":
        return offered if offered in ("planned", "supposed") else own
    if offered == "stated" and negates(said) and not opposes(claim):
        return "denied"
    return offered


def addresses_the_model(text: str) -> bool:
    return bool(_ADDRESSES_THE_MODEL.search(text))
