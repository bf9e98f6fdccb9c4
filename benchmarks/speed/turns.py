"""LoCoMo's turns, repeated without end, and its questions."""

import random
from datetime import timedelta

from memory_adapters.bench.readers import read_conversations


class Turns:
    def __init__(self, path):
        self._conversations = list(read_conversations(path))
        self._items = [(each.name, item) for each in self._conversations for item in each.items]

    def __getitem__(self, number):
        """Each repeat has a suffix, sessions of its own, and is said a day later."""
        repeat, position = divmod(number, len(self._items))
        conversation, item = self._items[position]
        return {
            "content": item["content"] + (f" ({repeat})" if repeat else ""),
            "speaker": item["speaker"],
            "session": f"{conversation}-{item['session']}-{repeat}",
            "at": (item["at"] + timedelta(days=repeat)).isoformat(),
        }

    def batches(self, count, size=500):
        for start in range(0, count, size):
            yield [self[number] for number in range(start, min(start + size, count))]

    def questions(self, about_first):
        """Shuffled, from the conversations that the first so many turns reach into."""
        names = {name for name, _ in self._items[:about_first]}
        asked = (each for each in self._conversations if each.name in names)
        texts = sorted({question.text for each in asked for question in each.questions})
        random.Random(0).shuffle(texts)
        return texts
