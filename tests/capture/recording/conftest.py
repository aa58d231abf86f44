import json
import os
from contextlib import contextmanager

import pytest

from tests.capture.recording.upstream import start_upstream
from transcripts.capture.recording.importer import SpoolImporter, create_spool
from transcripts.capture.recording.processes import start_proxy
from transcripts.capture.recording.spool import SpoolState
from transcripts.capture.recording.upstreams import read_upstreams


@pytest.fixture(autouse=True)
def upstream(monkeypatch):
    """Point every base URL variable at the mock, so that no test can reach a provider."""
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith(("GOOGLE_", "GEMINI_", "OPENAI_", "ANTHROPIC_")):
            monkeypatch.delenv(name)
    with start_upstream() as server:
        monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", server.url)
        monkeypatch.setenv("GOOGLE_VERTEX_BASE_URL", f"{server.url}/vertex.googleapis.com")
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        yield server


@pytest.fixture
def spool(settings, tmp_path):
    settings.DATA_DIR = tmp_path
    with create_spool(SpoolState()) as spool:
        yield spool


class Recorder:
    def __init__(self, spool):
        self.spool = spool

    @contextmanager
    def start_proxy(self):
        """Set the variables that a recorded command would receive, and yield the Chat Completions URL."""
        with start_proxy(read_upstreams(os.environ), self.spool) as proxy, pytest.MonkeyPatch.context() as patch:
            for name, url in proxy.base_urls.items():
                patch.setenv(name, url)
            yield proxy.base_urls["OPENAI_BASE_URL"] + "/chat/completions"

    def read_records(self):
        return [json.loads(line) for line in self.spool.log_path.read_bytes().splitlines()]

    def import_transcripts(self):
        importer = SpoolImporter(self.spool)
        importer.import_new_lines()
        return list(importer.transcripts.values())


@pytest.fixture
def recorder(spool):
    return Recorder(spool)
