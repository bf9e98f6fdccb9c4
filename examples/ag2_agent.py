"""A classic AutoGen agent that remembers what it was told in an earlier conversation."""

from autogen import ConversableAgent
from scripted.ag2_model import ScriptedModel

from memory_adapters.ag2 import BecomerCapability

model = ScriptedModel()  # For a real one, leave this out and give the agent an llm_config.
agent = ConversableAgent("helper", human_input_mode="NEVER")
model.add_to_agent(agent)
BecomerCapability(user_id="ada", backend=":memory:").add_to_agent(agent)  # A path makes it last.
user = ConversableAgent("ada", human_input_mode="NEVER")

for text in ["My dog is a beagle called Biscuit.", "What is my dog called?"]:
    result = user.initiate_chat(agent, message=text, max_turns=1, silent=True)
    print(f"\nada: {text}\nagent: {result.summary}")
    if isinstance(model, ScriptedModel):
        print(f"The model was given:\n{model.last_prompt}")
