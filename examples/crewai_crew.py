"""A crew whose agents each keep private notes, and all read the task's shared ones."""

from scripted.crewai_model import ScriptedModel  # First, as it turns CrewAI's telemetry off.

# isort: split
from crewai import Agent, Crew, Task

from memory_adapters.crewai import BecomerMemory

llm = ScriptedModel()  # For a real model: crewai.LLM(model="openai/gpt-4o-mini")
memory = BecomerMemory(task_id="launch", backend=":memory:")  # Or a file, to keep it.


def work(role, description):
    agent = Agent(role=role, goal="Prepare the launch", backstory="Thorough", llm=llm)
    task = Task(description=description, expected_output="One line", agent=agent)
    print(f"{role}: {Crew(agents=[agent], tasks=[task], memory=memory).kickoff()}")


memory.remember("The launch party is on 4 May.")
work("planner", "The launch party has a budget of 900 euros. Draft a plan.")

for role in ("planner", "writer"):
    work(role, "When is the launch party, and what is its budget?")
    if isinstance(llm, ScriptedModel):
        known = [fact for fact in ("4 May", "900 euros") if fact in llm.last_prompt]
        print(f"The {role} was reminded of: {', '.join(known)}.")
