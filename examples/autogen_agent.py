"""An AutoGen agent that remembers what another agent was told in an earlier conversation."""

import asyncio

from autogen_agentchat.agents import AssistantAgent
from scripted.autogen_model import ScriptedModel

from memory_adapters import Client
from memory_adapters.autogen import BecomerChatContext

model = ScriptedModel()  # For a real one: model = OpenAIChatCompletionClient(model="gpt-4o")
client = Client(user_id="ada", backend=":memory:")  # A path or a URL makes it last.


async def main():
    for text in ["My dog is a beagle called Biscuit.", "What is my dog called?"]:
        agent = AssistantAgent("helper", model, model_context=BecomerChatContext(client=client))
        result = await agent.run(task=text)
        print(f"\nada: {text}\nagent: {result.messages[-1].to_text()}")
        if isinstance(model, ScriptedModel):
            print(f"The model was given:\n{model.last_prompt}")


asyncio.run(main())
