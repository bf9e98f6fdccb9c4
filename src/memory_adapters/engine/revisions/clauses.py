"""Cuts a sentence into the clauses that assert something, each with its subject and verb."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memory_adapters.engine.revisions.lexicon import (
    ADVERBS,
    AUXILIARIES,
    IRREGULAR_PAST,
    VERBS,
    either,
    finder,
    listed,
)

_MAX_SUBJECT_WORDS = 9
_CONTRACTION = re.compile(
    r"(?i)\b(?:can't|won't|[a-z]+n't|[a-z]+'(?:m|re|ve|ll|d)|(?:it|that|he|she|name)'s|im|ive)\b"
    r"|'s(?= (?:now|been|moved|no longer|not|an?)\b)"
)
_IN_FULL = {"m": "am", "re": "are", "ve": "have", "ll": "will", "d": "would", "s": "is"}
_IRREGULAR = {"can't": "can not", "won't": "will not", "im": "I am", "ive": "I have"}
_OPENERS = "i we my our it she he they the please can could do what how any which now"
_ANY_VERB = either(" ".join(sorted(VERBS | IRREGULAR_PAST)))
_BREAK = re.compile(
    r"[;:]\s+|[—–]|,\s(?:but|so|because|although|though)\s"
    rf"|,\s(?:and )?(?=(?i:{either(_OPENERS)})\b)"
    r"|\s(?:-+\s|(?:but|so|because|although|though)\s"
    r"|(?:and|since|that)\s(?=(?i:i|we|my|it|he|she)\b)"
    rf"|and\s(?=(?:now|am|have|is|the \w+ is|{_ANY_VERB})\b))"
)
_ASIDES = """actually anyway also and but so well oh ok okay yes yeah no nope hey hi hello sorry
    wait btw by_the_way fyi update updated correction quick_update good_news big_news news
    guess_what heads_up note remember reminder please just_so_you_know for_the_record now nowadays
    these_days today yesterday recently currently lately finally unfortunately sadly honestly
    from_now_on going_forward scratch_that my_mistake i_meant i_mean change_of_plans? turns_out that
    (?:as_of|since|starting|effective|last|this)_(?:last_|this_)?\\w+"""
_ASIDE = re.compile(rf"(?i)(?:{either(_ASIDES)}(?:[,!:]\s*|\s+(?!\d|is\b|was\b)|$))+")
_REWORDINGS = (
    (
        " and I ",
        re.compile(
            r"^(My \w+|[A-Z]\w+) and I ((?:\w+ ){0,2}(?:up|married|engaged|divorced|separated))"
        ),
        r"I \2 with \1",
    ),
    (
        " me ",
        re.compile(r"(?i)\b(?:you can )?(?:reach|contact|call|e-?mail|text) me (?:at|on)\b"),
        "I am reachable at",
    ),
    (" me ", re.compile(r"\b(?:[Yy]ou can )?[Cc]all me (?=[A-Z])"), "I go by "),
    (" together", re.compile(r"(\w+) and I are (?:no longer|not) together"), r"I broke up with \1"),
    ("here ", re.compile(r"^There (?:is|are)\b"), "The count is"),
    (" moving ", re.compile(r"\b(?:finished|done) moving\b"), "moved"),
    ("started ", re.compile(r"\b(?:have |has )?started (?=\w+ing (?:to|at|up)\b)"), "am now "),
    ("rather ", re.compile(r"\bwould rather\b"), "now prefer to"),
    ("ake ", re.compile(r"\b[Mm]ake (?:that|it)\b"), "it is now"),
)
_IMAGINED = finder(
    "if unless imagine suppose pretend hypothetically wish dreamt dreamed in_a_dream"
)
_UNSURE = finder(
    """would might could should maybe perhaps probably hop(?:e|es|ing) plan(?:s|ning)?_(?:to|on)
    thinking consider(?:ing|ed) wants?_to wanted trying_to need_to looking_to going_to about_to
    someday one_day wonder(?:ing)? may_(?:be|move|switch|change|have) almost
    nearly_(?:quit|moved|sold) (?:am|is|are)_moving as_a_(?:child|kid|student|teenager) when_i_was
    years_ago back_then growing_up"""
)
_PROMISED = finder("i_will i'll we_will we'll i'd (?:i'm|we're)_moving")
_ASKING = AUXILIARIES | listed("what when where which who why how any could should would")
_NOT_IN_A_SUBJECT = listed(
    "i we you he she they there this what who which how when said says told thinks asked heard"
)
_PRONOUNS = listed("it that he she they")
_PERSONS = _PRONOUNS | {"i", "we"}
_MARKS_OF_A_SUBJECT = listed("my our the a an your his her their for of to")


class Clause(NamedTuple):
    subject: str
    helpers: frozenset[str]
    """The auxiliaries and adverbs before the verb, in lower case."""
    verb: str
    """In lower case; "is" for any present form of "be"."""
    rest: str
    label: str
    """What stood before it and narrows it, as in "Note 17:" or "At work,"."""


def _in_full(match: re.Match[str]) -> str:
    word = match[0].lower()
    if word in _IRREGULAR:
        return _IRREGULAR[word]
    if word.endswith("n't"):
        return f"{word[:-3]} not"
    start, _, ending = match[0].partition("'")
    return f"{start} {_IN_FULL[ending.lower()]}"


def is_asserted(text: str) -> bool:
    """Whether no part of a short text is a question, a plan or a condition."""
    lowered = text.lower()
    doubts = (_IMAGINED, _UNSURE, _PROMISED)
    return "?" not in text and not any(doubt.search(lowered) for doubt in doubts)


def read_clauses(sentence: str) -> Iterator[Clause]:
    """Questions, plans, conditions and memories of long ago assert nothing about today."""
    if sentence.endswith("?") and "," not in sentence and " - " not in sentence:
        return
    text = sentence.replace("’", "'").replace(" = ", " is ")
    if "'" in text or text.lower().startswith(("im ", "ive ")):
        text = _CONTRACTION.sub(_in_full, text)
    if _IMAGINED.search(text.lower()):
        return
    for sign, pattern, plainer in _REWORDINGS:
        if sign in text:
            text = pattern.sub(plainer, text)
    parts = _BREAK.split(text.rstrip(".!? "))
    if text.endswith("?"):
        parts.pop()
    subject = label = ""
    for part in (part.strip(", ") for part in parts):
        aside = _ASIDE.match(part)
        words = part[aside.end() if aside else 0 :].split()
        if not words:
            continue
        if _UNSURE.search(part.lower()) or (not subject and words[0].lower() in _ASKING):
            subject = ""
            continue
        if clause := _read(words, subject, label):
            subject = clause.subject
            yield clause
        elif label and f"{label}: " in text and len(parts) == 2:
            yield Clause(label, frozenset(), "is", " ".join(words), "")
        elif not subject and (f"{part}: " in text or words[0].lower() in ("at", "on", "for", "in")):
            label = " ".join(words)


def _read(words: list[str], earlier_subject: str, label: str) -> Clause | None:
    lowered = [word.lower().rstrip(",") for word in words]
    start = _find_predicate(lowered)
    if start is None:
        return None
    # "Moved to Porto" and "Lives in Tartu" are notes about the one who is remembered.
    subject = " ".join(words[:start]) or earlier_subject or "I"
    if subject.lower() in _PRONOUNS and earlier_subject.lower() not in ("", "i", "we"):
        subject = earlier_subject
    end = start
    while end < len(words) and (lowered[end] in AUXILIARIES or lowered[end] in ADVERBS):
        end += 1
    if lowered[end : end + 1] == ["got"] and "".join(lowered[end + 1 : end + 2]).endswith("ed"):
        end += 1
    helpers = frozenset(lowered[start:end])
    following = lowered[end] if end < len(words) else ""
    is_verb = following in VERBS or following in IRREGULAR_PAST or following.endswith(("ed", "ing"))
    if following not in VERBS and end == len(words) - 1 and helpers & {"am", "is", "are", "been"}:
        is_verb = False  # "Alerts are enabled."
    is_verb = (is_verb and words[end].islower()) or (is_verb and not helpers)
    if following == "be" or (not is_verb and helpers & {"am", "is", "are"}):
        verb = "is"
    elif not is_verb and helpers & {"was", "were"}:
        verb = "was"
    elif not is_verb and "been" in helpers:
        verb = "is"
    elif (
        not is_verb and helpers & {"has", "have", "had"} and not following.endswith(("en", "read"))
    ):
        verb = "had" if "had" in helpers else "have"
    else:
        verb, end = following, end + 1
    return Clause(subject, helpers, verb, " ".join(words[end:]), label)


def _find_predicate(words: list[str]) -> int | None:
    """Where the subject ends. An auxiliary is surer than a word that may be a noun."""
    if words[0] in _PERSONS:
        return 1 if len(words) > 1 else None
    verb = None
    for position, word in enumerate(words[: _MAX_SUBJECT_WORDS + 1]):
        if word in AUXILIARIES:
            verb = position if verb is None or position - verb <= 2 else verb
            break
        if word in _NOT_IN_A_SUBJECT:
            break
        may_be_verb = not position or words[position - 1] not in _MARKS_OF_A_SUBJECT
        if verb is None and word in VERBS and may_be_verb:
            verb = position
    while verb and words[verb - 1] in ADVERBS:
        verb -= 1
    return verb
