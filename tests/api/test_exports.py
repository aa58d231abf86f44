import base64
import json

import pytest

from tests.builders import build_model_message, build_tool_exchange, build_user_message
from tests.client import HtmlPage, fetch_export, fetch_response, get_api_url, parse_strict_json, to_jsonl
from tests.media.samples import build_image
from transcripts.content.types import Blob, Media
from viewer.http.downloads import EXPORT_KINDS, GENERATED_EXPORT_KINDS

KEY = "AIza" + "Sy0123456789abcdefghijklmnopqrstuvw"
IMAGE = Media("image", "image/png", Blob.from_bytes(build_image()))


@pytest.fixture
def transcript(store):
    return store(
        build_user_message("Use it for Acme", IMAGE),
        *build_tool_exchange(
            "a", "login", {"for": "Acme", "nested": json.dumps({"k": KEY})}, f"{'x ' * 40_000}{KEY} END"
        ),
        title=f"Run {KEY}",
        metadata={"key": KEY},
    )


def test_the_original_is_the_uploaded_bytes_under_their_name(add):
    data = b'\xef\xbb\xbf[{"toolResult": {"functionResult": {"structResult": {"a": [42,42.0,1e400]}}}}]'
    response = fetch_response(get_api_url(add(data, 'logs/a "b"\n.json'), "export/original/"))
    assert (response.getvalue(), response["Content-Disposition"]) == (data, 'attachment; filename="a \\"b\\".json"')


@pytest.mark.parametrize("kind", EXPORT_KINDS)
def test_an_export_is_a_streamed_download_of_whole_values(api, transcript, kind):
    response = api.get(get_api_url(transcript, f"export/{kind}/"), headers={"Accept": "text/csv"})
    assert response.streaming
    assert response["Content-Disposition"].startswith("attachment")
    assert f"{KEY} END".encode() in response.getvalue()


@pytest.mark.parametrize("kind", GENERATED_EXPORT_KINDS)
def test_redaction_reaches_the_whole_export_and_its_file_name(transcript, kind):
    transcript.notes.create(text=KEY)
    response = fetch_response(get_api_url(transcript, f"export/{kind}/"), term="acme")
    output = (response.getvalue().decode() + response["Content-Disposition"]).lower()
    assert [word in output for word in (KEY[4:].lower(), "acme", "[key_1] end")] == [False, False, True]


@pytest.mark.parametrize("kind", ["content", "interaction", "html"])
def test_media_is_inline_unless_left_out(transcript, kind):
    data = base64.b64encode(build_image())
    assert data in fetch_export(transcript, kind)
    assert data in fetch_export(transcript, kind, redact=True)
    assert data not in fetch_export(transcript, kind, media=False)


@pytest.mark.parametrize("query", ["redact=true", "term=x", "media=false"])
def test_the_original_cannot_be_redacted(api, transcript, query):
    assert api.get(get_api_url(transcript, f"export/original/?{query}")).status_code == 400


@pytest.mark.parametrize(("terms", "status"), [(["x" * 200] * 100, 200), (["x"] * 101, 400), (["x" * 201], 400)])
def test_terms_are_limited(api, store, terms, status):
    for url in (get_api_url(store(build_user_message("hi")), "export/content/"), "/api/v1/export/"):
        assert api.get(url, {"term": terms}).status_code == status


def test_an_invalid_redact_value_is_rejected(api, transcript):
    assert api.get(get_api_url(transcript, "export/content/?redact=ture")).status_code == 400


@pytest.mark.parametrize("title", ["Mine", "word " * 55 + "end"], ids=["short", "long"])
def test_a_content_export_round_trips_the_title_tags_and_notes(api, add, transcript, title):
    api.patch(get_api_url(transcript), {"title": title, "tags": ["b", "a"]}, format="json")
    transcript.notes.create(position=2, text="Look")
    copy = add(fetch_export(transcript, "content"))
    assert (copy.title, [tag.name for tag in copy.tags.all()]) == (title, ["b", "a"])
    assert list(copy.notes.values_list("position", "text")) == [(2, "Look")]


def test_structs_round_trip_in_the_fields_serialization(add, store):
    row = store(*build_tool_exchange("a", "f", {"city": "Oslo"}))
    export = fetch_export(row, "content", struct="fields")
    assert b'"stringValue":"Oslo"' in export
    assert (
        json.loads(fetch_export(add(export), "content"))["turns"] == json.loads(fetch_export(row, "content"))["turns"]
    )


def test_chained_interactions_are_both_exported(add):
    first = {"id": "a", "outputs": [{"type": "text", "text": "former"}]}
    row = add(
        to_jsonl(first, {"id": "b", "previous_interaction_id": "a", "outputs": [{"type": "text", "text": "latter"}]})
    )
    for kind in ("content", "interaction", "markdown", "html"):
        assert all(word in fetch_export(row, kind) for word in (b"former", b"latter"))


def test_the_html_export_runs_and_fetches_nothing(store):
    attack = "<img src=x onerror=alert(1)><!-- entries -->"
    row = store(
        build_model_message(attack, "![a](https://example.com/a.png)", IMAGE),
        *build_tool_exchange("a", attack),
        title=attack,
    )
    page = HtmlPage(fetch_export(row, "html").decode())
    assert attack in page.text
    assert not page.find_all("script")
    assert [attributes["src"][:5] for _, attributes in page.tags if "src" in attributes] == ["data:"]
    assert not page.find_all("link") or all(link["href"].startswith("data:") for link in page.find_all("link"))


def test_the_library_export_is_a_content_export_a_line(transcript, store):
    tagged = store(build_user_message("a\u2028b\nc"), tags=["x"])
    assert fetch_response("/api/v1/export/").getvalue() == fetch_export(tagged, "content") + fetch_export(
        transcript, "content"
    )
    (line,) = fetch_response("/api/v1/export/", tag="x").getvalue().decode().splitlines()
    assert parse_strict_json(line)["tags"] == ["x"]


def test_the_library_export_can_be_redacted_and_uploaded_again(api, transcript, store):
    store(build_user_message("Another"))
    lines = fetch_response("/api/v1/export/", redact=True).getvalue()
    assert KEY.encode() not in lines
    response = api.post("/api/v1/transcripts/", lines, content_type="application/jsonl").json()
    assert [item["title"] for item in response["transcripts"]] == ["Another", "Run [KEY_1]"]


@pytest.mark.parametrize("query", ["redact", "redact="])
def test_redact_needs_no_value(transcript, query):
    assert KEY.encode() not in fetch_response(get_api_url(transcript, f"export/markdown/?{query}")).getvalue()


def test_an_unknown_option_is_rejected(client, transcript):
    for url in (get_api_url(transcript, "export/markdown/?terms=Acme"), "/api/v1/export/?tag=a&redacted=true"):
        response = client.get(url)
        assert (response.status_code, "does not take" in response.json()["detail"]) == (400, True)
