"""The facts of which a person has one at a time, and the many ways to state each."""

import re
from typing import NamedTuple

from memory_adapters.engine.revisions.lexicon import CARS, OCCUPATIONS, either


class Topic(NamedTuple):
    name: str
    stated: re.Pattern[str]
    """Matches a predicate. Its last group is the value."""
    nouns: re.Pattern[str]
    """Matches the end of a subject, as in "my address is"."""
    ended: re.Pattern[str]
    """Matches a predicate that ends it whatever its value was."""
    signs: str
    """A statement on the topic probably holds one of these."""


def _topic(name: str, stated: list[str], nouns: str, signs: str, ended: str = "(?!)") -> Topic:
    return Topic(
        name,
        re.compile("|".join(stated)),
        re.compile(rf"\b{either(nouns)}$" if nouns else "(?!)"),
        re.compile(ended),
        signs,
    )


_WORKS = r"(?:(?:started|began) )?work(?:s|ing)?"
_HIRED = (
    r"(?:started|got|took|taken|accepted|landed|have|began) (?:a|my) (?:new "
    r"|full-time )?(?:job|role|position)"
)
_PRAISE = either("good great bad terrible awful keen avid decent slow fast hard amateur home")
_ROLE = rf"(?!{_PRAISE} )(?:[\w-]+ ){{0,3}}?{either(OCCUPATIONS)}\b"
_DIETS = "vegan vegetarian pescatarian pescetarian keto paleo carnivore omnivore flexitarian"
_LEFT_WORK = (
    r"(?:quit|left|lost|resigned from) (?:my|his|her|their) job$|(?:is |got )?(?:retired|unemployed"
    r"|laid off|fired|between jobs|resigned)(?! from| as)\b"
)
_DWELLING = r"(?:an?|my|our) [\w -]{0,30}?(?:flat|apartment|house|place|condo|home)"

