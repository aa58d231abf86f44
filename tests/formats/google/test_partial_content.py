"""Content that arrives without its Content, in chunks, or only as a transcription."""

import base64

import pytest

from tests.formats.uploads import encode_json_lines, get_block_texts, get_file_error, parse_single_transcript

IMAGE = b"\x89PNG\r\n\x1a\n" + bytes(range(60))
ENCODED = base64.b64encode(IMAGE).decode()
SEPARATE_CHUNKS = [base64.b64encode(chunk).decode() for chunk in (IMAGE[:20], IMAGE[20:41], IMAGE[41:])]


def build_interactions_stream(chunks):
    deltas = ({"type": "image", "mime_type": "image/png", "data": chunk} for chunk in chunks)
    return [{"event_type": "step.delta", "index": 0, "delta": delta} for delta in deltas]


def build_content_stream(chunks):
    parts = ({"inlineData": {"mimeType": "image/png", "data": chunk}} for chunk in chunks)
    return [{"candidates": [{"content": {"parts": [part]}}]} for part in parts]


@pytest.mark.parametrize("build_stream", [build_interactions_stream, build_content_stream])
@pytest.mark.parametrize("chunks", [SEPARATE_CHUNKS, [ENCODED[:22], ENCODED[22:]], [ENCODED]])
def test_the_chunks_of_each_image_are_joined(build_stream, chunks):
    transcript = parse_single_transcript(encode_json_lines(*build_stream(chunks * 2)))
    assert [block.blob.data for block in transcript.blocks] == [IMAGE, IMAGE]


@pytest.mark.parametrize(
    ("parts", "expected_roles"),
    [
        ([{"text": "Checking"}, {"function_call": {"name": "f"}}], ["model"]),
        ([{"text": "Plan", "thought": True}, {"text": "Done"}], ["model"]),
        ([{"functionCall": {"name": "f"}}, {"functionResponse": {"name": "f", "response": {}}}], ["model", "tool"]),
        ([{"text": "Describe"}, {"inlineData": {"mimeType": "image/png", "data": ENCODED}}], ["user"]),
    ],
)
def test_bare_parts_get_the_role_that_their_content_implies(parts, expected_roles):
    transcript = parse_single_transcript(parts)
    assert (transcript.format, len(transcript.blocks)) == ("generate-content", 2)
    assert [message.role for message in transcript.messages] == expected_roles


def test_other_objects_with_text_are_not_parts():
    assert get_file_error([{"text": "Good ferry", "stars": 5}])


@pytest.mark.parametrize("other_fields", [{}, {"inlineData": {"mimeType": "audio/wav", "data": "AAAA"}}])
def test_a_transcription_is_text(other_fields):
    part = {"audioTranscription": {"text": "Hello", "speakerLabel": "spk_1"}} | other_fields
    blocks = parse_single_transcript([{"role": "model", "parts": [part]}]).blocks
    assert (blocks[-1].text, blocks[0].extra) == ("Hello", {"audioTranscription": {"speakerLabel": "spk_1"}})


@pytest.mark.parametrize("repeated_parts", [[], [{"text": "Think twice", "thought": True}]])
def test_adk_thoughts_appear_once_whether_or_not_the_full_event_repeats_them(repeated_parts):
    def build_event(*parts, partial):
        return {"author": "agent", "content": {"role": "model", "parts": parts}, "partial": partial}

    partials = [build_event({"text": text, "thought": True}, partial=True) for text in ("Think ", "twice")]
    body = encode_json_lines(*partials, build_event(*repeated_parts, {"text": "Done"}, partial=False))
    assert get_block_texts(parse_single_transcript(body)) == ["Think twice", "Done"]


def test_a_media_block_can_have_a_mime_type_string():
    (block,) = parse_single_transcript([{"image": {"mimeTypeString": "image/avif", "uri": "u"}}]).blocks
    assert block.mime_type == "image/avif"
