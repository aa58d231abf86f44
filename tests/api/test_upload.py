import io
import json
import zipfile

import pytest
from django.test import Client

from tests.client import fetch_column, fetch_export, to_jsonl
from tests.team import create_account, create_session_client
from transcripts.models import Transcript

pytestmark = pytest.mark.django_db

URL = "/api/v1/transcripts/"
REQUEST = json.dumps({"model": "gemini-3-pro", "input": "Ask"}).encode()
RESPONSE = json.dumps({"id": "r", "status": "completed", "outputs": [{"type": "text", "text": "Answer"}]}).encode()


def build_text_json(text):
    return json.dumps([{"text": {"text": text}}]).encode()


def send_body(body, query="", content_type="application/json"):
    return Client().post(URL + query, body, content_type=content_type)


def send_files(files, query=""):
    """Encode the form manually, because Django's test client strips directories from file names."""
    head = '--B\r\nContent-Disposition: form-data; name="file"; filename="{}"\r\n\r\n'
    body = b"".join(head.format(name).encode() + data + b"\r\n" for name, data in files.items())
    return Client().generic("POST", URL + query, body + b"--B--\r\n", "multipart/form-data; boundary=B")


@pytest.mark.parametrize("content_type", ["application/json", "application/x-www-form-urlencoded", "text/plain"])
def test_a_body_of_any_type_is_a_file(content_type):
    response = send_body(build_text_json("a=b&c"), "?name=mine.json&tag=x&tag=y", content_type)
    (transcript,) = response.json()["transcripts"]
    assert (response.status_code, transcript["title"], transcript["tags"]) == (201, "mine.json", ["x", "y"])


@pytest.mark.parametrize("content_type", ["application/json", "application/octet-stream"])
def test_a_logged_in_browser_can_send_a_file_as_the_body(content_type):
    browser = create_session_client(create_account("ana"), enforce_csrf_checks=True)
    browser.get("/")
    headers = {"X-CSRFToken": browser.cookies["csrftoken"].value}
    assert browser.post(URL, build_text_json("hi"), content_type=content_type, headers=headers).status_code == 201


def test_a_second_upload_is_200_and_marked():
    first, second = send_body(build_text_json("hi")), send_body(build_text_json("hi"))
    assert (first.status_code, second.status_code) == (201, 200)
    assert second.json()["transcripts"] == [first.json()["transcripts"][0] | {"duplicate": True}]


def test_a_batch_reports_each_file_in_order():
    files = {
        "b.json": build_text_json("b"),
        "bad.json": b"{",
        "a.json": build_text_json("a"),
        "logs/notes.txt": b"milk",
    }
    data = send_files(files).json()
    assert [transcript["title"] for transcript in data["transcripts"]] == ["b.json", "a.json"]
    assert ([error["file"] for error in data["errors"]], data["skipped"]) == (["bad.json"], ["logs/notes.txt"])


def test_requests_and_responses_are_paired_by_directory():
    files = {"1/request.json": REQUEST, "2/response.json": RESPONSE, "2/request.json": REQUEST.replace(b"Ask", b"Two")}
    transcripts = send_files(files).json()["transcripts"]
    assert {transcript["title"]: transcript["counts"]["blocks"] for transcript in transcripts} == {"Ask": 1, "Two": 2}


def test_join_makes_one_conversation_in_natural_order():
    (transcript,) = send_files(
        {"10.json": build_text_json("ten"), "2.json": build_text_json("two")}, "?join=true"
    ).json()["transcripts"]
    contents = fetch_column("content", f"{URL}{transcript['id']}/blocks/")
    assert [content["text"]["text"] for content in contents] == ["two", "ten"]


def test_a_truncated_record_is_a_warning_unless_strict():
    truncated = to_jsonl({"text": {"text": "a"}}, {"text": {"text": "b"}}) + b'{"text": {"te'
    assert (send_body(truncated, "?strict=true").status_code, Transcript.objects.count()) == (400, 0)
    (warning,) = send_body(truncated, "?name=t.jsonl").json()["warnings"]
    assert (warning["file"], "line 3" in warning["where"]) == ("t.jsonl", True)


@pytest.mark.parametrize("files", [{"bad.json": b"{"}, {"logs/notes.txt": b"milk"}, {}])
def test_a_rejected_upload_states_the_cause(files):
    response = send_files(files)
    assert (response.status_code, len(response.json()["detail"]) > 20) == (400, True)


def test_a_broken_form_is_refused():
    assert Client().generic("POST", URL, b"x", "multipart/form-data").status_code == 400


def build_zip(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "send_upload",
    [
        lambda content: send_body(content),
        lambda content: send_files({"a.json": content}),
        lambda content: send_files({"a.zip": build_zip({"a.json": content})}),
    ],
    ids=["body", "form", "zip"],
)
def test_a_file_past_the_limit_is_413_and_names_the_limit(settings, send_upload):
    settings.MAX_UPLOAD_BYTES = settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 2**20
    response = send_upload(build_text_json("x" * 3 * 2**20))
    assert (response.status_code, "TURNVIEW_MAX_UPLOAD_MB" in response.json()["detail"]) == (413, True)


def test_too_many_files_are_413_and_name_the_limit(settings):
    settings.DATA_UPLOAD_MAX_NUMBER_FILES = 2
    response = send_files({name: build_text_json(name) for name in "abc"})
    assert (response.status_code, "2 files" in response.json()["detail"]) == (413, True)


def test_several_originals_are_exported_as_a_zip_without_path_traversal():
    send_files({"../../x/request.json": REQUEST, "../../x/response.json": RESPONSE})
    archive = zipfile.ZipFile(io.BytesIO(fetch_export(Transcript.objects.get(), "original")))
    assert {name: archive.read(name) for name in archive.namelist()} == {
        "x/request.json": REQUEST,
        "x/response.json": RESPONSE,
    }
