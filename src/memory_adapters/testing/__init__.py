"""A suite that any backend can be run against, under any test runner.

    @pytest.mark.parametrize("check", CHECKS, ids=str)
    def test_my_backend(check):
        check(MyBackend())

or `check_backend(MyBackend())`. Each check works in namespaces with new random names, and
forgets them afterwards.
"""

from unittest import SkipTest

from memory_adapters.protocols.backend import Backend
from memory_adapters.testing import basics, records, state
from memory_adapters.testing.check import Check

__all__ = ["CHECKS", "check_backend"]

CHECKS: tuple[Check, ...] = tuple(
    each
    for module in (basics, records, state)
    for each in vars(module).values()
    if isinstance(each, Check)
)
"""Each check is called with a backend, and raises `unittest.SkipTest` if it does not apply."""


def check_backend(backend: Backend) -> list[str]:
    """Run every check that applies to a backend.

    Args:
        backend: It may hold other data, which is left alone.

    Returns:
        The names of the checks that passed.

    Raises:
        AssertionError: Some checks failed. The message has a line for each.
    """
    passed, failures = [], []
    for check in CHECKS:
        try:
            check(backend)
        except SkipTest:
            continue
        except Exception as error:
            failures.append(f"{check}: {error!r}")
        else:
            passed.append(str(check))
    if failures:
        raise AssertionError("\n".join([f"{len(failures)} checks failed:", *failures]))
    return passed
