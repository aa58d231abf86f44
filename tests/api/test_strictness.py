import pytest

from tests.builders import build_tool_exchange
from tests.client import get_api_url


@pytest.fixture
def transcript(store):
    return store(*build_tool_exchange("a"))


@pytest.mark.parametrize("path", ["transcripts/?", "search/?q=a&", "compare/?a=1&b=2&", "tools/?", "export/?"])
def test_an_unknown_filter_is_refused_by_name(api, path):
    response = api.get(f"/api/v1/{path}has_error=true")
    assert (response.status_code, "`has_error`" in response.json()["detail"]) == (400, True)


@pytest.mark.parametrize("path", ["", "blocks/", "blocks/0/", "calls/", "findings/", "notes/", "export/content/"])
def test_an_unknown_parameter_is_refused_inside_a_transcript(api, transcript, path):
    response = api.get(get_api_url(transcript, path), {"state": "error"})
    assert (response.status_code, "`state`" in response.json()["detail"]) == (400, True)


@pytest.mark.parametrize(
    ("method", "path", "body"), [("patch", "", {"title": "New"}), ("post", "notes/", {"text": "A"})]
)
def test_an_unknown_field_is_refused_and_nothing_is_written(api, transcript, method, path, body):
    response = getattr(api, method)(get_api_url(transcript, path), body | {"tag": "x"}, format="json")
    assert (response.status_code, "`tag`" in response.json()["detail"]) == (400, True)
    transcript.refresh_from_db()
    assert (transcript.title != "New", transcript.notes.count()) == (True, 0)


def test_a_fetched_transcript_can_be_sent_back(api, transcript):
    body = api.get(get_api_url(transcript)).json() | {"title": "New"}
    assert api.patch(get_api_url(transcript), body, format="json").json()["title"] == "New"
