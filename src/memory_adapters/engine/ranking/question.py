"""What a message asks for, as far as its text tells. This is read before any index is locked."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from memory_adapters.core.clock import MICROS_IN_A_DAY, now_micros, to_micros
from memory_adapters.core.records import Query
from memory_adapters.engine.embedding.interface import Encoder
from memory_adapters.engine.ranking import model as models
from memory_adapters.engine.ranking.acts import ACTS
from memory_adapters.engine.ranking.model import DEFAULT, WORDS, Model, kind_of
from memory_adapters.language.english import dates
from memory_adapters.language.english.questions import CUES, LOOKS_AHEAD, LOOKS_BACK
from memory_adapters.language.languages import ENGLISH
from memory_adapters.language.sentences import split_clauses
from memory_adapters.language.traits import COUNTED, count_forms
from memory_adapters.language.words import Words, hash_term, read_words, terms

_MAX_CHARS = 2_000
_MAX_PERIODS = 4
_MAX_CHARS_OF_AN_EARLIER_TURN = 240
_MIN_CHARS_TO_SPLIT = 160
_MAX_PARTS = 8
_MAX_WORDS_OF_NO_LANGUAGE = 4  # "Sí, claro" is too short to tell, and takes its history's.
_MAX_TERMS_THAT_MAY_LEAN, _MAX_CHANCE_TO_FOLLOW_UP = 3, 0.05
_SURE_OF_SMALL_TALK, _MAX_CHARS_OF_SMALL_TALK = 0.7, 40


@dataclass(frozen=True)
class Question:
    query: Query
    text: str
    words: Words
    model: Model
    width: int
    """Of the embedder's vectors, whether or not `model` uses them."""
    vectors: NDArray[np.float32]
    """A row for the message, one for the history if `embeds_history`, and one for each part."""
    history: Words | None
    """The turns just before the message, as one text."""
    embeds_history: bool
    parts: Sequence[Words]
    """The sentences of a long message, since any one of them may be the request."""
    form: dict[str, float]
    """Its cues, and the chance of each dialogue act."""
    is_small_talk: bool
    seems_small_talk: bool
    """The classifier's guess, which it also makes of a lone word such as a name."""
    periods: list[dates.Days]
    date_terms: frozenset[str]
    """The terms that only spell out a date."""
    utc_offset: int
    """In microseconds: where the asker's days begin."""

    @property
    def follows_up(self) -> float:
        """The chance that the message means nothing without its history."""
        return bool(self.history) * (self.form["follow_up"] + self.form["small_talk"])


def analyse(query: Query, encoder: Encoder, history: Sequence[str] | None = None) -> Question:
    """`history` is None for a search. For a block it holds the turns before the message."""
    text = _both_ends(query.text, _MAX_CHARS)
    words, lowered = read_words(text), text.lower()
    earlier = " ".join(_both_ends(turn, _MAX_CHARS_OF_AN_EARLIER_TURN) for turn in history or ())
    history_words = read_words(earlier) if earlier.strip() else None
    parts = _parts(text) if history is not None else []
    vectors = encoder.encode_queries([text if text.strip() else "?", *parts])

    if (
        history_words
        and words.language == ENGLISH
        and len(words.words) <= _MAX_WORDS_OF_NO_LANGUAGE
    ):
        words = words._replace(language=history_words.language)
    kind = kind_of(encoder.name)
    if kind == DEFAULT and words.language != ENGLISH:
        kind = WORDS  # An English model's vectors for other languages are noise.
    model = models.load_model(kind)
    counts = count_forms(text, words)
    form: dict[str, float] = {name: bool(cue.search(lowered)) for name, cue in CUES.items()}
    form |= _acts(model, words, counts, vectors[0])
    is_small_talk = bool(counts[COUNTED.index("small_talk")])
    # A wrong guess would cost a search all of its hits, so only a block goes by the classifier.
    seems_small_talk = history is not None and len(text) <= _MAX_CHARS_OF_SMALL_TALK
    seems_small_talk &= form["small_talk"] > _SURE_OF_SMALL_TALK
    if seems_small_talk:
        is_small_talk |= model.acts.has_a_term_for("small_talk", map(hash_term, words.terms))
    is_small_talk |= history is not None and not text.strip()
    answers = bool(history and history[-1].rstrip().endswith(("?", "？")))
    is_small_talk &= not answers or "thank" in lowered  # After a question, "ok" is an answer.

    # The history costs several times as much to embed, so it is spared where it adds nothing.
    stands_alone = words.language == ENGLISH and len(words.terms) > _MAX_TERMS_THAT_MAY_LEAN
    stands_alone &= (
        not answers and form["follow_up"] + form["small_talk"] < _MAX_CHANCE_TO_FOLLOW_UP
    )
    embeds_history = bool(history_words) and kind != WORDS and not (stands_alone or is_small_talk)
    if embeds_history:
        together = encoder.encode_queries([f"{earlier} {text[:_MAX_CHARS_OF_AN_EARLIER_TURN]}"])
        vectors = np.concatenate([vectors[:1], together, vectors[1:]])

    offset, periods = _periods(query, lowered)
    undated = terms(dates.without_mentions(text)) if periods else []
    return Question(
        query=query,
        text=text,
        words=words,
        model=model,
        width=vectors.shape[1],
        vectors=vectors[:, :0] if kind == WORDS else vectors,
        history=history_words,
        embeds_history=embeds_history,
        parts=[read_words(part) for part in parts],
        form=form,
        is_small_talk=is_small_talk,
        seems_small_talk=seems_small_talk and not answers,
        periods=periods,
        date_terms=frozenset(words.terms if periods else ()).difference(undated),
        utc_offset=offset,
    )


def _both_ends(text: str, max_chars: int) -> str:
    """A long message has its point at one end or the other."""
    half = max_chars // 2
    return text if len(text) <= max_chars else f"{text[:half]} {text[-half:]}"


def _parts(text: str) -> list[str]:
    clauses = split_clauses(text) if len(text) >= _MIN_CHARS_TO_SPLIT else []
    if len(clauses) > _MAX_PARTS:
        return [*clauses[: _MAX_PARTS // 2], *clauses[-_MAX_PARTS // 2 :]]
    return clauses if len(clauses) > 1 else []


def _acts(
    model: Model, words: Words, counts: list[int], vector: NDArray[np.float32]
) -> dict[str, float]:
    own = words.terms
    hashes = np.array(list({hash_term(term) for term in own}), np.int64)
    by_vector = vector @ model.acts.by_vector if len(model.acts.by_vector) else 0.0
    forms = np.log1p(np.array([[*counts, min(len(own), 600)]], np.float32))
    chances = model.acts(forms, np.zeros(len(hashes), np.intp), hashes, by_vector)
    return dict(zip(ACTS, chances[0].tolist(), strict=True))


def _periods(query: Query, lowered: str) -> tuple[int, list[dates.Days]]:
    """The offset of the asker's clock, and the days that the message names on that clock."""
    now = query.now or query.as_of
    shift = now.utcoffset() if now else None
    offset = int(shift.total_seconds() * 1e6) if shift else 0
    looks_ahead = bool(LOOKS_AHEAD.search(lowered)) and not LOOKS_BACK.search(lowered)
    today = ((to_micros(now) if now else now_micros()) + offset) // MICROS_IN_A_DAY
    return offset, [
        dates.resolve(mention, today, months_ahead=11 if looks_ahead else 0)
        for mention in dates.find_mentions(lowered)[:_MAX_PERIODS]
    ]
