"""A LangGraph agent with lasting threads, a store and long-term memory. It runs offline."""

import tempfile
from pathlib import Path

from langgraph.graph import START, MessagesState, StateGraph
from langgraph.runtime import Runtime
from scripted.langchain_model import ScriptedModel

from memory_adapters.langgraph import BecomerMemory

# For a real model: model = langchain.chat_models.init_chat_model("provider:model-name")
model = ScriptedModel(replies=["Noted.", "Leave out the walnuts.", "Anything you like."])


def build_agent(database: Path):
    memory = BecomerMemory(backend=database, user_id=lambda config: config["configurable"]["user"])

    def reply(state: MessagesState, runtime: Runtime):
        *history, question = state["messages"]
        # The block goes in the newest message, so that the provider's prompt cache still works.
        asked = f"{question.text}\n\n{memory.context(state['messages'])}".strip()
        answer = model.invoke([("system", "You are a cook."), *history, ("user", asked)])
        memory.save_turn(question.text, answer.text)
        runtime.store.put(("activity",), "last_question", {"text": question.text})
        return {"messages": [answer]}

    builder = StateGraph(MessagesState).add_node(reply).add_edge(START, "reply")
    return builder.compile(checkpointer=memory.checkpointer, store=memory.store)


def main():
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for user, thread, text in [
            ("ada", "monday", "I am allergic to walnuts."),
            ("ada", "friday", "Which nuts should I keep out of my cake?"),
            ("bob", "friday", "Which nuts should I keep out of my cake?"),
        ]:
            agent = build_agent(Path(folder, "memory.db"))  # Anew, as after a restart.
            config = {"configurable": {"user": user, "thread_id": thread}}
            agent.invoke({"messages": [("user", text)]}, config)
            print(f"--- What the model saw for {user} on {thread}\n{model.last_prompt}")


if __name__ == "__main__":
    main()
