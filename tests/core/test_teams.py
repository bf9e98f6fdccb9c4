import pytest

from examples.own_backend import ListBackend
from memory_adapters import (
    AgentNamespace,
    InvalidInput,
    MultiAgentPipeline,
    PipelineNamespaces,
    SelfImprovingPipeline,
    SharedNamespace,
)
from memory_adapters.client.client import scope_of
from tests.support.processes import run_python


def test_tasks_and_roles_never_collide(place):
    pairs = [("a.b", "c"), ("a", "b.c"), ("a+db", "c"), ("a", "b.shared")]
    spaces = [AgentNamespace(task_id=task, role=role, **place.options) for task, role in pairs]
    spaces.append(SharedNamespace(task_id="a.b", **place.options))
    for space in spaces:
        space.store(space.namespace)
    names = ["a+db.c", "a.b.c", "a++db.c", "a.b.shared", "a+db.shared"]
    assert [[memory.content for memory in space.list()] for space in spaces] == [[n] for n in names]
    assert place.client("a.b.c").count() == 1


def test_a_namespace_object_has_one_scope_and_counts(place):
    space = AgentNamespace(task_id="t", role="scout", **place.options)
    assert space.store("walrus one")
    space.store_many(["walrus two", "walrus three"])
    space.recall("walrus")
    assert (space.task_id, space.role) == ("t", "scout")
    assert space.stats == {"namespace": "t.scout", "stores": 3, "recalls": 1}
    for call in (
        lambda: space.store("x", user_id="bob"),
        lambda: space.recall("x", user_id="bob"),
        lambda: space.forget(user_id="bob"),
        lambda: space.sync(user_id="bob"),
    ):
        with pytest.raises(InvalidInput, match="fixed scope"):
            call()


@pytest.mark.parametrize(
    "make",
    [
        lambda: AgentNamespace(task_id="t", role="shared"),
        lambda: AgentNamespace(task_id="t"),
        lambda: AgentNamespace(role="r"),
        lambda: SharedNamespace(task_id=" "),
        lambda: SharedNamespace(task_id="t", namespace="other"),
        lambda: SharedNamespace(task_id="t", userid="ada"),
        lambda: PipelineNamespaces(task_id="t", roles="scout"),
        lambda: PipelineNamespaces(task_id="t", roles=["shared"]),
    ],
)
def test_bad_tasks_and_roles_are_refused(make):
    with pytest.raises(InvalidInput):
        make()


def test_one_team_serves_many_users(place):
    team = PipelineNamespaces(task_id="t", roles=["scout"], user_id="ada", **place.options)
    bobs = team.scout.for_user("bob")
    assert team.scout.store("for Ada").namespace == ("ada", "t.scout")
    assert bobs.store("for Bob").namespace == ("bob", "t.scout")
    team.shared.store("Ada's too")
    place.client("ada").forget(children=True)
    assert (team.scout.count(), team.shared.count(), bobs.count()) == (0, 0, 1)


def test_a_teams_namespaces_share_one_database_in_memory():
    team = PipelineNamespaces(None, "t", ["scout", "forget_all"], backend=":memory:")
    team["forget_all"].store("walrus")
    team.latecomer.store("walrus")
    team.sync_all()
    assert [stats["stores"] for stats in team.all_stats()] == [0, 0, 1, 1]
    assert len(scope_of(team.shared).records("test").namespaces(())) == 2
    team.forget_all()
    assert scope_of(team.shared).records("test").namespaces(()) == []


def test_a_pipeline_shares_outputs_whole_and_keeps_private_private(place, capsys):
    report = "The rate limit is 100 a minute. " + "Details follow. " * 40

    def researcher(task, own, shared):
        own.store("My private rate limit hunch \x1b[2J")
        return report

    def executor(task, own, shared):
        return own.recall("rate limit") + shared.recall("rate limit")

    pipeline = MultiAgentPipeline(task_id="t", roles=["researcher", "executor"], **place.options)
    outputs = pipeline.run("find it", agents={"researcher": researcher, "executor": executor})
    assert outputs == {"researcher": report, "executor": [report]}
    assert [memory.content for memory in pipeline.ns.shared.list()] == [report, str([report])]
    printed = capsys.readouterr().out
    assert "store  t.researcher: My private" in printed
    assert "recall t.shared: rate limit -> 1 found" in printed
    assert "\x1b" not in printed


def attempt(approach, score):
    return lambda task, context: {"approach": approach, "score": score, "weakness": "slow"}


@pytest.mark.parametrize("backend", [lambda: ":memory:", ListBackend])
def test_the_best_scores_are_handed_on_first(backend, capsys):
    pipeline = SelfImprovingPipeline(task_id="t", visualize=False, backend=backend())
    scores = {"best scoring approach": 9, "few-shot": 10.5, "guess": -1, "rules": 10}
    for approach, score in scores.items():
        pipeline.run_iteration("classify", attempt(approach, score))
    result = pipeline.run_iteration("classify", attempt("last", 0))
    assert {**result, "context_used": None} == {
        "iteration": 5,
        "approach": "last",
        "score": 0,
        "output": "",
        "context_used": None,
    }
    for text, approach in zip(
        result["context_used"], sorted(scores, key=scores.get)[::-1], strict=True
    ):
        assert f"approach: {approach}\nWeakness: slow" in text
    assert pipeline.best_approach("classify") == result["context_used"][:3]
    pipeline.run_iteration("translate", attempt("dictionary", 1))
    assert len(pipeline.best_approach("translate")) == 1
    pipeline.finish()
    assert capsys.readouterr().out == ""


def test_counting_and_scores_carry_on_after_a_restart(place, capsys):
    code = """
        from memory_adapters import SelfImprovingPipeline
        pipeline = SelfImprovingPipeline(task_id="t", **options)
        for score in (0.9, 0.2):
            result = {"approach": "a", "score": score}
            pipeline.run_iteration("classify", lambda task, context: result)
    """
    run_python(code, options=place.options)
    pipeline = SelfImprovingPipeline(task_id="t", **place.options)
    result = pipeline.run_iteration("classify", attempt("b", 0.5))
    assert (result["iteration"], "0.9" in result["context_used"][0]) == (3, True)
    pipeline.finish("All done")
    assert "Iteration 2 scored 0.2" in capsys.readouterr().out.split("All done")[1]


@pytest.mark.parametrize(
    "result", [None, {"approach": "a"}, {"approach": "a", "score": "high"}, {"score": 1}]
)
def test_a_bad_result_is_refused_and_not_counted(result):
    pipeline = SelfImprovingPipeline(task_id="t", visualize=False, backend=":memory:")
    with pytest.raises(InvalidInput):
        pipeline.run_iteration("classify", lambda task, context: result)
    assert pipeline.run_iteration("classify", attempt("a", 1))["iteration"] == 1
