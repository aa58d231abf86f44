from datetime import UTC, datetime, timedelta

import pytest

from tests.builders import (
    build_call,
    build_model_message,
    build_result,
    build_tool_exchange,
    build_tool_message,
    build_transcript,
    build_user_message,
)
from transcripts.analysis.pairing import pair_calls
from transcripts.content.types import Request, Text

NOON = datetime(2026, 1, 5, 12, tzinfo=UTC)
SEARCH = {"tool": "google_search", "name": None}


def get_links(*messages, **fields):
    return list(pair_calls(build_transcript(*messages, **fields)).calls.values())


def get_pairs(*blocks):
    return {
        position: link.results
        for position, link in pair_calls(build_transcript(build_model_message(*blocks))).calls.items()
    }


def get_statuses(*messages, **fields):
    return [link.status for link in get_links(*messages, **fields)]


def test_parallel_calls_pair_by_id():
    assert get_pairs(build_call("a"), build_call("b"), build_result("b"), build_result("a")) == {0: [3], 1: [2]}


def test_a_reused_id_pairs_with_the_nearest_open_call():
    assert get_pairs(build_call("0"), build_call("x"), build_result("x"), build_call("0"), build_result("0")) == {
        0: [],
        1: [2],
        3: [4],
    }


def test_calls_made_together_under_one_id_pair_by_name_then_order():
    assert get_pairs(
        build_call("0", "f"), build_call("0", "g"), build_result("0", name="g"), build_result("0", name="f")
    ) == {0: [3], 1: [2]}
    assert get_pairs(build_call("0"), build_call("0"), build_result("0"), build_result("0")) == {0: [2], 1: [3]}


def test_a_call_of_the_same_kind_comes_first():
    assert get_pairs(build_call("a"), build_call("a", **SEARCH), build_result("a", **SEARCH), build_result("a")) == {
        0: [3],
        1: [2],
    }


def test_a_call_of_another_kind_is_the_fallback():
    assert get_pairs(build_call("a", tool="shell"), build_result("a")) == {0: [1]}


def test_a_call_can_have_several_results_and_the_last_decides():
    [link] = get_links(
        build_model_message(build_call("a")),
        build_tool_message(build_result("a", is_error=True)),
        build_tool_message(build_result("a")),
    )
    assert (link.results, link.status) == ([1, 2], "ok")


def test_calls_without_ids_pair_by_name_and_order():
    calls = [build_call(None, name) for name in "fgf"]
    call_links = get_links(
        build_model_message(*calls), build_tool_message(*(build_result(None, name=name) for name in "gff"))
    )
    assert [(link.results, link.is_inferred) for link in call_links] == [([4], True), ([3], True), ([5], True)]


def test_an_abandoned_call_does_not_take_a_later_turns_result():
    call_links = get_links(
        build_model_message(build_call(None)),
        build_user_message("again"),
        build_model_message(build_call(None)),
        build_tool_message(build_result(None, name="f")),
    )
    assert [link.results for link in call_links] == [[], [3]]


@pytest.mark.parametrize(("call_id", "result_id"), [("a", None), (None, "a"), ("", "")])
@pytest.mark.parametrize("name", ["f", None])
def test_an_id_on_one_side_only_is_inferred(call_id, result_id, name):
    [link] = get_links(build_model_message(build_call(call_id)), build_tool_message(build_result(result_id, name=name)))
    assert (link.results, link.is_inferred) == ([1], True)


def test_different_ids_never_pair():
    assert (
        pair_calls(
            build_transcript(build_model_message(build_call("a")), build_tool_message(build_result("b", name="f")))
        ).call_by_result
        == {}
    )


def test_only_a_built_in_result_may_come_before_its_call():
    assert get_pairs(build_result("a", **SEARCH), build_call("a", **SEARCH)) == {1: [0]}
    assert get_pairs(build_result("a"), build_call("a")) == {1: []}


