"""What holds for every LangChain adapter."""

import pytest
from langchain_core.load import dumps

from memory_adapters import langchain
from tests.support.processes import run_python

ADAPTERS = {
    "classic": langchain.BecomerMemory,
    "middleware": langchain.BecomerMiddleware,
    "retriever": langchain.BecomerRetriever,
    "history": lambda **options: langchain.BecomerChatMessageHistory("s1", **options),
    "tools": lambda **options: langchain.memory_tools(**options)[0],
}
each_adapter = pytest.mark.parametrize("make", ADAPTERS.values(), ids=ADAPTERS)


@each_adapter
def test_the_key_shows_in_no_repr_or_dump(make):
    adapter = make(api_key="key-s3cret", user_id="ada")
    assert "s3cret" not in f"{adapter!r} {adapter} {vars(adapter)} {dumps(adapter)}"


def test_a_missing_package_names_the_extra_and_spares_the_other_adapters():
    output = run_python("""
        import sys
        sys.modules["langchain_classic"] = None
        from memory_adapters.langchain import BecomerMiddleware
        try:
            from memory_adapters import BecomerMemory
        except ImportError as error:
            print(error)
    """)
    assert "pip install '.[langchain]'" in output
