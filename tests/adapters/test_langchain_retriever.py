import threading

import pytest
from langchain_core.runnables import ConfigurableField
from langchain_tests.integration_tests import RetrieversIntegrationTests

from memory_adapters import BackendUnavailable, InvalidInput
from memory_adapters.langchain import BecomerRetriever
from tests.adapters.word_backend import WordBackend

QUESTION = "Where does Noor keep bees?"


@pytest.fixture
def options(place, mem):
    mem.store_many(
        {"content": f"Noor keeps bees {spot}.", "speaker": "user", "metadata": {"hives": hives}}
        for hives, spot in enumerate(["on the roof", "in the orchard", "by the river"])
    )
    return {"user_id": "ada", **place.options}


class TestLangChainSuite(RetrieversIntegrationTests):
    retriever_constructor = BecomerRetriever
    retriever_query_example = QUESTION
    num_results_arg_name = "top_k"

    @pytest.fixture(autouse=True)
    def _seeded(self, options):
        self.options = options

    @property
    def retriever_constructor_params(self):
        return self.options


async def test_a_call_takes_search_options_and_documents_say_where_they_came_from(options, mem):
    retriever = BecomerRetriever(tags=["memory"], **options)
    (document,) = await retriever.ainvoke(QUESTION, where={"hives": 1}, verbose=False)
    assert document.page_content == mem.get(document.id).content
    assert {"hives": 1, "speaker": "user"}.items() <= document.metadata.items()
    assert {"at", "score", "confidence"} <= document.metadata.keys()
    with pytest.raises(InvalidInput, match=r"'k'.*top_k"):
        retriever.invoke(QUESTION, k=1)


def test_a_configured_copy_stays_in_its_namespace(options):
    retriever = BecomerRetriever(**options).configurable_fields(top_k=ConfigurableField("count"))
    assert len(retriever.invoke(QUESTION, {"configurable": {"count": 2}})) == 2


async def test_it_works_off_the_event_loop_on_a_text_only_backend_and_may_only_warn():
    backend = WordBackend(text_only=True)
    retriever = BecomerRetriever(backend=backend)
    retriever.client.store("Noor keeps bees.")
    backend.threads.clear()
    (document,) = await retriever.ainvoke(QUESTION, top_k=1)
    assert (document.page_content, document.metadata) == ("Noor keeps bees.", {})
    assert threading.current_thread() not in backend.threads
    backend.is_down = True
    with pytest.raises(BackendUnavailable):
        retriever.invoke(QUESTION)
    assert BecomerRetriever(backend=backend, on_error="warn").invoke(QUESTION) == []
