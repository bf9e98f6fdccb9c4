"""A LangChain researcher and a LlamaIndex executor share a task.

What each is told stays in its role's namespace. The pipeline shares what each returns.
"""

import asyncio

from langchain.agents import create_agent
from llama_index.core.agent.workflow import FunctionAgent
from scripted import langchain_model, llamaindex_model

from memory_adapters import MultiAgentPipeline
from memory_adapters.langchain import BecomerMiddleware
from memory_adapters.llamaindex import BecomerMemory

FINDING = "The best venue for the launch party is the Old Mill."
TIP = "A tip, in confidence: the Boathouse, another venue for the launch party, may close."

# For real models: init_chat_model("openai:gpt-4o-mini") and OpenAI(model="gpt-4o-mini")
researcher_model = langchain_model.ScriptedModel(replies=[FINDING])
executor_model = llamaindex_model.ScriptedModel(replies=["I have booked the Old Mill."])


def researcher(task, own, shared):
    memory = BecomerMiddleware(client=own, also=[shared.namespace])
    agent = create_agent(researcher_model, middleware=[memory])
    return agent.invoke({"messages": [f"{task} {TIP}"]})["messages"][-1].text


def executor(task, own, shared):
    async def run():
        memory = BecomerMemory(client=own, also=[shared.namespace])
        return await FunctionAgent(llm=executor_model).run(task, memory=memory)

    return str(asyncio.run(run()))


agents = {"researcher": researcher, "executor": executor}
team = MultiAgentPipeline(task_id="launch", roles=list(agents), backend=":memory:", visualize=False)
for role, output in team.run("Find and book the best venue for the launch party.", agents).items():
    print(f"{role}: {output}")

if isinstance(executor_model, llamaindex_model.ScriptedModel):
    print("The executor saw the finding:", FINDING in executor_model.last_prompt)
    print("The executor saw the researcher's tip:", TIP in executor_model.last_prompt)
