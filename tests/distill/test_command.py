import json

import pytest
from click.testing import CliRunner

from memory_adapters.cli import main
from tests.support.scripted_distiller import data_of, fact
from tests.support.scripted_llm import ScriptedLlm


@pytest.fixture
def distill(chat, sqlite_place):
    chat.say("I keep bees.", fact("Ada keeps bees."))
    common = ["distill", "--backend", sqlite_place.backend, "--user", "ada", "--embedder", "none"]
    llm = ["--llm-url", chat.server.url, "--model", "scripted"]
    return lambda *more: CliRunner().invoke(main, [*common, *llm, *more])


def test_estimate_run_list_and_drop(chat, distill):
    estimate = json.loads(distill("--dry-run", "--json", "--prices", "1", "4").stdout)
    assert (estimate["turns"], chat.server.requests) == (1, []) and estimate["cost"] > 0
    ran = distill("--prices", "100", "400")
    assert ran.exit_code == 0
    assert {"added fact 1", "cost 0.0140"} <= {" ".join(e.split()) for e in ran.stdout.splitlines()}
    assert "Ada keeps bees." in distill("--list").stdout
    assert distill("--drop").exit_code == 0 and chat.items() == []


def test_a_bad_reply_gives_the_ledger_and_a_non_zero_exit(chat, distill, monkeypatch):
    monkeypatch.setenv("MEMORY_ADAPTERS_LLM_API_KEY", "sk-secret")
    chat.reader.overrides["extract"] = "No."
    ran = distill("--json")
    assert (ran.exit_code, json.loads(ran.stdout)["turns_left"]) == (1, 1)
    assert "holds no JSON" in ran.stderr and "sk-secret" not in ran.output
    assert chat.server.headers[0]["Authorization"] == "Bearer sk-secret"


def test_bench_sets_the_ledger_beside_recall():
    def script(request):
        if not request["messages"][0]["content"].startswith("Extract"):
            return "No."
        turn = data_of(request)["new"][0]
        source = {"turn": turn["turn"], "quote": turn["text"]}
        return json.dumps({"facts": [{"text": turn["text"], "sources": [source]}]})

    bench = (
        "bench --dataset plain --limit 1 --embedder none --json --system ours --system distilled"
    )
    assert "needs --llm-url" in CliRunner().invoke(main, bench).stderr
    with ScriptedLlm(script) as server:
        ran = CliRunner().invoke(main, f"{bench} --llm-url {server.url} --llm-model m")
    rows = [json.loads(line) for line in ran.stdout.splitlines()]
    figures = {(r["system"], r["measure"]): r["value"] for r in rows if r.get("kind") == "all"}
    assert figures["ours", "llm_calls"] == 0
    assert figures["distilled", "llm_calls"] == len(server.requests) > 0
    assert figures["distilled", "derived_items"] > 0
    assert figures["distilled", "evidence_recall@10"] > 0
