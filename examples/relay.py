"""One memory passes through ten frameworks: each agent has what the one before it was told.

Each function puts a message to a new agent and returns the prompt that its model received.
"""

import asyncio
from uuid import uuid4

from memory_adapters import Client


def langchain(message, **options):
    from langchain.agents import create_agent
    from scripted.langchain_model import ScriptedModel

    from memory_adapters.langchain import BecomerMiddleware

    model = ScriptedModel()  # For a real model: init_chat_model("openai:gpt-4o-mini")
    agent = create_agent(model, middleware=[BecomerMiddleware(**options)])
    agent.invoke({"messages": [message]})
    return model.last_prompt


def langgraph(message, **options):
    from langgraph.graph import START, MessagesState, StateGraph
    from scripted.langchain_model import ScriptedModel

    from memory_adapters.langgraph import BecomerMemory

    model, memory = ScriptedModel(), BecomerMemory(**options)

    def answer(state):
        question = state["messages"][-1].text
        reply = model.invoke([("system", memory.context(question)), *state["messages"]])
        memory.save_turn(question, reply.text)
        return {"messages": [reply]}

    graph = StateGraph(MessagesState).add_node(answer).add_edge(START, "answer")
    agent = graph.compile(checkpointer=memory.checkpointer, store=memory.store)
    agent.invoke({"messages": [message]}, {"configurable": {"thread_id": uuid4().hex}})
    return model.last_prompt


def crewai(message, **options):
    from scripted.crewai_model import ScriptedModel  # First, as it turns CrewAI's telemetry off.

    # isort: split
    from crewai import Agent, Crew, Task

    from memory_adapters.crewai import BecomerMemory

    model = ScriptedModel()
    agent = Agent(role="assistant", goal="Help", backstory="Attentive", llm=model)
    task = Task(description=message, expected_output="One line", agent=agent)
    Crew(agents=[agent], tasks=[task], memory=BecomerMemory(**options)).kickoff()
    return model.last_prompt


def autogen(message, **options):
    from autogen_agentchat.agents import AssistantAgent
    from scripted.autogen_model import ScriptedModel

    from memory_adapters.autogen import BecomerMemory

    model = ScriptedModel()
    agent = AssistantAgent("assistant", model, memory=[BecomerMemory(**options)])
    asyncio.run(agent.run(task=message))
    return model.last_prompt


def llamaindex(message, **options):
    from llama_index.core.agent.workflow import FunctionAgent
    from scripted.llamaindex_model import ScriptedModel

    from memory_adapters.llamaindex import BecomerMemory

    model = ScriptedModel()

    async def run():
        await FunctionAgent(llm=model).run(message, memory=BecomerMemory(**options))

    asyncio.run(run())
    return model.last_prompt


def agent_framework(message, **options):
    from agent_framework import Agent
    from scripted.agent_framework_model import ScriptedModel

    from memory_adapters.agent_framework import BecomerContextProvider

    model = ScriptedModel()

    async def run():
        await Agent(model, context_providers=[BecomerContextProvider(**options)]).run(message)

    asyncio.run(run())
    return model.last_prompt


def ag2(message, **options):
    from autogen import ConversableAgent
    from scripted.ag2_model import ScriptedModel

    from memory_adapters.ag2 import BecomerCapability

    model, agent = ScriptedModel(), ConversableAgent("assistant", human_input_mode="NEVER")
    model.add_to_agent(agent)
    BecomerCapability(**options).add_to_agent(agent)
    agent.generate_reply([{"role": "user", "content": message}])
    return model.last_prompt


def openai_agents(message, **options):
    from agents import Agent, RunConfig, Runner
    from scripted.openai_agents_model import ScriptedModel

    from memory_adapters.openai_agents import BecomerMemory

    model, memory = ScriptedModel(), BecomerMemory(**options)
    agent, config = Agent("assistant", model=model), RunConfig(call_model_input_filter=memory)
    asyncio.run(Runner.run(agent, message, session=memory.session(uuid4().hex), run_config=config))
    return model.last_prompt


def pydantic_ai(message, **options):
    from pydantic_ai import Agent
    from scripted.pydantic_ai_model import ScriptedModel

    from memory_adapters.pydantic_ai import BecomerMemory

    model = ScriptedModel()
    asyncio.run(Agent(model, capabilities=[BecomerMemory(**options)]).run(message))
    return model.last_prompt


def adk(message, *, user_id, **options):
    from google.adk import Agent
    from google.adk.apps import App
    from google.adk.runners import InMemoryRunner
    from scripted.adk_model import ScriptedModel

    from memory_adapters.adk import BecomerMemoryService

    model, plugin = ScriptedModel(), BecomerMemoryService(**options).plugin()
    app = App(name="relay", root_agent=Agent(name="assistant", model=model), plugins=[plugin])
    asyncio.run(InMemoryRunner(app=app).run_debug(message, user_id=user_id, quiet=True))
    return model.last_prompt


LEGS = [
    (langchain, "I keep bees on my roof.", "Where do I keep my bees?"),
    (langgraph, "My sister lives in Oslo.", "Where does my sister live?"),
    (crewai, "I am allergic to walnuts.", "What am I allergic to?"),
    (autogen, "My cat is called Miso.", "What is my cat called?"),
    (llamaindex, "I play the cello on Sundays.", "When do I play the cello?"),
    (agent_framework, "I drive a green van.", "What do I drive?"),
    (ag2, "My dentist is Dr Okafor.", "Who is my dentist?"),
    (openai_agents, "I am learning Welsh.", "Which language am I learning?"),
    (pydantic_ai, "My birthday is on 9 June.", "When is my birthday?"),
    (adk, "I work as a surveyor.", "What do I work as?"),
]

if __name__ == "__main__":
    client = Client(backend=":memory:")  # A file or a URL works across processes.
    noor = {"user_id": "noor", "client": client}
    for (told, fact, question), (asked, *_) in zip(LEGS, [*LEGS[1:], LEGS[0]], strict=True):
        told(fact, **noor)
        outcome = "recalled" if fact in asked(question, **noor) else "missed"
        print(f"{asked.__name__} {outcome} what {told.__name__} was told: {fact}")
