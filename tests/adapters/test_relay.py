"""What an agent of one framework was told, an agent of any other has, in another process."""

import importlib
from itertools import product

import pytest

from tests.support.places import Place
from tests.support.processes import ROOT, run_python

FRAMEWORKS = ["langchain", "langgraph", "crewai", "autogen", "llamaindex"]
EXAMPLES = str(ROOT / "examples")
QUESTION = "Where do I keep my bees?"

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def fact_for(writer, reader):
    return (
        f"I keep my bees on the roof of block {FRAMEWORKS.index(writer)}{FRAMEWORKS.index(reader)}."
    )


@pytest.fixture(scope="module")
def told(tmp_path_factory):
    """A store in which another process has told each pair's own user a fact."""
    folder = tmp_path_factory.mktemp("relay")
    place = Place(str(folder / "memory.db"))
    run_python(
        """
        import sys
        sys.path.insert(0, examples)
        import relay
        for writer, user, fact in jobs:
            getattr(relay, writer)(fact, user_id=user, **options)
        """,
        env={"CREWAI_STORAGE_DIR": str(folder)},
        examples=EXAMPLES,
        jobs=[(pair[0], "-".join(pair), fact_for(*pair)) for pair in product(FRAMEWORKS, repeat=2)],
        options=place.options,
    )
    return place


@pytest.mark.parametrize(("writer", "reader"), list(product(FRAMEWORKS, repeat=2)))
def test_the_relay_holds(told, writer, reader, monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.setenv("CREWAI_STORAGE_DIR", str(tmp_path))
    user, fact = f"{writer}-{reader}", fact_for(writer, reader)
    first = next(told.client(user).list())
    assert (first.speaker, first.content) == ("user", fact)

    ask = getattr(importlib.import_module("relay"), reader)
    prompt = ask(QUESTION, user_id=user, **told.options)
    assert f"> {fact}" in prompt
    assert prompt.count("on the roof") == prompt.count("<memory>") == 1
