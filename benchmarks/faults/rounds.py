"""One round: fork a writer from this warm process, strike it with a fault, audit the store."""

import os
import random
import resource
import signal
import sqlite3
import subprocess
import time
import traceback
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice
from typing import NoReturn

from benchmarks.faults.audit import Broken, audit
from benchmarks.faults.workload import Contents, writes
from memory_adapters import BackendUnavailable

_MAX_WRITES = 10_000  # A writer that no fault has stopped by then never will be.
_GAVE_OUR_ERROR = 3


@dataclass
class Fault:
    strike: Callable[[int], None] = lambda pid: None
    """Runs at a random moment of the writer's work."""
    prepare: Callable[[random.Random], None] = lambda chance: None
    """Runs in the writer before it starts."""
    mend: Callable[[], None] = lambda: None
    exit_code: int = _GAVE_OUR_ERROR
    back_up: Callable[[], Callable[[], object]] | None = None
    """Runs before the round, and returns what puts the database back to that moment."""


def kill() -> Fault:
    return Fault(strike=lambda pid: os.kill(pid, signal.SIGKILL), exit_code=-signal.SIGKILL)


def skewed_clock() -> Fault:
    """Each writer's clock is wrong by another amount, up to an hour either way."""

    def skew(chance: random.Random) -> None:
        offset, true = chance.choice([2, 3600]) * chance.randint(-(10**9), 10**9), time.time_ns
        time.time_ns = lambda: true() + offset

    return replace(kill(), prepare=skew)


def sqlite_restore(path: str) -> Fault:
    def back_up() -> Callable[[], None]:
        with closing(sqlite3.connect(path)) as live:
            live.execute("VACUUM INTO ?", [f"{path}.backup"])
        return restore

    def restore() -> None:
        with (
            closing(sqlite3.connect(f"{path}.backup")) as copy,
            closing(sqlite3.connect(path)) as live,
        ):
            copy.backup(live)
        os.remove(f"{path}.backup")

    return replace(kill(), back_up=back_up)


def postgres_restore(server, url: str) -> Fault:
    def back_up() -> Callable[[], object]:
        dump = subprocess.check_output([server.programs / "pg_dump", "-Fc", url])
        restore = [server.programs / "pg_restore", "--clean", "--single-transaction", "-d", url]
        return lambda: subprocess.run(restore, input=dump, check=True)

    return replace(kill(), back_up=back_up)


def failover(server) -> Fault:
    def back_up() -> Callable[[], None]:
        server.make_standby()
        return server.fail_over

    return replace(kill(), back_up=back_up)


def full_disk() -> Fault:
    """The kernel refuses to write past a random size in any file."""

    def limit_files(chance: random.Random) -> None:
        size = chance.randrange(40_000, 200_000)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    return Fault(prepare=limit_files)


def restart(server) -> Fault:
    return Fault(strike=lambda _: server.stop(), mend=server.start)


def cut(proxy, when: str) -> Fault:
    return Fault(strike=lambda _: setattr(proxy, "cut", when))


class Trial:
    """Rounds on one store, which carries on from each to the next."""

    def __init__(self, backend: str, seed: int) -> None:
        self._backend = backend
        self._chance = random.Random(seed)
        self._contents = Contents()
        # Unharmed writes first, which load all that the forked writers will need.
        for write in islice(writes(seed, self._contents), 20):
            write.run(backend)
            self._contents = write.after

    def round(self, fault: Fault, tally: Counter) -> None:
        if fault.back_up:
            # The audit of these writes leaves this process with indexes of what is then undone.
            go_back, contents = fault.back_up(), self._contents
            self.round(kill(), Counter())
            go_back()
            self._contents = contents
        seed = self._chance.getrandbits(64)
        acknowledged = self._strike_a_writer(fault, seed)
        *done, struck = islice(writes(seed, self._contents), acknowledged + 1)
        erased = {text for write in done for text in write.before.texts() - write.after.texts()}
        allowed = [struck.before, struck.after]
        self._contents = audit(self._backend, allowed, self._contents, erased)
        tally["acknowledged"] += acknowledged
        tally["whole" if self._contents == struck.after else "absent"] += 1
        tally[f"struck {struck.kind}"] += 1

    def _strike_a_writer(self, fault: Fault, seed: int) -> int:
        """Return the number of writes that it saw return."""
        reading, writing = os.pipe()
        pid = os.fork()
        if not pid:
            self._write_until_struck(fault, seed, writing)
        os.close(writing)
        with open(reading, "rb", buffering=0) as receipts:
            # Timed by the writer's own pace, so that a slow machine is struck in the same places.
            received, pace = receipts.read(1), 0.0
            for _ in range(self._chance.randint(1, 4)):
                started = time.monotonic()
                received += receipts.read(1)
                pace = max(pace, time.monotonic() - started)
            time.sleep(self._chance.uniform(0, 2 * pace))
            fault.strike(pid)
            received += receipts.readall()
        exit_code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        fault.mend()
        if exit_code != fault.exit_code:
            raise Broken(f"The writer ended with {exit_code}, not {fault.exit_code}.")
        return len(received) - 1

    def _write_until_struck(self, fault: Fault, seed: int, receipts: int) -> NoReturn:
        exit_code = 0
        try:
            os.write(receipts, b">")
            fault.prepare(random.Random(seed))
            # An open client keeps the connection, as in a real program.
            with self._contents.client(self._backend, "bystander"):
                for write in islice(writes(seed, self._contents), _MAX_WRITES):
                    write.run(self._backend)
                    os.write(receipts, b".")
        except BackendUnavailable:
            exit_code = _GAVE_OUR_ERROR
        except BaseException:
            traceback.print_exc()
            exit_code = 1
        finally:
            os._exit(exit_code)
