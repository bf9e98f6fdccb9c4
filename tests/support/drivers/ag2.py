from autogen import ConversableAgent, register_function

from memory_adapters.ag2 import BecomerCapability
from memory_adapters.testing import Driver


def agent_at(url, name="helper", **options):
    config = {"model": "mock", "api_key": "none", "base_url": url, "price": [0, 0]}
    llm_config = {"config_list": [config], "cache_seed": None}
    return ConversableAgent(
        name, llm_config=llm_config, human_input_mode="NEVER", silent=True, **options
    )


def proxy(name="proxy"):
    """The user's side. It runs tools, and otherwise waits for the program."""
    return ConversableAgent(
        name,
        human_input_mode="NEVER",
        silent=True,
        is_termination_msg=lambda message: not message.get("tool_calls"),
    )


def run(memory, chat):
    agent, user = agent_at(chat.url, system_message=chat.instructions), proxy()
    memory.add_to_agent(agent)
    for tool in chat.tools:
        register_function(tool, caller=agent, executor=user, description=tool.__doc__)
    agent.chat_messages[user] += map(dict, chat.history)
    for text in chat.messages:
        if chat.stream:
            user.run(agent, message=text, clear_history=False, user_input=False).process()
        else:
            user.initiate_chat(agent, message=text, clear_history=False, silent=True)


driver = Driver(BecomerCapability, run)
