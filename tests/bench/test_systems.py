from contextlib import closing
from importlib.util import find_spec

import pytest

from memory_adapters.backends.embedders import choose_encoder
from memory_adapters.bench.dataset import Question
from memory_adapters.bench.systems import OPENERS

ITEMS = [
    {"content": "I repaired the bicycle.", "speaker": "Ada"},
    {"content": "I planted tomatoes in the garden.", "speaker": "Ada"},
    {"content": "I planted tomatoes in the garden.", "speaker": "Bo"},
]


@pytest.mark.parametrize("name", OPENERS)
def test_every_system_knows_word_forms_and_who_spoke(name, tmp_path):
    if name == "mem0" and not find_spec("mem0"):
        pytest.skip("mem0ai is not installed")
    with closing(OPENERS[name](tmp_path, choose_encoder(None, None))) as system:
        system.ingest(ITEMS)
        for text, turn in [("Is Bo planting a tomato?", 2), ("Who repairs bicycles?", 0)]:
            assert system.search(Question(text=text, kind="k"), 10)[0].turn == turn
