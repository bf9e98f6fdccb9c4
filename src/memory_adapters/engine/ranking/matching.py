"""Signals of how well a candidate's text, and the text around it, match the question."""

import numpy as np

from memory_adapters.engine.embedding.entries import quantise
from memory_adapters.engine.index.vectors import Directions
from memory_adapters.engine.ranking.shortlist import (
    BEFORE,
    NEAR,
    NEIGHBOURS,
    OWN,
    Shortlist,
    Signals,
    Values,
)
from memory_adapters.engine.ranking.topic import as_shares

_UNRELATED_TOKENS = 0.08
_SAME_WORD = 0.45
_FIRST_WORD_ID, _RARITY_OF_A_SPLIT_WORD = 2_000, 3.0


def words(shortlist: Shortlist) -> Signals:
    topic, scan, held = shortlist.topic, shortlist.scan, shortlist.held
    weights, positions = topic.weights, shortlist.positions
    scores = scan.words[shortlist.around] * shortlist.together
    bm25, share = scores[:, OWN], held @ weights
    best = max(bm25.max(), 0.1)
    yield "words.bm25", bm25
    yield "words.of_best", bm25 / best
    yield "words.share", share
    yield "words.share_of_best", share / max(share.max(), 0.1)
    yield "words.count", np.log1p(held @ topic.telling)
    yield "words.all", share > 1 - 1e-9
    yield "words.rare_here", held @ _rare_here(weights, held)
    implied = shortlist.unpack(scan.implied_terms[positions])
    yield "words.instance", scan.implied_terms[positions] > 0
    yield "words.share_with_instances", np.maximum(implied, held) @ weights

    bits = scan.held_terms[shortlist.around] * shortlist.together
    own, union = bits[:, OWN], np.bitwise_or.reduce
    masks = {
        "added_before": bits[:, BEFORE] & ~own,
        "added_near": union(bits[:, NEAR], axis=1) & ~own,
        "added_wide": union(bits, axis=1) & ~own,
        "repeated": union(bits[:, :OWN], axis=1) & own,
    }
    shares = shortlist.unpack(np.array(list(masks.values()))) @ weights
    for name, values in zip(masks, shares, strict=True):
        yield f"conversation.words_{name}", values
    for name, column in NEIGHBOURS.items():
        yield f"conversation.words_{name}", scores[:, column] / best
    yield "conversation.words_mean", shortlist.mean_around(scores) / best
    firsts = [holders.min() if len(holders) else -1 for holders, _ in topic.postings]
    yield "conversation.first_mention", (positions[:, None] == firsts) @ weights * shortlist.is_turn


def meaning(shortlist: Shortlist) -> Signals:
    scan, embedding = shortlist.scan, shortlist.question.embedding
    first, closest = scan.first[shortlist.positions], scan.closest[shortlist.positions]
    scores = (scan.closest[shortlist.around] - scan.usual) / scan.spread * shortlist.together
    standard = scores[:, OWN]
    yield "meaning.standard", standard
    yield "meaning.below_best", standard - standard.max()
    yield "meaning.later_passage", (closest - first) / scan.spread
    if embedding.token_vectors is None:
        yield "meaning.closest", _above_unrelated(shortlist, closest)
    else:
        yield "meaning.closest", closest
        whole = Directions.of(quantise(embedding.vector)[None])
        yield "meaning.whole_question", whole.cosines(shortlist.directions)[0]
    for name, column in NEIGHBOURS.items():
        yield f"conversation.meaning_{name}", scores[:, column]
    yield "conversation.meaning_mean", shortlist.mean_around(scores)
    for name in ("two_before", "before"):
        column = NEIGHBOURS[name]
        others = shortlist.corpus.directions(shortlist.around[:, column])
        alike = others.paired_cosines(shortlist.directions)
        yield f"conversation.like_{name}", (alike - alike.mean()) * shortlist.together[:, column]


def _above_unrelated(shortlist: Shortlist, cosines: Values) -> Values:
    """Cosines on a common scale: some models give unrelated texts 0, and others 0.8."""
    sample = shortlist.corpus.sample
    few = sample[:: len(sample) // 24 + 1]
    directions = shortlist.corpus.directions(few)
    pairs = np.sort(directions.cosines(directions), axis=None)
    # A few memories may all be on one subject, so the question's own cosines have a say.
    unrelated = min(pairs[len(pairs) // 10], np.median(cosines) + 0.05, 0.95)
    if len(few) < 3:
        unrelated *= 0.5 * (len(few) - 1)
    scaled: Values = np.maximum((cosines - unrelated) / (1 - unrelated), -0.2)
    return scaled


def _rare_here(weights: Values, matches: Values) -> Values:
    """Weights that favour what tells the candidates apart."""
    means = matches.mean(axis=0)
    return as_shares(weights / (means + 0.05) ** 0.5 * (means > 0))
