"""Tests of the real `google-genai` SDK against a mock API server on loopback."""

import json
from http.server import BaseHTTPRequestHandler

import pytest
from google import genai
from google.genai.interactions import Interaction
from hypothesis import given

from tests.content.samples import EVERY_VARIANT
from tests.formats.google.test_interactions_streams import CREATED, STEPS, build_completed_event
from tests.loopback import start_mock_server
from tests.strategies import quick_settings, transcripts
from transcripts.content.serialization.parser import parse_union_block
from transcripts.content.serialization.values import ignore_warning
from transcripts.content.types import Message, Text, Thought, ToolCall, ToolResult, Transcript, Unknown
from transcripts.exports.interaction import export_interaction
from transcripts.parsing.pipeline import InputFile, parse_files

MODEL = "gemini-3-flash"
ALL_VARIANTS_TRANSCRIPT = Transcript(
    "interactions", [Message("model", [parse_union_block(raw, "", ignore_warning) for raw in EVERY_VARIANT])]
)
CODEX_TRANSCRIPT = Transcript(
    "codex",
    [
        Message("user", [Text("List the files"), Unknown({"type": "input_file"})]),
        Message("system", [Text("The sandbox is read-only")]),
        Message("model", [Thought(), ToolCall(arguments="ls", name="shell"), ToolCall("w", tool="web_search")]),
        Message("tool", [ToolResult(value=["a.py"], name="shell")]),
    ],
)


class MockApi(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.received = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.send_header(
            "Content-Type", "text/event-stream" if self.server.received.get("stream") else "application/json"
        )
        self.end_headers()
        self.wfile.write(self.server.reply.encode())

    def log_message(self, *args):
        pass


@pytest.fixture(scope="module")
def api():
    with start_mock_server(MockApi) as server:
        yield server


@pytest.fixture
def sdk(api, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    options = {"base_url": api.url}
    with genai.Client(vertexai=False, api_key="not-a-key", http_options=options) as client:
        yield client.interactions


def export_json(transcript):
    return "".join(export_interaction(transcript))


def parse_transcript(text):
    (conversation,) = parse_files([InputFile("dump", text.encode())], strict=True, max_bytes=10**6).conversations
    return conversation.transcript


def find_unknown_items(parsed):
    return [
        item
        for step in parsed.steps
        for item in [step, *(getattr(step, "content", None) or [])]
        if item.type == "UNKNOWN"
    ]


@pytest.mark.parametrize(
    "dump",
    [
        lambda response: response.model_dump_json(),
        lambda response: response.to_json(),
        lambda response: json.dumps(response.model_dump(), default=str),
    ],
    ids=["model_dump_json", "to_json", "model_dump"],
)
def test_a_response_dump_parses_to_the_original_blocks(api, sdk, dump):
    api.reply = export_json(ALL_VARIANTS_TRANSCRIPT)
    assert parse_transcript(dump(sdk.create(model=MODEL, input="hi"))).blocks == ALL_VARIANTS_TRANSCRIPT.blocks


def test_a_stream_dump_parses_like_the_raw_stream(api, sdk):
    events = [CREATED, *STEPS, build_completed_event("requires_action")]
    api.reply = "".join(f"event: {event['event_type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    api.reply += "event: done\ndata: [DONE]\n\n"
    dumped = parse_transcript(
        "\n".join(event.model_dump_json() for event in sdk.create(model=MODEL, input="hi", stream=True))
    )
    assert [block.kind for block in dumped.blocks] == ["thought", "text", "toolCall"]
    assert dumped.messages == parse_transcript(api.reply).messages


def test_a_request_that_the_sdk_sent_is_read(api, sdk):
    api.reply = export_json(ALL_VARIANTS_TRANSCRIPT)
    tools = [{"type": "function", "name": "fare"}]
    sdk.create(model=MODEL, input=[{"type": "text", "text": "hi"}], system_instruction="Be brief", tools=tools)
    system, user = parse_transcript(json.dumps(api.received)).messages
    assert (system.blocks, user.blocks, user.request.tool_names) == ([Text("Be brief")], [Text("hi")], ["fare"])


@pytest.mark.parametrize("transcript", [ALL_VARIANTS_TRANSCRIPT, CODEX_TRANSCRIPT], ids=["interactions", "codex"])
def test_the_sdk_parses_our_export_and_sends_its_steps_unchanged(api, sdk, transcript):
    api.reply = export_json(transcript)
    parsed, steps = Interaction.model_validate_json(api.reply), json.loads(api.reply)["steps"]
    assert find_unknown_items(parsed) == []
    for input_steps in (parsed.steps, steps):
        sdk.create(model=MODEL, input=input_steps)
        assert api.received["input"] == steps


@quick_settings
@given(transcripts.filter(lambda transcript: transcript.format != "interactions"))
def test_the_sdk_knows_every_step_converted_from_another_format(transcript):
    assert find_unknown_items(Interaction.model_validate(json.loads(export_json(transcript)))) == []
