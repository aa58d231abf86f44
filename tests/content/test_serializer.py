import json

from hypothesis import given, settings

from tests.strategies import blocks, quick_settings
from transcripts.content.serialization.parser import parse_union_block
from transcripts.content.serialization.serializer import serialize_block
from transcripts.content.serialization.values import ignore_warning
from transcripts.content.types import Blob, Media, Text, Thought, ToolCall, ToolResult, Unknown


@settings(quick_settings, max_examples=300)
@given(blocks)
def test_any_block_round_trips(block):
    stored = json.dumps(serialize_block(block))
    assert parse_union_block(json.loads(stored), "", ignore_warning, unwrap_structs=False) == block


@quick_settings
@given(blocks)
def test_any_block_round_trips_with_struct_fields(block):
    assert parse_union_block(serialize_block(block, struct_fields=True), "", ignore_warning) == block


def test_serialize_data_applies_to_nested_media():
    thought = Thought([Media("image", blob=Blob.from_bytes(b"abc")), Media("image", uri="gs://a/b")])
    serialized = serialize_block(thought, lambda media: {"uri": f"/media/{media.blob.size}"})
    assert serialized == {"thought": {"summary": [{"image": {"uri": "/media/3"}}, {"image": {"uri": "gs://a/b"}}]}}


def test_a_type_with_no_enum_is_a_plain_string():
    assert serialize_block(Media("document", "image/png")) == {"document": {"mimeType": "image/png"}}


def test_an_empty_result_differs_from_none():
    members = [serialize_block(ToolResult(value=value))["toolResult"]["functionResult"] for value in ("", {}, 0, None)]
    assert members == [{"stringResult": ""}, {"structResult": {}}, {"result": 0}, {}]


def test_ambiguous_keys_and_kinds_are_escaped():
    assert serialize_block(Text("a", extra={"text": "b"})) == {"text": {"text": "a", "turnviewExtra": {"text": "b"}}}
    assert serialize_block(Unknown({"text": {}})) == {"turnviewUnknown": {"text": {}}}
    assert serialize_block(ToolCall(tool="web-2")) == {"toolCall": {"turnviewKind": "web-2", "otherCall": {}}}
