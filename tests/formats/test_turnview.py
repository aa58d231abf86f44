import json

import pytest
from hypothesis import given

from tests.formats.uploads import get_file_error, parse_single_transcript
from tests.strategies import mutated, quick_settings, transcripts
from transcripts.content.serialization.headers import serialize_message_header, serialize_transcript_header
from transcripts.content.serialization.serializer import serialize_block
from transcripts.content.serialization.values import ignore_warning
from transcripts.content.types import Message, Note, ParseWarning, Request, Text, Tool, ToolCall, Transcript, Unknown
from transcripts.content.usage import Usage
from transcripts.formats.base import Record
from transcripts.formats.turnview import FORMAT
from transcripts.parsing.pipeline import InputFile, parse_files


def build_export(transcript, struct_fields=False):
    turns = [
        serialize_message_header(message)
        | {
            "contentList": {
                "contents": [serialize_block(block, struct_fields=struct_fields) for block in message.blocks]
            }
        }
        for message in transcript.messages
    ]
    return serialize_transcript_header(transcript) | ({"struct": "fields"} if struct_fields else {}) | {"turns": turns}


def parse_export(raw, warn=ignore_warning):
    (fragment,) = FORMAT.parse_records([Record(json.loads(json.dumps(raw)))], warn)
    return fragment.transcript


@quick_settings
@given(transcripts)
def test_an_export_loses_nothing(transcript):
    assert parse_export(build_export(transcript)) == transcript


def test_structs_are_unwrapped_only_when_the_header_says_so():
    lookalike = {"fields": [{"name": "a", "value": {"stringValue": "b"}}]}
    transcript = Transcript("atif", [Message("model", [ToolCall("1", lookalike, name="f")])])
    assert (
        parse_export(build_export(transcript))
        == parse_export(build_export(transcript, struct_fields=True))
        == transcript
    )


def test_each_line_is_a_transcript_in_the_format_it_came_from():
    exported = [build_export(Transcript(name, [Message("user", [Text("hi")])])) for name in ("codex", "adk")]
    result = parse_files([InputFile("all.jsonl", "\n".join(map(json.dumps, exported)).encode())], max_bytes=10_000)
    assert [conversation.transcript.format for conversation in result.conversations] == ["codex", "adk"]


def test_a_malformed_block_is_reported_once():
    transcript, locations = Transcript("interactions", [Message("model", [Unknown(7)])]), []
    parse_export(build_export(transcript), lambda location, _: locations.append(location))
    transcript.warnings = [ParseWarning("first.json", "[0]", "A block should be an object.")]
    parse_export(build_export(transcript), lambda location, _: locations.append(location))
    assert locations == ["turns[0].contentList.contents[0]"]


def test_a_newer_version_is_read_with_a_warning():
    locations = []
    assert (
        parse_export(
            {"turnview": 2, "title": "Later", "turns": []}, lambda location, _: locations.append(location)
        ).title
        == "Later"
    )
    assert locations == ["turnview"]


_MESSAGE = Message("user", [Text("hi")], usage=Usage(1), mark="context", request=Request(tool_names=["f"]))


@quick_settings
@given(mutated(build_export(Transcript("adk", [_MESSAGE], tools=[Tool(name="f")], notes=[Note("n", 0)], tags=["t"]))))
def test_anything_parsed_from_a_malformed_export_can_be_exported(raw):
    for fragment in FORMAT.parse_records([Record(raw)], ignore_warning):
        assert FORMAT.matches_record(build_export(fragment.transcript))


def build_nested_object(depth):
    return {"a": build_nested_object(depth - 1)} if depth else 1


@pytest.mark.parametrize("struct_fields", [False, True])
def test_an_export_of_data_at_the_limit_of_nesting_opens(struct_fields):
    call = {"type": "function_call", "name": "f", "arguments": json.dumps(build_nested_object(200))}
    stored = parse_single_transcript([call])
    assert (
        parse_single_transcript(build_export(stored, struct_fields)).blocks
        == stored.blocks
        == [ToolCall(None, build_nested_object(200), name="f")]
    )


def test_an_export_cannot_bypass_the_nesting_limit():
    assert "200 levels" in get_file_error({"turnview": 1, "turns": [], "metadata": build_nested_object(300)}).message
