"""How likely a hit is to bear on the query: for the best hit, the product of two fitted chances.

One is that the query is on a stored topic, and the other that memory then holds its answer.
"""

from functools import cache

import numpy as np

from memory_adapters.engine.ranking.model import Model
from memory_adapters.engine.ranking.network import Matrix
from memory_adapters.engine.ranking.signals import Evidence

DEFAULT_MIN_CONFIDENCE = 0.07
_ASSURED = 0.25
# How far a hit's score is below the best when its confidence is half as high. A turn may matter for
# what surrounds it. A lone fact with no word of the query seldom does.
_GAP_TO_HALVE, _GAP_FOR_A_STRAY_FACT = 2.5, 1.5

# How well a text matches, on scales that do not depend on what else is stored.
_MATCH = (
    "words.bm25",
    "words.share",
    "words.count",
    "words.all",
    "words.share_with_instances",
    "meaning.closest",
    "meaning.whole_question",
    "meaning.standard",
    "tokens.mean",
    "tokens.salient",
    "tokens.close",
    "tokens.weakest",
    "time.in_period",
)
_SIGNS_OF_A_MATCH = (
    "words.share_with_instances",
    "conversation.words_added_wide",
    "meaning.closest",
    "time.in_period",
)
_FAINTEST = 0.01
_NEARLY_A_COPY = 0.8  # Bare punctuation is a little like everything.
_CONTRASTED = ("words.bm25", "tokens.mean", "meaning.standard", "conversation.lead_before")
_SETTING = (
    "speaker.named",
    "speaker.not_named",
    "speaker.assistant",
    "conversation.is_turn",
    "conversation.words_added_near",
    "conversation.tokens_added_near",
    "form.self",
    "form.you",
    "form.questions",
    "form.length",
)


def question_inputs(evidence: Evidence, scores: Matrix) -> dict[str, float]:
    """What tells whether the question can be answered: one number each."""
    shares = np.exp(scores - scores.max())
    shares /= shares.sum()
    averaged, peaked = _rows_used(evidence.names)
    inputs = {"scores.best": scores.max(), "scores.best_share": shares.max()}
    inputs.update(zip(averaged, evidence.values[list(averaged.values())] @ shares, strict=True))
    inputs.update(zip(peaked, evidence.values[list(peaked.values())].max(axis=1), strict=True))
    # A question about one person that only another's words match has the wrong person in it.
    contrasted = [name for name in _CONTRASTED if name in evidence.names]
    named, leads = evidence["speaker.named"] > 0, np.zeros(len(contrasted))
    if 0 < np.count_nonzero(named) < len(named):
        values = np.array([evidence[name] for name in contrasted])
        leads = values[:, named].max(axis=1) - values[:, ~named].max(axis=1)
    inputs.update(zip((f"{name}.lead_of_named" for name in contrasted), leads, strict=True))
    return inputs


@cache
def _rows_used(names: tuple[str, ...]) -> tuple[dict[str, int], dict[str, int]]:
    """The signals that are averaged over the best candidates, and those whose peak counts."""
    averaged = {
        name: row
        for row, name in enumerate(names)
        if name in _MATCH + _SETTING
        # Not the phrasing, by which a fit would learn how one benchmark words its trick questions.
        or (name.startswith("request.") and not name.startswith("request.asks_"))
    }
    return averaged, {f"{name}.most": row for name, row in averaged.items() if name in _MATCH}


def confidences(model: Model, evidence: Evidence, scores: Matrix) -> Matrix:
    inputs = question_inputs(evidence, scores)
    values = np.array([inputs[name] for name in model.on_topic.names])[:, None]
    odds = np.concatenate([model.on_topic(values), model.answerable(values)])
    best = np.prod((1 + np.tanh(odds / 2)) / 2)
    is_tied_in = evidence["conversation.is_turn"] + evidence["words.share_with_instances"] > 0
    halvings = (scores.max() - scores) / np.where(is_tied_in, _GAP_TO_HALVE, _GAP_FOR_A_STRAY_FACT)
    fitted = best * 0.5**halvings * _matches_at_all(evidence)
    floored: Matrix = np.maximum(fitted, _ASSURED * _is_assured(evidence))
    return floored.round(6)


def _matches_at_all(evidence: Evidence) -> Matrix:
    signs = [evidence[name] for name in _SIGNS_OF_A_MATCH if name in evidence.names]
    has_words = evidence["request.terms"][0] or evidence["request.is_vague"][0]
    matches: Matrix = (np.max(signs, axis=0) > (_FAINTEST if has_words else _NEARLY_A_COPY)) * 1.0
    return matches


def _is_assured(evidence: Evidence) -> Matrix:
    """No fit may hide a memory with every word asked for, nor any from a question about all."""
    in_time = (evidence["time.in_period"] > 0) | (evidence["request.names_date"] == 0)
    asked = evidence["request.terms"]
    has_subject = (asked > 0) & (evidence["words.count"] >= asked) & in_time
    has_words = np.maximum(evidence["words.all"], has_subject > evidence["speaker.not_named"])
    assured: Matrix = np.maximum(has_words, evidence["request.is_vague"] * in_time)
    return assured
