"""Picks out the values whose kind can be told from their form: times, dates, amounts, states."""

import re

from memory_adapters.engine.revisions.lexicon import WORD, either

Values = dict[str, frozenset[str]]

_NUMBER_WORDS = {
    word: str(number)
    for number, word in enumerate(
        """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
        fifteen sixteen seventeen eighteen nineteen twenty""".split()  # noqa: SIM905
    )
} | {"once": "1 times", "twice": "2 times", "thirty": "30", "forty": "40", "fifty": "50"}
_MONTHS = either(
    """january february march april may june july august september october november december jan feb
    mar apr jun jul aug sept sep oct nov dec"""
)
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_SHAPES = {
    "address": r"[\w.+-]{1,64}@[\w.-]+|https?://\S+",
    "date": rf"\d{{4}}-\d\d-\d\d|\d\d?/\d\d?(?:/\d+)?|(?:{_DAY} (?:of )?)?{_MONTHS}\b"
    rf"(?: {_DAY}\b)?(?:,? \d{{4}})?|(?<=the )\d\d?(?:st|nd|rd|th)(?= of|$)|q[1-4]",
    "weekday": r"(?:mon|tues|wednes|thurs|fri|satur|sun)days?|tomorrow",
    "time": r"\d\d?(?:[:.]\d\d)? ?[ap]m|\d\d?:\d\d|noon|midnight|(?<=\bat )\d\d?(?= o'clock|$)",
    "version": r"v\d+(?:\.\d+)*|\d+(?:\.\d+){2,}",
    "amount": r"\d+(?:[-.,]\d+| \d{3,})*(?:k\b|st\b|nd\b|rd\b|th\b)?",
}
_SHAPED = re.compile(
    r"(?<![\w.-])(?:"
    + "|".join(
        f"(?P<{kind}>{shape})" + ("" if kind == "amount" else r"\b")
        for kind, shape in _SHAPES.items()
    )
    + ")",
    re.IGNORECASE,
)
_MAY_BE_SHAPED = re.compile(rf"[\d@]|://|day|noon|midnight|tomorrow|\b{_MONTHS}\b")
# The members of a class exclude one another.
_CLASSES = {
    "colour": "red blue green yellow black white grey gray silver purple orange pink brown blonde",
    "switch": "enabled disabled true false",
    "shade": "dark light",
    "progress": "open closed resolved pending blocked done approved rejected shipped delivered "
    "paused active inactive completed",
    "access": "public private",
    "size": "small medium large",
    "level": "low high critical beginner intermediate advanced fluent",
    "daytime": "morning mornings afternoon afternoons evening evenings night nights",
    "period": "hourly daily nightly weekly fortnightly monthly quarterly yearly annually",
    "units": "metric imperial celsius fahrenheit",
    "indent": "tabs spaces",
    "seat": "window aisle",
    "detail": "short brief concise long detailed verbose",
    "tone": "formal casual informal",
    "drink": "tea coffee matcha decaf",
    "editor": "vim neovim emacs vscode vs pycharm intellij sublime zed",
    "handset": "iphone pixel galaxy android samsung oneplus",
    "computer": "macbook thinkpad dell chromebook",
    "system": "windows macos mac linux ubuntu debian fedora",
    "browser": "chrome firefox safari brave",
    "database": "mysql postgres postgresql mongodb sqlite mariadb dynamodb",
    "cloud": "aws gcp azure heroku",
    "channel": "email phone text sms slack",
    "workplace": "remotely remote office onsite hybrid",
}
_CLASS_OF = {word: kind for kind, words in _CLASSES.items() for word in words.split()}
MEASURES = frozenset(_SHAPES)


def split_values(text: str) -> tuple[Values, str]:
    """The values in a text by kind, and the text without its numbers, dates and addresses."""
    found: dict[str, set[str]] = {}

    def take(match: re.Match[str]) -> str:
        found.setdefault(match.lastgroup or "", set()).add(re.sub("[ ,]", "", match[0].lower()))
        return " "

    lowered = text.lower()
    words = WORD.findall(lowered)
    if not _NUMBER_WORDS.keys().isdisjoint(words):
        lowered = text = WORD.sub(lambda word: _NUMBER_WORDS.get(word[0].lower(), word[0]), text)
    for word in _CLASS_OF.keys() & words:
        found.setdefault(_CLASS_OF[word], set()).add(word.removesuffix("s"))
    if words and words[-1] in ("on", "off"):
        found["switch"] = {"enabled" if words[-1] == "on" else "disabled"}
    if _MAY_BE_SHAPED.search(lowered):
        text = _SHAPED.sub(take, text)
    return {kind: frozenset(values) for kind, values in found.items()}, text


def differing_kinds(old: Values, new: Values) -> set[str]:
    """The kinds in which both have a value, and neither only adds detail to the other."""
    return {
        kind
        for kind in old.keys() & new.keys()
        if not (old[kind] <= new[kind] or new[kind] <= old[kind])
    }
