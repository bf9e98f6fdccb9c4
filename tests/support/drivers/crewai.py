from crewai import LLM, Agent, Crew, Task
from crewai.tools import tool

from memory_adapters.crewai import BecomerMemory
from memory_adapters.testing import Driver


def run(memory, chat):
    """A crew has tasks and no conversation, so a history can only be part of the first task."""
    model = LLM(model="openai/gpt-4o", base_url=chat.url, api_key="none", stream=chat.stream)
    tools = [*map(tool, chat.tools)]
    agent = Agent(
        role="assistant", goal="Help", backstory=chat.instructions, llm=model, tools=tools
    )
    history = "".join(f"{turn['role']}: {turn['content']}\n" for turn in chat.history)
    for text in chat.messages:
        task = Task(description=history + text, expected_output="One line", agent=agent)
        Crew(agents=[agent], tasks=[task], memory=memory).kickoff()
        history = ""


driver = Driver(BecomerMemory, run)
