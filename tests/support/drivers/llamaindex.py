from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.llms import ChatMessage
from llama_index.llms.openai import OpenAI

from memory_adapters.llamaindex import BecomerMemory
from memory_adapters.testing import Driver


async def run(memory, chat):
    agent = FunctionAgent(
        llm=OpenAI(model="gpt-4o", api_base=chat.url, api_key="none"),
        tools=[*chat.tools],
        system_prompt=chat.instructions,
        streaming=chat.stream,
    )
    await memory.areset()  # A memory holds one conversation.
    history = [ChatMessage(**turn) for turn in chat.history] or None
    for text in chat.messages:
        await agent.run(text, memory=memory, chat_history=history)
        history = None


driver = Driver(BecomerMemory, run)
