"""Which words name an instance of a kind: "Lisbon" answers "which city?" with no word in common."""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from memory_adapters.language.words import hash_term, stem


@cache
def instances() -> dict[str, NDArray[np.uint32]]:
    """From a kind's term to its instances' hashes, in ascending order."""
    members: dict[str, set[int]] = {}
    for line in Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").splitlines():
        if not line.startswith("#"):
            kinds, words = (stem(part.split()) for part in line.split(":"))
            for kind in kinds:
                members.setdefault(kind, set()).update(hash_term(w) for w in words if w != kind)
    return {kind: np.array(sorted(hashes), np.uint32) for kind, hashes in members.items()}
