"""Fits what signals depend on, from sentences that are in none of the everyday cases: the
classifier of dialogue acts, and the map from a request to the facts that bear on it."""

from collections import Counter

import numpy as np
from scipy import sparse

from benchmarks.fit.sets import labelled_lines, read_pairs
from benchmarks.fit.training import fit_linear
from memory_adapters.engine.embedding.interface import Encoder
from memory_adapters.engine.ranking.acts import ACTS, form_features
from memory_adapters.engine.ranking.model import DEFAULT, MULTILINGUAL
from memory_adapters.language.languages import ENGLISH
from memory_adapters.language.traits import count_forms
from memory_adapters.language.words import read_words

_RANK, _RIDGE = 32, 3.0
_ACT_OF_LABEL = {"smalltalk": "small_talk", "followup": "follow_up"}
# How much each kind of feature is scaled up, which weakens the penalty on its weights.
_FORMS, _VECTORS, _TERMS = 1.0, 4.0, 1.5


def fit_acts(kind: str, encoder: Encoder) -> tuple[dict, list[float]]:
    """The classifier as it is stored, and the sentences' mean vector."""
    labelled = [
        (_ACT_OF_LABEL.get(label, label), text) for label, text in labelled_lines("acts.tsv")
    ]
    for fact, *requests in labelled_lines("standing.tsv")[::2]:
        labelled += [("standing", fact), ("question", requests[0])]
    # Questions to memory that name no person would otherwise pass for questions about the world.
    labelled += [("question", pair["question"]) for pair in read_pairs()[::8]]
    texts = [text for _, text in labelled]
    words = list(map(read_words, texts))
    counts = np.array(list(map(count_forms, texts, words)))
    forms = form_features(counts, np.array([len(each.terms) for each in words]))
    vectors, centre, scale = np.empty((len(texts), 0)), np.empty(0), 1.0
    if kind in (DEFAULT, MULTILINGUAL):
        vectors = encoder.encode(texts)
        centre = vectors.mean(axis=0)
        scale = _VECTORS / (1 - centre @ centre) ** 0.5
        if kind == DEFAULT:
            vectors *= np.array([[each.language == ENGLISH] for each in words])
    frequency = Counter(term for each in words for term in set(each.terms))
    vocabulary = sorted(term for term, count in frequency.items() if count >= 3)
    held = np.array([[term in own for term in vocabulary] for own in (set(w.terms) for w in words)])
    held = held * np.exp(-0.5 * forms[:, -1:])

    features = sparse.csr_array(
        np.hstack([_FORMS * forms, scale * (vectors - centre), _TERMS * held])
    )
    weights, bias = fit_linear(features, np.array([ACTS.index(act) for act, _ in labelled]), 1.0)
    by_form, by_vector, by_term = np.split(weights, np.cumsum([forms.shape[1], len(centre)]))
    by_vector = by_vector * scale
    stored = {
        "bias": (bias - centre @ by_vector).round(3).tolist(),
        "form": (by_form * _FORMS).round(3).tolist(),
        "vector": by_vector.round(2).tolist(),
        "terms": dict(zip(vocabulary, (by_term * _TERMS).round(2).tolist(), strict=True)),
    }
    return stored, centre.astype(float).round(4).tolist()


def fit_bearing(kind: str, encoder: Encoder, centre: list[float]) -> list:
    """Reduced-rank ridge regression of facts' vectors on those of their requests."""
    if kind not in (DEFAULT, MULTILINGUAL):
        return []
    pairs = [
        (request, fact)
        for fact, *requests in labelled_lines("standing.tsv")
        for request in requests
        if kind == MULTILINGUAL or read_words(fact).language == ENGLISH
    ]
    requests, facts = zip(*pairs, strict=True)
    asked, said = encoder.encode_queries(requests) - centre, encoder.encode(facts)
    said = said - said.mean(axis=0)
    ridge = _RIDGE * (1 - np.dot(centre, centre)) * np.eye(len(centre))
    full = np.linalg.solve(asked.T @ asked + ridge, asked.T @ said)
    directions = np.linalg.svd(asked @ full, full_matrices=False)[2][:_RANK]
    # Only the direction of the product counts, so each factor is kept as small integers.
    factors = directions @ full.T, directions
    return [np.rint(each * 99 / np.abs(each).max()).astype(int).tolist() for each in factors]
