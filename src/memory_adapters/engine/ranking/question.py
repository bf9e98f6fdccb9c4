"""What a query asks for, as far as its text tells."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from memory_adapters.core.clock import now_micros, to_micros
from memory_adapters.core.records import Query
from memory_adapters.engine.embedding.interface import Encoder
from memory_adapters.engine.ranking.model import QueryEmbedding
from memory_adapters.language.english import dates
from memory_adapters.language.words import terms

_MAX_CHARS = 2_000
_MAX_TOKENS = 48
_MAX_PERIODS = 4

# Words that frame a request to memory, and do not say what it is about.
FRAMING = frozenset(
    terms(
        """know remember recall remind tell told say said mention talk discuss discussion chat
        conversation session ask bring brought note memory stored learn learned learnt find found
        finding result conclude conclusion decide decision summary summarize summarise recap
        overview comprehensive complete detail information info fact thing stuff something anything
        everything all else kind type sort aspect item topic different various specific many much
        order list walk through throughout across previous earlier before far again ever only
        please give show
        get wonder think thinking happen going go up out over prefer preference like dislike
        favorite favourite interest background profile context relevant important personal keep
        mind myself themselves himself herself describe user person customer client agent assistant
        researcher writer analyst planner reviewer team work worked done progress latest recent
        recently currently now besides include need want should might likely"""
    )
)

_CUES = {
    name: re.compile(rf"\b(?:{pattern})\b")
    for name, pattern in {
        "asks_when": r"^when|when (?:did|was|is|does|will)|how long|what (?:date|day|year|month)"
        r"|how many (?:days|weeks|months|years)|which (?:day|year|month)",
        "asks_amount": r"how (?:many|much|often|old)|total|average|number of|percentage",
        "asks_why": r"why|how (?:did|does|do)|inspired?|motivat\w+|feel|think",
        "asks_several": r"(?:what|which) (?:\w+ )?\w+[^s\W]s (?:has|have|did|does|do|are|were)"
        r"|what are|what (?:has|have)|both|different|all|kinds|types",
        "asks_summary": r"summar\w+|overview|recap|evolved?|progress(?:ed)?",
        "asks_order": r"order|first|sequence|earliest|timeline",
        "asks_whether": r"^(?:have|has|did|do|does|is|was|am|are)|ever",
        "asks_guess": r"would|might|likely|could be",
        "asks_advice": r"(?:can|could|would|do) you (?:\w+ )?"
        r"(?:suggest|recommend|help|show|explain)"
        r"|should i|(?:can|do|could) i|any (?:\w+ )?(?:tips|ideas|advice|\w+(?:estions|dations))"
        r"|what are some",
        "asks_what_you_said": r"did you|you (?:\w+ )?(?:\w+ed|said|told|gave|wrote|made)"
        r"|your (?:\w+ions?|advice|answer)|remind me|assistant"
        r"|(?:previous|last|earlier) (?:chat|conversation)",
        "is_question": r"^(?:wh(?:at|o|y|en|ere|ich)|how|is|are|was|were|do|does|did|can|explain)",
        "about_me": r"i|my|me",
        "about_someone": r"(?<!how do )(?<!how can )i|my|myself|we|our|user|customer|s?he|her|his"
        r"|they|their",
    }.items()
}


@dataclass(frozen=True)
class Question:
    """A query, analysed. This is done before any index is locked."""

    query: Query
    text: str
    terms: list[str]
    date_terms: frozenset[str]
    """The terms that only spell out a date."""
    cues: dict[str, bool]
    periods: list[dates.Days]
    embedding: QueryEmbedding

    @property
    def width(self) -> int:
        """Of its vector, which is 0 where only words are matched."""
        return len(self.embedding.vector)

    @property
    def whole_words(self) -> set[str]:
        """The words that the model has a token for, so that they are no typing errors."""
        pieces = Counter(self.embedding.token_words)
        return {word.lower() for word, count in pieces.items() if count == 1}


def analyse(query: Query, encoder: Encoder) -> Question:
    text, half = query.text, _MAX_CHARS // 2
    if len(text) > _MAX_CHARS:  # A long message has its question at one end or the other.
        text = f"{text[:half]} {text[-half:]}"
    return understand(query, text, QueryEmbedding(encoder.encode_queries([text])[0]))


def understand(query: Query, text: str, embedding: QueryEmbedding) -> Question:
    own_terms, lowered = list(dict.fromkeys(terms(text))), text.lower().strip()
    mentions = dates.find_mentions(text)[:_MAX_PERIODS]
    now = query.now or query.as_of
    today = (to_micros(now) if now else now_micros()) // dates.MICROS_IN_A_DAY
    undated = terms(dates.without_mentions(text)) if mentions else own_terms
    return Question(
        query=query,
        text=text,
        terms=own_terms,
        date_terms=frozenset(own_terms).difference(undated),
        cues={name: bool(cue.search(lowered)) for name, cue in _CUES.items()},
        periods=[dates.resolve(mention, today) for mention in mentions],
        embedding=_at_both_ends(embedding),
    )


def _at_both_ends(embedding: QueryEmbedding) -> QueryEmbedding:
    vector, vectors, words, ids = embedding
    if vectors is None or len(words) <= _MAX_TOKENS:
        return embedding
    half = _MAX_TOKENS // 2
    kept = np.r_[:half, -half:0]
    return QueryEmbedding(vector, vectors[kept], [words[i] for i in kept], [ids[i] for i in kept])
