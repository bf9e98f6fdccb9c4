"""Turns a sentence into claims: whom or what it is about, and what it says holds or has ended."""

import re
from dataclasses import dataclass
from functools import lru_cache

from memory_adapters.engine.revisions import lexicon
from memory_adapters.engine.revisions.clauses import Clause, read_clauses
from memory_adapters.engine.revisions.lexicon import Words, either, finder, term_of, words_of
from memory_adapters.engine.revisions.topics import is_value_for, topic_named, topics_stated
from memory_adapters.engine.revisions.values import Values, split_values

USER = "user"

_REACH_OF_A_CUE = 100
_SETTING_VERBS = lexicon.listed(lexicon.SETTING_VERBS)
_OWN = re.compile(r"(?i)\b(?:i|we|my|our|(?:the )?user(?:'s|$))(?!\w)")
_SOMEONE = re.compile(r"(?i)(?:he|she|they|his|her|their|your)\b")
_NAME = re.compile(r"(?<!^)\b[A-Z][\w-]*|\S*\d\S*")
_LETTER = re.compile(r"(?<=\w )[A-Z]\b(?<!I)")
_CUE = finder(
    """now nowadays these_days actually instead anymore any_more no_longer new correction updated?
    going_forward as_of i_meant scratch_that my_mistake changed? again from_now_on sorry lately
    (?:up|down)_to turns_out"""
)
_ENDING = re.compile(rf"(?:got )?{either(lexicon.ENDING_VERBS)}\b(?! (?:to|by|at|for|in|an?)\b)")
_DROPPED = re.compile(r",? (?:instead of|rather than|not|(?:up|down) from) (.+)")
_FROM_TO = re.compile(r"\bfrom (.+?) (?=to )|(?<= )from (?!now|home)(.+)")
_EXCHANGED = re.compile(r"(.+?) (?:with|for) ")
_SETS = re.compile(
    r"((?:my|our|the|his|her|their) .+?|it) (?:(?:back|up|down|forward) )?(?:to|until) (.+)"
)
_NEW_VALUE = re.compile(r"(?:\w+ ){0,4}?(?:to|until|for) (.+)")
_A_NAME = re.compile(r"(?:Dr\.? )?[A-Z]\w+(?: [A-Z]\w+)?")
_A_ROLE = re.compile(r"(?:(?:over )?as )?((?:my|our|the) .+?)(?: now)?$")
_IN_CHARGE = re.compile(
    r"(?:owns|leads|manages|maintains|heads|handles|runs(?= the)|is in charge of|is responsible for"
    r"|(?:took|taken) over(?! as)) (?!an? )(.+?)(?: from .+)?$"
)
_IN_THE_CHARGE_OF = re.compile(
    r"(?:owned|led|managed|maintained|handled|assigned|reassigned) (?:by|to) (.+)"
)
_MISLAID = re.compile(r"(?:left|dropped|lost) .+ (?:at|in|on) (?:my|the|home)\b")
_YEAR = re.compile(r"\bin ((?:19|20)\d\d)\b")
_TIME_OF_CHANGE = re.compile(
    r",? \b(?:(?:last|this past) (?:week|month|year|weekend|night|spring|summer|autumn|fall|winter)"
    r"|(?:a few|\w+) (?:days?|weeks?|months?) ago|as of .+|from now on|these days|going forward)\b"
)


@dataclass(slots=True)
class Claim:
    owner: str
    """Who "I" or "my" is, or "" where the subject has no owner."""
    subject: Words
    """Without the owner: nothing for "I", and the one word for "my sister"."""
    marks: Words
    """The names and numbers that tell the subject from others of its kind."""
    label: Words
    verb: int
    """0 for "is", and for any verb that only gives the subject a new value."""
    rest: Words
    """The words after the verb, without numbers and dates."""
    text: str
    """All that follows the verb."""
    wording: str
    """The whole clause."""
    values: Values
    topics: dict[str, str]
    bearer: Words
    """Whose topics they are: the subject without the topic's noun."""
    dropped: Words
    """What it says no longer holds, as X in "from X to Y"."""
    year: int | None
    """When the change took place, where it says so."""
    is_state: bool
    is_denial: bool
    is_ending: bool
    is_change: bool
    is_replacement: bool
    is_addition: bool
    is_current: bool
    """It says "currently"."""
    is_about_it: bool
    """Its subject is "it" or "that"."""

    @property
    def words(self) -> Words:
        return self.subject | self.rest | ({self.verb} if self.verb > 0 else set())


# A claim is reached only through its own sentence, so erased text can never come out of here.
@lru_cache(maxsize=4_096)
def read_claims(sentence: str, speaker: str) -> tuple[Claim, ...]:
    clauses = list(read_clauses(sentence))
    # In a long sentence, a "now" far away belongs to something else.
    opening = sentence if len(sentence) <= _REACH_OF_A_CUE else sentence.partition(" ")[0]
    has_cue = bool(clauses and _CUE.search(opening.lower()))
    claims = (_claim(clause, speaker, has_cue or _holds_a_cue(clause)) for clause in clauses)
    return tuple(claim for claim in claims if claim)


def _holds_a_cue(clause: Clause) -> bool:
    said = f"{clause.subject} {' '.join(clause.helpers)} {clause.rest}"
    return "longer" in clause.helpers or bool(_CUE.search(said.lower()))


