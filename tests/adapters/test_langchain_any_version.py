"""The classic memory, the chat history and the retriever, with nothing that LangChain 0.3 lacks."""

from importlib import import_module
from importlib.util import find_spec

from langchain_core.language_models import FakeListChatModel
from langchain_core.runnables.history import RunnableWithMessageHistory

from memory_adapters.langchain import BecomerChatMessageHistory, BecomerMemory, BecomerRetriever

FACT, QUESTION = "My locker code is 4471.", "What is my locker code?"


async def test_a_conversation_chain_remembers(sqlite_place):
    package = "langchain_classic" if find_spec("langchain_classic") else "langchain"
    model = FakeListChatModel(responses=["<think>Hm.</think>Noted."])

    def chain(**options):
        memory = BecomerMemory(user_id="ada", **sqlite_place.options, **options)
        return import_module(f"{package}.chains").ConversationChain(llm=model, memory=memory)

    chain().invoke(FACT)
    reader = chain(read_only=True)
    assert "4471" in (await reader.ainvoke(QUESTION))["history"]
    assert QUESTION in reader.invoke("Again?")["history"]
    assert [each.content for each in sqlite_place.client("ada").list()] == [FACT, "Noted."]


async def test_a_history_is_kept_and_the_retriever_finds_it(sqlite_place):
    def history(session_id):
        return BecomerChatMessageHistory(session_id, user_id="ada", **sqlite_place.options)

    chat = RunnableWithMessageHistory(FakeListChatModel(responses=["Noted."]), history)
    config = {"configurable": {"session_id": "s"}}
    list(chat.stream(FACT, config))
    await chat.ainvoke("Thanks.", config)
    said = [FACT, "Noted.", "Thanks.", "Noted."]
    assert [each.content for each in history("s").messages] == said
    assert [each.content for each in history("s").client.list()] == said
    retriever = BecomerRetriever(**sqlite_place.options)
    assert (await retriever.for_user("ada").ainvoke(QUESTION))[0].page_content == FACT
    assert retriever.invoke(QUESTION) == []
