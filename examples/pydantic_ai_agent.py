"""A Pydantic AI agent that remembers what it was told in an earlier conversation."""

from pydantic_ai import Agent
from scripted.pydantic_ai_model import ScriptedModel

from memory_adapters.pydantic_ai import BecomerMemory

model = ScriptedModel()  # For a real one: model = "openai:gpt-4o"
memory = BecomerMemory(user_id="ada", backend=":memory:")  # A path or a URL makes it last.
agent = Agent(model, capabilities=[memory])

for text in ["My dog is a beagle called Biscuit.", "What is my dog called?"]:
    result = agent.run_sync(text)
    print(f"\nada: {text}\nagent: {result.output}")
    if isinstance(model, ScriptedModel):
        print(f"The model was given:\n{model.last_prompt}")
