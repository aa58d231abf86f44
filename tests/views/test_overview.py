"""The Overview and the `summary/` endpoint."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.builders import build_call, build_model_message, build_result, build_tool_message, build_user_message
from tests.client import fetch_response, fetch_transcript_page, get_api_url
from tests.parsing.chat_logs import build_run
from tests.views.exchange_logs import build_timed_run, import_log
from transcripts.content.exchanges import Exchange
from transcripts.content.usage import Usage

pytestmark = pytest.mark.django_db


def fetch_summary(transcript):
    return fetch_response(get_api_url(transcript, "summary/")).json()


def get_times(summary):
    return summary["duration_ms"], summary["model_ms"], summary["tool_ms"], summary["is_model_time_inferred"]


def build_time(seconds):
    return datetime(2027, 1, 5, tzinfo=UTC) + timedelta(seconds=seconds)


def test_recorded_times_split_between_the_model_and_tools():
    assert get_times(fetch_summary(import_log(*build_timed_run(3)))) == (12_000, 6000, 6000, False)


def test_inferred_times_count_parallel_calls_once(store):
    transcript = store(
        build_user_message("go", time=build_time(0)),
        build_model_message(build_call("a"), build_call("b"), time=build_time(2)),
        build_tool_message(build_result("a"), time=build_time(5)),
        build_tool_message(build_result("b"), time=build_time(6)),
        build_model_message("done", time=build_time(7)),
        build_user_message("thanks", time=build_time(20)),
        exchanges=[Exchange(1), Exchange(4)],
    )
    assert get_times(fetch_summary(transcript)) == (20_000, 3000, 4000, True)
    assert "Waiting 13.0\xa0s" in fetch_transcript_page(transcript, "details/").text


def test_unknown_times_are_null_and_a_single_bar_is_not_drawn():
    transcript = import_log(*build_run("a", 1))
    assert get_times(fetch_summary(transcript)) == (None, None, None, False)
    assert not fetch_transcript_page(transcript, "details/").find_all("svg", "chart")


def test_a_lost_cache_is_reported_but_growth_and_another_model_are_not(store):
    counts = [("a", 10_000, 9000), ("a", 40_000, 10_000), ("b", 5000, 0), ("a", 41_000, 0), ("a", 42_000, 41_000)]
    exchanges = [Exchange(model=model, usage=Usage(size, cached=cached)) for model, size, cached in counts]
    transcript = store(build_user_message("go"), exchanges=exchanges)
    assert [loss["index"] for loss in transcript.summary["cache_losses"]] == [3]
    assert "Request 3 read 0 of its 41,000" in fetch_transcript_page(transcript, "details/").text


def test_only_successful_edits_change_files(store):
    patch = "*** Begin Patch\n*** Update File: src/a.py\n-x\n+y\n*** Add File: src/b.py\n+z\n*** End Patch"
    calls = [
        build_call("0", "Edit", {"file_path": "src/a.py", "old_string": "before", "new_string": "after"}),
        build_call("1", "apply_patch", patch),
        build_call("2", "Read", {"file_path": "src/read.py"}),
        build_call("3", "str_replace_editor", {"command": "view", "path": "src/viewed.py"}),
        build_call("4", "Write", {"file_path": "src/denied.py", "content": "x"}),
    ]
    results = [build_result(call.id, is_error=call.id == "4") for call in calls]
    transcript = store(build_model_message(*calls), build_tool_message(*results))
    files = [(file["path"], file["positions"]) for file in fetch_summary(transcript)["files"]]
    assert files == [("src/a.py", [0, 1]), ("src/b.py", [1])]
    page = fetch_transcript_page(transcript, "files/0/")
    assert page.positions == [0, 1]
    assert "after" in page.text


def test_totals_include_nested_subagents_once(store):
    for name, child_id in (("leaf", "root"), ("middle", "leaf"), ("root", "middle")):  # a cycle
        call = build_call("a")
        call.child_id = child_id
        transcript = store(build_model_message(call), title=name, ids=[name], usage=Usage(100))
    totals = fetch_summary(transcript)["totals"]
    assert (totals["transcripts"], totals["calls"], totals["tokens"]) == (3, 3, 300)
    assert "leaf" in fetch_transcript_page(transcript, "details/").text


@pytest.mark.parametrize("key", ["accuracy", "mean_reward", "label"])
def test_the_scores_include_those_of_the_library_and_the_label(store, key):
    transcript = store(build_user_message("go"), metadata={key: 0.5})
    assert fetch_transcript_page(transcript, "details/").find_all("dl", "scores")


def test_attributes_are_shown_set_and_removed(client, store):
    transcript = store(build_user_message("go"), metadata={"scores": {"accuracy": 0.5}})
    url = f"{transcript.get_absolute_url()}details/attributes/"
    assert fetch_transcript_page(transcript, "details/").find_all("dl", "scores")
    client.post(url, {"key": "attempt", "value": "3"})
    client.post(url, {"remove": "scores.accuracy"})
    assert "not an attribute key" in client.post(url, {"key": "a=b", "value": "1"}, follow=True).text
    assert {attribute.key: attribute.value for attribute in transcript.attributes.all()} == {"attempt": 3}
