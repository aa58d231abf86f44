import pytest

from transcripts.content.serialization.parser import parse_union_block
from transcripts.content.serialization.serializer import serialize_block
from transcripts.content.serialization.values import ignore_warning
from transcripts.content.types import Text, ToolResult
from transcripts.formats.common import fields


@pytest.mark.parametrize(
    ("value", "count"),
    [(3, 3), (3.0, 3), ("3", 3), (-1, None), (2.5, None), (True, None), (10**400, None), ("²", None)],
)
def test_a_count_is_a_bounded_non_negative_integer(value, count):
    assert fields.as_count(value) == count


def test_a_key_is_found_in_either_case():
    assert fields.get_field({"mimeType": None, "mime_type": "image/png"}, "mimeType") == "image/png"


def test_unknown_fields_exclude_known_keys_and_nulls():
    assert fields.get_unknown_fields(
        {"call_id": 1, "mood": 0, "unset": None}, fields.expand_key_variants("callId")
    ) == {"mood": 0}


def test_location_steps_follow_a_line_number():
    assert fields.join_location("line 3", "parts", 0, "text") == "line 3: parts[0].text"
    assert fields.join_location("", "parts", 0) == "parts[0]"


@pytest.mark.parametrize("arguments", ['{"a": ', "7", '{"a":' * 300 + "1" + "}" * 300, "[" * 5000])
def test_arguments_that_are_not_a_valid_object_stay_a_string(arguments):
    assert fields.parse_arguments(arguments) == arguments


def test_arguments_are_parsed():
    assert fields.parse_arguments('{"a": [1]}') == {"a": [1]}


@pytest.mark.parametrize("url", ["data:image/png;base64,aGk=", "data:image/png,h%69"])
def test_a_data_url_gives_bytes_and_type(url):
    media = fields.build_media_block(None, uri=url, location="", warn=pytest.fail)
    assert (media.kind, media.mime_type, media.blob.data, media.uri) == ("image", "image/png", b"hi", None)


def test_bad_base64_is_kept_and_reported():
    locations = []
    media = fields.build_media_block(
        "audio/wav", data="… cut", location="[2]", warn=lambda location, _: locations.append(location)
    )
    assert (media.blob, media.undecodable, locations) == (None, "… cut", ["[2]"])


def test_character_offsets_become_byte_offsets():
    assert fields.compute_byte_offsets("é😀 ab", [5, 3, None, 0, 7]) == {None: None, 0: 0, 3: 7, 5: 9, 7: 11}


def test_results_are_split_out_of_a_user_message():
    messages = fields.build_user_messages([ToolResult(), ToolResult(), Text("and then?")])
    assert [(message.role, len(message.blocks)) for message in messages] == [("tool", 2), ("user", 1)]


@pytest.mark.parametrize("data", [1234, True, [1], {"type": "Buffer"}])
def test_media_whose_data_is_no_string_survives_storage(data):
    media = fields.build_media_block("image/png", data=data, location="", warn=ignore_warning)
    assert parse_union_block(serialize_block(media), "", ignore_warning) == media
    assert (media.blob, media.extra) == (None, {"data": data})
