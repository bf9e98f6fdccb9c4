"""Installs the wheel into a new environment for each row of matrix.toml, and tests it there."""

import argparse
import os
import re
import shlex
import subprocess
import sys
import threading
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[1]
LOGS = ROOT / ".tools" / "matrix"
NO_PYTORCH = "torch<0"
"""It takes gigabytes, so no extra may bring it. No version meets this constraint."""
PLACES = ["postgres", "http"]
TEST_TOOLS = ["pytest>=8", "pytest-asyncio>=1"]


@dataclass
class Row:
    """matrix.toml explains the fields."""

    name: str
    oldest: bool
    show: list[str]
    tests: list[str]
    ci: bool
    extras: list[str] = field(default_factory=list)
    python: str = sys.executable
    beside: list[str] = field(default_factory=list)
    example: str | None = None
    needs: list[str] = field(default_factory=list)
    select: str = ""
    places: list[str] = field(default_factory=list)

    @property
    def differs(self) -> bool:
        """Whether it asks for anything but today's versions on this Python."""
        return self.oldest or bool(self.beside) or self.python != sys.executable


def read_rows() -> list[Row]:
    rows = []
    for name, table in tomllib.loads((ROOT / "scripts" / "matrix.toml").read_text()).items():
        in_ci = table.pop("ci", [])
        for age in table.pop("versions", ["oldest", "newest"]):
            rows.append(Row(f"{name}-{age}", age == "oldest", ci=age in in_ci, **table))
    return rows


class Environment:
    def __init__(self, folder: Path, log: Path) -> None:
        self.folder, self.log = folder, log
        self.variables = os.environ | {
            "VIRTUAL_ENV": str(folder / "venv"),
            "PYTHONPATH": "",  # The wheel is under test, not the source.
            # Compiling a framework takes longer than its tests, so rows share their bytecode.
            "PYTHONPYCACHEPREFIX": str(folder / "bytecode"),
            "PYTHONDONTWRITEBYTECODE": "",
        }

    def run(self, *command: str | Path) -> None:
        with self.log.open("a") as log:
            print("$", shlex.join(map(str, command)), file=log, flush=True)
            subprocess.run(
                command, cwd=ROOT, env=self.variables, stdout=log, stderr=log, check=True
            )

    def ending(self, lines: int) -> str:
        return "\n".join(self.log.read_text().splitlines()[-lines:])

    def install(self, *requirements: str, oldest: bool = False) -> None:
        """Add packages. It fails rather than change the version of one that is there."""
        pins = self.folder / "pins.txt"
        held = {name: it for name, it in self.versions().items() if name != "memory-adapters"}
        pins.write_text("\n".join([NO_PYTORCH, *map("==".join, held.items())]))
        resolution = "lowest-direct" if oldest else "highest"
        self.run("uv", "pip", "install", "-c", pins, "--resolution", resolution, *requirements)

    def versions(self) -> dict[str, str]:
        command = ["uv", "pip", "list", "--quiet", "--format", "freeze"]
        listed = subprocess.check_output(command, env=self.variables, text=True)
        return dict(line.split("==") for line in listed.splitlines())

    def pytest(self, patterns: list[str], select: str) -> str:
        """Give the counts from pytest's last line."""
        # A pattern that matches nothing is passed as it is, for pytest to refuse.
        files = [file for it in patterns for file in sorted(ROOT.glob(f"tests/{it}")) or [it]]
        options = ["-q", "--tb=short", "--disable-warnings", "-p", "no:cacheprovider", "-k", select]
        self.run(self.folder / "venv/bin/python", "-m", "pytest", *options, *files)
        return ", ".join(re.findall(r"\d+ (?:passed|skipped)", self.ending(1)))


def passes(wheel: Path, row: Row) -> bool:
    start, log = time.monotonic(), LOGS / f"{row.name}.log"
    log.write_text("")
    environment = Environment(wheel.parent / threading.current_thread().name, log)
    try:
        outcome = check(environment, wheel, row)
    except subprocess.CalledProcessError:
        print(f"FAILED {row.name}. The end of {log}:\n{environment.ending(40)}\n", flush=True)
        return False
    print(f"passed {row.name} in {time.monotonic() - start:.0f} s: {outcome}", flush=True)
    return True


def check(environment: Environment, wheel: Path, row: Row) -> str:
    """Give the versions that passed, and how many tests ran."""
    environment.run("uv", "venv", "--clear", "--python", row.python, environment.folder / "venv")
    if row.beside:
        environment.install(*row.beside)
    # uv takes the oldest versions only of requirements that it is given itself.
    bounds = ["-r", "pyproject.toml", *(f"--extra={extra}" for extra in row.extras)]
    wanted = f"{wheel}[{','.join(row.extras)}]"
    environment.install(wanted, *(bounds if row.oldest else ()), oldest=row.oldest)
    environment.install(*TEST_TOOLS)
    if row.example:
        environment.pytest(["test_examples.py"], f"[{row.example}]")
    versions = environment.versions()
    pinned = set((ROOT / "constraints.txt").read_text().split())
    if row.example and not row.differs and {f"{it}=={versions[it]}" for it in row.show} <= pinned:
        counts = "the example alone, as the main suite has these versions"
    else:
        if row.needs:
            environment.install(*row.needs)
        others = [f"not {place}" for place in PLACES if place not in row.places]
        counts = environment.pytest(row.tests, " and ".join(filter(None, [row.select, *others])))
        versions = environment.versions()
    return ", ".join(f"{name} {versions[name]}" for name in row.show) + f" ({counts})"


def main() -> None:
    rows = read_rows()
    parser = argparse.ArgumentParser(
        prog="scripts/matrix",
        description=__doc__,
        epilog=f"The rows: {', '.join(row.name for row in rows)}.",
    )
    parser.add_argument("rows", nargs="*", help="names or patterns, such as '*-oldest'")
    parser.add_argument("--ci", action="store_true", help="only the rows that CI runs")
    parser.add_argument("--jobs", type=int, default=1, help="how many rows to run at once")
    arguments = parser.parse_args()
    for pattern in arguments.rows:
        if not any(fnmatch(row.name, pattern) for row in rows):
            parser.error(f"No row matches {pattern!r}. --help lists them.")
    patterns = arguments.rows or ["*"]
    rows = [row for row in rows if any(fnmatch(row.name, pattern) for pattern in patterns)]
    rows = [row for row in rows if row.ci or not arguments.ci]

    LOGS.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as folder, ThreadPoolExecutor(arguments.jobs) as pool:
        subprocess.run(["uv", "build", "--quiet", "--wheel", "-o", folder], cwd=ROOT, check=True)
        (wheel,) = Path(folder).glob("*.whl")
        results = [*pool.map(partial(passes, wheel), rows)]
    print(f"{sum(results)} of {len(results)} rows passed.")
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
