import pytest

from tests.builders import (
    build_call,
    build_model_message,
    build_result,
    build_thought,
    build_tool_exchange,
    build_tool_message,
    build_user_message,
)
from tests.client import capture_queries, fetch_column, fetch_response, fetch_results, get_api_url, parse_strict_json
from tests.media.samples import build_image
from transcripts.content.types import Blob, Media


@pytest.fixture
def transcript(store):
    return store(
        build_user_message("Refund order A-88410"),
        build_model_message(
            build_thought("Hm"),
            build_call("a", "get", {"order": "A-88410"}),
            build_call("b", "get", {"order": "Z-99999"}),
        ),
        build_tool_message(
            build_result("b", "no order Z-99999", is_error=True), build_result("a", {"card": "card_7731"})
        ),
        build_model_message(build_call("c", "pay", {"with": ["card_7731"], "order": "Z-99999"})),
        status="requires_action",
    )


@pytest.mark.parametrize(
    ("query", "positions"),
    [({}, [*range(7)]), ({"kind": "toolCall"}, [2, 3, 6]), ({"role": "tool"}, [4, 5]), ({"start": 5}, [5, 6])],
)
def test_blocks_are_filtered_across_their_pages(transcript, store, query, positions):
    store(build_user_message("A neighbour"))
    assert fetch_column("position", get_api_url(transcript, "blocks/"), page_size=2, **query) == positions


def test_a_block_is_in_the_unions_shape(transcript):
    expected = {"position": 0, "role": "user", "kind": "text", "content": {"text": {"text": "Refund order A-88410"}}}
    assert fetch_response(get_api_url(transcript, "blocks/0/")).json() == expected


@pytest.mark.parametrize(
    "path", ["blocks/7/", "blocks/999999999/", "blocks/-1/", "calls/0/", "notes/1/", "export/pdf/"]
)
def test_a_missing_resource_is_a_404_in_json(api, transcript, path):
    response = api.get(get_api_url(transcript, path))
    assert (response.status_code, list(response.json())) == (404, ["detail"])


def test_media_is_a_url_that_serves_its_bytes(store):
    row = store(build_model_message(build_thought(Media("image", "image/png", Blob.from_bytes(build_image())))))
    body = fetch_response(get_api_url(row, "blocks/0/")).content.decode()
    (uri,) = (part for part in body.split('"') if part.startswith("http://testserver/"))
    assert (fetch_response(uri).getvalue(), '"data"' in body) == (build_image(), False)


def test_values_are_exact_and_the_response_is_valid_json(add):
    arguments = '{"zz":9007199254740993,"10":NaN,"2":"\\udcb2\\u0000","a":[1e400,42.0]}'
    row = add(f'[{{"toolCall":{{"functionCall":{{"name":"f","arguments":{arguments}}}}}}}]'.encode())
    expected = b'{"zz":9007199254740993,"10":"NaN","2":"\\udcb2\\u0000","a":["Infinity",42.0]}'
    for path in ("blocks/", "blocks/0/", "calls/0/", "export/content/"):
        body = fetch_response(get_api_url(row, path)).getvalue()
        assert parse_strict_json(body)
        assert expected in body


def test_calls_have_their_results_status_and_batch(transcript):
    first, second, third = calls = fetch_results(get_api_url(transcript, "calls/"), page_size=2)
    assert [(item["position"], item["name"], item["status"], item["results"]) for item in calls] == [
        (2, "get", "ok", [5]),
        (3, "get", "error", [4]),
        (6, "pay", "pending", []),
    ]
    assert first["batch"] == second["batch"] != third["batch"]


@pytest.mark.parametrize(("query", "positions"), [({"name": "get"}, [2, 3]), ({"status": "error"}, [3])])
def test_calls_are_filtered(transcript, query, positions):
    assert fetch_column("position", get_api_url(transcript, "calls/"), **query) == positions


def test_the_list_of_calls_reads_no_body(transcript):
    queries = capture_queries(get_api_url(transcript, "calls/"))
    assert len(queries) <= 3
    assert not any('"body"' in sql for sql in queries)


def test_an_argument_has_a_source_unless_a_result_only_echoes_it(transcript):
    assert fetch_response(get_api_url(transcript, "calls/2/")).json()["sources"][0]["position"] == 0
    assert fetch_response(get_api_url(transcript, "calls/6/")).json()["sources"] == [
        {"argument": "with[0]", "value": "card_7731", "position": 5, "unsourced": False},
        {"argument": "order", "value": "Z-99999", "position": None, "unsourced": True},
    ]


def test_model_text_a_longer_id_and_a_later_block_are_not_sources(store):
    row = store(
        build_user_message("id A-123456"),
        build_model_message("Try A-12345", build_call("a", "f", {"id": "A-12345"})),
        build_user_message("A-12345"),
    )
    assert fetch_response(get_api_url(row, "calls/2/")).json()["sources"][0]["position"] is None


def test_a_finding_names_its_block(store):
    row = store(
        build_user_message("Go"),
        build_model_message(build_call("a")),
        build_tool_message(build_result("a"), build_result("nobody")),
        build_model_message("Done"),
    )
    (finding,) = fetch_results(get_api_url(row, "findings/"))
    assert (sorted(finding), finding["position"]) == (["check", "message", "position", "severity"], 3)


def test_notes_are_added_changed_and_removed(api, transcript):
    url = get_api_url(transcript, "notes/")
    note = api.post(url, {"position": 6, "text": "Here"}, format="json").json()
    transcript_note = api.post(url, {"text": "Overall"}, format="json").json()
    assert api.patch(f"{url}{note['id']}/", {"text": "There"}, format="json").status_code == 200
    assert fetch_results(url, page_size=1) == [note | {"text": "There"}, transcript_note | {"position": None}]
    assert api.delete(f"{url}{note['id']}/").status_code == 204
    assert fetch_results(url) == [transcript_note]


@pytest.mark.parametrize(
    "body", [{"position": 7}, {"position": -1}, {"position": 10**30}, {"text": ""}, {"text": "\0"}]
)
def test_a_bad_note_is_refused(api, transcript, body):
    assert api.post(get_api_url(transcript, "notes/"), {"text": "x"} | body, format="json").status_code == 400


def test_a_note_is_reached_only_through_its_own_transcript(api, transcript, store):
    note = transcript.notes.create(text="Mine")
    assert api.delete(get_api_url(store(build_user_message("Other")), f"notes/{note.pk}/")).status_code == 404


def test_one_inserted_call_is_the_only_difference(store):
    a, b = (
        store(*(item for name in names for item in build_tool_exchange(names + name, name)))
        for names in ("ABC", "AXBC")
    )
    rows = fetch_results("/api/v1/compare/", a=a.public_id, b=b.public_id, page_size=3)
    assert len(rows) == 8
    assert [row for row in rows if row["op"] != "same"] == [
        {"op": "only_b", "kind": "toolCall", "a": None, "b": 2},
        {"op": "only_b", "kind": "toolResult", "a": None, "b": 3},
    ]


def test_a_comparison_needs_two_transcripts(api, transcript):
    assert api.get("/api/v1/compare/", {"a": transcript.public_id}).status_code == 400
    assert api.get("/api/v1/compare/", {"a": transcript.public_id, "b": "nothing"}).status_code == 404
