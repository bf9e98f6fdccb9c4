"""Compares the requests of one conversation, held with memory and without."""

import json
import re
from importlib.metadata import version

import pytest

FACT = "Noor keeps bees on her roof."
QUESTIONS = ["Does Noor keep bees?", "Where does Noor keep bees?", "Since when has Noor kept bees?"]

needs_old_anthropic = pytest.mark.skipif(
    not version("anthropic").startswith("0."),
    reason="This framework's Anthropic client works only with anthropic 0.x",
)

_BLOCK = re.compile(r"<memory>.*?</memory>")
_CALL_ID = re.compile(r"(call|toolu)_[0-9a-f]{32}")


def _texts(messages):
    return [_CALL_ID.sub("id", json.dumps(message)) for message in messages]


def check_only_the_question_differs(requests, plain_requests):
    """The second question must have had one round of tools."""
    blocks = []
    for request, plain, asked in zip(requests, plain_requests, (0, 1, 1, 2), strict=True):
        assert request | {"messages": None} == plain | {"messages": None}
        sent, expected = _texts(request["messages"]), _texts(plain["messages"])
        place = max(n for n, text in enumerate(expected) if QUESTIONS[asked] in text)
        (block,) = _BLOCK.findall(sent.pop(place))
        assert sent == expected[:place] + expected[place + 1 :]
        assert FACT in block
        blocks.append(block)
    assert blocks[1] == blocks[2]
