"""Runs the model over the turns that it has not read: once, or again and again."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from memory_adapters.client.client import Client
from memory_adapters.core.derived_items import Items
from memory_adapters.core.validation import check_count, wrong_type
from memory_adapters.distill.chat_endpoint import Usage
from memory_adapters.distill.ledger import Estimate, Ledger, Prices
from memory_adapters.distill.models import Model
from memory_adapters.distill.planning import plan
from memory_adapters.distill.run import Progress, Run, likely_usage
from memory_adapters.distill.store import Store
from memory_adapters.errors import InvalidInput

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
