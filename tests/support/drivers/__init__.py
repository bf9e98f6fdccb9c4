"""A driver for each framework, on its real OpenAI client. Benchmarks use them too:

driver = driver_for("pydantic_ai")
memory = driver.adapter(client=client, read_only=True)
prompt = text_in(driver.prompts(memory, "Yes please.", history=earlier_turns)[0])
"""

import os
from importlib import import_module

from memory_adapters.testing.driver import text_in

__all__ = ["FRAMEWORKS", "driver_for", "text_in"]

FRAMEWORKS = [
    "langchain",
    "langgraph",
    "crewai",
    "autogen",
    "llamaindex",
    "agent_framework",
    "ag2",
    "openai_agents",
    "pydantic_ai",
    "adk",
]

os.environ.update(
    CREWAI_DISABLE_TELEMETRY="true",
    CREWAI_DISABLE_VERSION_CHECK="true",
    CREWAI_TRACING_ENABLED="false",
    LANGSMITH_TRACING="false",
    OPENAI_AGENTS_DISABLE_TRACING="1",
)


def driver_for(framework):
    return import_module(f"{__name__}.{framework}").driver
