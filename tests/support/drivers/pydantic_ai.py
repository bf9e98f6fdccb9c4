from pydantic_ai import Agent
from pydantic_ai.messages import ModelRequest, ModelResponse, TextPart
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from memory_adapters.pydantic_ai import BecomerMemory
from memory_adapters.testing import Driver


def model_at(url):
    return OpenAIChatModel("mock", provider=OpenAIProvider(base_url=url, api_key="none"))


async def run(memory, chat):
    agent = Agent(
        model_at(chat.url), instructions=chat.instructions, tools=chat.tools, capabilities=[memory]
    )
    history = [
        ModelRequest.user_text_prompt(turn["content"])
        if turn["role"] == "user"
        else ModelResponse([TextPart(turn["content"])])
        for turn in chat.history
    ]
    for text in chat.messages:
        options = {"message_history": history, "conversation_id": chat.session}
        if chat.stream:
            async with agent.run_stream(text, **options) as result:
                await result.get_output()
        else:
            result = await agent.run(text, **options)
        history = result.all_messages()


driver = Driver(BecomerMemory, run)
