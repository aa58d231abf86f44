import zipfile

from tests.formats.uploads import build_zip, parse_single_transcript, parse_transcripts
from transcripts.content.usage import Usage

HEADER = {"version": 2, "eval": {"task": "ferries", "model": "openai/gpt-4o"}}
CALL = {"id": "m1", "role": "assistant", "content": "", "tool_calls": [{"id": "a", "function": "f", "arguments": {}}]}


def build_model_event(message, **fields):
    usage = {"input_tokens": 2, "output_tokens": 4, "total_tokens": 13, "input_tokens_cache_read": 7}
    output = {"model": "gpt-4o", "choices": [{"message": message}], "usage": usage, "time": 0.5}
    return {"event": "model", "timestamp": "2026-05-01T09:00:00Z", "output": output, **fields}


SAMPLE = {
    "id": 7,
    "epoch": 2,
    "target": "",
    "messages": [
        {"role": "user", "content": "attachment://k"},
        CALL,
        {"role": "tool", "tool_call_id": "a", "content": "", "error": {"type": "timeout", "message": "Timed out"}},
    ],
    "events": [
        build_model_event(CALL | {"id": "changed"}, call={"request": {"model": "m"}, "call_refs": [[0, 1]]}),
        build_model_event({"role": "assistant", "content": "GRADE: C"}),
    ],
    "events_data": {"calls": [{"role": "user", "content": "attachment://k"}]},
    "attachments": {"k": "Ferry?"},
    "model_usage": {"openai/gpt-4o": {"input_tokens": 18, "output_tokens": 8}},
    "scores": {"match": {"value": "C"}, "rubric": {"value": {"tone": 0.5}}, "skipped": {"value": float("nan")}},
}
LOG = HEADER | {"samples": [SAMPLE]}


def test_a_sample_has_its_identity_and_scores_in_the_metadata():
    metadata = parse_single_transcript(LOG).metadata
    assert (metadata["task"], metadata["sample_id"], metadata["epoch"]) == ("ferries", 7, 2)
    assert metadata["scores"] == {"match": "C", "rubric.tone": 0.5}


def test_events_are_exchanges_and_a_grader_has_no_message():
    transcript = parse_single_transcript(LOG)
    response, grade = transcript.exchanges
    assert (response.message_index, response.duration_ms, response.usage) == (1, 500, Usage(9, 4, cached=7))
    assert response.request == {"model": "m", "messages": [{"role": "user", "content": "Ferry?"}]}
    assert (grade.message_index, transcript.usage.total) == (None, 26)


def test_tool_and_sample_errors_are_failures():
    transcript = parse_single_transcript(HEADER | {"samples": [SAMPLE | {"error": {"message": "Sandbox exited"}}]})
    assert (transcript.blocks[-1].value, transcript.blocks[-1].is_error) == ("Timed out (timeout)", True)
    assert (transcript.status, transcript.error) == ("failed", "Sandbox exited")


def test_an_unfinished_archive_keeps_its_valid_samples():
    members = {"_journal/start.json": HEADER, "samples/7_epoch_2.json": SAMPLE, "samples/8_epoch_2.json": "{"}
    valid, invalid = parse_transcripts({"a.eval": build_zip(members, zipfile.ZIP_ZSTANDARD)})
    assert valid.messages == parse_single_transcript(LOG).messages
    assert [warning.where for warning in invalid.warnings] == ["samples[1]"]


def test_attachments_expand_within_a_limit():
    transcript = parse_single_transcript(SAMPLE | {"messages": SAMPLE["messages"][:1] * 300})
    assert (transcript.blocks[0].text, transcript.blocks[-1].text) == ("Ferry?", "attachment://k")
    assert "size limit" in transcript.warnings[0].message
