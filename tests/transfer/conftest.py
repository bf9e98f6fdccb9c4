import json

import pytest

from memory_adapters import Client


@pytest.fixture
def write(tmp_path):
    """Make a file from bytes, text, or a value for JSON."""

    def write(content, name="file"):
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def ada():
    """For tests of reading, which are alike on every backend."""
    return Client(backend=":memory:", user_id="ada", embedder="none")
