"""The systems under test. To add one, meet `System` and give it an opener here."""

from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from memory_adapters.bench.systems.baselines import Bm25, Cosine
from memory_adapters.bench.systems.distilled import Distilled
from memory_adapters.bench.systems.interface import System
from memory_adapters.bench.systems.mem0 import Mem0
from memory_adapters.bench.systems.ours import Ours
from memory_adapters.distill.chat_endpoint import ChatEndpoint
from memory_adapters.engine.embedding.interface import WORDS_ONLY, Encoder
from memory_adapters.errors import InvalidInput

Opener = Callable[[Path, Encoder], System]
"""Makes an empty system that keeps its files in the given folder."""

OURS, DISTILLED = "ours", "distilled"
OPENERS: dict[str, Opener] = {OURS: Ours, "bm25": Bm25, "cosine": Cosine, "mem0": Mem0}


def choose_systems(
    names: Sequence[str], encoder: Encoder, llm: ChatEndpoint | None = None
) -> dict[str, Opener]:
    """The named systems; with no names, all that can run here and call no LLM."""
    if DISTILLED in names and llm is None:
        raise InvalidInput(f"Cannot run {DISTILLED}: it needs --llm-url and --llm-model.")
    for name in names:
        if obstacle := _obstacle(name, encoder):
            raise InvalidInput(f"Cannot run {name}: {obstacle}.")
    chosen = {
        name: opener
        for name, opener in OPENERS.items()
        if name in (names or OPENERS) and not _obstacle(name, encoder)
    }
    if DISTILLED in names and llm:
        chosen[DISTILLED] = partial(Distilled, llm=llm)
    return chosen


def _obstacle(name: str, encoder: Encoder) -> str | None:
    if name in ("cosine", "mem0") and encoder.name == WORDS_ONLY:
        return "it needs an embedding model"
    if name == "mem0" and find_spec("mem0") is None:
        return "it is not installed (pip install mem0ai fastembed)"
    return None
