"""Runs each example as a user would, with no network, and checks what it prints."""

import re

import pytest

from tests.support.processes import ROOT, run_script_offline

NEED_ARGUMENTS = {"locomo.py"}
REMEMBERS = r"ada: What is my dog called.*My dog is a beagle"
PRINTS = {
    "adk_agent.py": REMEMBERS,
    "ag2_agent.py": REMEMBERS,
    "agent_framework_agent.py": REMEMBERS,
    "openai_agents_agent.py": REMEMBERS,
    "pydantic_ai_agent.py": REMEMBERS,
    "authority.py": r"Order 7 is refunded.*refused: executor cited researcher.*allowed: .* lead",
    "autogen_agent.py": REMEMBERS,
    "crewai_crew.py": r"planner was reminded of: 4 May, 900 euros\..*writer .* of: 4 May\.",
    "langchain_agent.py": r"ada: What is my dog called.*My dog is a beagle.*bob: (?!.*beagle)",
    "langgraph_agent.py": r"ada on friday.*I am allergic to walnuts.*bob on friday(?!.*walnuts)",
    "llamaindex_agent.py": r"I keep bees on my roof\..*</memory>\s+Where do I keep my bees",
    "own_backend.py": r"\['Noor keeps bees'\]\n\d+ checks passed",
    "relay.py": r"(\w+ recalled what \w+ was told: [^\n]+\n.*){10}",
    "self_improving.py": r"1: bake at 190.*Best: Iteration 4 scored 1.0 with approach: bake at 220",
    "support_agent.py": r"agent: Please do not send card.*3 Oak Road.*bob: (?!.*Oak Road)",
    "team.py": r"saw the finding: True\n.*saw the researcher's tip: False",
}


@pytest.mark.usefixtures("downloaded_model")
@pytest.mark.parametrize(
    "name", sorted({path.name for path in ROOT.glob("examples/*.py")} - NEED_ARGUMENTS)
)
def test_an_example_prints_what_it_promises(name, tmp_path):
    assert name in PRINTS, "Say in PRINTS what this example must print."
    output = run_script_offline(ROOT / "examples" / name, tmp_path)
    assert re.search(PRINTS[name], output, re.S), output
    assert not (tmp_path / "default.db").exists(), "It wrote to the user's own memories."
