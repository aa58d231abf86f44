import json
from datetime import UTC, datetime

from tests.formats.uploads import (
    build_candidates_response,
    build_contents_request,
    encode_json_lines,
    get_block_texts,
    parse_single_transcript,
)
from tests.parsing.chat_logs import build_exchange, build_message, build_run, parse_log
from transcripts.exports.content import export_content
from transcripts.parsing import records

URL = "https://api.example/v1beta/models/gemini-3-pro:streamGenerateContent?alt=sse"
REQUEST = build_contents_request("q")
PARTIAL_STREAM = 'data: {"candidates": [{"content": {"role": "model", "parts": [{"text": "half"}]}}]}\n\n'


def test_each_exchange_has_its_exact_bodies_and_details():
    details = {"url": "https://api.example/v1", "status_code": 200, "started_at": "2027-01-05T10:00:00Z"}
    log = [step | details | {"duration_ms": 840, "first_token_ms": 310} for step in build_run("a", 3)]
    (transcript,) = parse_log(*log)
    assert [(item.request, item.response) for item in transcript.exchanges] == [
        (s["request"], s["response"]) for s in log
    ]
    assert [item.message_index for item in transcript.exchanges] == [1, 3, 5]
    last = transcript.exchanges[-1]
    assert (last.status_code, last.duration_ms, last.first_token_ms, last.usage.total) == (200, 840, 310, 10)
    assert (last.model, last.started_at) == ("gpt-4o", datetime(2027, 1, 5, 10, tzinfo=UTC))


def test_a_history_has_an_exchange_without_bodies_for_each_response():
    transcript = parse_single_transcript([build_message(role, "x") for role in ("user", "assistant") * 2])
    assert [(item.message_index, item.request, item.response) for item in transcript.exchanges] == [
        (1, None, None),
        (3, None, None),
    ]


def test_a_stream_of_records_keeps_its_events():
    events = [json.loads(PARTIAL_STREAM[6:]), build_candidates_response(" done")]
    (transcript,) = parse_log(REQUEST, *events)
    assert [(item.request, item.response) for item in transcript.exchanges] == [(REQUEST, events)]


def test_failures_and_their_retry_are_one_transcript():
    cut_stream = PARTIAL_STREAM + 'data: {"cand'
    (transcript,) = parse_log(
        {"url": URL, "request": REQUEST, "error": "Connection refused"},
        {"url": URL, "request": REQUEST, "status_code": 429, "response": {"error": {"code": 429, "message": "quota"}}},
        {"url": URL, "request": REQUEST, "status_code": 502, "response": "<h1>Bad Gateway</h1>"},
        {"url": URL, "request": REQUEST, "status_code": 200, "response": cut_stream, "error": "The stream was cut"},
        {"url": URL, "request": REQUEST, "status_code": 200, "response": build_candidates_response("a")},
    )
    assert [(item.status_code, item.error) for item in transcript.exchanges] == [
        (None, "Connection refused"),
        (429, "quota (429)"),
        (502, "HTTP 502: <h1>Bad Gateway</h1>"),
        (200, "The stream was cut"),
        (200, None),
    ]
    assert (transcript.exchanges[3].response, transcript.model, transcript.error) == (cut_stream, "gemini-3-pro", None)
    assert get_block_texts(transcript) == ["q", "half", "a"]
    assert [message.mark for message in transcript.messages if message.blocks] == [None, "superseded", None]


def test_a_response_without_its_request_keeps_its_details():
    transcript = parse_single_transcript({"url": URL, "response": PARTIAL_STREAM, "duration_ms": 5})
    assert [(item.response, item.duration_ms, item.model) for item in transcript.exchanges] == [
        (PARTIAL_STREAM, 5, "gemini-3-pro")
    ]


def test_a_request_that_is_no_model_call_is_skipped_and_counted():
    count_tokens = {"url": "https://api.example/v1/models/m:countTokens", "request": REQUEST, "response": {"n": 1}}
    (transcript,) = parse_log(count_tokens, build_exchange("q", "a"))
    assert (transcript.metadata["skipped_http_requests"], transcript.warnings) == (1, [])


def test_exchanges_survive_an_export():
    (transcript,) = parse_log(*build_run("a", 3))
    assert parse_single_transcript("".join(export_content(transcript))).exchanges == transcript.exchanges


def test_a_large_log_shares_its_history_and_reports_a_torn_line(monkeypatch):
    monkeypatch.setattr(records, "_MIN_STREAMED_BYTES", 0)
    log = build_run("a", 8)
    transcript = parse_single_transcript(encode_json_lines(*log[:3], '{"request": {', *log[3:]))
    assert [item.request for item in transcript.exchanges] == [step["request"] for step in log]
    assert transcript.exchanges[-1].request["messages"][1] is transcript.exchanges[-2].request["messages"][1]
    assert [warning.where for warning in transcript.warnings] == ["line 4"]
