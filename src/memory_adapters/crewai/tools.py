"""The tools that an agent is given for its memory."""

from functools import partial
from typing import Any

from crewai.tools import BaseTool
from crewai.tools.memory_tools import RecallMemorySchema, RememberSchema
from crewai.utilities.i18n import I18N_DEFAULT
from pydantic import Field

from memory_adapters.adapter import tools
from memory_adapters.core.speakers import ASSISTANT
from memory_adapters.crewai.memory import BecomerMemory
from memory_adapters.crewai.records import Said


class _MemoryTool(BaseTool):
    work: Any = Field(exclude=True)
    # A crew has one cache for all its agents, which would hand one role another's results.
    cache_function: Any = Field(default=lambda *_: False, exclude=True)

    def _run(self, **arguments: Any) -> Any:
        return self.work(**arguments)


def tools_for(memory: BecomerMemory) -> list[BaseTool]:
    def search(queries: list[str]) -> str:
        blocks, found = [], list[str]()
        for query in queries:
            matches = memory._matches(query, in_prompt=found, show_ids=bool(memory._by_id))
            blocks += [match.format() for match in matches[:1]]
            found += [match.record.content for match in matches]
        return "\n".join(["Found memories:", *blocks]) if blocks else "No relevant memories found."

    def save(contents: list[str]) -> str:
        saved = memory._store([Said.by(ASSISTANT, text) for text in contents], None, None)
        return f"Saved to memory: {len(saved)} of {len(contents)}."

    forget, pin = partial(tools.forget, memory._memory), partial(tools.pin, memory._memory)
    describe = I18N_DEFAULT.tools
    known: dict[str, Any] = {
        "search": ("Search memory", describe("recall_memory"), RecallMemorySchema, search),
        "save": ("Save to memory", describe("save_to_memory"), RememberSchema, save),
        "forget": ("Forget memory", tools.FORGET_DESCRIPTION, tools.ForgetArguments, forget),
        "pin": ("Pin memory", tools.PIN_DESCRIPTION, tools.PinArguments, pin),
    }
    changing = [] if memory.read_only else ["save", *memory._by_id]
    return [
        _MemoryTool(name=name, description=text, args_schema=schema, work=work)
        for name, text, schema, work in map(known.__getitem__, ["search", *changing])
    ]
