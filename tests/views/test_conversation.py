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
from tests.client import fetch_response, fetch_transcript_page
from transcripts.content.types import Annotation, Text


@pytest.fixture
def long_transcript(store):
    """A hundred turns of three blocks. The call at 211 fails."""
    turns = (
        [
            build_user_message(f"Ask {n}"),
            *build_tool_exchange(f"c{n}", "look", {"n": n}, {"a": {"b": {"c": f"found{n}!"}}}, is_error=n == 70),
        ]
        for n in range(100)
    )
    return store(*(message for turn in turns for message in turn))


def fetch_json(row, path, **query):
    return fetch_response(row.get_absolute_url() + path, **query).json()


def test_at_opens_on_a_block_and_a_result_opens_on_its_call(long_transcript):
    assert [fetch_transcript_page(long_transcript, at=position).positions[0] for position in (150, 152)] == [150, 151]
    assert fetch_transcript_page(long_transcript, at="end").positions[-1] == 298


def test_a_query_opens_on_its_first_hit_and_highlights_it_in_a_nested_result(long_transcript):
    page = fetch_transcript_page(long_transcript, q="UND88")
    assert (page.positions[0], page.marked) == (265, ["und88"])
    assert "open" in page.find_all("details", "card")[0]


def test_a_hit_in_truncated_text_gets_an_excerpt(store):
    assert fetch_transcript_page(
        store(*build_tool_exchange("a", value="word " * 50_000 + "needle")), q="needle"
    ).marked == ["needle"]


def test_find_and_step_reach_blocks_outside_the_window(long_transcript):
    assert fetch_json(long_transcript, "find/", q="found99") == {"positions": [299], "counts": [1]}
    assert (
        fetch_json(long_transcript, "step/", after=0)
        == fetch_json(long_transcript, "step/", before="end")
        == {"position": 211}
    )
    assert fetch_json(long_transcript, "step/", to="turn", after=3) == {"position": 6}
    assert fetch_json(long_transcript, "step/", after=0, tool="another") == {"position": None}
    assert fetch_json(long_transcript, "step/", after=250) == {"position": None}
    assert "Ask 90" in fetch_transcript_page(long_transcript, "outline/", turn=90).text


def test_a_collapsed_card_loads_its_body_lazily(long_transcript):
    assert "found0" not in fetch_transcript_page(long_transcript).text
    assert "found0" in fetch_transcript_page(long_transcript, "blocks/1/", size="glance").text


def test_the_url_restores_a_filter(long_transcript):
    assert fetch_transcript_page(long_transcript, show="error").positions == [211]
    chain = fetch_transcript_page(long_transcript, "chain/", status="error", at=211)
    assert ("found70" in chain.text, "found71" in chain.text) == (True, False)


def test_unusual_query_parameters_cause_no_error(long_transcript):
    queries = [
        "at=-1",
        "at=%C2%B2",
        "at=999999999",
        "before=0",
        "before=end",
        "from=end",
        "show=in_card",
        "q=%00&tool=%00",
    ]
    for path in ("", "chain/", "step/", "find/"):
        for query in queries:
            assert fetch_response(f"{long_transcript.get_absolute_url()}{path}?{query}").content


def test_a_missing_block_is_a_404(client, store):
    base = store(build_user_message("hi")).get_absolute_url()
    assert [client.get(base + path).status_code for path in ("blocks/1/", "blocks/1/raw/")] == [404, 404]


@pytest.mark.parametrize(
    "text", ["<rules>x</rules>", "<think>a</think>b", "[EXPERT]: yes", "from $7 to $40", "<img src=x onerror=alert(1)>"]
)
def test_text_is_shown_as_written(store, text):
    row = store(build_model_message(text), title="Run")
    page = fetch_transcript_page(row)
    assert (text in page.text, page.find_all("img")) == (True, [])
    assert fetch_transcript_page(row, "blocks/0/raw/").html == text


@pytest.mark.parametrize("path", ["", "?q=onerror", "chain/?at=0", "blocks/0/", "details/", "findings/", "redact/"])
def test_markup_is_escaped_in_every_field(store, path):
    attack = '"><img src=x onerror=alert(1)>'
    messages = (
        build_model_message(build_call(attack, attack, {attack: attack}), author=attack),
        build_tool_message(build_result(attack, attack)),
        build_user_message(attack),
    )
    row = store(*messages, title=attack, model=attack, status=attack, tags=[attack], metadata={attack: attack})
    row.notes.create(text=attack, position=0)
    page = fetch_transcript_page(row, path)
    assert (attack in page.text, page.find_all("img")) == (True, [])


@pytest.mark.parametrize("path", ["", "chain/", "blocks/0/", "blocks/0/raw/"])
def test_arguments_keep_their_digits_order_and_letters(store, path):
    row = store(build_model_message(build_call("a", arguments={"zz": 9007199254740993, "10": "日本", "2": "last"})))
    text = fetch_transcript_page(row, path).text
    assert text.index("9007199254740993") < text.index("日本") < text.rindex("last")


def test_nul_is_shown_as_a_marker(store):
    assert "a␀b" in fetch_transcript_page(store(build_model_message("a\0b"), title="Run")).text


def test_a_citation_marker_is_positioned_by_byte_offset(store):
    cited = Text("é😀 Paris is big", [Annotation("url", 7, 12, {"url": "https://example.com/"})])
    page = fetch_transcript_page(store(build_model_message(cited)))
    assert ("é😀 Paris1 is big" in page.text, len(page.find_all("sup", "citation"))) == (True, 1)


@pytest.mark.parametrize(("value", "expected"), [("", '""'), (0, "0"), (False, "false"), ({}, "{}")])
def test_an_empty_result_is_not_a_missing_one(store, value, expected):
    text = fetch_transcript_page(store(*build_tool_exchange("a", value=value))).text
    assert text.split("Result")[-1].split()[0] == expected


def test_text_thoughts_and_a_lone_call_are_all_shown_in_order(store):
    page = fetch_transcript_page(
        store(
            build_model_message(
                build_thought(signature="c2ln"), build_thought("Hm"), "Looking", build_call("a", "look")
            )
        )
    )
    assert page.positions == [0, 1, 2, 3]
    assert "signed, with no summary" in page.text


def test_a_pairing_without_ids_is_labelled(store):
    assert (
        "inferred"
        in fetch_transcript_page(
            store(build_model_message(build_call(None)), build_tool_message(build_result(None, name="f")))
        ).text
    )


def test_a_failed_response_shows_its_error(add):
    row = add({"error": {"code": 429, "message": "Quota exceeded", "status": "RESOURCE_EXHAUSTED"}})
    assert "Quota exceeded" in fetch_transcript_page(row).text


def test_a_calls_bar_is_the_same_wherever_the_window_starts(store):
    def build_timed_call(id, start, end):
        call_time, result_time = (datetime.fromtimestamp(second, UTC) for second in (start, end))
        return build_model_message(build_call(id), time=call_time), build_tool_message(
            build_result(id), time=result_time
        )

    row = store(
        build_user_message("Go"),
        *build_timed_call("a", 10**9, 10**9 + 90),
        *build_timed_call("b", 10**9 + 90, 10**9 + 97),
    )
    for start in (0, 3):
        bar = [
            rect
            for rect in fetch_transcript_page(row, "chain/", **{"from": start}).find_all("rect")
            if "%" in rect["width"]
        ][-1]
        assert (bar["x"], bar["width"]) == ("90.0%", "7.0%")
