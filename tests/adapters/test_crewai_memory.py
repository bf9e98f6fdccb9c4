"""One module, because CrewAI is slow to import."""

import asyncio
import copy
import json
import pickle
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.metadata import version
from inspect import signature

import pytest
from crewai import LLM, Agent, Crew, Process, Task
from crewai.events.event_bus import crewai_event_bus
from crewai.events.types import memory_events
from crewai.hooks import clear_all_global_hooks
from crewai.memory.unified_memory import Memory
from crewai.state.checkpoint_config import CheckpointConfig
from crewai.state.runtime import RuntimeState
from crewai.tools import tool

from examples.scripted.crewai_model import ScriptedModel, calls
from memory_adapters import (
    AgentNamespace,
    BackendUnavailable,
    InvalidInput,
    SharedNamespace,
    Unsupported,
)
from memory_adapters.crewai import BecomerMemory
from memory_adapters.crewai.wiring import wire
from tests.adapters.sent_requests import needs_old_anthropic
from tests.adapters.word_backend import turns_of
from tests.support.model_server import Call, model_server
from tests.support.text_backend import TextBackend

FACT = "Noor keeps bees on her roof."
QUESTION = "Where does Noor keep bees?"

pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning:crewai", "error:Pydantic serializer warnings"
)


@pytest.fixture(scope="module")
def fake_openai():
    requests = []

    class Counter(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append(self.path)
            self.send_error(400)

    with HTTPServer(("127.0.0.1", 0), Counter) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1", requests
        server.shutdown()


@pytest.fixture(autouse=True)
def _stock_memory_stays_unused(fake_openai, monkeypatch, tmp_path):
    """CrewAI swallows the stock memory's errors, so only its requests and its files would show."""
    url, requests = fake_openai
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    monkeypatch.setenv("CREWAI_STORAGE_DIR", str(tmp_path / "crewai"))
    requests.clear()
    yield
    assert requests == []
    assert not (tmp_path / "crewai" / "memory").exists()


def agent(role="scout", *replies, **fields):
    llm = ScriptedModel(replies=list(replies))
    return Agent(role=role, goal="Help", backstory="Careful", llm=llm, **fields)


def crew(memory, *jobs, idle=(), **fields):
    """Each job is an agent and what it is asked. No task is handed another's output."""
    tasks = [
        Task(description=text, expected_output="A line", agent=doer, context=[])
        for doer, text in jobs
    ]
    agents = {id(each): each for each in [*(doer for doer, _ in jobs), *idle]}
    return Crew(agents=list(agents.values()), tasks=tasks, memory=memory, **fields)


def prompt_for(memory, text=QUESTION, role="scout"):
    doer = agent(role)
    crew(memory, (doer, text)).kickoff()
    return doer.llm.last_prompt


def texts(client):
    return [memory.content for memory in client.list()]


def private(place, role, **more):
    return AgentNamespace(task_id="trip", role=role, **place.options, **more)


def test_a_crew_stores_plain_turns_and_recalls_them_with_no_model_call_of_its_own(place):
    memory = BecomerMemory(user_id="ada", **place.options)
    scout = agent("scout", "Good to know.", "On her roof.")
    crew(memory, (scout, FACT), (scout, QUESTION)).kickoff()

    first, second = scout.llm.prompts
    assert isinstance(memory, Memory)
    assert "<memory>" not in first
    assert second.count("<memory>") == 1
    assert f"> {FACT}" in second
    assert [(turn.speaker, turn.content) for turn in place.client("ada").list()] == [
        ("user", FACT),
        ("assistant", "Good to know."),
        ("user", QUESTION),
        ("assistant", "On her roof."),
    ]
    assert FACT not in prompt_for(memory.for_user("bob"))


@pytest.mark.parametrize("way", ["akickoff", "kickoff_async", "stream", "async_task"])
async def test_every_way_to_run_recalls_and_stores_for_the_role(sqlite_place, way):
    own = private(sqlite_place, "scout")
    own.store(FACT)
    scout = agent()
    memory = BecomerMemory(task_id="trip", **sqlite_place.options)
    team = crew(memory, (scout, QUESTION), stream=way == "stream")
    team.tasks[0].async_execution = way == "async_task"
    result = await (team.akickoff() if way == "akickoff" else team.kickoff_async())
    if way == "stream":
        [chunk async for chunk in result]
    assert FACT in scout.llm.last_prompt
    assert texts(own) == [FACT, QUESTION, "Noted."]


def test_each_role_has_its_private_namespace_and_the_shared_one(place):
    memory = BecomerMemory(task_id="trip", **place.options)
    memory.remember("Noor sells the honey of her bees.")
    scout, writer = agent("scout"), agent("writer\n")
    clear_all_global_hooks()
    crew(memory, (scout, FACT), (writer, QUESTION), (scout, QUESTION)).kickoff()

    assert FACT in scout.llm.last_prompt
    assert FACT not in writer.llm.last_prompt
    assert "sells the honey" in writer.llm.last_prompt
    assert texts(private(place, "writer")) == [QUESTION, "Noted."]
    assert SharedNamespace(task_id="trip", **place.options).count() == 1
    assert scout.memory is None


def test_the_tools_work_for_their_role_even_with_a_cache(sqlite_place):
    search = calls("search_memory", queries=[QUESTION])
    scout = agent("scout", calls("save_to_memory", contents=[FACT]), search)
    writer = agent("writer", search, calls("save_to_memory", contents=["One.", "Two."]))
    memory = BecomerMemory(task_id="trip", **sqlite_place.options)
    crew(memory, (scout, "Begin."), (writer, "Go on."), cache=True).kickoff()

    assert f"> {FACT}" in scout.llm.last_prompt
    assert FACT not in writer.llm.last_prompt
    assert texts(private(sqlite_place, "writer")) == ["One.", "Two.", "Go on.", "Noted."]


def test_a_second_query_of_the_search_tool_is_not_lost_behind_a_repeated_match(sqlite_place):
    memory = BecomerMemory(**sqlite_place.options)
    memory.remember("Always answer briefly.", importance=1)
    memory.remember_many([FACT, "The ferry to Tallinn leaves at noon."])
    queries = [QUESTION, "When does the ferry to Tallinn leave?"]
    scout = agent("scout", calls("search_memory", queries=queries))
    crew(memory, (scout, "Begin.")).kickoff()
    assert f"> {FACT}" in scout.llm.last_prompt
    assert "> The ferry" in scout.llm.last_prompt


def test_kickoff_for_each_uses_the_role_as_filled_in(sqlite_place):
    memory = BecomerMemory(task_id="trip", **sqlite_place.options)
    team = crew(memory, (agent("{topic} scout"), "Study {topic}."))
    team.kickoff_for_each([{"topic": "bees"}, {"topic": "figs"}])
    for topic in ("bees", "figs"):
        assert texts(private(sqlite_place, f"{topic} scout")) == [f"Study {topic}.", "Noted."]


def test_an_agents_own_memory_replaces_the_crews_and_survives_copies(sqlite_place):
    own = BecomerMemory(task_id="other", **sqlite_place.options)
    crews = BecomerMemory(task_id="trip", **sqlite_place.options)
    scout = agent(memory=own)
    assert scout.copy().memory is own
    assert copy.deepcopy(own).client is own.client
    crew(crews, (scout, "Study {topic}.")).copy().kickoff_for_each([{"topic": "bees"}])
    assert texts(own.client) == ["Study bees.", "Noted."]
    assert crews.client.count() == private(sqlite_place, "scout").count() == 0


@pytest.mark.parametrize("manager", [False, True])
def test_a_coworker_uses_its_own_role_when_work_is_delegated(sqlite_place, manager):
    private(sqlite_place, "scout").store(FACT)
    delegate = calls("delegate_work_to_coworker", task=QUESTION, context="-", coworker="scout")
    memory, scout = BecomerMemory(task_id="trip", **sqlite_place.options), agent("scout", "Up.")
    if manager:
        llm, role = ScriptedModel(replies=[delegate]), "Crew Manager"
        team = crew(memory, (scout, QUESTION), process=Process.hierarchical, manager_llm=llm)
    else:
        lead = agent("lead", delegate, allow_delegation=True)
        llm, role, team = lead.llm, "lead", crew(memory, (lead, QUESTION), idle=[scout])
    team.kickoff()

    assert FACT in scout.llm.last_prompt
    assert FACT not in llm.last_prompt
    assert texts(private(sqlite_place, "scout")) == [FACT, QUESTION, "Up."]
    assert texts(private(sqlite_place, role)) == [QUESTION, "Noted."]


@pytest.mark.parametrize("copied", [False, True])
def test_one_crew_serves_one_user_after_another(sqlite_place, copied):
    memory, scout = BecomerMemory(task_id="trip", **sqlite_place.options), agent()
    private(sqlite_place, "scout", user_id="ada").store(FACT)
    team = crew(memory.for_user("ada"), (scout, QUESTION))
    team.kickoff()
    team.memory = memory.for_user("bob")
    (team.copy() if copied else team).kickoff()

    assert [FACT in prompt for prompt in scout.llm.prompts] == [True, False]
    assert texts(private(sqlite_place, "scout", user_id="bob")) == [QUESTION, "Noted."]


def test_an_agent_that_moves_to_another_crew_saves_to_that_crews_memory(sqlite_place):
    memory, scout = BecomerMemory(**sqlite_place.options), agent()
    crew(memory.for_user("ada"), (scout, "I am Ada.")).kickoff()
    crew(memory.for_user("bob"), (scout, "I am Bob.")).kickoff()
    crew(False, (scout, "I am nobody.")).kickoff()
    assert texts(sqlite_place.client("ada")) == ["I am Ada.", "Noted."]
    assert texts(sqlite_place.client("bob")) == ["I am Bob.", "Noted."]


def test_an_agent_in_two_running_crews_is_refused_before_it_mixes_their_users(sqlite_place):
    memory, scout = BecomerMemory(**sqlite_place.options), agent()
    adas = crew(memory.for_user("ada"), (scout, "Begin."), (scout, "I am Ada."))
    bobs = crew(memory.for_user("bob"), (scout, "I am Bob."))
    adas.tasks[0].callback = lambda _: bobs.kickoff()
    with pytest.raises(InvalidInput, match="two crews"):
        adas.kickoff()
    assert texts(sqlite_place.client("bob")) == ["I am Bob.", "Noted."]


async def test_copies_of_a_crew_serve_several_users_at_once(sqlite_place):
    memory = BecomerMemory(task_id="trip", **sqlite_place.options)
    team = crew(memory, (agent(), "I am {name}."))
    copies = {name: team.copy() for name in ("ada", "bob", "cy")}
    for name, each in copies.items():
        each.memory = memory.for_user(name)
    await asyncio.gather(*(each.akickoff({"name": name}) for name, each in copies.items()))
    for name in copies:
        assert texts(private(sqlite_place, "scout", user_id=name)) == [f"I am {name}.", "Noted."]


def test_an_agent_alone_stores_only_the_new_turn_of_a_conversation(sqlite_place):
    memory = BecomerMemory(**sqlite_place.options)
    scout = agent(memory=memory)
    scout.kickoff(FACT)
    history = [{"role": "user", "content": FACT}, {"role": "assistant", "content": "Noted."}]
    scout.kickoff([*history, {"role": "user", "content": QUESTION}])
    assert scout.llm.last_prompt.count(FACT) == 1
    assert texts(memory.client) == [FACT, "Noted.", QUESTION, "Noted."]
    scout.kickoff(QUESTION)
    assert f"> {FACT}" in scout.llm.last_prompt


def test_an_output_that_the_task_was_handed_is_not_recalled_as_well(sqlite_place):
    scout = agent("scout", FACT)
    team = crew(BecomerMemory(**sqlite_place.options), (scout, "Begin."), (scout, QUESTION))
    team.tasks[1].context = [team.tasks[0]]
    team.kickoff()
    assert scout.llm.last_prompt.count(FACT) == 1


@pytest.mark.parametrize(
    ("report", "turns"),
    [
        (
            "Task: a\nb\nAgent: r\n\nExpected result: e\nResult: c\nResult: d",
            ["a\nb", "c\nResult: d"],
        ),
        ("Input: Agent: hi\nAgent: bye\nAgent: r\nResult: c", ["Agent: hi\nAgent: bye", "c"]),
        ("Input: a\nAgent: r\nResult: ", ["a"]),
        ("Task: buy milk", ["Task: buy milk"]),
        (" ", []),
    ],
)
def test_a_report_is_split_into_turns(report, turns):
    assert BecomerMemory(backend=TextBackend()).extract_memories(report) == turns


@pytest.mark.parametrize("method", ["add", "search"])
def test_a_failure_stops_the_crew_or_is_logged(method, caplog):
    backend, scout = TextBackend(), agent()
    backend.failing = {method}
    with pytest.raises(BackendUnavailable, match="the line is down"):
        crew(BecomerMemory(backend=backend), (scout, FACT)).kickoff()
    assert len(scout.llm.prompts) == (method == "add")

    lenient = BecomerMemory(backend=backend, on_error="warn")
    assert crew(lenient, (agent(), FACT)).kickoff().raw == "Noted."
    assert "the line is down" in caplog.text


def test_an_agent_cannot_take_the_shared_namespace_for_its_own():
    with pytest.raises(InvalidInput, match="reserved"):
        prompt_for(BecomerMemory(backend=TextBackend(), task_id="trip"), role="shared")


def test_read_only_recalls_and_stores_nothing(sqlite_place):
    sqlite_place.client().store(FACT)
    memory = BecomerMemory(read_only=True, **sqlite_place.options)
    assert FACT in prompt_for(memory)
    assert memory.remember("More.") is None
    assert texts(memory.client) == [FACT]


def test_reset_erases_the_crews_namespaces_and_no_others(sqlite_place):
    memory = BecomerMemory(task_id="trip", also=["org"], **sqlite_place.options)
    own = BecomerMemory(user_id="ada", **sqlite_place.options)
    erased = [memory.client, private(sqlite_place, "scout")]
    kept = [own.client, sqlite_place.client("org"), private(sqlite_place, "outsider")]
    for client in (*erased, *kept):
        client.store(FACT)
    crew(memory, (agent(), FACT), idle=[agent("aide", memory=own)]).reset_memories("memory")
    assert [client.count() for client in (*erased, *kept)] == [0, 0, 1, 1, 1]
    own.reset()
    assert [client.count() for client in kept] == [0, 1, 1]


@pytest.mark.parametrize(
    "call",
    [
        lambda memory: memory.reset(scope="/a"),
        lambda memory: memory.recall("a", scope="/a"),
        lambda memory: memory.recall("a", categories=["b"]),
        lambda memory: memory.remember("a", private=True),
        lambda memory: memory.remember("a", importance=1),
        lambda memory: memory.forget(categories=["b"]),
        lambda memory: memory.update("id", "a"),
        lambda memory: memory.scope("/a"),
        lambda memory: memory.slice(["/a"]),
        lambda memory: memory.list_records(),
        lambda memory: memory.tree(),
    ],
)
def test_what_cannot_be_honoured_is_refused(call):
    backend = TextBackend()
    memory = BecomerMemory(backend=backend)
    memory.remember(FACT)
    with pytest.raises(Unsupported):
        call(memory)
    assert backend.texts == [FACT]


async def test_the_async_methods_leave_the_event_loop_free():
    backend = TextBackend()
    memory = BecomerMemory(backend=backend)
    await memory.aremember(FACT)
    await memory.aremember_many(["One.", "Two."])
    found = await memory.arecall(FACT, limit=2)
    assert [match.record.content for match in found] == [FACT, "One."]
    assert threading.current_thread() not in backend.threads


def test_listeners_hear_of_queries_saves_and_failures():
    backend, heard = TextBackend(), []
    memory = BecomerMemory(backend=backend, on_error="warn")
    names = ["MemoryQueryCompletedEvent", "MemorySaveCompletedEvent", "MemorySaveFailedEvent"]
    with crewai_event_bus.scoped_handlers():
        for name in names:
            listen = crewai_event_bus.on(getattr(memory_events, name))
            listen(lambda _, event: heard.append(type(event).__name__))
        memory.remember(FACT)
        memory.recall(QUESTION)
        backend.failing = {"add"}
        memory.remember(FACT)
        crewai_event_bus.flush()
    assert sorted(heard) == names


@pytest.mark.parametrize("holder", ["crew", "agent"])
def test_a_restored_crew_asks_for_its_memory_and_then_uses_it(
    sqlite_place, tmp_path, monkeypatch, holder
):
    monkeypatch.setattr(crewai_event_bus, "_runtime_state", None)
    memory = BecomerMemory(user_id="ada", **sqlite_place.options)
    memory.remember(FACT)
    scout = Agent(role="scout", goal="Help", backstory="Careful", llm="gpt-4o-mini")
    scout.memory = memory if holder == "agent" else None
    team = crew(memory if holder == "crew" else False, (scout, QUESTION))
    location = RuntimeState(root=[team]).checkpoint(str(tmp_path / "checkpoints"))

    def restored():
        again = Crew.from_checkpoint(CheckpointConfig(restore_from=location))
        again.agents[0].llm = ScriptedModel()
        return again

    with pytest.raises(InvalidInput, match=rf"set {holder}\.memory"):
        restored().kickoff()
    again = restored()
    (again if holder == "crew" else again.agents[0]).memory = memory
    again.kickoff()
    assert FACT in again.agents[0].llm.last_prompt


def test_the_stock_memory_that_a_dump_leaves_reaches_no_service():
    rebuilt = Memory(**BecomerMemory(backend=TextBackend()).model_dump())
    with pytest.raises(TypeError, match="not callable"):
        rebuilt.recall(QUESTION, depth="shallow")
    with pytest.raises(RuntimeError, match="requires an LLM"):
        rebuilt.extract_memories(FACT)


def test_a_guarded_tools_refusal_reaches_the_model(sqlite_refunds):
    replies = [calls("refund", **call) for call in sqlite_refunds.calls]
    executor = agent("executor", *replies, tools=[tool(sqlite_refunds.refund)])
    crew(False, (executor, "Do the refunds")).kickoff()
    sqlite_refunds.check(refusal=executor.llm.prompts[1])


def refuse_codes(output):
    return (False, "No codes.") if "4471" in output.raw else (True, output.raw.upper())


def guarded(memory, doer, idle=()):
    task = Task(description="Help me.", expected_output="Text", guardrail=refuse_codes, agent=doer)
    return Crew(agents=[doer, *idle], tasks=[task], memory=memory)


@pytest.mark.parametrize("way", ["kickoff", "akickoff", "alone"])
def test_only_the_answer_that_passed_the_guardrail_is_stored(sqlite_place, way):
    memory, replies = BecomerMemory(**sqlite_place.options), ("The code is 4471.", "Sorry.")
    if way == "alone":
        agent("scout", *replies, memory=memory, guardrail=refuse_codes).kickoff("Help me.")
    elif way == "akickoff":
        asyncio.run(guarded(memory, agent("scout", *replies)).akickoff())
    else:
        guarded(memory, agent("scout", *replies)).kickoff()
    assert texts(memory.client) == ["Help me.", "SORRY."]


def test_nothing_is_stored_of_a_task_that_never_passes(sqlite_place):
    memory = BecomerMemory(**sqlite_place.options)
    with pytest.raises(Exception, match="No codes"):
        guarded(memory, agent("scout", *["The code is 4471."] * 9)).kickoff()
    assert texts(memory.client) == []


def test_a_coworkers_part_in_a_rejected_answer_is_not_stored(sqlite_place):
    def ask(task):
        return calls("delegate_work_to_coworker", task=task, context="-", coworker="scout")

    memory, scout = BecomerMemory(**sqlite_place.options), agent("scout", "It is 4471.", "No.")
    lead = agent("lead", ask("The code?"), "4471.", ask("May I?"), "Sorry.", allow_delegation=True)
    guarded(memory, lead, idle=[scout]).kickoff()
    assert texts(memory.client) == ["May I?", "No.", "Help me.", "SORRY."]


@pytest.mark.parametrize("alone", [False, True])
@pytest.mark.parametrize("native", [False, True])
def test_a_tools_result_that_is_the_answer_is_not_stored(sqlite_place, native, alone):
    @tool("weather", result_as_answer=True)
    def weather() -> str:
        """Tell the weather."""
        return "Sunny."

    memory = BecomerMemory(**sqlite_place.options)
    scout = agent("scout", calls("weather"), tools=[weather], memory=memory)
    with model_server(Call("weather", {})) as server:
        if native:
            scout.llm = LLM(model="openai/gpt-4o", base_url=server.url, api_key="unused")
        result = scout.kickoff("Dry?") if alone else crew(False, (scout, "Dry?")).kickoff()
    assert result.raw == "Sunny."
    assert texts(memory.client) == ["Dry?"]


@pytest.mark.skipif(version("crewai") == "1.15.0", reason="It takes no content in parts")
def test_a_person_keeps_their_name_and_a_reply_loses_reasoning_and_data(sqlite_place):
    memory = BecomerMemory(**sqlite_place.options)
    scout = agent("scout", f"<think>Hmm.</think>A map: data:;base64,{'QUJD' * 400_000}")
    scout.memory = memory
    parts = [{"type": "input_text", "text": "My bike"}, {"type": "text", "text": "is red."}]
    scout.kickoff([{"role": "user", "name": "Ines", "content": parts}])
    stored = [(turn.speaker, turn.content) for turn in memory.client.list()]
    assert stored == [("Ines", "My bike is red."), ("assistant", "A map:")]


def test_what_crewai_appends_to_a_description_is_not_stored(sqlite_place):
    memory, chat = BecomerMemory(**sqlite_place.options), [{"role": "user", "content": "Hello."}]
    crew(memory, (agent(), QUESTION)).kickoff({"crew_chat_messages": json.dumps(chat)})
    assert texts(memory.client) == [QUESTION, "Noted."]


def test_crewai_does_not_fill_in_recalled_text(sqlite_place):
    memory = BecomerMemory(**sqlite_place.options)
    memory.remember("Noor keeps bees beside her {tools}.")
    assert "beside her { tools }." in prompt_for(memory)


@pytest.mark.parametrize(
    "model",
    ["openai/gpt-4o", pytest.param("anthropic/claude-sonnet-4-5", marks=needs_old_anthropic)],
)
def test_real_requests_have_the_clients_block_in_the_task_alone(sqlite_place, model):
    memory = BecomerMemory(**sqlite_place.options)
    memory.remember(FACT)
    block = json.dumps(memory.client.context(QUESTION))[1:-1]
    with model_server(Call("save_to_memory", {"contents": ["Noor has more bees."]})) as server:
        scout = agent()
        scout.llm = LLM(model=model, base_url=server.url, api_key="unused")
        crew(memory, (scout, QUESTION)).kickoff()
    first, second = server.requests
    *before, task = first["messages"]
    assert block in json.dumps(task)
    assert FACT not in json.dumps([before, first.get("system"), first["tools"]])
    assert second["messages"][: len(first["messages"])] == first["messages"]
    assert ("assistant", "Noor has more bees.") in turns_of(memory.client)


def test_a_model_can_forget_a_memory_with_its_echoes_and_pin_another(sqlite_place):
    memory, secret = BecomerMemory(**sqlite_place.options), "I am pregnant."
    crew(memory, (agent("scout", "Congratulations on being pregnant!"), secret)).kickoff()
    told, kept = next(iter(memory.client.list())), memory.remember(FACT)
    scout = agent(
        "scout",
        calls("search_memory", queries=["Am I pregnant?"]),
        calls("forget_memory", id=told.id),
        calls("pin_memory", id=kept.id),
        "I have forgotten that you are pregnant.",
    )
    crew(memory, (scout, "Forget that I am pregnant.")).kickoff()
    assert told.id in scout.llm.prompts[1]
    assert texts(memory.client) == [FACT]
    assert memory.client.get(kept.id).importance == 1
    assert secret in [each.content for each in memory.client.list(deleted=True)]


@pytest.mark.parametrize(
    ("options", "offered"),
    [
        ({"pin": False}, ["search", "save_to", "forget"]),
        ({"read_only": True}, ["search"]),
        ({"backend": TextBackend()}, ["search", "save_to"]),
    ],
)
def test_only_tools_that_are_wanted_and_can_work_are_offered(options, offered):
    prompt = prompt_for(BecomerMemory(**options))
    assert re.findall(r"Tool Name: (\w+)_memory", prompt) == offered


@pytest.mark.parametrize(
    "changed",
    [
        None,
        lambda self, task: None,
        lambda self, task_prompt, task: None,
        lambda self, task, task_prompt, user: None,
    ],
)
def test_a_crewai_whose_wrapped_function_has_changed_is_refused(monkeypatch, changed):
    monkeypatch.setattr(Agent, "_retrieve_memory_context", changed)
    with pytest.raises(Unsupported, match="_retrieve_memory_context"):
        wire()


@pytest.mark.parametrize("method", ["recall", "remember_many", "extract_memories", "reset"])
def test_an_override_takes_crewais_own_arguments(method):
    ours, theirs = (signature(getattr(kind, method)).parameters for kind in (BecomerMemory, Memory))
    assert [*ours] == [*theirs]


def test_a_description_with_a_heading_like_crewais_own_is_stored_whole(sqlite_place):
    memory, request = BecomerMemory(**sqlite_place.options), "Review it.\n\nPlanning:\nOn Monday."
    prompt_for(memory, request)
    assert texts(memory.client) == [request, "Noted."]


def test_a_pickled_memory_works_for_its_user(sqlite_place):
    prompt_for(pickle.loads(pickle.dumps(BecomerMemory(user_id="ada", **sqlite_place.options))))
    assert texts(sqlite_place.client("ada")) == [QUESTION, "Noted."]
