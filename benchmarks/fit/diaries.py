"""Made-up diaries, where only the date tells the right entry from the others.

The public benchmarks ask few such questions, and none of a small namespace.
"""

import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from memory_adapters.bench.dataset import Conversation, Question

NAME = "Diaries"
_THEMES = {
    ("What did I cook", "What did I have for dinner"): [
        f"I cooked {dish}" for dish in ("lentil soup", "a risotto", "fish tacos", "dumplings")
    ],
    ("Who did I meet", "Who did I see"): [
        f"I met {who}" for who in ("Imre for coffee", "my aunt", "the new landlord", "Wanjiru")
    ],
    ("What did I buy", "What did I spend money on"): [
        f"Bought {thing}" for thing in ("a desk lamp", "running shoes", "a kettle", "two tickets")
    ],
    ("Where did I go", "Which place did I visit"): [
        f"We went to {place}" for place in ("the aquarium", "Ghent", "a flea market", "the coast")
    ],
}
_OPEN_QUESTIONS = ("What did I do", "What happened")
_NOW = datetime(2024, 9, 18, 17, tzinfo=UTC)  # A Wednesday.
_DAYS_BACK = {
    "today": 0,
    "yesterday": 1,
    "three days ago": 3,
    "last week": 8,
    "three weeks ago": 21,
    "last month": 36,
    "on 9 July": 71,
    "in June": 95,
    "in February": 215,
    "last year": 400,
}
_TOLD_LATER = {"yesterday": 1, "two days ago": 2, "two weeks ago": 14, "last month": 30}
_LONG_AGO = ("three years ago", "in 2019")


def make_diaries(count: int = 30) -> Iterator[Conversation]:
    for number in range(count):
        chance = random.Random(number)
        entries = [(asks, text) for asks, texts in _THEMES.items() for text in texts]
        size = chance.randint(3, len(_DAYS_BACK))
        items, questions = [], []
        for (asks, text), when in zip(
            chance.sample(entries, size), chance.sample(list(_DAYS_BACK), size), strict=True
        ):
            back = _DAYS_BACK[when]
            if chance.random() < 0.4:  # Said at the time asked for, but about another.
                memoir = f"{chance.choice(_THEMES[asks])} {chance.choice(_LONG_AGO)}."
                items.append({"content": memoir, "at": _NOW - timedelta(days=back, hours=3)})
            phrase, delay = chance.choice(list(_TOLD_LATER.items()))
            if delay <= back and chance.random() < 0.5:
                text, back = f"{text} {phrase}", back - delay
            ask = chance.choice(asks if chance.random() < 0.6 else _OPEN_QUESTIONS)
            evidence = frozenset([len(items)])
            questions.append(
                Question(text=f"{ask} {when}?", kind="dated", now=_NOW, evidence=evidence)
            )
            items.append({"content": f"{text}.", "at": _NOW - timedelta(days=back, hours=2)})
        yield Conversation(dataset=NAME, name=str(number), items=items, questions=questions)
