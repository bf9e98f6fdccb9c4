from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver

from memory_adapters.langchain import BecomerMiddleware
from memory_adapters.testing import Driver


def run(memory, chat):
    agent = create_agent(
        ChatOpenAI(model="mock", base_url=chat.url, api_key="none"),
        chat.tools,
        system_prompt=chat.instructions,
        middleware=[memory],
        checkpointer=InMemorySaver(),
    )
    history, config = chat.history, {"configurable": {"thread_id": chat.session}}
    for text in chat.messages:
        if chat.stream:
            list(agent.stream({"messages": [*history, text]}, config, stream_mode="messages"))
        else:
            agent.invoke({"messages": [*history, text]}, config)
        history = []


driver = Driver(BecomerMiddleware, run)
