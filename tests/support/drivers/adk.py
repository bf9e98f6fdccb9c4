from google.adk import Agent, Runner
from google.adk.agents.run_config import RunConfig, StreamingMode
from google.adk.apps import App
from google.adk.events import Event
from google.adk.labs.openai import OpenAILlm
from google.adk.sessions import InMemorySessionService
from google.genai.types import Content, Part
from openai import AsyncOpenAI

from memory_adapters.adk import BecomerMemoryService
from memory_adapters.client.client import scope_of
from memory_adapters.testing import Driver


def model_at(url):
    model = OpenAILlm(model="mock", base_url=url, api_key="none")
    if "base_url" not in OpenAILlm.model_fields:  # Older versions take no settings for the client.
        vars(model)["_openai_client"] = AsyncOpenAI(base_url=url, api_key="none")
    return model


def content(text, role="user"):
    return Content(role=role, parts=[Part(text=text)])


async def run(memory, chat):
    agent = Agent(
        name="helper", model=model_at(chat.url), instruction=chat.instructions, tools=[*chat.tools]
    )
    app = App(name="app", root_agent=agent, plugins=[memory.plugin()])
    sessions = InMemorySessionService()
    runner = Runner(app=app, session_service=sessions, memory_service=memory)
    ids = {"user_id": (*scope_of(memory.client).owner, "anyone")[0], "session_id": chat.session}
    session = await sessions.create_session(app_name="app", **ids)
    for turn in chat.history:
        author, role = ("user", "user") if turn["role"] == "user" else ("helper", "model")
        event = Event(author=author, content=content(turn["content"], role), invocation_id="old")
        await sessions.append_event(session, event)
    config = RunConfig(streaming_mode=StreamingMode.SSE if chat.stream else StreamingMode.NONE)
    for text in chat.messages:
        async for _ in runner.run_async(**ids, new_message=content(text), run_config=config):
            pass


driver = Driver(BecomerMemoryService, run)
