import pytest

from tests.builders import build_call, build_model_message, build_result, build_tool_message, build_user_message
from tests.client import HtmlPage, fetch_transcript_page
from transcripts.content.types import Tool
from transcripts.content.usage import Usage


@pytest.fixture
def transcript(store):
    return store(
        build_user_message("Mail ana@corp.io about Acme"),
        build_model_message(build_call("a")),
        build_tool_message(build_result("a"), build_result("nobody")),
        build_model_message("Done"),
        title="Run",
        tags=["old"],
        usage=Usage(input=10, output=5, thought=100),
        tools=[Tool(name="f", description="Does a thing")],
        metadata={"seed": 4711},
    )


def post_form(client, transcript, path, **fields):
    return client.post(transcript.get_absolute_url() + path, fields)


def test_details_show_tokens_tools_and_metadata(transcript):
    text = fetch_transcript_page(transcript, "details/").text
    assert all(expected in text for expected in ("115", "100", "Does a thing", "4711"))


def test_the_form_renames_and_retags(client, transcript):
    assert post_form(client, transcript, "details/", title="New", tags="a, b,,a").status_code == 302
    transcript.refresh_from_db()
    assert (transcript.title, [tag.name for tag in transcript.tags.all()]) == ("New", ["a", "b"])


def test_renaming_preserves_a_tag_that_contains_a_comma(client, store):
    row = store(build_user_message("hi"), tags=["Paris, Texas"])
    (tags_value,) = (
        field["value"]
        for field in fetch_transcript_page(row, "details/").find_all("input")
        if field.get("name") == "tags"
    )
    post_form(client, row, "details/", title="New", tags=tags_value)
    assert [tag.name for tag in row.tags.all()] == ["Paris, Texas"]


@pytest.mark.parametrize("fields", [{"title": ""}, {"title": "a\0"}, {"title": "New", "tags": "x" * 61}])
def test_a_bad_form_is_explained_and_changes_nothing(client, transcript, fields):
    assert HtmlPage(post_form(client, transcript, "details/", **fields).text).find_all("ul", "errorlist")
    transcript.refresh_from_db()
    assert (transcript.title, transcript.tags.count()) == ("Run", 1)


def test_a_finding_links_to_its_block(transcript):
    assert f"{transcript.get_absolute_url()}?at=3" in fetch_transcript_page(transcript, "findings/").links


def test_the_preview_shows_what_the_download_replaces(client, transcript):
    text = HtmlPage(post_form(client, transcript, "redact/", terms="acme\n\n").text).text
    assert all(expected in text for expected in ("ana@corp.io", "[EMAIL_1]", "[TERM_1]"))
    assert (
        b"Mail [EMAIL_1] about [TERM_1]"
        in post_form(client, transcript, "redact/", terms="acme", kind="markdown").getvalue()
    )


@pytest.mark.parametrize("terms", ["x\n" * 101, "x" * 201], ids=["many", "long"])
def test_terms_past_the_limit_are_explained_and_nothing_is_sent(client, transcript, terms):
    assert "up to 100 terms" in post_form(client, transcript, "redact/", terms=terms, kind="markdown").text