TOPICS = (
    _topic(
        "home",
        [
            r"(?:is )?(?:lives?|living|resides?|residing|based|settled|located)(?: \w+)??"
            r" (?:in|at|on) (.+)",
            r"(?:moved|relocated|emigrated)(?: back| house| over| out)? (?:to|into) (.+)",
            rf"(?:bought|rents?|rented|renting) {_DWELLING} in (.+)",
        ],
        "(?<!mail_)(?<!ip_)address home city residence location",
        "live moved relocated based address home settled",
    ),
    _topic(
        "household",
        [r"(?:lives?|living|moved in) (?:with (.+)|(alone|on my own|by myself))"],
        "",
        "live moved",
    ),
    _topic(
        "employer",
        [
            rf"(?:{_WORKS}|employed|{_HIRED})(?: as .+?)? (?:at|for|by) (.+)",
            rf"(?:is|became) (?:an?|the) {_ROLE} (?:at|for|with) (.+)",
            r"(?:started(?: as .+?)? at|(?:got )?hired by|accepted an? (?:job )?offer (?:from"
            r"|at|with)|(?:changed|switched) jobs to) (.+)",
            r"joined (?!an? |the |my |our )(?!.*(?:club|gym|choir|group|society)\b)(.+)",
        ],
        "employer company workplace",
        "work job joined employer hired started retired laid unemployed",
        _LEFT_WORK,
    ),
    _topic(
        "occupation",
        [
            rf"(?:{_WORKS}|{_HIRED}|joined|started|retrained|employed|hired)(?: .+?)?? as (.+)",
            r"(?:got )?promoted to (.+)",
            rf"(?:is|became|become) (?:an?|the) ({_ROLE})",
        ],
        "job job_title occupation profession role position title",
        "work job promoted became retrained retired career",
        _LEFT_WORK,
    ),
    _topic(
        "school",
        [
            r"(?:stud(?:y|ies|ying)|enrolled) at (.+)",
            r"(?:attends?|transferred to|goes to) (.*(?:school|university|college|academy"
            r"|elementary|high).*)",
        ],
        "school university college",
        "study attend transferred enrolled graduated school university",
        r"graduated|dropped out",
    ),
    _topic(
        "car",
        [
            r"driv(?:e|es|ing) (an? .+)",
            r"(?:bought|got|leased|have|owns?|(?:traded|replaced|swapped) .+ (?:for|with))"
            rf" (an? .*\b{either(CARS)}\b.*)",
        ],
        "car vehicle",
        "drive car bought traded leased sold",
        r"(?:sold|got rid of|(?:have|owns?) no) (?:(?:my|the|our|his|her) )?car\b",
    ),
    _topic(
        "phone",
        [
            r"(?:reached|reachable) (?:at|on) ([+(\d].+)",
            r"(?:have|got) a new (?:phone )?number\W+(.+)",
        ],
        "(?:phone|mobile|cell|telephone|contact)(?:_phone)?(?:_number)? (?<=my_)number"
        " (?<=new_)number",
        "phone number mobile cell reached",
    ),
    _topic(
        "email",
        [r"(?:reached|reachable) at (\S+@\S+)"],
        "e-?mail(?:_address)?",
        "email e-mail address reached",
    ),
    _topic(
        "diet",
        [
            r"(?:is|went|gone|became|become|turned|follows?|following|eats?|switched to"
            rf"|started) (?:[\w-]+ ){{0,2}}?({either(_DIETS)})\b",
            r"(?:started eating|eats?|eating|went back to eating) (meat|fish|chicken|steak)\b",
        ],
        "diet",
        f"{_DIETS} meat fish diet",
    ),
    _topic(
        "relationship",
        [
            r"(?:is |got |gotten )?((?:single|married|engaged|divorced|separated|widowed)(?:"
            r" to .+)?)(?: |$)(?!in an? |in \w+ing)",
            r"(?:is |started )?((?:dating|seeing someone|in a relationship)\b.*)",
            r"(?:have|got) an? (?:new )?((?:girlfriend|boyfriend)\b.*)",
        ],
        "relationship_status marital_status girlfriend boyfriend partner",
        "single married engaged divorced dating seeing broke separated",
        r"(?:broke|broken|split) up",
    ),
    _topic(
        "age",
        [
            r"(?:is|turned|had my|celebrated my) (\d{1,3})(?: years? old|\w\w birthday| now|"
            r" today| yesterday| last \w+| this \w+| on \w+|$)"
        ],
        "age",
        "turned years age birthday",
    ),
    _topic(
        "commute",
        [
            r"(?:takes?|taking|rides?|riding|catch) (?:the|my|a) (\w+) to (?:work|the office)",
            r"(?:started )?(cycl|bik|walk|driv)(?:e|es|s|ing)? to (?:work|the office)",
            r"(?:commutes?|commuting|gets? to work)(?: to work)? (?:by|on) (.+)",
        ],
        "",
        "commute work office",
    ),
    _topic(
        "workplace",
        [
            rf"{_WORKS} (?:fully |full-time )?(?:(remote)ly|from (home)|(?:in|from|at) the"
            r" (office))",
            r"(?:is|went) back (?:in|at|to) the (office)",
        ],
        "",
        "work remotely home office",
    ),
    _topic(
        "salary",
        [r"(?:earns?|earning|makes?|making|got a raise to) (?:about |around )?(\W?\d[\d,.]+k?)"],
        "salary income",
        "earn make salary raise",
    ),
    _topic(
        "name",
        [r"(?:go|goes) by (.+)", r"(?:prefers?|likes?) to be called (.+)"],
        "name",
        "name call",
    ),
)
_SHAPES = {
    "home": re.compile(
        r"[A-Z\d]|\b(?:flat|apartment|house|place|condo|studio|city|town|village|suburb"
        r"|country|dorm"
        r"|coast|farm|downtown|cabin|cottage)"
    ),
    "employer": re.compile(r"[A-Z]|^(?:an?|the) (?!moment|weekend)"),
    "car": re.compile(r"^(?:an? |[A-Z])"),
    "phone": re.compile(r"\d{3}"),
    "email": re.compile("@"),
    "salary": re.compile(r"\d"),
    "relationship": re.compile(r"[A-Z]|single|married|engaged|divorced"),
}
_ANY_STATED = re.compile("|".join(topic.stated.pattern for topic in TOPICS))
_ANY_NOUN = re.compile("|".join(topic.nouns.pattern for topic in TOPICS))
_ANY_ENDED = re.compile("|".join(topic.ended.pattern for topic in TOPICS))
_AFTER_THE_VALUE = re.compile(
    r" (?:as|with|for|since|last|this|because|after|and|now|when|where|which|\w+ \w+ ago)\b.*"
)


def topics_stated(predicate: str) -> dict[str, str]:
    """Each topic that a predicate in lower case gives a value, or ends, which is the value ""."""
    found = {}
    if _ANY_ENDED.match(predicate):
        found = {topic.name: "" for topic in TOPICS if topic.ended.match(predicate)}
    if _ANY_STATED.match(predicate):
        for topic in TOPICS:
            if match := topic.stated.match(predicate):
                found[topic.name] = _AFTER_THE_VALUE.sub("", match[match.lastindex or 0])
    return found


def is_value_for(topic: str, text: str) -> bool:
    """Whether "my car is ..." goes on to name a car, and not to say where or how it is."""
    shape = _SHAPES.get(topic)
    return bool(shape.search(text)) if shape else True


def topic_named(subject: str) -> tuple[str, int] | None:
    """The topic that a subject in lower case ends with, and where its noun starts."""
    if _ANY_NOUN.search(subject):
        for topic in TOPICS:
            if match := topic.nouns.search(subject):
                return topic.name, match.start()
    return None


SIGNS = {topic.name: topic.signs for topic in TOPICS}
