from agents import Agent, OpenAIChatCompletionsModel, RunConfig, Runner, function_tool
from openai import AsyncOpenAI

from memory_adapters.openai_agents import BecomerMemory
from memory_adapters.testing import Driver


def model_at(url):
    return OpenAIChatCompletionsModel("mock", AsyncOpenAI(base_url=url, api_key="none"))


async def run(memory, chat):
    tools = [*map(function_tool, chat.tools)]
    agent = Agent("helper", instructions=chat.instructions, model=model_at(chat.url), tools=tools)
    options = {"run_config": RunConfig(call_model_input_filter=memory)}
    # A read-only session keeps no transcript.
    session = None if memory._memory.read_only else memory.session(chat.session)
    history = [*chat.history]
    for text in chat.messages:
        items = [*history, {"role": "user", "content": text}]
        if chat.stream:
            result = Runner.run_streamed(agent, items, session=session, **options)
            [event async for event in result.stream_events()]
        else:
            result = await Runner.run(agent, items, session=session, **options)
        history = [] if session else result.to_input_list()


driver = Driver(BecomerMemory, run)
