"""Signals of how well a candidate's text, and the text around it, match the question."""

import numpy as np
import simsimd
from numpy.typing import NDArray

from memory_adapters.engine.embedding.entries import quantise
from memory_adapters.engine.embedding.interface import pack_signs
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
from memory_adapters.engine.storage import Transaction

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


def tokens(shortlist: Shortlist, transaction: Transaction, vectors: NDArray[np.float32]) -> Signals:
    """For each of the question's tokens, the likest token in a memory."""
    topic, weights = shortlist.topic, shortlist.topic.token_weights
    likeness = np.zeros((len(shortlist.positions) + 1, len(vectors)))
    own = likeness[:-1]
    if len(vectors):
        stored = shortlist.corpus.token_signs(transaction, shortlist.positions)
        own[:] = _likest(pack_signs(vectors), stored)
    # A long memory keeps only its first tokens, but all of its words.
    spelt = shortlist.held @ (np.arange(len(topic.weights))[:, None] == topic.token_terms)
    np.maximum(own, _SAME_WORD * spelt, out=own)
    mean, best = own @ weights, own.max(axis=0)
    yield "tokens.mean", mean
    yield "tokens.below_best", mean - mean.max()
    yield "tokens.standard", (own - own.mean(axis=0)) @ (weights / (own.std(axis=0) + 0.02))
    yield "tokens.salient", own @ as_shares(weights * (vectors**2).sum(axis=1))
    yield "tokens.rare_here", own @ _rare_here(weights, own)
    yield "tokens.of_best", own @ (weights / np.maximum(best, 0.1))
    yield "tokens.close", own**2 @ weights
    yield "tokens.loose", np.minimum(own, 0.25) @ weights
    yield "tokens.faint", np.minimum(own, 0.15) @ weights
    yield "tokens.head", np.minimum(own, 0.4) @ as_shares(weights * 0.6 ** np.arange(len(weights)))
    relative = weights / weights.max(initial=1e-9)
    yield "tokens.weakest", ((0.6 - own) * relative).max(axis=1, initial=0)
    near = likeness[shortlist.rows_around[:, NEAR].T]
    yield "conversation.tokens_added_before", np.maximum(near[1] - own, 0) @ weights
    yield "conversation.tokens_added_near", (near.max(axis=0) - own) @ weights
    # A common word such as "job" may be answered in other words. A rare one seldom is.
    missing = _rarity(shortlist) * ~spelt.any(axis=0) * np.maximum(1 - 2 * best, 0)
    yield "request.tokens_found", best @ weights
    yield "request.rare_and_missing", missing @ weights
    yield "request.rarest_missing", missing.max(initial=0)


def _rarity(shortlist: Shortlist) -> Values:
    embedding = shortlist.question.embedding
    is_split = [embedding.token_words.count(word) > 1 for word in embedding.token_words]
    by_id = np.log(np.maximum(embedding.token_ids, _FIRST_WORD_ID) / _FIRST_WORD_ID)
    return np.where(is_split, _RARITY_OF_A_SPLIT_WORD, by_id)


def _rare_here(weights: Values, matches: Values) -> Values:
    """Weights that favour what tells the candidates apart."""
    means = matches.mean(axis=0)
    return as_shares(weights / (means + 0.05) ** 0.5 * (means > 0))


def _likest(asked: NDArray[np.uint8], stored: list[bytes]) -> Values:
    """For each memory and each asked token, the best agreement in sign, from 0 to 1."""
    width = asked.shape[1]
    # A memory with no token gets one of zeros, which is like nothing.
    stored = [signs or bytes(width) for signs in stored]
    sizes = np.fromiter(map(len, stored), np.intp) // width
    signs = np.frombuffer(b"".join(stored), np.uint8).reshape(-1, width)
    distances = simsimd.cdist(asked, signs, "hamming", dtype="bin8", out_dtype="float32")
    least = np.minimum.reduceat(np.asarray(distances), sizes.cumsum() - sizes, axis=1)
    agreement = 1 - least.T / (4 * width)
    likeness: Values = np.maximum(agreement - _UNRELATED_TOKENS, 0) / (1 - _UNRELATED_TOKENS)
    return likeness
