import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[2]
BENCHMARK_DATA = Path(os.environ.get("BENCHMARK_DATA", ROOT.parent / "shared" / "data"))


def start_python(code, *, env=None, **variables):
    """Start code in a new process, where each keyword is a variable."""
    prelude = f"import json; globals().update(json.loads({json.dumps(variables)!r}))\n"
    return subprocess.Popen(
        [sys.executable, "-c", prelude + textwrap.dedent(code)],
        cwd=ROOT,
        env=os.environ | (env or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def output_of(process, returncode=0):
    try:
        output, errors = process.communicate(timeout=300)
    finally:
        process.kill()
    assert process.returncode == returncode, errors
    return output


def run_python(code, **variables):
    """Run code in a new process, and return what it printed."""
    return output_of(start_python(code, **variables))


def run_script_offline(script, folder):
    """Run a user's script in a new process in this folder, and return what it printed."""
    code = "from tests.support.offline import run_offline; run_offline(script, folder)"
    env = {"CREWAI_STORAGE_DIR": str(folder)}
    return run_python(code, env=env, script=str(script), folder=str(folder))
