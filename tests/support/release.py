"""Runs the first release's own code, taken from this repository's history."""

import atexit
import os
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import pytest

from tests.support.processes import ROOT, output_of, start_python

RELEASED_COMMIT = "aafd7ad3173988cf597e7f96f31e7843300272bb"


@cache
def release_folder():
    """A temporary folder with the release's `src` and `tests`."""
    archive = subprocess.run(
        ["git", "-C", ROOT, "archive", RELEASED_COMMIT, "src", "tests"], capture_output=True
    )
    if archive.returncode:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"THE RELEASE IS NOT TESTED: it needs a full clone. {archive.stderr.decode()}")
    folder = Path(tempfile.mkdtemp(prefix="release-"))
    atexit.register(shutil.rmtree, folder)
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return folder


def release_environment():
    """Variables under which a new Python process imports the release as `memory_adapters`."""
    return {"PYTHONPATH": str(release_folder() / "src")}


def start_release(code, **variables):
    """`start_python`, where `memory_adapters` and `tests` are the release's."""
    prelude = (
        "import sys, textwrap; sys.path.insert(0, _folder); import memory_adapters\n"
        "assert memory_adapters.__file__.startswith(_folder), memory_adapters.__file__\n"
        "exec(textwrap.dedent(_code))"
    )
    folder = str(release_folder())
    return start_python(prelude, env=release_environment(), _folder=folder, _code=code, **variables)


def run_release(code, **variables):
    """Run code on the release in a new process, and return what it printed."""
    return output_of(start_release(code, **variables))
