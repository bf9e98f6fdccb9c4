"""Finds the part of a long text that bears most on a query."""

import re
from collections import Counter
from itertools import islice

from memory_adapters.language.sentences import last_sentence_end

# The start of a word stands in for its stem; other scripts are matched by pairs of characters.
_CUES = re.compile(r"(?=([\u3040-\u9fff\uac00-\ud7af]{2}))|\b([^\W\u3040-\u9fff]{3,6})")
_MAX_CUES = 40
_MAX_PLACES_FOR_A_CUE = 200


def most_relevant_start(text: str, query: str, length: int) -> int:
    """Where an excerpt of about this many characters should start."""
    cues = dict.fromkeys(pair or word for pair, word in _CUES.findall(query[:2000].lower()))
    places: list[tuple[int, str]] = []
    for cue in islice(cues, _MAX_CUES):
        found = re.finditer(re.escape(cue), text, re.I)
        places += [(each.start(), cue) for each in islice(found, _MAX_PLACES_FOR_A_CUE)]
    places.sort()
    frequency = Counter(cue for _, cue in places)
    best_score, best_start, best_end, first = 0.0, 0, 0, 0
    inside: Counter[str] = Counter()
    for place, cue in places:
        inside[cue] += 1
        while place - places[first][0] > length * 2 // 3:
            inside[places[first][1]] -= 1
            first += 1
        score = sum(len(each) / frequency[each] for each, count in inside.items() if count)
        if score > best_score:
            best_score, best_start, best_end = score, places[first][0], place
    if best_end < length * 2 // 3:
        return 0
    earliest = max(best_start - length // 3, 0)
    return last_sentence_end(text, earliest, best_start) or earliest
