import pytest

from tests.builders import build_model_message, build_system_message, build_tool_exchange, build_user_message
from tests.client import capture_queries, fetch_page
from transcripts.content.types import Annotation, Text, Tool
from viewer.views import compare


def store_transcript(store, *cities, title="Run"):
    return store(
        *(message for city in cities for message in build_tool_exchange(title + city, "weather", {"city": city})),
        title=title,
    )


def test_transcripts_that_differ_only_in_ids_are_equal(store):
    a, b = store_transcript(store, "Oslo"), store_transcript(store, "Oslo", title="Again")
    assert "The runs are the same" in fetch_page("/compare/", a=a.public_id, b=b.public_id).text


def test_equal_blocks_are_collapsed_and_a_changed_argument_is_diffed(store):
    a, b = store_transcript(store, "Oslo", "Rome"), store_transcript(store, "Oslo", "Lima")
    page = fetch_page("/compare/", a=a.public_id, b=b.public_id, show="all")
    assert page.text.index("2 equal blocks") < page.text.index("First divergence") < page.text.index("Lima")
    assert page.find_all("span", "removed")
    assert page.find_all("span", "added")


def test_a_long_comparison_is_paginated_with_a_fixed_query_count(store, monkeypatch):
    a, b = store(build_user_message("same")), store(build_user_message("same", "one", "two", "three"))
    sides = {"a": a.public_id, "b": b.public_id, "show": "all"}
    fetch_page("/compare/", **sides)
    query_count = len(capture_queries("/compare/", **sides))
    monkeypatch.setattr(compare, "_HUNKS_PER_PAGE", 2)
    first = fetch_page("/compare/", **sides)
    second = fetch_page("/compare/" + next(link for link in first.links if "from=" in link))
    assert [len(page.find_all("div", "difference")) for page in (first, second)] == [1, 2]
    assert len(capture_queries("/compare/", **sides)) == query_count


def test_a_missing_side_is_a_404(client, store):
    assert client.get("/compare/", {"a": store(build_user_message("hi")).public_id, "b": "\0"}).status_code == 404


def fetch_comparison(a, b, **query):
    return fetch_page("/compare/", a=a.public_id, b=b.public_id, **query)


@pytest.mark.parametrize(
    ("message", "fields", "expected"),
    [
        (build_model_message("Hi", finish_reason="SAFETY"), {}, "SAFETY"),
        (build_model_message("Hi", error="Quota exceeded"), {}, "Quota exceeded"),
        (build_model_message(Text("Hi", [Annotation("url", 0, 2, {"url": "https://a.test"})])), {}, "https://a.test"),
        (build_system_message("Hi"), {}, "System"),
        (build_model_message("Hi"), {"metadata": {"config": {"temperature": 0.7}}}, "config.temperature"),
        (build_model_message("Hi"), {"model": "other-model"}, "other-model"),
        (build_model_message("Hi"), {"tools": [Tool(name="f", description="Finds")]}, "f.description"),
        (build_model_message("Hi"), {"tools": [Tool(name="f"), Tool(name="refund")]}, "refund"),
    ],
)
def test_any_difference_in_behaviour_is_on_the_summary(store, message, fields, expected):
    tools = {"tools": [Tool(name="f")]}
    text = fetch_comparison(store(build_model_message("Hi"), **tools), store(message, **tools | fields)).text
    assert expected in text
    assert "The runs are the same" not in text


def test_a_text_part_equals_a_string_result_and_ids_and_times_are_ignored(store):
    a = store(*build_tool_exchange("a", value="done"), metadata={"responseId": "a", "created_at": 1})
    b = store(
        *build_tool_exchange("b", value=None, parts=[Text("done")]), metadata={"responseId": "b", "created_at": 2}
    )
    assert "The runs are the same" in fetch_comparison(a, b).text


@pytest.mark.parametrize("query", [{}, {"show": "calls"}])
def test_a_different_greeting_does_not_hide_the_first_differing_call(store, query):
    a, b = (
        store(build_model_message(greeting), *build_tool_exchange("a"), *build_tool_exchange("b", tool), title="Run")
        for greeting, tool in (("Hello", "refund"), ("Welcome", "cancel"))
    )
    before, _, after = fetch_comparison(a, b, **query).text.partition("First differing call")
    assert "1 equal call" in before
    assert ("refund" in after, "cancel" in after, "Hello" in before + after) == (True, True, False)
