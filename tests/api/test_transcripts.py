from datetime import UTC, datetime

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
from tests.client import capture_queries, fetch_column, fetch_results, get_api_url
from transcripts.content.types import Annotation, Blob, Media, Text
from transcripts.content.usage import Usage
from viewer.http.filters import ORDERINGS

URL = "/api/v1/transcripts/"


def build_timestamp(day):
    return datetime(2026, 3, day, 2, tzinfo=UTC)


@pytest.fixture
def library(store):
    failing = build_tool_exchange("a", "refund", value="card expired", is_error=True)
    return [
        store(
            build_user_message("Oranges", time=build_timestamp(2)),
            *failing,
            title="b",
            model="pro",
            tags=["x", "y z"],
            usage=Usage(5),
        ),
        store(
            build_user_message("Apples", time=build_timestamp(3)),
            title="C",
            model="flash",
            tags=["x"],
            format="anthropic",
            usage=Usage(9),
        ),
        store(
            build_user_message("Pears", time=build_timestamp(1)),
            *build_tool_exchange("a", "refund"),
            *build_tool_exchange("b", "pay"),
            build_model_message("Done"),
            title="a",
        ),
    ]


@pytest.mark.parametrize(
    ("query", "titles"),
    [
        ({}, "aCb"),
        ({"q": "ORANGES"}, "b"),
        ({"q": "c"}, "C"),
        ({"q": "***"}, ""),
        ({"tag": "x"}, "Cb"),
        ({"tag": ["x", "y  z", "x"]}, "b"),
        ({"tag": ""}, "aCb"),
        ({"model": "flash"}, "C"),
        ({"source_format": "anthropic"}, "C"),
        ({"tool": "refund"}, "ab"),
        ({"failed_tool": "refund"}, "b"),
        ({"has_errors": "true"}, "b"),
        ({"has_errors": "1"}, "b"),
        ({"has_errors": "false"}, "aC"),
        ({"since": "2026-03-02"}, "Cb"),
        ({"until": "2026-03-02"}, "ab"),
        ({"since": "2026-03-03T01:00:01+23:00"}, "C"),
        ({"tag": "x", "tool": "refund"}, "b"),
        ({"ordering": "imported"}, "bCa"),
        ({"ordering": "date"}, "abC"),
        ({"ordering": "title"}, "abC"),
        ({"ordering": "model"}, "aCb"),
        ({"ordering": "source_format"}, "Cba"),
        ({"ordering": "blocks"}, "Cba"),
        ({"ordering": "calls"}, "Cba"),
        ({"ordering": "errors"}, "Cab"),
        ({"ordering": "tokens"}, "abC"),
    ],
    ids=str,
)
def test_the_list_is_filtered_and_ordered_across_its_pages(library, query, titles):
    assert "".join(fetch_column("title", URL, page_size=2, **query)) == titles


def test_a_minus_prefix_reverses_each_ordering(library):
    for name in ORDERINGS:
        assert fetch_column("id", URL, ordering=f"-{name}") == fetch_column("id", URL, ordering=name)[::-1]


def test_the_list_is_filtered_by_id(library):
    assert fetch_column("title", URL, id=[library[0].public_id, library[2].public_id]) == ["a", "b"]


def test_an_error_finding_counts_as_an_error(store):
    store(build_user_message("Fine"))
    broken = store(
        build_user_message("Broken"),
        build_model_message(build_call("a")),
        build_tool_message(build_result("a"), build_result("nobody")),
        build_model_message("Done"),
    )
    assert fetch_column("id", URL, has_errors=True) == fetch_column("id", URL, has_findings=True) == [broken.public_id]


def test_an_upload_between_pages_repeats_nothing(api, library, store):
    first = api.get(URL, {"page_size": 2}).json()
    store(build_user_message("New"))
    assert fetch_column("title", first["next"]) == ["b"]


@pytest.mark.parametrize(
    "query",
    ["page_size=0", "page_size=1001", "cursor=x", "ordering=header", "since=soon", "until=9999-12-31", "has_errors=yes"]
    + [f"{name}=%00" for name in ("q", "tag", "id", "model", "tool")],
)
def test_a_bad_parameter_is_named(api, query):
    response = api.get(f"{URL}?{query}")
    assert (response.status_code, response.json()["detail"].split(":")[0]) == (400, query.split("=")[0])


def test_the_list_takes_a_fixed_number_of_queries_and_reads_no_body(library):
    queries = capture_queries(URL)
    assert len(queries) == len(capture_queries(URL, page_size=1)) <= 5
    assert not any("transcripts_block" in sql or '"header"' in sql for sql in queries)


def test_counts_include_nested_and_repeated_media_and_citations(api, store):
    image, cited = (
        Media("image", blob=Blob.from_bytes(b"x")),
        Text("a", [Annotation("url", 0, 1), Annotation("word_info")]),
    )
    row = store(
        build_user_message(image),
        build_model_message(build_thought(cited, image), build_call("a"), cited),
        build_tool_message(build_result("a", None, parts=[image])),
        usage=Usage(input=10, output=5, thought=100),
    )
    data = api.get(get_api_url(row)).json()
    assert data["counts"] == dict(messages=3, blocks=5, calls=1, results=1, thoughts=1, media=3, citations=2)  # noqa: C408
    assert (data["usage"]["thought"], data["usage"]["total"]) == (100, 115)
    assert (data["url"], fetch_results(URL)) == (f"http://testserver{row.get_absolute_url()}", [data])


def test_a_patch_changes_only_what_it_names(api, library):
    url = get_api_url(library[0])
    before = api.get(url).json()
    assert api.patch(url, {"title": "New", "model": "no"}, format="json").json() == before | {"title": "New"}
    assert api.patch(url, {"tags": ["q", "q", "r"]}, format="json").json() == api.get(url).json()
    assert api.get(url).json() == before | {"title": "New", "tags": ["q", "r"]}


def test_a_title_is_kept_on_one_line_without_terminal_codes(api, library):
    assert api.patch(get_api_url(library[0]), {"title": "a\n\x1b[31mb"}, format="json").json()["title"] == "a b"


@pytest.mark.parametrize(
    "body",
    ['{"title": ""}', '{"title": "\\u0000"}', '{"title": "\\udcb2"}', '{"tags": "x"}', "[]", "{", "[" * 100_000],
    ids=lambda body: body[:20],
)
def test_a_bad_patch_is_refused(api, library, body):
    response = api.patch(get_api_url(library[0]), body, content_type="application/json")
    assert (response.status_code, list(response.json())) == (400, ["detail"])


def test_a_deleted_transcript_is_not_found(api, library):
    assert api.delete(get_api_url(library[0])).status_code == 204
    assert [api.get(get_api_url(library[0], path)).status_code for path in ("", "blocks/", "export/content/")] == [
        404
    ] * 3
    assert fetch_column("title", URL) == ["a", "C"]


def test_tools_are_summed_over_the_filtered_library(library):
    def fetch_statistics(**query):
        return [
            (row["name"], row["calls"], row["errors"]) for row in fetch_results("/api/v1/tools/", page_size=1, **query)
        ]

    assert fetch_statistics() == fetch_statistics(ordering="-date") == [("refund", 2, 1), ("pay", 1, 0)]
    assert fetch_statistics(tag="x") == [("refund", 1, 1)]
