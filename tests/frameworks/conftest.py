import pytest

from tests.frameworks.scenario import CompletionHandler
from tests.loopback import start_mock_server


@pytest.fixture(scope="module")
def base_url():
    """The base URL of the scenario's server. LangSmith tracing is off, even if the environment enables it."""
    with start_mock_server(CompletionHandler) as server, pytest.MonkeyPatch.context() as patch:
        for name in ("LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING_V2"):
            patch.setenv(name, "false")
        yield f"{server.url}/v1"
