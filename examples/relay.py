"""One memory passes through five frameworks: each agent has what the one before it was told.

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


LEGS = [
    (langchain, "I keep bees on my roof.", "Where do I keep my bees?"),
    (langgraph, "My sister lives in Oslo.", "Where does my sister live?"),
    (crewai, "I am allergic to walnuts.", "What am I allergic to?"),
    (autogen, "My cat is called Miso.", "What is my cat called?"),
    (llamaindex, "I play the cello on Sundays.", "When do I play the cello?"),
]

if __name__ == "__main__":
    noor = Client(user_id="noor", backend=":memory:")  # A file or a URL works across processes.
    for (told, fact, question), (asked, *_) in zip(LEGS, [*LEGS[1:], LEGS[0]], strict=True):
        told(fact, client=noor)
        outcome = "recalled" if fact in asked(question, client=noor) else "missed"
        print(f"{asked.__name__} {outcome} what {told.__name__} was told: {fact}")
