from autogen_agentchat.agents import AssistantAgent
from autogen_core.models import AssistantMessage, UserMessage
from autogen_ext.models.openai import OpenAIChatCompletionClient

from memory_adapters.autogen import BecomerChatContext
from memory_adapters.testing import Driver


async def run(memory, chat):
    model = OpenAIChatCompletionClient(model="gpt-4o", base_url=chat.url, api_key="none")
    await memory.clear()  # A context holds one conversation.
    for turn in chat.history:
        kind = UserMessage if turn["role"] == "user" else AssistantMessage
        await memory.add_message(kind(content=turn["content"], source=turn["role"]))
    agent = AssistantAgent(
        "assistant",
        model,
        tools=[*chat.tools],
        model_context=memory,
        system_message=chat.instructions,
        model_client_stream=chat.stream,
        max_tool_iterations=3,
    )
    for text in chat.messages:
        await agent.run(task=text)
    await model.close()


driver = Driver(BecomerChatContext, run)
