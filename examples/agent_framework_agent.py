"""A Microsoft Agent Framework agent that remembers what it was told in an earlier conversation."""

import asyncio

from agent_framework import Agent
from scripted.agent_framework_model import ScriptedModel

from memory_adapters.agent_framework import BecomerContextProvider

model = ScriptedModel()  # For a real one: model = OpenAIChatClient(model="gpt-4o")
memory = BecomerContextProvider(user_id="ada", backend=":memory:")  # A path or a URL makes it last.
agent = Agent(model, context_providers=[memory])


async def main():
    for session_id, text in [
        ("monday", "My dog is a beagle called Biscuit."),
        ("friday", "What is my dog called?"),
    ]:
        result = await agent.run(text, session=agent.create_session(session_id=session_id))
        print(f"\nada: {text}\nagent: {result.text}")
        if isinstance(model, ScriptedModel):
            print(f"The model was given:\n{model.last_prompt}")


asyncio.run(main())
