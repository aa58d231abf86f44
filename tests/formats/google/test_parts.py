import pytest

from tests.formats.google.builders import build_call, build_content, parse_transcript
from transcripts.content.types import Text, Thought, ToolCall, ToolResult, Unknown


def parse_blocks(*parts):
    transcript = parse_transcript([build_content("model", *parts)])
    assert transcript.warnings == []
    return transcript.blocks


def test_a_signature_does_not_make_a_thought():
    assert parse_blocks({"text": "Hi", "thoughtSignature": "c2ln"}) == [Text("Hi", signature="c2ln")]


def test_the_thought_flag_marks_text_and_media():
    sketch = {"inlineData": {"mimeType": "image/png", "data": "AAEC"}, "thought": True}
    plan, drawing = parse_blocks({"text": "Plan", "thought": True}, sketch)
    assert plan == Thought([Text("Plan")])
    assert drawing.summary[0].kind == "image"


def test_the_signature_of_an_empty_closing_text_moves_to_the_text_before():
    assert parse_blocks("", "Hi", {"text": "", "thoughtSignature": "c2ln"}) == [Text("Hi", signature="c2ln")]


def test_a_trailing_signature_never_moves_to_a_call():
    first, closing = parse_blocks(build_call("tide"), {"text": "", "thoughtSignature": "c2ln"})
    assert (first.signature, closing) == (None, Text("", signature="c2ln"))


def test_a_signature_inside_the_call_stays_in_its_details():
    [block] = parse_blocks({"functionCall": {"name": "tide", "thought_signature": "c2ln"}})
    assert (block.signature, block.details, block.arguments) == (None, {"thoughtSignature": "c2ln"}, {})


def test_a_dump_is_read_by_its_values_and_user_keys_keep_their_case():
    part = {"text": None, "inline_data": None, "function_call": {"id": None, "name": "tide", "args": {"port_id": None}}}
    assert parse_blocks(part) == [ToolCall(None, {"port_id": None}, name="tide")]


@pytest.mark.parametrize("data", ["+/+/", "-_-_"])
def test_both_base64_alphabets_are_read(data):
    assert parse_blocks({"inline_data": {"mimeType": "image/png", "data": data}})[0].blob.data == b"\xfb\xff\xbf"


def test_speech_takes_its_sample_rate_from_its_type():
    [speech] = parse_blocks({"inlineData": {"mimeType": "audio/L16;codec=pcm;rate=24000", "data": "AAEC"}})
    assert (speech.kind, speech.sample_rate) == ("audio", 24000)


def test_a_file_keeps_the_attributes_beside_it():
    file = {"fileUri": "gs://b/harbour.mp4", "mimeType": "video/mp4", "displayName": "Harbour"}
    [video] = parse_blocks(
        {"fileData": file, "videoMetadata": {"fps": 2}, "mediaResolution": {"level": "MEDIA_RESOLUTION_LOW"}}
    )
    assert (video.uri, video.name, video.resolution) == ("gs://b/harbour.mp4", "Harbour", "low")
    assert video.extra == {"videoMetadata": {"fps": 2}}


def test_a_function_response_keeps_its_value_and_its_media():
    parts = [{"inlineData": {"mimeType": "image/png", "data": "AAEC"}}]
    [block] = parse_blocks({"functionResponse": {"name": "plot", "response": {"ok": 1}, "parts": parts}})
    assert (block.value, block.parts[0].kind) == ({"ok": 1}, "image")


@pytest.mark.parametrize(("outcome", "is_error"), [("OK", None), ("FAILED", True), ("DEADLINE_EXCEEDED", True)])
def test_code_is_the_code_execution_tool(outcome, is_error):
    code, output = parse_blocks(
        {"executableCode": {"language": "PYTHON", "code": "1"}},
        {"codeExecutionResult": {"outcome": f"OUTCOME_{outcome}", "output": "1\n"}},
    )
    assert code == ToolCall(None, {"code": "1", "language": "python"}, tool="code_execution")
    assert (output.tool, output.value, output.is_error) == ("code_execution", "1\n", is_error)


def test_server_tools_are_named_as_in_the_interactions_api():
    assert parse_blocks(
        {"toolCall": {"id": "s", "toolType": "GOOGLE_SEARCH_WEB", "args": {"queries": ["tides"]}}},
        {"toolResponse": {"id": "u", "toolType": "URL_CONTEXT", "response": {}}},
    ) == [
        ToolCall("s", {"queries": ["tides"]}, tool="google_search", details={"searchType": "web_search"}),
        ToolResult("u", {}, tool="url_context"),
    ]


def test_a_new_kind_of_part_is_kept_without_a_warning():
    assert parse_blocks({"hologram": {"depth": 3}}) == [Unknown({"hologram": {"depth": 3}})]


@pytest.mark.parametrize(
    "part", [7, {"text": 7}, {"functionCall": "tide"}, {"functionCall": {}}, {"text": "a", **build_call("f")}]
)
def test_a_malformed_part_is_kept_and_its_location_reported(part):
    transcript = parse_transcript({"contents": [build_content("user", "Hi"), build_content("model", part)]})
    assert len(transcript.blocks) == 2
    assert [warning.where for warning in transcript.warnings] == ["contents[1].parts[0]"]
