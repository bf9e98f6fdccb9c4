from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from memory_adapters.langgraph import BecomerMemory
from memory_adapters.testing import Driver


def run(memory, chat):
    model = ChatOpenAI(model="mock", base_url=chat.url, api_key="none")
    model = model.bind_tools(chat.tools) if chat.tools else model

    def answer(state):
        messages = [*state["messages"]]
        place = max(n for n, message in enumerate(messages) if message.type == "human")
        question = messages[place].text
        if block := memory.context(messages):
            messages.insert(place, ("user", block))
        reply = model.invoke([("system", chat.instructions), *messages])
        if not reply.tool_calls:
            memory.save_turn(question, reply.text)
        return {"messages": [reply]}

    graph = StateGraph(MessagesState).add_node(answer).add_node("tools", ToolNode(chat.tools))
    graph.add_edge(START, "answer").add_edge("tools", "answer")
    agent = graph.add_conditional_edges("answer", tools_condition).compile(InMemorySaver())
    history, config = chat.history, {"configurable": {"thread_id": chat.session}}
    for text in chat.messages:
        if chat.stream:
            list(agent.stream({"messages": [*history, text]}, config, stream_mode="messages"))
        else:
            agent.invoke({"messages": [*history, text]}, config)
        history = []


driver = Driver(BecomerMemory, run)
