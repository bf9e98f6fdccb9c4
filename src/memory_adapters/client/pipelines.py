"""Two ways to run agents over a task's namespaces: one after another, and again until better."""

import hashlib
import math
import threading
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from memory_adapters.client.client import scope_of
from memory_adapters.client.scope import state_key
from memory_adapters.client.teams import (
    AgentNamespace,
    Narrator,
    PipelineNamespaces,
    SharedNamespace,
)
from memory_adapters.core.validation import check_query, check_text, without_surrogates, wrong_type
from memory_adapters.errors import InvalidInput
from memory_adapters.protocols.messages import StateBatch

_ATTEMPTS_HANDED_ON = 5
_BEST_APPROACHES = 3
_COUNTER = state_key("pipeline", "iterations")


class _Pipeline:
    def __init__(self, namespaces: PipelineNamespaces, visualize: bool, title: str) -> None:
        self.ns = namespaces
        self.task_id = namespaces.task_id
        self.visualize = visualize
        self._title = title or self.task_id
        self._narrator = Narrator(visualize)
        namespaces._narrate(self._narrator)

    def _share(self, text: str, **details: Any) -> None:
        shared = self.ns.shared
        shared.store(
            without_surrogates(text), **({} if scope_of(shared).connection.text_only else details)
        )


class MultiAgentPipeline(_Pipeline):
    """Runs a task's agents in order, and shares each one's output with the later ones.

    Args:
        api_key: As for `Client`.
        task_id: Names the task's namespaces.
        roles: The agents' names. Others join when they are first run.
        visualize: Print each store and recall.
        title: The heading that is printed. The default is `task_id`.
        **options: `Client`'s keywords.
    """

    def __init__(
        self,
        api_key: str | None = None,
        task_id: str | None = None,
        roles: Iterable[str] = (),
        visualize: bool = True,
        title: str = "",
        **options: Any,
    ) -> None:
        super().__init__(PipelineNamespaces(api_key, task_id, roles, **options), visualize, title)

    def run(
        self, task: str, agents: Mapping[str, Callable[[str, AgentNamespace, SharedNamespace], Any]]
    ) -> dict[str, Any]:
        """Call `fn(task, own, shared)` for each role and function in `agents`, with this `task`.

        Returns:
            Each role's output. One that is not empty is also stored in the shared namespace.
        """
        if not isinstance(agents, Mapping):
            raise wrong_type("agents", "a dict from role to function", agents)
        for role, agent in agents.items():
            if not callable(agent):
                raise wrong_type(f"The agent {role!r}", "a function", agent)
        private = {role: self.ns[role] for role in agents}
        outputs = {}
        for role, agent in agents.items():
            self._narrator.heading(f"{self._title}: {role}")
            output = outputs[role] = agent(task, private[role], self.ns.shared)
            if output is not None and str(output).strip():
                self._share(str(output), speaker=role)
        self._narrator.table(self.ns.all_stats())
        return outputs


class _Attempt(NamedTuple):
    score: float
    iteration: int
    task: str
    text: str


class SelfImprovingPipeline(_Pipeline):
    """Hands each attempt at a task the earlier ones that scored highest.

    Attempts and their count outlast the process, except on a backend that cannot list.
    `api_key`, `task_id`, `visualize`, `title` and `options` are as for `MultiAgentPipeline`.
    """

    def __init__(
        self,
        api_key: str | None = None,
        task_id: str | None = None,
        visualize: bool = True,
        title: str = "",
        **options: Any,
    ) -> None:
        namespaces = PipelineNamespaces(api_key, task_id, ["learner"], **options)
        super().__init__(namespaces, visualize, title)
        self._own_attempts: list[_Attempt] = []
        self._own_count = 0
        self._counting = threading.Lock()

    def run_iteration(self, task: str, fn: Callable[..., Mapping[str, Any]]) -> dict[str, Any]:
        """Call `fn(task, context=[...])` with the best earlier attempts at `task`, and keep this.

        Returns:
            A dict of `iteration`, `approach`, `score`, `output` and `context_used`.

        Raises:
            InvalidInput: `fn` did not return a dict with an `approach` and a finite `score`.
        """
        self._narrator.heading(self._title)
        context = self._best(task, _ATTEMPTS_HANDED_ON)
        result = fn(task, context=list(context))
        approach, score = _read_result(result)
        iteration = self._count_one()
        notes = [
            f"{name.title()}: {result[name]}"
            for name in ("strength", "weakness")
            if result.get(name)
        ]
        text = "\n".join(
            [f"Iteration {iteration} scored {score} with approach: {approach}", *notes]
        )
        attempt = {"score": score, "iteration": iteration, "task": _fingerprint(task)}
        self._share(text, metadata={"attempt": attempt})
        if not scope_of(self.ns.shared).connection.has_records:
            self._own_attempts.append(_Attempt(score, iteration, _fingerprint(task), text))
        return {
            "iteration": iteration,
            "approach": result["approach"],
            "score": score,
            "output": result.get("output", ""),
            "context_used": context,
        }

    def best_approach(self, task: str) -> list[str]:
        """The three attempts at `task` that scored highest, best first."""
        return self._best(task, _BEST_APPROACHES)

    def finish(self, summary: str = "") -> None:
        """Print the closing tables, under the heading `summary`."""
        self._narrator.heading(summary or self._title)
        self._narrator.table(
            {"iteration": attempt.iteration, "score": attempt.score, "attempt": attempt.text}
            for attempt in self._attempts()
        )
        self._narrator.table(self.ns.all_stats())

    def _best(self, task: str, most: int) -> list[str]:
        """Among the attempts at this very wording of the task, or among all if it is new."""
        fingerprint, attempts = _fingerprint(task), self._attempts()
        relevant = [attempt for attempt in attempts if attempt.task == fingerprint] or attempts
        best = [attempt.text for attempt in sorted(relevant, reverse=True)[:most]]
        self.ns.shared._note_recall(task, len(best))
        return best

    def _attempts(self) -> list[_Attempt]:
        if not scope_of(self.ns.shared).connection.has_records:
            return self._own_attempts
        attempts = []
        for memory in self.ns.shared.list(where={"attempt": {"$ne": None}}):
            match memory.metadata["attempt"]:  # Other agents write to this namespace too.
                case {"score": float(score), "iteration": int(iteration), "task": str(task)}:
                    attempts.append(_Attempt(score, iteration, task, memory.content))
        return attempts

    def _count_one(self) -> int:
        if not scope_of(self.ns.shared).connection.has_state:
            with self._counting:
                self._own_count += 1
                return self._own_count
        state = scope_of(self.ns.shared).state("Counting iterations")
        while True:
            before = state.get(_COUNTER)
            count = int(before or 0) + 1
            if state.write(
                StateBatch(expect=[(_COUNTER, before)], put=[(_COUNTER, b"%d" % count)])
            ):
                return count


def _fingerprint(task: str) -> str:
    return hashlib.sha256(check_query(task, "task").encode()).hexdigest()[:16]


def _read_result(result: object) -> tuple[str, float]:
    if not isinstance(result, Mapping) or None in (result.get("approach"), result.get("score")):
        raise InvalidInput("The function must return a dict with 'approach' and 'score'.")
    try:
        score = float(result["score"])
    except (TypeError, ValueError, OverflowError):
        score = math.nan
    if not math.isfinite(score):
        raise InvalidInput(f"'score' must be a finite number, not {result['score']!r:.60}.")
    return check_text(without_surrogates(str(result["approach"])), "'approach'"), score
