"""Decides whether a later claim revises an earlier one. In doubt, both hold."""

import re
from collections.abc import Callable

from memory_adapters.engine.supersession import lexicon
from memory_adapters.engine.supersession.claims import Claim
from memory_adapters.engine.supersession.lexicon import VAGUE, Words, words_of
from memory_adapters.engine.supersession.values import MEASURES, differing_kinds

_ALIKE_FOR_A_REPLACEMENT, _ALIKE_FOR_A_MEASURE, _ALIKE_FOR_A_CHANGE = 0.4, 0.5, 0.6
_ANY_OF_MANY = words_of("friend colleague coworker cousin client customer student")
_HAVING = words_of("own") | {lexicon.HAVING}
_PREFER, _USE = words_of("prefer"), words_of("use run")
_TIMING = words_of("due start begin happen held place scheduled cost price total set pay")
_PURPOSE = re.compile(r" (?:as|for) (?:my|our|the|his|her|their) (.+)")
_PLACE = re.compile(r"(?:in|at|on) ")
_NAMED = re.compile(r"(?:(?:in|at|on|with|the) )*[A-Z]")
_TRAIT = re.compile(r"[A-Z]\w+(?:ish|ian|ese|ic|ist|can)")
_INDEFINITE = re.compile(r"(?:an?|some) ")
_NUMBERED = re.compile(
    r"(?i)\b(?:note|item|topic|fact|number|ticket|task|entry|order|issue) #?\d|#\d"
)
_STREET = re.compile(r"^on |\d|\b(?:Street|Road|Avenue|Lane)\b")
_POSSESSION = re.compile(r"my [a-z]+ [a-z]+")
_WHEN = re.compile(r"\b(?:on weekends|on weekdays|in (?:the )?(?:summer|winter)|during \w+)")


def revises(new: Claim, old: Claim, likeness: Callable[[], float]) -> bool:
    """`likeness` gives the cosine of the two texts, or 0. It is asked only where words fail."""
    if new.is_addition or (new.owner and old.owner and new.owner != old.owner):
        return False
    if conflict(new.label, old.label) or conflict(new.marks, old.marks):
        return False
    if new.is_about_it:
        return corrects(new, old) and likeness() >= _ALIKE_FOR_A_MEASURE
    if old.is_denial or old.is_ending:
        return _resumes(new, old)
    if (shared := new.topics.keys() & old.topics.keys()) and _same(
        new, old, new.bearer, old.bearer
    ):
        if new.bearer and new.bearer <= _ANY_OF_MANY and not new.is_change:
            return False
        return any(_revises_topic(new, old, topic) for topic in shared)
    if not (old.is_state or old.is_change or old.topics):
        return False
    if new.is_denial or new.is_ending:
        return _ends(new, old)
    if new.subject & lexicon.KIN != old.subject & lexicon.KIN:
        return False
    if _changes_a_measure(new, old):
        return True
    if not _same(new, old, new.subject, old.subject):
        return _rewords(new, old, likeness)
    if new.dropped & (old.rest | words_of(old.text)) - VAGUE - new.rest:
        return True
    if new.verb == old.verb and new.is_state and _changes_the_object(new, old):
        return True
    return _turns_against(new, old) or _replaces(new, old, likeness)


def plainly_revises(new: Claim, old: Claim) -> bool:
    """The stricter test for sentences of long turns, where chance likenesses abound."""
    if new.is_about_it or (new.is_denial and not new.is_change):
        return False
    is_plain = (
        bool(new.topics.keys() & old.topics.keys())
        or (new.is_state and _changes_a_measure(new, old))
        or bool(new.dropped and new.dropped <= old.words)
        or ((new.is_ending or new.is_denial) and bool(new.rest) and new.rest <= old.words)
        or (bool(new.subject) and new.subject == old.subject and new.is_state and not new.verb)
    )
    return is_plain and revises(new, old, lambda: 0.0)