def _as_assignment(clause: Clause) -> Clause | None:
    """The clause as "X is Y", if it gives something a value in other words."""
    subject, _, verb, rest, _ = clause
    predicate = f"{verb} {rest}"
    if _A_NAME.fullmatch(subject) and not _OWN.match(subject):
        if match := _IN_CHARGE.match(predicate):
            return clause._replace(subject=f"{match[1]} owner", verb="is", rest=subject)
        if verb in ("is", "became", "took", "taken") and (match := _A_ROLE.match(rest)):
            return clause._replace(subject=match[1], verb="is", rest=subject)
    if match := _IN_THE_CHARGE_OF.match(predicate):
        return clause._replace(subject=f"{subject} owner", verb="is", rest=match[1])
    if verb in _SETTING_VERBS:
        if match := _SETS.match(rest):
            return clause._replace(subject=match[1], verb="is", rest=match[2])
        if subject.lower() not in ("i", "we") and (match := _NEW_VALUE.match(rest)):
            return clause._replace(verb="is", rest=match[1])
    if verb in ("scheduled", "planned", "booked", "called", "named", "priced", "capped"):
        return clause._replace(verb="is") if clause.helpers & {"is", "are"} else None
    return None


def _without_dropped(clause: Clause, is_move: bool) -> tuple[Clause, str]:
    rest = _TIME_OF_CHANGE.sub("", clause.rest)
    match = _DROPPED.search(rest) or (is_move and _FROM_TO.search(rest))
    if match:
        kept = (rest[: match.start()] + rest[match.end() :]).strip()
        return clause._replace(rest=kept), match[match.lastindex or 0]
    exchanged = clause.verb in ("replaced", "swapped", "traded") and _EXCHANGED.match(rest)
    return clause._replace(rest=rest), exchanged[1] if exchanged else ""


def _claim(clause: Clause, speaker: str, has_cue: bool) -> Claim | None:
    helpers, verb = clause.helpers, clause.verb
    is_own = clause.subject.lower() in ("i", "we")
    is_move = verb in _SETTING_VERBS and verb not in ("went", "gone", "brought", "painted")
    is_move = is_move or verb in lexicon.REPLACING_VERBS or verb == "relocated"
    if _SOMEONE.match(clause.subject) or ("will" in helpers and is_own):
        return None
    is_addition = bool(lexicon.ADDING.search(f"{' '.join(helpers)} {clause.rest}".lower()))
    clause, dropped = _without_dropped(clause, is_move)
    predicate = f"{verb} {clause.rest}".lower().strip()
    used_to = predicate.startswith("used to ") and not helpers & {"am", "is", "are"}
    is_denial = used_to or not helpers.isdisjoint(("not", "no", "never"))
    ending = _ENDING.match(predicate)
    if (ending and _MISLAID.match(predicate)) or lexicon.UPKEEP.match(predicate):
        return None
    if is_denial and (ending or is_move):
        return None  # "I have not moved" changes nothing.
    topics = topics_stated(predicate.removeprefix("used to "))
    topics = {
        name: value for name, value in topics.items() if not _is_figurative(name, value, clause)
    }
    assignment = _as_assignment(clause)
    if assignment and assignment.rest == clause.subject:
        topics = {}  # "Ana is the lead" is about the post, not about Ana's job.
    clause = assignment or clause
    is_past = verb in ("was", "had") or "did" in helpers or verb in lexicon.IRREGULAR_PAST
    is_past = is_past or (verb.endswith("ed") and not verb.endswith("eed"))
    is_state = (
        bool(assignment)
        or not is_past
        or not helpers.isdisjoint(("am", "is", "are", "have", "has"))
    )
    starts = verb in lexicon.STARTING_VERBS and verb not in ("bought", "took", "taken")
    if not (is_state or topics or ending or is_move or starts or used_to or has_cue):
        return None
    subject, owners = _OWN.subn("", clause.subject)
    owner = "" if not owners else USER if "user" in clause.subject.lower() else speaker
    bearer = subject_words = words_of(subject) | _letters(clause.subject)
    named = topic_named(clause.subject.lower()) if clause.verb == "is" else None
    if named and is_value_for(named[0], clause.rest):
        topics = {named[0]: clause.rest.lower()}
        bearer = words_of(_OWN.sub("", clause.subject[: named[1]]))
    values, plain_rest = split_values(clause.rest)
    is_ending = bool(ending and not assignment)
    rest = words_of(plain_rest)
    if is_ending and ending:
        rest -= words_of(ending[0])
    year = _YEAR.search(predicate) if is_past and not assignment else None
    return Claim(
        owner=owner,
        subject=subject_words,
        marks=words_of(" ".join(_NAME.findall(clause.subject))) | _letters(clause.subject),
        label=words_of(clause.label) | _letters(clause.label),
        verb=0 if used_to or is_ending else _term_for(clause.verb),
        rest=rest,
        text=clause.rest,
        wording=f"{subject} {clause.verb} {clause.rest}",
        values=values,
        topics=topics,
        bearer=bearer,
        dropped=words_of(dropped),
        year=int(year[1]) if year else None,
        is_state=is_state,
        is_denial=is_denial,
        is_ending=is_ending,
        is_change=has_cue or (is_move and verb != "set") or starts,
        is_replacement=bool(dropped) or verb in lexicon.REPLACING_VERBS or "instead" in predicate,
        is_addition=is_addition,
        is_current="currently" in helpers,
        is_about_it=clause.subject.lower() in ("it", "that"),
    )


def _is_figurative(topic: str, value: str, clause: Clause) -> bool:
    """As in "I live in fear", "I moved to a standing desk" and "I work at night" name no place."""
    if topic not in ("home", "employer") or not value or not clause.rest.islower():
        return False
    is_typed_in_lower_case = clause.subject.islower() and clause.subject != "user"
    return not (is_typed_in_lower_case or is_value_for(topic, value))


def _term_for(verb: str) -> int:
    return lexicon.HAVING if verb in ("have", "had", "got") else term_of(verb)


def _letters(text: str) -> Words:
    """As in "Plan A" is not "Plan S", though the index keeps neither letter."""
    return frozenset(map(ord, _LETTER.findall(text)))
