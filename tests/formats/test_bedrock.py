from tests.formats.uploads import encode_json_lines, get_block_texts, parse_single_transcript
from transcripts.content.usage import Usage

REQUEST = {
    "modelId": "amazon.nova-pro-v1:0",
    "system": [{"text": "Be brief."}, {"cachePoint": {"type": "default"}}],
    "toolConfig": {"tools": [{"toolSpec": {"name": "find", "inputSchema": {"json": {"type": "object"}}}}]},
    "messages": [
        {"role": "user", "content": [{"image": {"format": "png", "source": {"bytes": "aGVsbG8="}}}]},
        {"role": "assistant", "content": [{"toolUse": {"toolUseId": "a", "name": "find", "input": {}}}]},
        {"role": "user", "content": [{"toolResult": {"toolUseId": "a", "content": [{"json": {"count": 1}}]}}]},
    ],
}
RESPONSE = {
    "output": {"message": {"role": "assistant", "content": [{"text": "One."}]}},
    "stopReason": "end_turn",
    "usage": {"inputTokens": 2, "outputTokens": 4, "cacheReadInputTokens": 7},
    "metrics": {"latencyMs": 310},
}
STREAM = [
    {"messageStart": {"role": "assistant"}},
    {"contentBlockDelta": {"contentBlockIndex": 0, "delta": {"reasoningContent": {"text": "Count."}}}},
    {"contentBlockDelta": {"contentBlockIndex": 0, "delta": {"reasoningContent": {"signature": "s"}}}},
    {"contentBlockDelta": {"contentBlockIndex": 1, "delta": {"text": "On"}}},
    {"contentBlockDelta": {"contentBlockIndex": 1, "delta": {"text": "e."}}},
]


def test_a_request_and_its_response_are_one_exchange():
    transcript = parse_single_transcript({"request": REQUEST, "response": RESPONSE})
    assert [block.kind for block in transcript.blocks] == ["text", "image", "toolCall", "toolResult", "text"]
    assert (transcript.format, transcript.status, transcript.tools[0].name) == ("bedrock", "completed", "find")
    (exchange,) = transcript.exchanges
    assert (exchange.request, exchange.response, exchange.duration_ms) == (REQUEST, RESPONSE, 310)
    assert (exchange.model, exchange.usage) == (REQUEST["modelId"], Usage(9, 4, cached=7))


def test_a_guardrail_is_a_failure():
    assert parse_single_transcript(RESPONSE | {"stopReason": "guardrail_intervened"}).status == "failed"


def test_a_stream_without_a_stop_event_is_in_progress():
    transcript = parse_single_transcript(STREAM)
    assert (get_block_texts(transcript), transcript.blocks[0].signature) == (["Count.", "One."], "s")
    assert transcript.status == "in_progress"


def test_an_exception_event_fails_its_stream():
    transcript = parse_single_transcript(encode_json_lines(*STREAM, {"throttlingException": {"message": "Slow down"}}))
    assert (transcript.status, transcript.error) == ("failed", "Slow down (throttlingException)")
