"""The short runs. Each is a process of its own, because it forks."""

import subprocess
import sys
from itertools import islice

import pytest

from benchmarks.faults.audit import Broken, audit
from benchmarks.faults.workload import Contents, writes
from memory_adapters.core import limits
from tests.support.processes import ROOT


def rows_printed_by(module, *arguments):
    result = subprocess.run(
        [sys.executable, "-m", module, *arguments], cwd=ROOT, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return [line.strip("| ").split(" | ") for line in result.stdout.splitlines()[2:]]


def test_nothing_is_lost_on_sqlite():
    rows = rows_printed_by("benchmarks.faults", "--database=sqlite", "--kills=12", "--others=4")
    assert [row[1:3] for row in rows] == [
        ["kill -9", "12"],
        ["full disk", "4"],
        ["skewed clock", "4"],
        ["restore", "4"],
    ]


@pytest.mark.usefixtures("pooled")  # Skips where there is none.
def test_nothing_is_lost_on_postgres():
    rows = rows_printed_by("benchmarks.faults", "--database=postgres", "--kills=6", "--others=1")
    whole = {row[1]: row[4] for row in rows}
    assert (whole["cut before the commit"], whole["cut after the commit"]) == ("0", "1")
    assert whole.keys() > {"skewed clock", "restore", "failover behind PgBouncer"}


def test_the_audit_notices_a_lost_write_and_bytes_left_behind(sqlite_place):
    backend, (first, second) = sqlite_place.backend, islice(writes(1, Contents()), 2)
    first.run(backend)
    assert audit(backend, [first.after], Contents(), set()) == first.after
    with pytest.raises(Broken, match="lost"):
        audit(backend, [second.after], Contents(), set())
    with pytest.raises(Broken, match="still in the file"):
        audit(backend, [first.after], Contents(), first.after.texts())


@pytest.mark.skipif(sys.platform != "linux", reason="The caps and measures are Linux's.")
def test_every_limit_holds_under_caps():
    tried = {row[0] for row in rows_printed_by("benchmarks.faults.limits", "--quick")}
    assert tried == {name for name in vars(limits) if name.startswith("MAX_")}
