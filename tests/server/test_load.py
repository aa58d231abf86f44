"""The real server under slow clients and waiting writers. Timeouts only detect a hang."""

import json
import sqlite3
import time
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import pytest

from tests.processes import Installation
from tests.team import build_conversation_json

CLIENT_COUNT = 64


@pytest.fixture(scope="module")
def data_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("data")


@pytest.fixture(scope="module")
def api(data_directory):
    with Installation(data_directory).start_server() as client:
        yield client


@pytest.fixture
def start_request(api):
    def send_request(method, path, body=None):
        connection = stack.enter_context(closing(HTTPConnection(api.base_url.host, api.base_url.port, timeout=60)))
        connection.request(method, api.base_url.path + path, body, {"Content-Type": "application/json"})
        return connection

    with ExitStack() as stack:
        yield send_request


def upload_transcript(api, content):
    return f"transcripts/{api.post('transcripts/', content=content).json()['transcripts'][0]['id']}/"


def assert_pages_answer(api):
    for path in ("/health/", "/", "/api/v1/transcripts/"):
        assert api.get(api.base_url.join(path)).status_code == 200


def test_unread_downloads_hold_no_worker_and_no_snapshot(api, start_request, data_directory):
    blocks = [{"text": {"text": f"{index} {'-' * 40_000}"}} for index in range(250)]
    export_path = upload_transcript(api, json.dumps(blocks)) + "export/content/"
    responses = [start_request("GET", export_path).getresponse() for _ in range(20)]
    assert_pages_answer(api)
    expected = api.get(export_path).content
    upload_transcript(api, build_conversation_json("written after the snapshots began"))
    with closing(sqlite3.connect(data_directory / "turnview.sqlite3", timeout=30)) as database:
        deadline = time.monotonic() + 30
        while database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:  # the server may be checkpointing
            assert time.monotonic() < deadline, "A snapshot is still open."
            time.sleep(0.05)
    assert responses[0].read() == expected


def test_pages_answer_while_writers_wait_for_the_lock(api, start_request, data_directory):
    path = upload_transcript(api, build_conversation_json("edited"))
    with closing(sqlite3.connect(data_directory / "turnview.sqlite3", timeout=30)) as database:
        database.execute("BEGIN IMMEDIATE")
        writers = [start_request("PATCH", path, json.dumps({"title": "new"})) for _ in range(CLIENT_COUNT)]
        writers += [start_request("POST", "transcripts/", build_conversation_json(f"{index}")) for index in range(20)]
        assert_pages_answer(api)
        assert api.get(f"{path}export/markdown/").status_code == 200
    assert {writer.getresponse().status for writer in writers} == {200, 201}


def test_a_chunked_upload_is_imported(api):
    content = build_conversation_json("chunked") + b" " * 3 * 2**20
    path = upload_transcript(api, iter([content[:10], content[10:]]))
    assert api.get(f"{path}export/original/").content == content
