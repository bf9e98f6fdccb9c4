"""Runs the model over the turns that it has not read: once, or again and again.

A run takes its steps within a budget. Each step changes the store once, or not at all.
"""

import logging
import math
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from memory_adapters.backends.http.wire import Rejected
from memory_adapters.client.client import Client
from memory_adapters.core.derivation import MAX_SOURCES, Derivation
from memory_adapters.core.derived_items import Item, Items
from memory_adapters.core.records import Memory, new_id
from memory_adapters.core.validation import check_count, wrong_type
from memory_adapters.distill import grounding, prompts
from memory_adapters.distill.chat_endpoint import Usage
from memory_adapters.distill.models import Estimate, FailedCall, Ledger, Model, Prices, tokens_in
from memory_adapters.distill.planning import Step, plan
from memory_adapters.distill.store import Store
from memory_adapters.distill.updating import Update
from memory_adapters.errors import AuthError, InvalidInput, QuotaExceeded
from memory_adapters.language.tokens import count_tokens
from memory_adapters.protocols.messages import DerivedBatch, Draft, Reading

Progress = Callable[[int, int], None]
_MAX_FAILED_CALLS_IN_A_ROW = 3
_SUMMARY_TOKENS = 250
_log = logging.getLogger(__name__)


class Distiller:
    """Derives facts, relations and summaries in a client's own namespace.

    Args:
        client: Names the namespace.
        llm: A `ChatEndpoint`, a LangChain chat model, or a function from a list of messages in
            OpenAI's form to the reply's text.
        max_calls: The most calls in one run; at least 2.
        max_tokens: About the most tokens in one run.
        prices: For the cost in estimates and ledgers.

    Raises:
        InvalidInput: An argument has the wrong type or size.
        Unsupported: The client's backend keeps only text.
    """

    def __init__(
        self,
        client: Client,
        llm: object,
        *,
        max_calls: int | None = None,
        max_tokens: int | None = None,
        prices: Prices | None = None,
    ) -> None:
        Store(client), Model(llm, None)  # Each run has its own; these refuse a bad argument now.
        self._client, self._llm, self._prices = client, llm, prices
        self._budget = _limit(max_calls, "max_calls"), _limit(max_tokens, "max_tokens")
        if self._budget[0] < 2:
            raise InvalidInput("max_calls must be at least 2: one to extract, and one to update.")
        if not isinstance(prices, Prices | None):
            raise wrong_type("prices", "Prices", prices)

    def estimate(self) -> Estimate:
        """Return what a run with no budget would take. It makes no call, and writes nothing."""
        return estimate(Store(self._client), self._prices)

    def run(self, progress: Progress | None = None) -> Ledger:
        """Read the turns that have not been read, as far as the budget goes.

        Args:
            progress: Called with the number of steps done, and their total.

        Returns:
            The ledger. Bad replies and failed calls do not raise: they are in its `failures`.
        """
        return self._run(progress, threading.Event())

    @contextmanager
    def in_background(
        self, every: float = 60, on_run: Callable[[Ledger], object] | None = None
    ) -> Iterator[None]:
        """Repeat the run on a thread, and log failures. Leaving the block lets the step finish.

        Args:
            every: The seconds between the end of a run and the next.
            on_run: Called with each run's ledger.
        """
        if not isinstance(every, int | float) or not 0 < every <= threading.TIMEOUT_MAX:
            raise InvalidInput("every must be a number of seconds above 0.")
        stop = threading.Event()

        def repeat() -> None:
            while not stop.is_set():
                try:
                    ledger = self._run(None, stop)
                    for failure in ledger.failures:
                        _log.warning("Distilling failed, and will be tried again: %s", failure)
                    if on_run:
                        on_run(ledger)
                except Exception:
                    _log.exception("Distilling failed, and will be tried again.")
                stop.wait(every)

        thread = threading.Thread(target=repeat, name="memory-adapters-distill", daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def _run(self, progress: Progress | None, stop: threading.Event) -> Ledger:
        started = time.perf_counter()
        store, model = Store(self._client), Model(self._llm, self._prices)
        with store.lease() as is_held:
            run = Run(store, model, *self._budget)
            model.ledger.stopped = run.work(progress, stop) if is_held else "another run is at work"
        model.ledger.seconds = time.perf_counter() - started
        return model.ledger


def _limit(value: int | None, name: str) -> float:
    return math.inf if value is None else check_count(value, name, 10**15)


def estimate(store: Store, prices: Prices | None) -> Estimate:
    steps = plan(store, Items(store.items()))
    usage = sum(map(likely_usage, steps), Usage())
    return Estimate(
        turns=sum(step.turns_ended for step in steps),
        most_calls=usage.calls,
        prompt_tokens=usage.prompt_tokens,
        completion_tokens=usage.completion_tokens,
        cost=prices.of(usage) if prices else None,
    )


def likely_usage(step: Step) -> Usage:
    """A guess, in which the facts are as long as their turns, and so is the request to compare."""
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
            if not self._affords(likely_usage(step)):  # So that no step is paid for and dropped.
                return "the next step would pass the budget"
            if not self._store.renew_lease():
                return "the derived items were erased, or another run took over"
            try:
                self._take(step)
                failed_calls = 0
            except (prompts.BadReply, FailedCall) as error:
                self._ledger.failures.append(f"From turn {step.pieces[0].turn.id}: {error}")
                # A model that refuses one text, or answers it badly, may do well on the next.
                is_up = isinstance(error, prompts.BadReply) or isinstance(error.__cause__, Rejected)
                failed_calls = 0 if is_up else failed_calls + 1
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
