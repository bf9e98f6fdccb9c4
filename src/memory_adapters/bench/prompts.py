"""Measures memory where it counts: in the prompt that an agent's model gets."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib.util import find_spec
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

from memory_adapters import AgentMemory, Client
from memory_adapters.bench.dataset import Conversation, Question
from memory_adapters.bench.measures import ALL, Figure
from memory_adapters.bench.statistics import mean, share
from memory_adapters.bench.systems.baselines import embed_opening
from memory_adapters.client.prompt.format import CLOSING, OPENING
from memory_adapters.core import clock
from memory_adapters.engine.embedding.interface import Encoder

COSINE_CHARS, _CHARS_OF_A_HEADING = 2_300, 24
_BLOCK = re.compile(f"{OPENING}\n.*?\n{CLOSING}", re.S)

Messages = list[dict[str, str]]
Prompter = Callable[[Mapping[str, Any], Messages], str]
"""From an adapter's keywords and a conversation to all the text that the model is sent."""


class Outcome(NamedTuple):
    question: Question
    shown: frozenset[int]
    """The turns that are whole in the prompt, and those that they repeat."""
    chars: int


def through_langchain(keywords: Mapping[str, Any], messages: Messages) -> str:
    from langchain.agents import create_agent
    from langchain_core.language_models import FakeListChatModel

    from memory_adapters.langchain import BecomerMiddleware

    sent: list[str] = []

    class Recorder(FakeListChatModel):
        def _call(self, messages: list[Any], *args: Any, **kwargs: Any) -> str:
            sent.extend(message.text for message in messages)
            return "Noted."

    agent: Any = create_agent(Recorder(responses=[]), middleware=[BecomerMiddleware(**keywords)])
    agent.invoke({"messages": messages})
    return "\n".join(sent)


def through_agent_memory(keywords: Mapping[str, Any], messages: Messages) -> str:
    return AgentMemory(**keywords).context(messages)


def best_prompter() -> tuple[str, Prompter]:
    if find_spec("langchain"):
        return "LangChain's middleware", through_langchain
    return "AgentMemory", through_agent_memory


def ours(
    case: Conversation, client: Client, prompter: Prompter, **keywords: Any
) -> Iterator[Outcome]:
    """`client` holds the case. Nothing is saved, so that no message sees an earlier one."""
    texts = [_plain(item["content"]) for item in case.items]
    for question in case.questions:
        said = [*question.history, question.text]
        roles = ["user", "assistant"] * len(said)
        messages = [
            {"role": roles[len(said) - 1 - n], "content": text} for n, text in enumerate(said)
        ]
        with patch.object(clock, "now", return_value=question.now or clock.now()):
            prompt = prompter({"client": client, "read_only": True, **keywords}, messages)
        block = "".join(_BLOCK.findall(prompt))
        # Whole quotations only, or a short turn would count for standing inside a longer one.
        quoted = {
            _plain(line.partition("> ")[2]) for line in block.replace("\n  > ", " ").split("\n")
        }
        yield _outcome(
            case, question, [n for n, text in enumerate(texts) if text in quoted], len(block)
        )


def cosine(
    case: Conversation, encoder: Encoder, max_chars: int = COSINE_CHARS
) -> Iterator[Outcome]:
    """The turns nearest to the last three messages, as many as fit."""
    texts = [item["content"] for item in case.items]
    vectors = embed_opening(encoder, texts)
    for question in case.questions:
        (asked,) = encoder.encode_queries([" ".join([*question.history, question.text])])
        shown, room = [], max_chars
        for turn in np.argsort(-(vectors @ asked), kind="stable").tolist():
            if (cost := len(texts[turn]) + _CHARS_OF_A_HEADING) <= room:
                shown.append(turn)
                room -= cost
        yield _outcome(case, question, shown, max_chars - room)


def _plain(text: str) -> str:
    return " ".join(text.split())


def _outcome(case: Conversation, question: Question, turns: Sequence[int], chars: int) -> Outcome:
    return Outcome(
        question, frozenset([*turns, *(case.repeats.get(turn, turn) for turn in turns)]), chars
    )


def figures(system: str, outcomes: Sequence[Outcome]) -> Iterator[Figure]:
    cited = [each for each in outcomes if each.question.evidence]
    for kind in (ALL, *sorted({each.question.kind for each in cited})):
        own = [each for each in cited if kind in (ALL, each.question.kind)]
        shares = [
            len(each.shown & each.question.evidence) / len(each.question.evidence) for each in own
        ]
        if shares:
            yield Figure(system, "shown", kind, mean(shares))
    if updates := [(each.shown, each.question) for each in cited if each.question.stale]:
        misled = [
            bool(shown & asked.stale) and not shown & asked.current for shown, asked in updates
        ]
        yield Figure(system, "misled", ALL, share(misled))
    idle = [each for each in outcomes if not each.question.evidence]
    groups = {ALL: outcomes, "with evidence": cited}
    groups |= {
        kind: [e for e in idle if e.question.kind == kind]
        for kind in sorted({e.question.kind for e in idle})
    }
    for kind, group in groups.items():
        if group:
            yield Figure(
                system,
                "characters",
                kind,
                mean([each.chars for each in group])._replace(low=None, high=None),
            )


def measure_prompts(
    cases: Sequence[Conversation], encoder: Encoder, systems: Sequence[str], prompter: Prompter
) -> Iterator[Figure]:
    outcomes: dict[str, list[Outcome]] = {
        name: [] for name in ("ours", "cosine") if name in systems
    }
    for case in cases:
        if "ours" in outcomes:
            with Client(backend=":memory:", embedder=encoder) as client:
                client.store_many(case.items)
                outcomes["ours"] += ours(case, client, prompter)
        if "cosine" in outcomes:
            outcomes["cosine"] += cosine(case, encoder)
    for system, own in outcomes.items():
        yield from figures(system, own)