def corrects(new: Claim, old: Claim) -> bool:
    """ "Actually, it is at four" revises what was said just before, if that held a time."""
    return new.is_about_it and new.is_change and bool(differing_kinds(old.values, new.values))


def conflict(one: Words, other: Words) -> bool:
    return bool(one - other and other - one)


def _same(new: Claim, old: Claim, one: Words, other: Words) -> bool:
    """Whether two subjects are one. "I" said by Ana is "Ana"."""
    if not (one and other):
        if bool(new.owner) == bool(old.owner):
            return one == other
        return (one or words_of(new.owner)) == (other or words_of(old.owner))
    if one == other:
        return True
    if conflict(one, other):
        return False
    if one & other & lexicon.KIN:  # "My sister Ana" is "my sister"; "my sister's son" is not.
        return one ^ other <= new.marks | old.marks
    if (one ^ other) & lexicon.KIN:
        return one & other <= new.marks | old.marks
    return new.is_change and one < other


def _revises_topic(new: Claim, old: Claim, topic: str) -> bool:
    said, known = new.topics[topic], old.topics[topic]
    now, before = words_of(said), words_of(known)
    if new.is_denial:
        return bool(now & before)
    if not said or not known:
        return said != known
    if now <= before or (before <= now and not any(map(str.isdigit, said))):
        return False
    if _WHEN.findall(new.text) != _WHEN.findall(old.text):
        return False
    if topic == "workplace":
        return (said == "office") != (known == "office")
    if (
        topic == "home"
        and not new.is_change
        and bool(_STREET.search(new.text)) != bool(_STREET.search(old.text))
    ):
        return False
    if topic in ("home", "employer") and not new.is_change:
        # "In Porto" and "in a small flat" can both be true.
        return _is_proper(said, new) == _is_proper(known, old)
    return True


def _is_proper(value: str, claim: Claim) -> bool:
    if claim.text.islower():
        return not re.match("(?:an?|the) ", value)
    start = claim.text.lower().find(value)
    return not claim.text[max(start, 0) :][: len(value)].islower()


def _ends(new: Claim, old: Claim) -> bool:
    """ "I no longer play chess", "I sold the boat", "the launch was cancelled"."""
    ended = (new.words - new.subject - VAGUE) - (lexicon.LIKING if new.rest else set())
    if not _same(new, old, new.subject, old.subject):
        if new.is_ending and not new.subject:  # "I cancelled the party", "the party is on Friday".
            return bool(ended) and (
                ended <= old.subject or (bool(old.subject) and old.subject <= ended)
            )
        # "My cat died", "I have a cat".
        gone = new.is_ending and not ended and not old.subject and bool(old.owner)
        return gone and bool(new.subject) and new.subject <= old.rest
    if not ended:
        return (new.is_ending and bool(new.subject)) or (
            bool(new.values) and new.values == old.values
        )
    if differing_kinds(old.values, new.values):
        return False
    if ended <= old.words:
        # "I do not like running" leaves "I run daily" standing.
        return new.verb not in lexicon.LIKING or old.verb in lexicon.LIKING or new.is_change
    shared = (ended - {new.verb}) & old.words
    is_over = new.is_ending or new.is_change
    if new.is_ending and old.rest < ended and _POSSESSION.fullmatch(new.text):
        return words_of(new.text.split()[-1]) <= old.rest  # A bike helmet is not a bike.
    return (
        is_over
        and bool(shared)
        and (2 * len(shared) >= len(ended) or old.rest <= ended)
        and not (new.verb == old.verb and new.verb and conflict(new.rest, old.rest))
    )


def _resumes(new: Claim, old: Claim) -> bool:
    if new.is_denial or new.is_ending or not _same(new, old, new.bearer, old.bearer):
        return False
    if any(not old.topics[topic] for topic in new.topics.keys() & old.topics.keys()):
        return True
    denied = old.words - old.subject - VAGUE
    if not denied or not (new.is_state or new.is_change):
        return False
    return denied <= new.words if new.is_change else denied == new.words - new.subject - VAGUE


