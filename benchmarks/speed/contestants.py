"""The systems that are timed, the peers' environment, and the processes that they run in."""

import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path

from benchmarks.speed.systems import TOP_K
from memory_adapters.engine.embedding.model_files import DEFAULT_MODEL, files_from_hub

_ROOT = Path(__file__).parents[2]
_REQUIREMENTS = Path(__file__).with_name("peers.txt")
_NO_TELEMETRY = {
    "ANONYMIZED_TELEMETRY": "false",
    "HF_HUB_OFFLINE": "1",
    "LANGSMITH_TRACING": "false",
    "MEM0_TELEMETRY": "false",
    "ORT_DISABLE_TELEMETRY": "1",
}


@dataclass(frozen=True, eq=False)
class Contestant:
    name: str
    title: str
    module: str
    is_peer: bool = True
    environment: dict[str, str] = field(default_factory=dict)


OURS = Contestant("ours", "memory_adapters", "ours", is_peer=False)
BARE = Contestant("bare", "The model alone", "bare", is_peer=False)
PEERS = (
    Contestant("mempalace", "MemPalace", "mempalace"),
    Contestant(
        "mempalace-exact",
        "MemPalace, sqlite_exact",
        "mempalace",
        environment={"MEMPALACE_BACKEND": "sqlite_exact"},
    ),
    Contestant("langgraph", "LangGraph's store", "langgraph"),
    Contestant("mem0", "Mem0", "mem0"),
)


def peers_python(work):
    """Install the peers, unless this folder has them."""
    folder = work / "peers"
    python, installed = folder / "bin" / "python", folder / "installed.txt"
    shared = (f"{name}=={version(name)}\n" for name in ("numpy", "onnxruntime", "tokenizers"))
    wanted = _REQUIREMENTS.read_text() + "".join(shared)
    if not (installed.exists() and installed.read_text() == wanted):
        uv = [sys.executable, "-m", "uv", "-q"]
        subprocess.run([*uv, "venv", "--clear", "--python", sys.executable, folder], check=True)
        install = [*uv, "pip", "install", "--python", python, "-r", "-"]
        subprocess.run(install, input=wanted, text=True, check=True)
        installed.write_text(wanted)
    return python


class Worker:
    """A system at work on one store, for the length of a `with` block."""

    def __init__(self, contestant, location, work):
        self._contestant = contestant
        self._log = work / f"{contestant.name}.log"
        python = peers_python(work) if contestant.is_peer else sys.executable
        self._command = [python, "-m", "benchmarks.speed.worker", contestant.module, location]
        self._environment = os.environ | _NO_TELEMETRY | contestant.environment
        # Start-up is timed with compiled modules, as an installed package has them.
        self._environment.pop("PYTHONDONTWRITEBYTECODE", None)
        self._environment["PYTHONPYCACHEPREFIX"] = str(work / "bytecode")
        if contestant is not OURS:
            files = files_from_hub(DEFAULT_MODEL)
            self._command += [files.graph, files.tokenizer]
            self._environment["HOME"] = str(work / "home")  # They keep settings there.

    def __enter__(self):
        with self._log.open("a") as log:
            self._process = subprocess.Popen(
                self._command,
                cwd=_ROOT,
                env=self._environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        return self

    def __exit__(self, *_):
        self._process.communicate()

    def time(self, method, *arguments):
        """The seconds that the call took, as the worker saw it."""
        print(json.dumps([method, *arguments]), file=self._process.stdin, flush=True)
        answer = self._process.stdout.readline()
        if not answer:
            raise RuntimeError(f"{self._contestant.title} failed:\n{self._log.read_text()[-2000:]}")
        seconds, result = json.loads(answer)
        if method == "search" and self._contestant is not BARE and not 0 < len(result) <= TOP_K:
            raise RuntimeError(f"{self._contestant.title} gave {len(result)} hits.")
        return seconds

    def peak_megabytes(self):
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) * 1024 / 1e6
