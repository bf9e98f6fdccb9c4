"""This library after a run of `distill` with the user's model."""

from collections.abc import Sequence
from pathlib import Path

from memory_adapters.bench.dataset import Item, Question
from memory_adapters.bench.systems.interface import Found
from memory_adapters.bench.systems.ours import Ours
from memory_adapters.distill import Distiller
from memory_adapters.distill.chat_endpoint import ChatEndpoint, Usage
from memory_adapters.engine.embedding.interface import Encoder


class Distilled(Ours):
    note = (
        "For distilled, a fact or relation counts as the turns that it cites, up to ten turns in "
        "all. A summary takes a place and counts as none."
    )

    def __init__(self, folder: Path, encoder: Encoder, llm: ChatEndpoint) -> None:
        super().__init__(folder, encoder)
        self._distiller = Distiller(self._client, llm)

    def ingest(self, items: Sequence[Item]) -> None:
        super().ingest(items)
        ledger = self._distiller.run()
        self.usage = Usage(ledger.calls, ledger.prompt_tokens, ledger.completion_tokens)
        self.counts = {
            "derived_items": ledger.added.total(),
            "dropped_as_ungrounded": ledger.dropped.total(),
            "failed_steps": len(ledger.failures),
            "turns_not_distilled": ledger.turns_left,
        }

    def search(self, question: Question, top_k: int, *, may_abstain: bool = True) -> list[Found]:
        found: dict[int, float] = {}
        for hit in self._hits(question, top_k, may_abstain):
            derived = hit.memory.derived
            if derived is None or derived.kind != "summary":
                for cited in derived.sources if derived else [hit.memory]:
                    found.setdefault(self._turns[cited.id], hit.confidence or 0)
        return [Found(*each) for each in found.items()][:top_k]