def _changes_a_measure(new: Claim, old: Claim) -> bool:
    """The same frame with another number, date, time or address in it."""
    kinds = differing_kinds(old.values, new.values) & MEASURES
    if not kinds and new.is_change and new.subject:
        # A bare number after "moved to" is a time; a weekday can replace a date.
        kinds = {
            each
            for pair in ({"date", "weekday"}, {"time", "amount"}, {"version", "amount"})
            for each in pair
            if pair - old.values.keys() == {each} and pair & new.values.keys() == {each}
        }
    if not kinds or not (new.is_state or new.is_change) or _NUMBERED.search(old.text):
        return False
    one, other = (each.words - _TIMING - lexicon.CHANGE_WORDS for each in (new, old))
    if new.label != old.label and not new.is_change:
        return False
    if new.is_change:
        if one == other:
            return bool(one) or new.owner == old.owner
        if conflict(new.subject, old.subject) or (
            bool(new.marks) != bool(old.marks)
            and not new.subject & old.subject
            and not new.words & old.subject
        ):
            return False
        verbs = {new.verb, old.verb}
        one, other = one - verbs - VAGUE, other - verbs - VAGUE
        if new.subject and new.subject == old.subject:
            return not conflict(new.rest, old.rest) or bool(new.rest & old.rest)
        return bool(one & other) and (
            not conflict(one, other) or 2 * len(one & other) > len(one ^ other)
        )
    if one != other or new.verb in lexicon.LIKING or _INDEFINITE.match(old.text):
        return False
    # "I run 5 km on Mondays" and "I run 9 km on Fridays" are two habits.
    return bool(new.subject) or (
        "weekday" not in kinds and not differing_kinds(old.values, new.values) - kinds
    )


def _changes_the_object(new: Claim, old: Claim) -> bool:
    """The same subject and verb, where they admit only one object."""
    if not (new.rest - old.rest or new.values != old.values) or (
        new.label != old.label and not new.is_change
    ):
        return False
    classes = differing_kinds(old.values, new.values) - MEASURES
    differs = conflict(new.rest, old.rest)
    if not new.verb:
        return _changes_the_value(new, old, bool(classes), differs)
    if new.verb in _PREFER:
        return differs and (
            bool(classes) or (bool(new.rest & old.rest - VAGUE) and len(new.rest ^ old.rest) <= 2)
        )
    if new.verb in lexicon.OPEN_VERBS:
        return new.is_change and bool(classes & {"handset", "computer"})
    if (
        classes
        and len(new.rest ^ old.rest) <= 2
        and (new.is_change or not classes & {"drink", "colour", "daytime"})
    ):
        return True
    purposes = [_PURPOSE.search(each.text) for each in (new, old)]
    if purposes[0] and purposes[1]:
        return differs and words_of(purposes[0][1]) == words_of(purposes[1][1]) and new.verb in _USE
    if new.is_current and old.is_current:
        return differs
    is_exclusive = new.verb in lexicon.EXCLUSIVE_VERBS and bool(
        _NAMED.match(new.text.removeprefix("to "))
    )
    return differs and is_exclusive


