from agent_framework import Agent, Message
from agent_framework.openai import OpenAIChatCompletionClient

from memory_adapters.agent_framework import BecomerContextProvider
from memory_adapters.testing import Driver


def model_at(url):
    return OpenAIChatCompletionClient(model="mock", api_key="none", base_url=url)


async def run(memory, chat):
    agent = Agent(
        model_at(chat.url), chat.instructions, tools=chat.tools, context_providers=[memory]
    )
    session = agent.create_session(session_id=chat.session)
    history = [Message(turn["role"], [turn["content"]]) for turn in chat.history]
    for text in chat.messages:
        result = agent.run([*history, text], session=session, stream=chat.stream)
        await (result.get_final_response() if chat.stream else result)
        history = []


driver = Driver(BecomerContextProvider, run)
