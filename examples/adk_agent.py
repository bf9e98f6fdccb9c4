"""A Google ADK agent that remembers what it was told in an earlier conversation."""

import asyncio

from google.adk import Agent, Runner
from google.adk.apps import App
from google.adk.sessions import InMemorySessionService
from scripted.adk_model import ScriptedModel

from memory_adapters.adk import BecomerMemoryService

model = ScriptedModel()  # For a real one: model = "gemini-2.5-flash"
memory = BecomerMemoryService(backend=":memory:")  # A path or a URL makes it last.
app = App(name="pets", root_agent=Agent(name="helper", model=model), plugins=[memory.plugin()])
runner = Runner(app=app, session_service=InMemorySessionService(), memory_service=memory)


async def main():
    for session_id, text in [
        ("monday", "My dog is a beagle called Biscuit."),
        ("friday", "What is my dog called?"),
    ]:
        events = await runner.run_debug(text, user_id="ada", session_id=session_id, quiet=True)
        print(f"\nada: {text}\nagent: {events[-1].content.parts[0].text}")
        if isinstance(model, ScriptedModel):
            print(f"The model was given:\n{model.last_prompt}")


asyncio.run(main())
