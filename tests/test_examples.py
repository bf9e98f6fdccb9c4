"""Runs each example as a user would, with no network, and checks what it prints."""

import re

import pytest

from memory_adapters import Client
from tests.support.processes import ROOT, run_python

NEED_ARGUMENTS = {"locomo.py"}
PRINTS = {
    "authority.py": r"Order 7 is refunded.*refused: executor cited researcher.*allowed: .* lead",
    "autogen_agent.py": r"ada: What is my dog called.*> My dog is a beagle",
    "crewai_crew.py": r"planner was reminded of: 4 May, 900 euros\..*writer .* of: 4 May\.",
    "langchain_agent.py": r"ada: What is my dog called.*> My dog is a beagle.*bob: (?!.*beagle)",
    "langgraph_agent.py": r"ada on friday.*> I am allergic to walnuts.*bob on friday(?!.*walnuts)",
    "llamaindex_agent.py": r"> I keep bees on my roof\..*</memory>\nWhere do I keep my bees",
    "own_backend.py": r"\['Noor keeps bees'\]\n\d+ checks passed",
    "relay.py": r"(\w+ recalled what \w+ was told: [^\n]+\n.*){5}",
    "self_improving.py": r"1: bake at 190.*Best: Iteration 4 scored 1.0 with approach: bake at 220",
    "team.py": r"saw the finding: True\n.*saw the researcher's tip: False",
}

RUN_OFFLINE = """
import os, runpy, sys

def stay_on_this_machine(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event == "socket.connect" and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if host not in ("127.0.0.1", "::1", "localhost"):
        print(f"The example reached for {host}.", file=sys.stderr, flush=True)
        os._exit(1)  # A framework would swallow an exception.

sys.addaudithook(stay_on_this_machine)
sys.path.insert(0, os.path.dirname(script))
sys.argv = [script]
os.chdir(folder)
runpy.run_path(script, run_name="__main__")
"""


@pytest.fixture(scope="module", autouse=True)
def _model_is_downloaded():
    with Client(backend=":memory:") as client:
        client.store("The default model is fetched on first use.")


@pytest.mark.parametrize(
    "name", sorted({path.name for path in ROOT.glob("examples/*.py")} - NEED_ARGUMENTS)
)
def test_an_example_prints_what_it_promises(name, tmp_path):
    assert name in PRINTS, "Say in PRINTS what this example must print."
    output = run_python(
        RUN_OFFLINE,
        env={"CREWAI_STORAGE_DIR": str(tmp_path)},
        script=str(ROOT / "examples" / name),
        folder=str(tmp_path),
    )
    assert re.search(PRINTS[name], output, re.S), output
    assert not (tmp_path / "default.db").exists(), "It wrote to the user's own memories."
