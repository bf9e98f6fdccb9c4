"""Carries out a run's steps. Each changes the store once, or not at all."""

from collections import Counter, defaultdict
from dataclasses import replace

from memory_adapters.core.derivation import MAX_SOURCES, Derivation
from memory_adapters.core.derived_items import Item, Items
from memory_adapters.core.records import Memory, new_id
from memory_adapters.distill import grounding, prompts, replies
from memory_adapters.distill.ledger import Ledger, MeteredModel
from memory_adapters.distill.planning import Step
from memory_adapters.distill.store import Store
from memory_adapters.distill.updating import Update
from memory_adapters.protocols.messages import DerivedBatch, Draft, Reading


class Worker:
    def __init__(
        self, store: Store, run: str, items: Items, model: MeteredModel, ledger: Ledger
    ) -> None:
        self._store, self._run, self._items = store, run, items
        self._model, self._ledger = model, ledger
        self._summaries = {
            item.memory.session: id
            for id, item in items.by_id.items()
            if item.how.kind == "summary"
        }
        self._hidden = [Item.of(memory) for memory in store.items(hidden=True)]
        self._read_up_to: defaultdict[str, int] = defaultdict(int)
        """For each turn, how many characters from its start have been read without a gap."""
        self._standing_for: defaultdict[str, dict[str, None]] = defaultdict(dict)

    def take(self, step: Step) -> None:
        """Turns that have changed since the plan are left to the next run."""
        ids = [each.turn.id for each in (*step.pieces, *step.recent)]
        latest = self._summaries.get(step.session)
        now = self._store.current([*ids, latest] if latest else ids)
        pieces, recent = (
            [each for each in own if now.get(each.turn.id) == each.turn]
            for own in (step.pieces, step.recent)
        )
        if pieces:
            work = self._summarise if step.is_summary else self._extract
            work(replace(step, pieces=pieces, recent=recent), now.get(latest or ""))

    def _extract(self, step: Step, summary: Memory | None) -> None:
        reply = self._model.complete(prompts.about(step, summary.content if summary else ""))
        dropped = Counter[str]()
        candidates = grounding.candidates_in(replies.read(reply, replies.Extraction), step, dropped)
        outcome = Update(self._store, self._items, candidates).decide(self._model)
        for candidate in candidates:
            self._standing_for[candidate.turns[0].id][outcome.standing_for[candidate.id]] = None
        unbroken = [each for each in step.pieces if self._read_up_to[each.turn.id] == each.start]
        added = outcome.added.values()
        batch = DerivedBatch(
            add=[Draft(id=each.id, content=each.text, derived=each.how) for each in added],
            read=[
                Reading(
                    source=grounding.source_of(each.turn),
                    items=list(self._standing_for[each.turn.id]),
                )
                for each in unbroken
                if each.is_last
            ],
        )
        if self._commit(batch, dropped + outcome.dropped):
            self._read_up_to.update((each.turn.id, each.end) for each in unbroken)
            self._ledger.turns += len(batch.read)
            self._ledger.turns_left -= len(batch.read)
            self._ledger.ended += len(outcome.ended)
            for candidate in added:
                self._items.add(candidate.as_memory())

    def _summarise(self, step: Step, earlier: Memory | None) -> None:
        """A summary rests on every turn that went into it. A full one stays, and another begins."""
        before = Item.of(earlier).how.sources if earlier else ()
        turns = self._store.current(source.id for source in before)
        if len(before) + len(step.pieces) > MAX_SOURCES or len(turns) < len(before):
            earlier, before, turns = None, (), {}
        new = [piece.turn for piece in step.pieces]
        reply = self._model.complete(prompts.about(step, earlier.content if earlier else ""))
        dropped, offered = Counter[str](), replies.read(reply, replies.Summary).summary
        text = grounding.supported_summary(offered, [*turns.values(), *new], dropped)
        if not text:
            raise replies.BadReply("The turns support no sentence of the summary.")
        how = Derivation(kind="summary", sources=(*before, *map(grounding.source_of, new)))
        draft, ids = Draft(id=new_id(), content=text, derived=how), {turn.id for turn in new}
        # One that a deleted turn has hidden would come back beside this one if that were restored.
        replaced = [
            item.memory.id
            for item in self._hidden
            if item.how.kind == "summary" and any(source.id in ids for source in item.how.sources)
        ]
        remove = [*replaced, *([earlier.id] if earlier else [])]
        if self._commit(DerivedBatch(add=[draft], remove=remove), dropped):
            self._summaries[step.session] = draft.id

    def _commit(self, batch: DerivedBatch, dropped: Counter[str]) -> bool:
        if not self._store.write(self._run, batch):
            return False
        derived = [draft.derived for draft in batch.add]
        self._ledger.dropped += dropped
        self._ledger.added.update(how.kind for how in derived)
        self._ledger.withheld.update(how.stance for how in derived if how.stance != "stated")
        return True
