"""An agent of the OpenAI Agents SDK that remembers what it was told in an earlier conversation."""

from agents import Agent, RunConfig, Runner
from scripted.openai_agents_model import ScriptedModel

from memory_adapters.openai_agents import BecomerMemory

model = ScriptedModel()  # For a real one: model = "gpt-4o"
memory = BecomerMemory(user_id="ada", backend=":memory:")  # A path or a URL makes it last.
agent, config = Agent("helper", model=model), RunConfig(call_model_input_filter=memory)

for session_id, text in [
    ("monday", "My dog is a beagle called Biscuit."),
    ("friday", "What is my dog called?"),
]:
    result = Runner.run_sync(agent, text, session=memory.session(session_id), run_config=config)
    print(f"\nada: {text}\nagent: {result.final_output}")
    if isinstance(model, ScriptedModel):
        print(f"The model was given:\n{model.last_prompt}")
