"""Runs the model over the turns that it has not read, within a budget."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from memory_adapters.client.client import Client
from memory_adapters.core.derived_items import Items
from memory_adapters.core.validation import check_count, wrong_type
from memory_adapters.distill import prompts
from memory_adapters.distill.chat_endpoint import Usage
from memory_adapters.distill.lease import Lease
from memory_adapters.distill.ledger import (
    Estimate,
    FailedCall,
    Ledger,
    MeteredModel,
    Prices,
    tokens_in,
)
from memory_adapters.distill.models import as_model
from memory_adapters.distill.planning import Step, plan
from memory_adapters.distill.replies import BadReply
from memory_adapters.distill.steps import Worker
from memory_adapters.distill.store import Store
from memory_adapters.errors import AuthError, InvalidInput, QuotaExceeded
from memory_adapters.language.tokens import count_tokens

Progress = Callable[[int, int], None]
"""Called with the number of steps done, and their total."""

_FAILED_CALLS_IN_A_ROW = 3
_SUMMARY_TOKENS = 250
_NO_LIMIT = 10**15

_log = logging.getLogger(__name__)


class Distiller:
    """Derives facts, relations and summaries in a client's own namespace.

    `llm` is a `ChatEndpoint`, a LangChain chat model, or a function from a list of messages in
    OpenAI's form to the reply's text. `max_calls` and `max_tokens` bound each run.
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
        self._store, self._model = Store(client), as_model(llm)
        self._max_calls = _limit(max_calls, "max_calls")
        self._max_tokens = _limit(max_tokens, "max_tokens")
        if self._max_calls < 2:
            raise InvalidInput("max_calls must be at least 2: one to extract, and one to update.")
        if not isinstance(prices, Prices | None):
            raise wrong_type("prices", "Prices", prices)
        self._prices = prices

    def estimate(self) -> Estimate:
        """What a run with no budget would take. It makes no call, and writes nothing."""
        return estimate(self._store, self._prices)

    def run(self, progress: Progress | None = None) -> Ledger:
        """Bad replies and failed calls do not raise: they are in the ledger's `failures`."""
        return self._run(progress, threading.Event())

    @contextmanager
    def in_background(
        self, every: float = 60, on_run: Callable[[Ledger], object] | None = None
    ) -> Iterator[None]:
        """Run now and then again after each pause of `every` seconds, on a thread.

        Leaving the block waits for the step in hand. Failures are logged as warnings.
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
        started, lease = time.perf_counter(), Lease(self._store)
        ledger = Ledger(cost=0.0 if self._prices else None)
        with lease.held() as is_held:
            items, steps = _survey(self._store)
            ledger.turns_left = sum(step.turns_ended for step in steps)
            if is_held:
                model = MeteredModel(self._model, ledger, self._prices)
                worker = Worker(self._store, lease.run, items, model, ledger)
                ledger.stopped = self._work(worker, steps, lease, ledger, progress, stop)
            else:
                ledger.stopped = "another run is at work"
        ledger.seconds = time.perf_counter() - started
        return ledger

    def _work(
        self,
        worker: Worker,
        steps: Sequence[Step],
        lease: Lease,
        ledger: Ledger,
        progress: Progress | None,
        stop: threading.Event,
    ) -> str | None:
        """Return the reason for stopping early, if there is one."""
        failed_calls = 0
        for done, step in enumerate(steps):
            if progress:
                progress(done, len(steps))
            if stop.is_set():
                return "asked to stop"
            if not self._affords(step, ledger):
                return "the next step would pass the budget"
            if not lease.renew():
                return "the derived items were erased, or another run took over"
            try:
                worker.take(step)
                failed_calls = 0
            except (BadReply, FailedCall) as error:
                ledger.failures.append(f"From turn {step.pieces[0].turn.id}: {error}")
                failed_calls = failed_calls + 1 if isinstance(error, FailedCall) else 0
                is_final = isinstance(error.__cause__, AuthError | QuotaExceeded)
                if is_final or failed_calls == _FAILED_CALLS_IN_A_ROW:
                    return "the model cannot be used"
        if progress:
            progress(len(steps), len(steps))
        return None

    def _affords(self, step: Step, ledger: Ledger) -> bool:
        """A step is begun only if it can be finished, so that nothing paid for is thrown away."""
        usage = _likely_usage(step)
        return (
            ledger.calls + usage.calls <= self._max_calls
            and ledger.tokens + usage.tokens <= self._max_tokens
        )


def _limit(value: int | None, name: str) -> int:
    return _NO_LIMIT if value is None else check_count(value, name, _NO_LIMIT)


def _survey(store: Store) -> tuple[Items, list[Step]]:
    items = Items(store.items())
    return items, plan(store.turns(), store.distilled(), items)


def _likely_usage(step: Step) -> Usage:
    """It takes the facts to be as long as their turns, and their update to be about as long."""
    prompt = tokens_in(prompts.about(step, "")) + _SUMMARY_TOKENS
    if step.is_summary:
        return Usage(1, prompt, _SUMMARY_TOKENS)
    text = sum(count_tokens(piece.text) for piece in step.pieces)
    update = tokens_in(prompts.to_update([], []), prompts.UPDATE_TOOLS) + text
    return Usage(2, prompt + update, text + text // 4)


def estimate(store: Store, prices: Prices | None) -> Estimate:
    _, steps = _survey(store)
    usage = sum(map(_likely_usage, steps), Usage())
    return Estimate(
        turns=sum(step.turns_ended for step in steps),
        most_calls=usage.calls,
        prompt_tokens=usage.prompt_tokens,
        completion_tokens=usage.completion_tokens,
        cost=prices.of(usage) if prices else None,
    )