def test_an_unchosen_candidate_takes_no_result():
    call_links = get_links(
        build_model_message(build_call("a"), mark="alternative"),
        build_model_message(build_call("a")),
        build_tool_message(build_result("a")),
        build_model_message("done"),
    )
    assert [link.status for link in call_links] == ["pending", "ok"]


@pytest.mark.parametrize("next_message", [build_user_message("hello?"), build_model_message("never mind")])
def test_a_call_is_unanswered_once_the_conversation_continues(next_message):
    assert get_statuses(build_model_message(build_call("a")), next_message) == ["unanswered"]


def test_a_call_is_unanswered_once_the_same_message_continues():
    assert get_statuses(build_model_message(build_call("a"), build_call("b"), build_result("b"), "done")) == [
        "unanswered",
        "ok",
    ]


def test_a_call_at_the_end_is_pending():
    assert get_statuses(build_model_message(build_call("a"), "Wait."), build_user_message("note", mark="notice")) == [
        "pending"
    ]
    assert get_statuses(
        build_model_message(build_call("a"), build_call("b")), build_tool_message(build_result("a"))
    ) == [
        "ok",
        "pending",
    ]


def test_a_request_sent_without_a_result_leaves_its_call_unanswered():
    assert get_statuses(
        build_model_message(build_call("a"), build_call("b")), build_tool_message(build_result("a"), request=Request())
    ) == ["ok", "unanswered"]


def test_a_waiting_status_keeps_only_the_last_turn_pending():
    messages = (
        build_model_message(build_call("a")),
        build_user_message("next"),
        build_model_message(build_call("b")),
        build_model_message("Working on it"),
    )
    assert get_statuses(*messages, status="requires_action") == ["unanswered", "pending"]


def test_a_built_in_call_without_a_result_is_ok_once_the_model_continues():
    assert get_statuses(build_model_message(build_call("a", **SEARCH), "Found it")) == ["ok"]
    assert get_statuses(build_model_message("Found it", build_call("a", **SEARCH)), status="completed") == ["ok"]
    assert get_statuses(build_model_message("Looking", build_call("a", **SEARCH)), status="in_progress") == ["pending"]


@pytest.mark.parametrize(
    "fields",
    [
        {"is_error": True},
        {"value": {"error": "denied"}},
        {"value": {"isError": True}},
        {"value": ' {"error": {"code": 7}}'},
        {"value": None, "parts": [Text('{"error": "denied"}')]},
        {"value": [{"url": "u", "status": "paywall"}], "tool": "url_context"},
    ],
)
def test_a_failure_is_recognized(fields):
    pairing = pair_calls(build_transcript(*build_tool_exchange("a", **fields)))
    assert (set(pairing.failed_results), pairing.calls[0].status) == ({1}, "error")


@pytest.mark.parametrize(
    "value",
    ["", 0, {}, "error.log", {"error": None}, {"error": ""}, {"a": {"error": 1}}, '{"error": false}', '{"error": '],
)
def test_other_results_are_ok(value):
    assert get_statuses(*build_tool_exchange("a", value=value)) == ["ok"]


def test_a_fetch_that_reached_some_page_is_ok():
    assert get_statuses(
        *build_tool_exchange("a", value=[{"status": "error"}, {"status": "success"}], tool="url_context")
    ) == ["ok"]


def test_a_batch_ends_at_a_result_or_a_new_message():
    call_links = get_links(
        build_model_message(build_call("a"), "and", build_call("b"), build_result("a"), build_call("c")),
        build_model_message(build_call("d")),
    )
    assert [link.batch for link in call_links] == [0, 0, 1, 2]


@pytest.mark.parametrize(("end", "seconds"), [(NOON + timedelta(seconds=1.5), 1.5), (NOON, None), (None, None)])
def test_a_duration_needs_two_recorded_times(end, seconds):
    assert (
        get_links(build_model_message(build_call("a"), time=NOON), build_tool_message(build_result("a"), time=end))[
            0
        ].duration_seconds
        == seconds
    )
