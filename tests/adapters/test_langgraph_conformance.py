from langgraph.checkpoint.conformance import checkpointer_test, validate

from memory_adapters.langgraph import BecomerSaver


async def test_all_81_conformance_tests_pass(place):
    users = (f"user-{number}" for number in range(100))

    @checkpointer_test(name="BecomerSaver")
    async def fresh_saver():
        yield BecomerSaver(**place.options, user_id=next(users))

    results = (await validate(fresh_saver)).results.values()
    assert [failure for result in results for failure in result.failures] == []
    assert sum(result.tests_passed for result in results) == 81
