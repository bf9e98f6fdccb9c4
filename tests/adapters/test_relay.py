"""What an agent of one framework was told, an agent of any other has, in another process."""

import importlib

import pytest

from tests.support.drivers import FRAMEWORKS
from tests.support.places import Place
from tests.support.processes import ROOT, run_python

EXAMPLES = str(ROOT / "examples")
QUESTION = "Where do I keep my bees?"

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def fact_of(writer):
    return f"I keep my bees on the roof of block {FRAMEWORKS.index(writer)}."


@pytest.fixture(scope="module")
def told(tmp_path_factory):
    """A store in which another process has told each framework's own user a fact."""
    folder = tmp_path_factory.mktemp("relay")
    place = Place(str(folder / "memory.db"))
    run_python(
        """
        import sys
        sys.path.insert(0, examples)
        import relay
        for writer, fact in jobs:
            getattr(relay, writer)(fact, user_id=writer, **options)
        """,
        env={"CREWAI_STORAGE_DIR": str(folder)},
        examples=EXAMPLES,
        jobs=[(writer, fact_of(writer)) for writer in FRAMEWORKS],
        options=place.options,
    )
    return place


@pytest.mark.parametrize("writer", FRAMEWORKS)
@pytest.mark.parametrize("reader", FRAMEWORKS)
def test_the_relay_holds(told, writer, reader, monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.setenv("CREWAI_STORAGE_DIR", str(tmp_path))
    user, fact = writer, fact_of(writer)
    first = next(told.client(user).list())
    assert (first.speaker, first.content) == ("user", fact)

    ask = getattr(importlib.import_module("relay"), reader)
    prompt = ask(QUESTION, user_id=user, read_only=True, **told.options)
    assert f"> {fact}" in prompt
    assert prompt.count("on the roof") == prompt.count("<memory>") == 1
