"""Carries out a run's steps within its budget. Each changes the store once, or not at all."""

import threading
from collections import Counter, defaultdict
from collections.abc import Callable

from memory_adapters.backends.http.wire import Rejected
from memory_adapters.core.derivation import MAX_SOURCES, Derivation
from memory_adapters.core.derived_items import Item, Items
from memory_adapters.core.records import Memory, new_id
from memory_adapters.distill import grounding, prompts
from memory_adapters.distill.chat_endpoint import Usage
from memory_adapters.distill.models import FailedCall, Model, tokens_in
from memory_adapters.distill.planning import Step, plan
from memory_adapters.distill.store import Store
from memory_adapters.distill.updating import Update
from memory_adapters.errors import AuthError, QuotaExceeded
from memory_adapters.language.tokens import count_tokens
from memory_adapters.protocols.messages import DerivedBatch, Draft, Reading

Progress = Callable[[int, int], None]
_MAX_FAILED_CALLS_IN_A_ROW = 3
_SUMMARY_TOKENS = 250


def likely_usage(step: Step) -> Usage:
    """It takes the facts to be as long as their turns, and their update to be about as long."""
    prompt = tokens_in(prompts.to_read(step, "")) + _SUMMARY_TOKENS
    if step.is_summary:
        return Usage(1, prompt, _SUMMARY_TOKENS)
    text = sum(count_tokens(piece.text) for piece in step.pieces)
    update = tokens_in(prompts.to_update([], []), prompts.UPDATE_TOOLS) + text
    return Usage(2, prompt + update, text + text // 4)


class Run:
    def __init__(self, store: Store, model: Model, max_calls: float, max_tokens: float) -> None:
        self._store, self._model, self._ledger = store, model, model.ledger
        self._max_calls, self._max_tokens = max_calls, max_tokens
        self._items = Items(store.items())
        self._steps = plan(store, self._items)
        self._ledger.turns_left = sum(step.turns_ended for step in self._steps)
        summaries = (item for item in self._items.by_id.values() if item.how.kind == "summary")
        self._summaries = {item.memory.session: item.memory.id for item in summaries}
        self._hidden = [Item.of(memory) for memory in store.items(hidden=True)]
        self._read_up_to: defaultdict[str, int] = defaultdict(int)
        """For each turn, how many characters from its start have been read without a gap."""
        self._items_of_turn: defaultdict[str, dict[str, None]] = defaultdict(dict)

    def work(self, progress: Progress | None, stop: threading.Event) -> str | None:
        """Return the reason for stopping early, if there is one."""
        failed_calls, progress = 0, progress or (lambda done, total: None)
        for done, step in enumerate(self._steps):
            progress(done, len(self._steps))
            if stop.is_set():
                return "asked to stop"
            if not self._affords(likely_usage(step)):  # What is paid for is never thrown away.
                return "the next step would pass the budget"
            if not self._store.renew_lease():
                return "the derived items were erased, or another run took over"
            try:
                self._take(step)
                failed_calls = 0
            except (prompts.BadReply, FailedCall) as error:
                self._ledger.failures.append(f"From turn {step.pieces[0].turn.id}: {error}")
                # A model that refuses one text, or answers it badly, may do well on the next.
                is_down = isinstance(error, FailedCall) and not isinstance(
                    error.__cause__, Rejected
                )
                failed_calls = failed_calls + 1 if is_down else 0
                is_final = isinstance(error.__cause__, AuthError | QuotaExceeded)
                if is_final or failed_calls == _MAX_FAILED_CALLS_IN_A_ROW:
                    return "the model cannot be used"
        progress(len(self._steps), len(self._steps))
        return None

    def _affords(self, more: Usage) -> bool:
        calls, tokens = self._ledger.calls + more.calls, self._ledger.tokens + more.tokens
        return calls <= self._max_calls and tokens <= self._max_tokens

    def _take(self, step: Step) -> None:
        """Turns that have changed since the plan are left to the next run."""
        ids = [each.turn.id for each in (*step.pieces, *step.recent)]
        latest = self._summaries.get(step.pieces[0].turn.session)
        now = self._store.current([*ids, latest] if latest else ids)
        pieces, recent = (
            [each for each in own if now.get(each.turn.id) == each.turn]
            for own in (step.pieces, step.recent)
        )
        if pieces:
            work = self._summarise if step.is_summary else self._extract
            work(step._replace(pieces=pieces, recent=recent), now.get(latest or ""))

    def _extract(self, step: Step, summary: Memory | None) -> None:
        reply = self._model.complete(prompts.to_read(step, summary.content if summary else ""))
        offered = prompts.validated(prompts.json_in(reply), prompts.Extraction)
        dropped = Counter[str]()
        candidates = grounding.candidates_in(offered, step, dropped)
        update = Update(self._store, self._items, candidates, dropped)
        update.decide(self._model, lambda: self._affords(Usage(1)))
        for candidate in candidates:
            self._items_of_turn[candidate.turns[0].id][update.kept_as[candidate.id]] = None
        unbroken = [each for each in step.pieces if self._read_up_to[each.turn.id] == each.start]
        added = update.added.values()
        drafts = [Draft(id=each.id, content=each.text, derived=each.how) for each in added]
        finished = [grounding.source_of(each.turn) for each in unbroken if each.is_last]
        read = [Reading(source=each, items=[*self._items_of_turn[each.id]]) for each in finished]
        if self._commit(DerivedBatch(add=drafts, read=read), dropped):
            self._read_up_to.update((each.turn.id, each.end) for each in unbroken)
            self._ledger.turns += len(read)
            self._ledger.turns_left -= len(read)
            self._ledger.ended += len(update.ended)
            for candidate in added:
                self._items.add(candidate.as_memory())

    def _summarise(self, step: Step, earlier: Memory | None) -> None:
        """A summary rests on every turn that went into it. A full one stays, and another begins."""
        before = Item.of(earlier).how.sources if earlier else ()
        turns = self._store.current(source.id for source in before)
        if len(before) + len(step.pieces) > MAX_SOURCES or len(turns) < len(before):
            earlier, before, turns = None, (), {}
        new = [piece.turn for piece in step.pieces]
        reply = self._model.complete(prompts.to_read(step, earlier.content if earlier else ""))
        offered = prompts.validated(prompts.json_in(reply), prompts.Summary).summary
        dropped = Counter[str]()
        text = grounding.supported_summary(offered, [*turns.values(), *new], dropped)
        if not text:
            raise prompts.BadReply("The turns support no sentence of the summary.")
        how = Derivation(kind="summary", sources=(*before, *map(grounding.source_of, new)))
        draft, ids = Draft(id=new_id(), content=text, derived=how), {turn.id for turn in new}
        # A summary that a deleted turn hides would come back beside this one with that turn.
        replaced = [
            item.memory.id
            for item in self._hidden
            if item.how.kind == "summary" and any(source.id in ids for source in item.how.sources)
        ]
        remove = [*replaced, *([earlier.id] if earlier else [])]
        if self._commit(DerivedBatch(add=[draft], remove=remove), dropped):
            self._summaries[step.pieces[0].turn.session] = draft.id

    def _commit(self, batch: DerivedBatch, dropped: Counter[str]) -> bool:
        if not self._store.write(batch):
            return False
        derived = [draft.derived for draft in batch.add]
        self._ledger.dropped += dropped
        self._ledger.added.update(how.kind for how in derived)
        self._ledger.withheld.update(how.stance for how in derived if how.stance != "stated")
        return True
