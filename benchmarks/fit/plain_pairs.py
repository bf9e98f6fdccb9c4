"""Generates the plainest revisions, which the manual promises, and their nearest look-alikes.

They are too obvious for a writer of test cases to think of, so a fit would otherwise see few.
"""

import random
from collections.abc import Iterator
from pathlib import Path

_VALUES = {
    "city": "Tartu Porto Leeds Ghent Lyon Austin Osaka Quito Bergen Lisbon Denver Krakow",
    "firm": "Norvik Helix Acme Globex Initech Tidewell Brightside Corvus",
    "name": "Priya Tom Dana Felix Sarah Omar Ines Karl Noor Marco",
    "tool": "Vim Emacs Slack Teams Firefox Safari Jira Linear Notion Figma",
    "car": "Civic Tesla Volvo Corolla Kia Golf",
    "time": "9:30 10:00 3pm 4pm 6:40 7:40 11am 8:15",
    "day": "Monday Tuesday Wednesday Thursday Friday",
    "number": "4410 9027 4471 1234 50 70 900 250",
    "count": "2 3 5 7 8 12 15",
    "event": "standup meeting flight review call appointment",
    "thing": "motorbike boat piano camera van kayak",
    "system": "billing search payments onboarding reporting",
    "setting": "limit budget timeout price quota rent",
    "code": "locker door gate alarm",
}
_FAMILIES = Path(__file__).with_name("data") / "plain_pairs.txt"
_GROUPS = 96


def plain_pairs() -> Iterator[list[dict[str, str]]]:
    """Groups that have at most one pair of each family, so that no two pairs revise each other."""
    chance = random.Random(0)
    families = [block.splitlines() for block in _FAMILIES.read_text("utf-8").split("\n\n")[1:]]
    for turn in range(_GROUPS):
        group = []
        for place, (first, revising, holding) in enumerate(families):
            if place == turn % 2:  # The first two families are about one fact.
                continue
            laters = [(each, "revises") for each in revising.split("; ")]
            laters += [(each, "both-hold") for each in holding.split("; ")]
            values = {}
            for name, words in _VALUES.items():
                values[name], values[f"{name}2"] = chance.sample(words.split(), 2)
            (earlier, question), (later, relation) = (
                first.split(" | "),
                laters[turn // 2 % len(laters)],
            )
            texts = {"earlier": earlier, "later": later, "question": question}
            group.append(
                {part: text.format(**values) for part, text in texts.items()}
                | {"relation": relation}
            )
        yield group
