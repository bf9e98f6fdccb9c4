import json
import re
import subprocess
import sys

import pytest
from click.testing import CliRunner

from memory_adapters.cli import main
from tests.support.benchmark_files import (
    locomo_sample,
    longmemeval_record,
    write_beam_chat,
    write_json,
)
from tests.support.processes import BENCHMARK_DATA, ROOT
from tests.support.scripted_llm import ScriptedLlm

WORDS = ("--embedder", "none")


@pytest.fixture
def data(tmp_path):
    write_json(tmp_path / "data" / "a.json", [locomo_sample(), locomo_sample("conv-2")])
    write_json(tmp_path / "data" / "b.json", [longmemeval_record()])
    write_beam_chat(tmp_path / "data" / "100K" / "1")
    return tmp_path / "data"


def bench(*arguments):
    return CliRunner().invoke(main, ["bench", *map(str, arguments)])


def rows(*arguments):
    result = bench(*arguments, "--json")
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


def overall(lines, system):
    own = [row for row in lines if row.get("system") == system and row["kind"] == "all"]
    return {row["measure"]: row["value"] for row in own}


def test_a_folder_gives_a_table_for_each_data_set_and_leaves_own_memories_alone(data, tmp_path):
    result = bench(data, *WORDS, "--limit", 1)
    titles = re.findall(r"^(\S.*?) +n +ours +bm25$", result.stdout, re.MULTILINE)
    assert titles == ["BEAM 100K", "LoCoMo", "LongMemEval", "Plain use"]
    assert re.search(r"^  multi-hop +1 .* 0\.500$", result.stdout, re.MULTILINE)
    assert "labelled by a language model" in result.stdout
    assert not (tmp_path / "default.db").exists()


def test_json_holds_figures_and_the_ledger(data):
    lines = rows(data, *WORDS, "--dataset", "locomo")
    assert overall(lines, "bm25")["evidence_recall@10"] == 0.75
    ours = overall(lines, "ours")
    assert ours["llm_calls"] == 0
    assert ours["disk_megabytes"] > 0
    assert ours["query_p95_ms"] >= ours["query_p50_ms"] > 0


def test_a_cached_run_repeats_its_figures_and_disowns_its_ingest_time(tmp_path):
    arguments = ("--limit", 1, "--system", "cosine", "--cache", tmp_path / "cache.db")
    first, second = rows(*arguments), rows(*arguments)
    assert overall(first, "cosine")["near_miss_auc"] == overall(second, "cosine")["near_miss_auc"]
    assert any("Ingest time is not real" in each.get("note", "") for each in second)


def test_answers_are_scored_from_the_context_through_an_endpoint(data, monkeypatch):
    def script(request):
        prompt = request["messages"][-1]["content"]
        if request["model"] == "judge":
            case = json.loads(prompt)
            return {"2020": "Yes.", None: "yes", "No": "Hmm"}.get(case["reference"], "No")
        knows = "I bought a kiln in 2020." in prompt and prompt.endswith("kiln bought?")
        return "In 2020." if knows else "I don’t know."

    monkeypatch.setenv("MEMORY_ADAPTERS_LLM_API_KEY", "sk-test")
    with ScriptedLlm(script) as llm:
        endpoint = ("--llm-url", llm.url, "--llm-model", "reader", "--judge-model", "judge")
        lines = rows(data, *WORDS, "--dataset=locomo", "--limit=1", "--system=ours", *endpoint)
    ours = overall(lines, "ours")
    assert (ours["answer_match"], ours["answer_judged_right"]) == (0.5, 0.5)
    assert ours["answer_f1"] == pytest.approx((2 / 3 + 1) / 4)
    assert (ours["grading_llm_calls"], ours["grading_llm_tokens"]) == (8, 880)
    assert (ours["unclear_verdicts"], ours["llm_calls"]) == (1, 0)
    assert llm.headers[0]["Authorization"] == "Bearer sk-test"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--dataset", "locomo"], "Found: Plain use"),
        (["--llm-model", "m"], "both --llm-url and --llm-model"),
        (["--system", "cosine"], "needs an embedding model"),
        (["--cache", "c.db"], "default and the multilingual"),
        (["--limit", "0"], "--limit"),
    ],
)
def test_a_wrong_call_names_its_cause(arguments, cause):
    result = bench(*WORDS, *arguments)
    assert result.exit_code != 0
    assert cause in result.stderr


@pytest.mark.skipif(not (BENCHMARK_DATA / "locomo.json.gz").exists(), reason="LoCoMo is absent")
def test_the_locomo_example_finds_evidence_from_a_second_process():
    command = [ROOT / "examples" / "locomo.py", BENCHMARK_DATA / "locomo.json.gz", "--limit", "1"]
    output = subprocess.check_output([sys.executable, *command], text=True)
    assert float(re.search(r"evidence recall@10: ([\d.]+)", output)[1]) > 0.7