def _changes_the_value(new: Claim, old: Claim, in_one_class: bool, differs: bool) -> bool:
    """Both say "X is ...". "The car is red" and "the car is fast" both hold."""
    if not new.subject or (new.subject <= lexicon.PLURAL_ROLES and not new.is_change):
        return False
    if in_one_class and (new.is_change or len(new.rest ^ old.rest) <= 2):
        return True
    if not differs and not (new.rest and old.rest and differing_kinds(old.values, new.values)):
        return False
    if _PLACE.match(new.text) and _PLACE.match(old.text):
        if new.text[:2] != old.text[:2] and not new.is_change:
            return False  # "In Python" and "on GitHub".
        return not (new.values.keys() ^ old.values.keys()) & {"date", "time", "weekday"}
    if _NAMED.match(new.text) and _NAMED.match(old.text):
        if _TRAIT.fullmatch(new.text) and not new.subject & lexicon.PROPERTIES:
            return new.is_change
        return not (new.values.keys() ^ old.values.keys()) & MEASURES or bool(
            new.subject & lexicon.PROPERTIES
        )
    is_property = bool(new.subject & lexicon.PROPERTIES - lexicon.KIN)
    is_ranked = bool(new.subject & _RANKS)
    return is_ranked or (
        is_property and (new.is_change or (not _is_remark(new) and not _is_remark(old)))
    )


_RANKS = words_of("favourite favorite preferred default go-to")
_REMARK = re.compile(
    r"(?:very|so|too|quite|pretty|a bit|really)\b|(?:\w+(?:ful|ous|able)|amazing|boring|annoying|expensive|easy|heavy|busy|noisy|slow|fast|great|good|bad|nice|hard|fine|down|broken|old|new|big)$"
)


def _is_remark(claim: Claim) -> bool:
    return bool(_REMARK.match(claim.text)) and claim.text.islower()


def _rewords(new: Claim, old: Claim, likeness: Callable[[], float]) -> bool:
    """One has "I" for its subject and the other a thing: "my editor is Vim", "I now use Zed"."""
    if (
        not new.is_change
        or bool(new.subject) == bool(old.subject)
        or new.verb in lexicon.OPEN_VERBS - _HAVING
    ):
        return False
    thing, person = (new, old) if new.subject else (old, new)
    if not person.owner or (thing.verb and not thing.owner and thing.subject - person.words):
        return False
    if new.dropped & old.rest - VAGUE:
        return True
    kinds = differing_kinds(old.values, new.values)
    if new.is_replacement and kinds - MEASURES and thing.owner:
        return True
    if kinds and likeness() >= _ALIKE_FOR_A_MEASURE:
        return bool(thing.owner or thing.subject & person.words or kinds - MEASURES)
    if not conflict(new.rest, old.rest):
        return False
    both_name_one = all(not each.text.islower() and each.text for each in (new, old))
    if both_name_one and thing.subject <= person.words:
        return True
    return (
        both_name_one
        and (new.is_replacement or new is thing)
        and likeness() >= _ALIKE_FOR_A_MEASURE
    )


def _turns_against(new: Claim, old: Claim) -> bool:
    verbs = {new.verb, old.verb}
    opposed = verbs & lexicon.LIKING and verbs & lexicon.DISLIKING
    return bool(opposed and new.rest) and new.rest == old.rest


def _replaces(new: Claim, old: Claim, likeness: Callable[[], float]) -> bool:
    """ "I switched to Emacs" names no frame, so it must share words or meaning with the old."""
    if not new.is_change or (new.topics and old.topics):
        return False
    if differing_kinds(old.values, new.values) & MEASURES:
        counts_other_things = (
            new.verb == old.verb and new.rest and old.rest and not new.rest & old.rest
        )
        if not counts_other_things and likeness() >= _ALIKE_FOR_A_MEASURE:
            return True
    if new.rest <= old.rest or (
        old.verb in lexicon.LIKING | lexicon.DISLIKING and not new.is_replacement
    ):
        return False
    shared = (new.rest & old.rest) - VAGUE
    if new.is_replacement:
        akin = shared or differing_kinds(old.values, new.values) - MEASURES
        return bool(akin) or likeness() >= _ALIKE_FOR_A_REPLACEMENT
    if new.verb in lexicon.OPEN_VERBS or not new.is_state or not conflict(new.rest, old.rest):
        return False
    if new.verb and new.verb == old.verb:
        return bool(shared) or likeness() >= _ALIKE_FOR_A_REPLACEMENT
    return likeness() >= _ALIKE_FOR_A_CHANGE
