"""How English words a question to memory."""

from memory_adapters.language.english.vocabulary import any_phrase
from memory_adapters.language.words import terms

FRAMING = frozenset(
    terms(
        """know remember recall remind tell told say said mention talk discuss discussion chat
        conversation session ask note memory stored learn learned learnt find found finding result
        conclude conclusion decide decision summary summarize summarise recap overview detail
        information info fact thing stuff something anything everything all else kind type sort
        item topic different many much list previous earlier before far again ever only please give
        show get wonder think happen going go up out over prefer preference like dislike favorite
        favourite interest background profile context relevant important personal keep mind myself
        themselves himself herself describe user person customer client agent assistant researcher
        writer analyst planner reviewer team work done progress latest recent recently currently now
        need want should might"""
    )
)
"""The terms that frame a request to memory, and do not say what it is about."""

CUES = {
    "asks_when": any_phrase("when how_long (?:what|which)_(?:date|day|month|year|time)"),
    "asks_amount": any_phrase("how_(?:many|much|often|old) total altogether"),
    "asks_overview": any_phrase(r"summar\w+ overview recap all list everything"),
    "asks_advice": any_phrase(r"suggest\w* recommend\w* should_i ideas? advice tips? help"),
    "asks_what_you_said": any_phrase(r"did_you you_(?:\w+ed|said|told|gave|wrote|made)"),
    "is_personal": any_phrase("i my me we our us user customer s?he her his they their"),
}
"""What sort of answer a question wants, each searched for in its lower case."""

LOOKS_AHEAD = any_phrase(r"will \w+'ll going_to upcoming coming (?:do|am|are|have)_(?:i|we) is")
LOOKS_BACK = any_phrase(r"did was were had happened")
ASKS_FOR_THE_FORMER = any_phrase(
    r"""used?_to previous(?:ly)? former(?:ly)? original(?:ly)? initial(?:ly)? (?:my|our|the|s)_old
    at_first in_the_past (?:did|was|were)_.{0,80}(?:before|earlier|prior_to)"""
)
