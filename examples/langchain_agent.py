"""A LangChain agent that remembers each user from one conversation to the next."""

from langchain.agents import create_agent
from scripted.langchain_model import ScriptedModel

from memory_adapters import Client
from memory_adapters.langchain import BecomerMiddleware

model = ScriptedModel()  # For a real one: model = "openai:gpt-4o"

memory = BecomerMiddleware(
    client=Client(backend=":memory:"),  # A path or a URL makes it last.
    user_id=lambda config: config["configurable"]["user_id"],
)
agent = create_agent(model, middleware=[memory])

for user, text in [
    ("ada", "My dog is a beagle called Biscuit."),
    ("ada", "What is my dog called?"),
    ("bob", "What is my dog called?"),
]:
    result = agent.invoke({"messages": [("user", text)]}, {"configurable": {"user_id": user}})
    print(f"\n{user}: {text}\nagent: {result['messages'][-1].text}")
    if isinstance(model, ScriptedModel):
        print(f"The model was given:\n{model.last_prompt}")
