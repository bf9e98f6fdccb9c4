import re
import zlib

import numpy as np


class HashingEmbedder:
    """A user's own embedder: fast, and blind to meaning."""

    def __init__(self, name="hashing", width=64):
        self.name, self.width, self.calls = name, width, 0

    def embed(self, texts):
        self.calls += 1
        vectors = np.zeros((len(texts), self.width))
        for vector, text in zip(vectors, texts, strict=True):
            for word in re.findall(r"\w+", text.lower()):
                vector[zlib.crc32(word.encode()) % self.width] += 1
        return vectors.tolist()
