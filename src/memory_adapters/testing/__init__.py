"""The suites that any backend and any adapter can be run against, under any test runner.

    @pytest.mark.parametrize("check", CHECKS, ids=str)
    def test_my_backend(check):
        check(MyBackend())

or `check_backend(MyBackend())`. Each check works in namespaces with new random names, and
forgets them afterwards. `ADAPTER_CHECKS` and `check_adapter` do the same for a `Driver`.
"""

from collections.abc import Callable, Iterable
from typing import Any
from unittest import SkipTest

from memory_adapters.protocols.backend import Backend
from memory_adapters.testing import adapters, basics, records, state
from memory_adapters.testing.check import Check
from memory_adapters.testing.driver import Chat, Driver

__all__ = ["ADAPTER_CHECKS", "CHECKS", "Chat", "Driver", "check_adapter", "check_backend"]

CHECKS: tuple[Check, ...] = tuple(
    each
    for module in (basics, records, state)
    for each in vars(module).values()
    if isinstance(each, Check)
)
"""Each check is called with a backend, and raises `unittest.SkipTest` if it does not apply."""

ADAPTER_CHECKS: tuple[adapters.AdapterCheck, ...] = tuple(
    each for each in vars(adapters).values() if isinstance(each, adapters.AdapterCheck)
)
"""Each check is called with a `Driver`, and raises `unittest.SkipTest` if the driver says so."""


def check_backend(backend: Backend) -> list[str]:
    """Run every check that applies to a backend.

    Args:
        backend: It may hold other data, which is left alone.

    Returns:
        The names of the checks that passed.

    Raises:
        AssertionError: Some checks failed. The message has a line for each.
    """
    return _run(CHECKS, backend)


def check_adapter(driver: Driver) -> list[str]:
    """Check every promise that adapters make, on the real framework. Call it outside an event loop.

    Args:
        driver: The adapter, and a function that holds a conversation with it.

    Returns:
        The names of the checks that passed.

    Raises:
        AssertionError: Some checks failed. The message has a line for each.
    """
    return _run(ADAPTER_CHECKS, driver)


def _run(checks: Iterable[Callable[[Any], None]], subject: object) -> list[str]:
    passed, failures = [], []
    for check in checks:
        try:
            check(subject)
        except SkipTest:
            continue
        except Exception as error:
            failures.append(f"{check}: {error!r}")
        else:
            passed.append(str(check))
    if failures:
        raise AssertionError("\n".join([f"{len(failures)} checks failed:", *failures]))
    return passed
