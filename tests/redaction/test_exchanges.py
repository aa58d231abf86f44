"""Masking, redaction and media removal in request and response bodies."""

import base64
import copy
import json

import pytest

from tests.redaction.samples import GOOGLE_KEY, RANDOM, build_transcript, redact_value
from transcripts.content.exchanges import Exchange
from transcripts.content.types import Message, ToolResult, Transcript
from transcripts.redaction import mask_credentials, redact_transcript

PNG = base64.b64encode(b"\x89PNG\r\n\x1a\n" + bytes(range(90))).decode()
EVENT_BUILDERS = [
    lambda text: {"choices": [{"index": 0, "delta": {"content": text}}]},
    lambda text: {"choices": [{"delta": {"tool_calls": [{"index": 1, "function": {"arguments": text}}]}}]},
    lambda text: {"type": "content_block_delta", "index": 2, "delta": {"partial_json": text}},
    lambda text: {"type": "response.output_text.delta", "output_index": 0, "delta": text},
    lambda text: {"candidates": [{"content": {"parts": [{"text": text}]}}]},
]
STREAM_ENCODERS = [
    list,
    lambda events: json.dumps(events, separators=(",", ":")),
    lambda events: "".join(f"event: a\r\ndata: {json.dumps(event, separators=(',', ':'))}\r\n\r\n" for event in events),
]


def redact_exchanges(*exchanges, **options):
    return redact_transcript(build_transcript(exchanges=list(exchanges)), **options).transcript.exchanges


@pytest.mark.parametrize("encode_stream", STREAM_ENCODERS)
@pytest.mark.parametrize("build_event", EVENT_BUILDERS)
def test_a_secret_that_spans_deltas_is_replaced(build_event, encode_stream):
    deltas = ["use " + GOOGLE_KEY[:3], GOOGLE_KEY[3:20], "", GOOGLE_KEY[20:] + " now"]
    exchange = Exchange(response=encode_stream(list(map(build_event, deltas))))
    original = copy.deepcopy(exchange)
    expected = encode_stream(list(map(build_event, ["use [KEY_1]", "", "", " now"])))
    assert (redact_exchanges(exchange)[0].response, exchange) == (expected, original)


def test_shared_history_stays_shared_and_timings_stay_numbers():
    message = {"content": "ann@a.org"}
    first, second = redact_exchanges(
        *(Exchange(request={"messages": [message] * count}, duration_ms=7.5) for count in (1, 2)), terms=["7"]
    )
    assert first.request["messages"][0] is second.request["messages"][1]
    assert (first.request, first.duration_ms) == ({"messages": [{"content": "[EMAIL_1]"}]}, 7.5)


def test_a_base64_text_document_in_a_body_is_redacted():
    def build_request(data):
        encoded = base64.b64encode(data).decode()
        return [{"mimeType": "text/csv", "data": encoded}, {"file_data": f"data:text/plain;base64,{encoded}"}]

    assert redact_exchanges(Exchange(request=build_request(b"ann@a.org")))[0].request == build_request(b"[EMAIL_1]")


def test_masking_covers_urls_and_bodies_but_not_messages():
    def build_exchange(secret):
        body = {"messages": [{"content": "?key=abc123"}], "tools": [{"headers": {"X-Key": secret}}]}
        return Exchange(url=f"/v1?key={secret}", request=body, response=f"data: {json.dumps(body)}\n\n")

    transcript = build_transcript(exchanges=[build_exchange(RANDOM)])
    mask_credentials(transcript)
    assert transcript.exchanges == [build_exchange("[MASKED]")]


def test_token_data_is_removed_only_if_something_was_redacted():
    def build_choice(*tokens):
        return {"logprobs": {"content": [{"token": token, "bytes": list(token.encode())} for token in tokens]}}

    assert redact_value(build_choice(GOOGLE_KEY[:9], GOOGLE_KEY[9:])) == {"logprobs": None}
    assert redact_value(build_choice("a", "b")) == build_choice("a", "b")


@pytest.mark.parametrize(
    ("value", "payload"),
    [
        ({"content": [{"type": "image", "data": PNG}]}, PNG[20:40]),
        (json.dumps({"inlineData": {"mimeType": "audio/l16", "data": RANDOM[:16]}}), RANDOM[:16]),
        (f"{{'screenshot': '{PNG}'}}", PNG[20:40]),
        (f"![a](data:image/png;base64,{PNG[:76]}\n{PNG[76:]})", PNG[90:110]),
        ('<img src="data:image/svg+xml,%3Csvg%20id=plan%3E">', "plan"),
        ({"type": "Buffer", "data": [137, 80, 78]}, "137"),
        ({"audio": RANDOM * 4}, RANDOM),
    ],
)
def test_omitting_media_covers_results_and_bodies(value, payload):
    transcript = Transcript(
        "turnview", [Message("tool", [ToolResult(value=value)])], exchanges=[Exchange(request=value)]
    )
    assert payload in repr(redact_transcript(transcript).transcript)
    assert payload not in repr(redact_transcript(transcript, keep_media=False).transcript)


def test_omitting_media_keeps_signatures():
    exchange = Exchange(request={"thoughtSignature": RANDOM * 4})
    assert redact_exchanges(exchange, keep_media=False) == [exchange]
