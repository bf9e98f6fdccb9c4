"""An agent that is told something in one conversation, and has it at hand in the next."""

import asyncio

from llama_index.core.agent.workflow import FunctionAgent
from scripted.llamaindex_model import ScriptedModel

from memory_adapters import Client
from memory_adapters.llamaindex import BecomerMemory

llm = ScriptedModel()  # For a real model: llama_index.llms.openai.OpenAI(model="gpt-4o-mini")
noor = Client(user_id="noor", backend=":memory:")  # Or a file, to keep it.


async def main():
    agent = FunctionAgent(llm=llm)
    for message in ("I keep bees on my roof.", "Where do I keep my bees?"):
        print(await agent.run(message, memory=BecomerMemory(client=noor)))
    if isinstance(llm, ScriptedModel):
        print(f"The second prompt was:\n{llm.last_prompt}")


asyncio.run(main())
