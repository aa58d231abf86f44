import pytest
from hypothesis import given

from tests.content.samples import EVERY_VARIANT, IMAGE, build_union_call, build_union_result, build_union_text
from tests.strategies import mutated, quick_settings
from transcripts.content.serialization.parser import is_union_block, parse_union_block
from transcripts.content.serialization.serializer import serialize_block
from transcripts.content.serialization.values import ignore_warning
from transcripts.content.types import Annotation, Media, Text, ToolCall, ToolResult, Unknown

STRUCT = {"fields": [{"name": "port", "value": {"stringValue": "Oban"}}]}


def parse_strictly(raw, **options):
    return parse_union_block(raw, "", lambda _, message: pytest.fail(message), **options)


@pytest.mark.parametrize("raw", EVERY_VARIANT)
def test_every_variant_is_known_and_round_trips(raw):
    assert is_union_block(raw)
    assert type(parse_strictly(raw)) is not Unknown
    assert serialize_block(parse_strictly(raw)) == raw


@pytest.mark.parametrize(("kind", "mime"), [("audio", "audio/webm"), ("video", "video/webm")])
def test_a_mime_enum_is_read_by_its_kind_of_media(kind, mime):
    assert parse_strictly({kind: {"mimeType": "TYPE_WEBM"}}).mime_type == mime


def test_alternative_media_keys_and_value_types_are_parsed():
    raw = {"audio": {"mimeTypeString": "audio/ogg", "sample_rate": "8000", "channels": 2.0, "data": None}}
    assert parse_strictly(raw) == Media("audio", "audio/ogg", sample_rate=8000, channels=2)


def test_an_unspecified_enum_is_unset():
    raw = {"image": {"mimeType": "TYPE_UNSPECIFIED", "resolution": "MEDIA_RESOLUTION_UNSPECIFIED"}}
    assert parse_strictly(raw) == Media("image")


def test_keys_change_case_in_built_in_payloads_but_not_in_user_data():
    payload = {"place_id": "p", "status": "SUCCESS"}
    built_in = parse_strictly(
        {"tool_result": {"call_id": 7, "google_maps_result": {"result": [{"places": [payload]}]}}}
    )
    assert built_in == ToolResult("7", [{"places": [{"placeId": "p", "status": "success"}]}], tool="google_maps")
    assert parse_strictly(build_union_result("7", "function_result", struct_result=payload)).value == payload


def test_structs_are_unwrapped_only_on_request():
    raw = build_union_call("1", "functionCall", name="f", arguments=STRUCT)
    assert parse_strictly(raw).arguments == {"port": "Oban"}
    assert parse_strictly(raw, unwrap_structs=False).arguments == STRUCT


def test_a_result_of_the_later_revisions_is_a_value():
    assert parse_strictly(build_union_result("1", "functionResult", result={"structValue": STRUCT})).value == {
        "port": "Oban"
    }
    blocks = {"listValue": {"values": [{"contentValue": build_union_text("hi")}]}}
    assert parse_strictly(build_union_result("1", "functionResult", result=blocks)).parts == [Text("hi")]


def test_a_code_result_may_hold_blocks():
    assert parse_strictly(
        build_union_result("1", "codeExecutionResult", content={"contents": [build_union_text("plot")]})
    ).parts == [Text("plot")]


def test_a_newer_tool_kind_is_still_a_call():
    assert parse_strictly(build_union_call("1", "timeTravelCall", year=1990)) == ToolCall(
        "1", tool="time_travel", details={"year": 1990}
    )


def test_annotations_that_are_not_citations_keep_their_kind():
    annotations = [{"endIndex": 2, "word_info": {"start_offset": "1s"}}, {"source": "atlas"}]
    assert parse_strictly(build_union_text("hi", annotations=annotations)).annotations == [
        Annotation("word_info", None, 2, {"startOffset": "1s"}),
        Annotation("source", fields={"source": "atlas"}),
    ]


@pytest.mark.parametrize(
    "raw", [build_union_text("hi", mood="calm"), build_union_text("hi") | {"seen": True}, {"hologram": {}}, {}]
)
def test_unknown_keys_and_types_round_trip_without_a_warning(raw):
    assert serialize_block(parse_strictly(raw)) == raw


@pytest.mark.parametrize(
    "raw",
    [
        build_union_text("hi") | IMAGE,
        build_union_text(["not", "a", "string"]),
        build_union_text("hi", annotations="none"),
        build_union_text("hi", annotations=[3]),
        {"image": {"data": "not base64!"}},
        {"audio": {"uri": "gs://a/b", "sampleRate": "fast"}},
        {"toolCall": {"id": "1"}},
        build_union_call("1", "functionCall", arguments={}),
        build_union_result("1", "functionResult", stringResult="a", structResult={}),
        build_union_result("1", "functionResult", contentList={"contents": 1}),
        7,
    ],
)
def test_a_malformed_block_is_reported_and_round_trips(raw):
    locations = []
    assert serialize_block(parse_union_block(raw, "[4]", lambda location, _: locations.append(location))) == raw
    assert locations == ["[4]"]


@quick_settings
@given(mutated(EVERY_VARIANT))
def test_any_parsed_block_round_trips(items):
    for raw in items if isinstance(items, list) else [items]:
        block = parse_union_block(raw, "", ignore_warning)
        assert parse_union_block(serialize_block(block), "", ignore_warning, unwrap_structs=False) == block
