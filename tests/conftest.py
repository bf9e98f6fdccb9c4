import os
from pathlib import Path

import pytest

# Set before any framework is imported: no test may reach a hosted service.
os.environ.update(
    ANONYMIZED_TELEMETRY="false",
    CREWAI_DISABLE_TELEMETRY="true",
    CREWAI_DISABLE_VERSION_CHECK="true",
    CREWAI_TESTING="true",
    CREWAI_TRACING_ENABLED="false",
    HF_HUB_DISABLE_TELEMETRY="1",
    LANGCHAIN_TRACING_V2="false",
    LANGSMITH_TRACING="false",
    MEM0_TELEMETRY="false",
    OPENAI_AGENTS_DISABLE_TRACING="1",
    ORT_DISABLE_TELEMETRY="1",
    OTEL_SDK_DISABLED="true",
)
for name in [name for name in os.environ if name.startswith("MEMORY_ADAPTERS_")]:
    del os.environ[name]

pytest_plugins = [
    f"tests.fixtures.{path.stem}" for path in sorted(Path(__file__).parent.glob("fixtures/*.py"))
]


@pytest.fixture(autouse=True)
def _own_data_folder(tmp_path, monkeypatch):
    """A client with no backend must never open the developer's own memories."""
    monkeypatch.setenv("MEMORY_ADAPTERS_URL", str(tmp_path / "default.db"))
