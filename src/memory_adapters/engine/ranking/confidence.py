"""How likely a hit is to bear on the query: for the best hit, the product of two fitted chances.

One is that the query is on a stored topic, and the other that memory then holds its answer.
"""

import numpy as np

from memory_adapters.engine.ranking.model import Model
from memory_adapters.engine.ranking.network import Matrix
from memory_adapters.engine.ranking.signals import Evidence

DEFAULT_MIN_CONFIDENCE = 0.06
_ASSURED = 0.25
_GAP_TO_HALVE = 2.0

# How well a text matches, on scales that do not depend on what else is stored.
_MATCH = (
    "words.bm25",
    "words.share",
    "words.count",
    "words.all",
    "meaning.closest",
    "meaning.whole_question",
    "meaning.above_unrelated",
    "meaning.standard",
    "tokens.mean",
    "tokens.salient",
    "tokens.close",
    "tokens.weakest",
    "time.in_period",
)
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
    means, peaks = evidence.values @ shares, evidence.values.max(axis=1)
    inputs = {"scores.best": scores.max(), "scores.best_share": shares.max()}
    for name, mean, peak in zip(evidence.names, means, peaks, strict=True):
        if name in _MATCH:
            inputs[f"{name}.most"] = peak
        if name in _MATCH or name in _SETTING or name.startswith("request."):
            inputs[name] = mean
    # A question about one person that only another's words match has the wrong person in it.
    named = evidence["speaker.named"] > 0
    contrasts = named.any() and not named.all()
    for name in ("words.bm25", "tokens.mean", "meaning.standard", "conversation.lead_before"):
        if name in evidence.names:
            values = evidence[name]
            lead = values[named].max() - values[~named].max() if contrasts else 0.0
            inputs[f"{name}.lead_of_named"] = lead
    return inputs


def confidences(model: Model, evidence: Evidence, scores: Matrix) -> Matrix:
    inputs = question_inputs(evidence, scores)
    best = 1.0
    for network in (model.on_topic, model.answerable):
        odds = network(np.array([[inputs[name]] for name in network.names]))[0]
        best *= (1 + np.tanh(odds / 2)) / 2
    fitted = best * 2 ** ((scores - scores.max()) / _GAP_TO_HALVE)
    return np.round(np.maximum(fitted, _ASSURED * _is_assured(evidence)), 6)


def _is_assured(evidence: Evidence) -> Matrix:
    """No fit may hide a memory with every word asked for, nor any from a question about all."""
    in_time = (evidence["time.in_period"] > 0) | (evidence["request.names_date"] == 0)
    return np.maximum(evidence["words.all"], evidence["request.is_vague"] * in_time)
