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


def check_backend(backend: Backend) -> list[str]:
    """Run each check that applies, and return their names. Raise AssertionError if any fails."""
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
