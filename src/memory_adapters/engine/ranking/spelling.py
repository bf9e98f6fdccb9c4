"""Finds the stored word that a mistyped one was meant to be."""

from string import ascii_lowercase

import numpy as np

from memory_adapters.engine.ranking.corpus import Corpus
from memory_adapters.language.words import hash_term, stem


def respell(word: str, corpus: Corpus) -> int | None:
    """The commonest term that is one slip away. The first letter is seldom the slip."""
    splits = [(word[:cut], word[cut:]) for cut in range(1, len(word) + 1)]
    variants = [head + tail[1:] for head, tail in splits]
    variants += [head + tail[1::-1] + tail[2:] for head, tail in splits]
    variants += [head + letter + tail for head, tail in splits for letter in ascii_lowercase]
    variants += [head + vowel + tail[1:] for head, tail in splits for vowel in "aeiou"]
    hashes = np.array(sorted(set(map(hash_term, stem(variants)))), np.uint32)
    _, places = corpus.postings_of_any(hashes)
    return int(hashes[np.bincount(places).argmax()]) if len(places) else None
