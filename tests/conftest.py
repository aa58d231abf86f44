import json
import threading

import pytest
from rest_framework.test import APIClient

from tests import builders
from tests.client import to_export_bytes
from transcripts.parsing.pipeline import InputFile
from transcripts.services.imports import import_files


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_teardown():
    """Let a deletion's background erasure finish before the test's database is flushed."""
    for thread in threading.enumerate():
        if "_finish_erasure" in thread.name:
            thread.join(timeout=5)


@pytest.fixture
def api(db):
    return APIClient()


@pytest.fixture
def add(db):
    """Return a function that imports a JSON value or bytes containing one transcript, and returns its row."""

    def add(body, name="run.json", **options):
        result = import_files(
            [InputFile(name, body if isinstance(body, bytes) else json.dumps(body).encode())], **options
        )
        assert result.errors == []
        (imported,) = result.transcripts
        return imported.transcript

    return add


@pytest.fixture
def store(add):
    """Return a function that imports messages from `tests.builders` as one transcript, and returns its row."""
    return lambda *messages, **fields: add(to_export_bytes(builders.build_transcript(*messages, **fields)))
