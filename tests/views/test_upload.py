import io
import json
import zipfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.client import HtmlPage, fetch_export, to_jsonl
from tests.team import build_conversation_json
from transcripts.models import Transcript

pytestmark = pytest.mark.django_db


def build_uploads(**contents):
    return [SimpleUploadedFile(f"{name}.json", data) for name, data in contents.items()]


def test_one_valid_file_is_stored_completely_and_redirects(client):
    data = b'[{"text": {"text": "%s END"}}]' % (b"x" * 3 * 2**20)
    response = client.post("/upload/", {"file": build_uploads(run=data)})
    row = Transcript.objects.get()
    assert (response.status_code, response["Location"]) == (302, row.get_absolute_url())
    assert fetch_export(row, "original") == data


def test_a_partial_request_gets_a_location_header(client):
    response = client.post(
        "/upload/", {"pasted": f"```json\n{build_conversation_json().decode()}\n```"}, headers={"X-Partial": "1"}
    )
    assert (response.status_code, response["Location"]) == (204, Transcript.objects.get().get_absolute_url())


def test_a_batch_gets_a_report_for_each_file(client):
    uploads = build_uploads(good=build_conversation_json(), again=build_conversation_json(), bad=b"{\n oops")
    text = HtmlPage(client.post("/upload/", {"file": uploads}).text).text
    assert all(expected in text for expected in ("good.json", "already here", "1 file refused", "bad.json", "line 2"))


def test_files_can_be_joined(client):
    client.post(
        "/upload/",
        {"file": build_uploads(a=build_conversation_json("a"), b=build_conversation_json("b")), "join": "on"},
    )
    assert Transcript.objects.get().block_count == 8


def test_an_empty_submission_shows_the_form_again(client):
    assert HtmlPage(client.post("/upload/", {"pasted": " "}).text).find_all("form", "upload")


def build_log(session, *texts):
    messages = [{"role": "user", "content": text} for text in texts]
    return to_jsonl(
        *(
            {"type": "user", "sessionId": session, "uuid": f"{session}-{index}", "message": message}
            for index, message in enumerate(messages)
        )
    )


def build_zip(name, data):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(name, data)
    return buffer.getvalue()


def test_a_large_report_lists_everything_with_problems_first(client):
    logs = {
        f"log{number}": build_log(f"s{number}", f"Run {number}") + b'{"torn' * (number >= 400) for number in range(510)
    }
    page = HtmlPage(client.post("/upload/", {"file": build_uploads(**logs)}).text)
    assert "510 transcripts read, 110 warnings" in page.text
    assert len(page.find_all("li", "warning")) == 110
    assert ["damaged" in row["class"] for row in page.find_all("li", "imported")] == [True] * 110 + [False] * 400


def test_a_nested_zip_is_reported_as_such(client):
    upload = SimpleUploadedFile("outer.zip", build_zip("inner.zip", build_zip("run.json", build_conversation_json())))
    text = HtmlPage(client.post("/upload/", {"file": upload}).text).text
    assert "inner.zip" in text
    assert "not transcripts" not in text


def test_one_duplicate_or_grown_file_is_announced(client):
    def upload_log(*texts):
        return client.post("/upload/", {"file": build_uploads(log=build_log("s", *texts))}, follow=True).text

    assert "already in the library" not in upload_log("One")
    assert "already in the library" in upload_log("One")
    assert "now updated" in upload_log("One", "Two")


def test_a_paste_keeps_its_line_numbers(client):
    assert "line 5" in client.post("/upload/", {"pasted": "\r\n\r\n\r\n{\r\n oops"}).text


def test_a_pasted_response_is_titled_by_its_first_words(client):
    response = {"candidates": [{"content": {"role": "model", "parts": [{"text": "At nine."}]}}]}
    client.post("/upload/", {"pasted": json.dumps(response)})
    assert Transcript.objects.get().title == "At nine."
