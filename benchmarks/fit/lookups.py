"""Made-up records that differ in one word or id, which the public benchmarks have none of."""

import random
from collections.abc import Iterator

from memory_adapters.bench.dataset import Conversation, Question

NAME = "Lookups"
_WORDS = """walrus tamarind quartz lantern juniper harbour falcon marzipan cobalt thimble orchard
    pelican saffron tundra velvet anchor biscuit canyon dahlia ember""".split()  # noqa: SIM905
_PREAMBLE = (
    "Northfield Logistics, Operations Office. This record is for internal use. Keep it with the "
    "other files of the quarter, and tell the office if any of its details have changed. "
)
# A record, then ways to ask for it.
_FORMS = [
    ("Invoice INV-{number} was paid in full.", "INV-{number}", "Has INV-{number} been paid?"),
    ("entry {number}", "entry {number}", "{number}"),
    ("Ticket {number}: the {word} service is slow.", "ticket {number}", "What is up with {word}?"),
    (
        "The code word for room {number} is {word}.",
        "{word}",
        "Which code word opens room {number}?",
    ),
    (_PREAMBLE * 2 + "The parcel holds {word}.", "{word}", "Which parcel holds {word}?"),
    (_PREAMBLE * 14 + "Locker {number} has the {word}.", "locker {number}", "Where is the {word}?"),
]


def make_lookups(count: int = 30) -> Iterator[Conversation]:
    for name in range(count):
        chance = random.Random(name)
        size = chance.choice([2, 3, 8, len(_WORDS)])
        forms = chance.sample(_FORMS, chance.choice([1, 1, 3]))
        items, questions = [], []
        numbers = chance.sample(range(10, 3000), size)
        for word, number in zip(chance.sample(_WORDS, size), numbers, strict=True):
            record, *asks = (text.format(word=word, number=number) for text in chance.choice(forms))
            evidence = frozenset([len(items)])
            questions.append(Question(text=chance.choice(asks), kind="lookup", evidence=evidence))
            items.append({"content": record})
        yield Conversation(dataset=NAME, name=str(name), items=items, questions=questions[:6])
