"""The constraints, preferences and rules that were stated, and those that go with every message."""

import numpy as np

from memory_adapters.core.records import Hit
from memory_adapters.engine.ranking.corpus import Flags
from memory_adapters.engine.ranking.matching import WordMatch
from memory_adapters.engine.ranking.model import WORDS
from memory_adapters.engine.ranking.reader import Reader
from memory_adapters.language.words import read_words
from memory_adapters.protocols.blocks import CHARS_OF_A_HEADING

_MIN_CHANCE_TO_LIST, _MAX_LISTED = 0.4, 200
_MIN_CHANCE_OF_A_RULE, _MAX_RULES_TRIED = 0.6, 20
# With these, a greeting's block stays within about 400 characters.
_MAX_CHARS_OF_RULES, _MAX_CHARS_WITH_CHANGES = 200, 270
# A wrong guess at a change costs a line, and a missed one has the model keep a withdrawn rule.
_MIN_SCORE_OF_A_CHANGE, _FOR_SOUNDING_LIKE_ONE = 0.33, 0.25
_FOR_WORDS = 2.0  # One word of a rule's four is then enough.
_MAX_CHANGES, _MAX_CHARS_OF_A_CHANGE = 2, 140


def standing_facts(reader: Reader) -> list[Hit]:
    """Those that anyone but the assistant stated, the surest first."""
    corpus = reader.corpus
    if not len(corpus):
        return []
    chances = (corpus["is_standing"] + corpus["is_always"]) * ~corpus.by_assistant
    count = min((chances > _MIN_CHANCE_TO_LIST).sum(), _MAX_LISTED)
    best = (-chances).argsort(kind="stable")[:count].tolist()
    reader.fetch(best)
    return [Hit(memory=reader[each], confidence=min(float(chances[each]), 1)) for each in best]


def rules_for_every_reply(reader: Reader, admitted: Flags | None) -> dict[int, list[int]]:
    """The positions of the newest few, each with those of the turns that may have withdrawn it."""
    corpus = reader.corpus
    may_speak = ~corpus.by_assistant if admitted is None else admitted & ~corpus.by_assistant
    (rules,) = ((corpus["is_always"] > _MIN_CHANCE_OF_A_RULE) & may_speak).nonzero()
    found: dict[int, list[int]] = {}
    costs: dict[int, int] = {}  # By digest, since a text is quoted once.

    def with_costs_of(*positions: int) -> dict[int, int]:
        digests, chars = (corpus[name].take(positions).tolist() for name in ("digest", "chars"))
        return costs | {d: n + CHARS_OF_A_HEADING for d, n in zip(digests, chars, strict=True)}

    for rule in rules[::-1][:_MAX_RULES_TRIED].tolist():
        alone = with_costs_of(rule)
        if alone == costs or sum(alone.values()) > _MAX_CHARS_OF_RULES:
            continue
        changes = _changes_to(rule, reader, may_speak)
        # It is better left out than shown without the likeliest of them.
        for kept in (changes, changes[:1]):
            if sum((together := with_costs_of(rule, *kept)).values()) <= _MAX_CHARS_WITH_CHANGES:
                found[rule], costs = kept, together
                break
    return found


def _changes_to(rule: int, reader: Reader, may_speak: Flags) -> list[int]:
    """The likeliest first. They are sought everywhere, as the message need have no word of them."""
    corpus = reader.corpus
    if corpus.model.kind == WORDS or rule in corpus.unread:
        reader.fetch([rule])
        alike = _FOR_WORDS * WordMatch(read_words(reader[rule].content), corpus, expand=False).bm25
    else:
        centre, unrelated = corpus.geometry.centre, corpus.geometry.unrelated
        probe = corpus.vectors(np.array([rule])).units() - centre
        alike = (corpus.products(probe)[0][0] - probe[0] @ centre) / (1 - unrelated)
    scores = alike + _FOR_SOUNDING_LIKE_ONE * (corpus["is_change"] + corpus["is_always"])
    gaps = corpus["at"] - corpus["at"][rule]
    is_later = (gaps > 0) | ((gaps == 0) & (np.arange(len(corpus)) > rule))
    is_short = (corpus["chars"] <= _MAX_CHARS_OF_A_CHANGE) & (corpus["small_talk"] == 0)
    is_another = corpus["digest"] != corpus["digest"][rule]
    scores *= may_speak & is_later & is_short & is_another
    (likely,) = (scores >= _MIN_SCORE_OF_A_CHANGE).nonzero()
    return list(likely[(-scores[likely]).argsort(kind="stable")][:_MAX_CHANGES].tolist())
