"""A support agent for many customers behind FastAPI, with a guardrail, streaming and forgetting."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Body, FastAPI, Header
from fastapi.responses import StreamingResponse
from langchain.agents import create_agent
from langchain.agents.middleware import before_agent
from langchain_core.messages import AIMessage, RemoveMessage

from memory_adapters import Client, redact_secrets
from memory_adapters.langchain import BecomerMiddleware, memory_tools
from memory_adapters.langgraph import BecomerSaver

REFUSAL = "Please do not send card numbers or keys here."


@dataclass
class Customer:
    user_id: str


@before_agent(can_jump_to=["end"])
def no_secrets(state, runtime):
    """Takes the message out of the thread too, or the next turn would send it to the model."""
    message = state["messages"][-1]
    if redact_secrets(message.text) == message.text:
        return None
    return {"messages": [RemoveMessage(message.id), AIMessage(REFUSAL)], "jump_to": "end"}


def make_app(model, client):
    options = {"client": client, "user_id": lambda run: run.context.user_id, "on_error": "warn"}
    agent = create_agent(
        model,
        memory_tools(forget=True, **options),
        system_prompt="You are a shop's support agent. Forget what a customer asks you to.",
        middleware=[BecomerMiddleware(**options), no_secrets],
        context_schema=Customer,
        checkpointer=BecomerSaver(
            client=client, user_id=lambda run: run["configurable"]["user_id"]
        ),
    )
    app = FastAPI()

    # A real service takes the customer from a verified token, never from a bare header.
    @app.post("/chats/{chat}")
    def say(chat: str, text: Annotated[str, Body()], customer: Annotated[str, Header()]):
        async def words():
            async for message, _ in agent.astream(
                {"messages": [("user", text)]},
                {"configurable": {"thread_id": chat, "user_id": customer}},
                context=Customer(customer),
                stream_mode="messages",
            ):
                if isinstance(message, AIMessage):
                    yield message.text

        return StreamingResponse(words(), media_type="text/plain")

    return app


if __name__ == "__main__":
    from fastapi.testclient import TestClient
    from scripted.langchain_model import ScriptedModel

    model = ScriptedModel()  # For a real one: model = ChatOpenAI(model="gpt-4o")
    web = TestClient(make_app(model, Client(backend=":memory:")))  # Or serve it with uvicorn.
    for customer, chat, text in [
        ("ada", "1", "Please ship my orders to 3 Oak Road."),
        ("ada", "1", "My card is 4111 1111 1111 1111."),
        ("ada", "2", "Where do you ship my orders?"),
        ("bob", "2", "Where do you ship my orders?"),
    ]:
        reply = web.post(f"/chats/{chat}", json=text, headers={"customer": customer})
        print(f"\n{customer}: {text}\nagent: {reply.text}")
        if chat == "2" and isinstance(model, ScriptedModel):
            print(f"The model was given:\n{model.last_prompt}")
