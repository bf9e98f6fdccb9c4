"""Every adapter keeps the common promises, on its real framework."""

import pytest

from memory_adapters.testing import ADAPTER_CHECKS
from tests.support.drivers import FRAMEWORKS, driver_for, text_in

pytestmark = [
    pytest.mark.parametrize("framework", FRAMEWORKS),
    pytest.mark.filterwarnings("ignore::DeprecationWarning"),
]


@pytest.fixture(autouse=True)
def _crewai_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("CREWAI_STORAGE_DIR", str(tmp_path))


@pytest.mark.parametrize("check", ADAPTER_CHECKS, ids=str)
def test_promise(framework, check):
    check(driver_for(framework))


def test_a_driver_hands_the_model_a_given_history(framework, sqlite_place):
    client, driver = sqlite_place.client("ada"), driver_for(framework)
    client.store("I am allergic to walnuts.", speaker="user")
    history = [
        {"role": "user", "content": "I want to bake a cake."},
        {"role": "assistant", "content": "Shall I find a recipe?"},
    ]
    memory = driver.adapter(client=client, read_only=True)
    (prompt,) = driver.prompts(memory, "Yes, but what am I allergic to?", history=history)
    for text in ("bake a cake", "find a recipe", "allergic to walnuts"):
        assert text_in(prompt).count(text) == 1
    assert client.count() == 1
