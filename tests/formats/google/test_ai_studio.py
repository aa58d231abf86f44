import pytest

from tests.formats.google.builders import build_outline, parse_transcript
from tests.formats.uploads import parse_single_transcript
from transcripts.content.types import Text, Thought


def build_prompt(*chunks, **fields):
    chunked = {"chunks": list(chunks), "pendingInputs": [{"text": "unsent", "role": "user"}]}
    return {"runSettings": {"model": "models/gemini-2.5-pro"}, "chunkedPrompt": chunked, **fields}


def build_model_chunk(**fields):
    return {"role": "model", **fields}


def test_consecutive_chunks_form_a_message_and_the_title_is_the_file_name():
    chunks = [{"role": "user", "driveImage": {"id": "1x"}}, {"role": "user", "text": "What?", "tokenCount": 2}]
    chunks += [build_model_chunk(text="Look", isThought=True), build_model_chunk(text="A gull", finishReason="STOP")]
    transcript = parse_transcript(build_prompt(*chunks, systemInstruction={"text": "Be brief"}), name="Birds")
    assert build_outline(transcript) == [
        ("system", "Be brief"),
        ("user", "https://drive.google.com/open?id=1x", "What?"),
        ("model", "Look", "A gull"),
    ]
    assert (transcript.title, transcript.model, transcript.usage) == ("Birds", "gemini-2.5-pro", None)


def test_parts_give_only_what_the_chunk_lacks():
    parts = [{"text": "A "}, {"text": "gull"}, {"text": "", "thoughtSignature": "c2ln"}]
    assert parse_transcript(build_prompt(build_model_chunk(text="A tern", parts=parts))).blocks == [
        Text("A tern", signature="c2ln")
    ]


def test_parts_are_the_fallback_for_missing_text():
    assert parse_transcript(build_prompt(build_model_chunk(parts=[{"text": "A "}, {"text": "gull"}]))).blocks == [
        Text("A gull")
    ]


def test_the_chunk_decides_what_is_a_thought():
    chunk = build_model_chunk(text="Look", isThought=True, parts=[{"text": "Look", "thought": True}, {"text": ""}])
    assert parse_transcript(build_prompt(chunk)).blocks == [Thought([Text("Look")])]


def test_a_payload_that_the_parts_repeat_is_shown_once():
    image, code = {"mimeType": "image/png", "data": "AAEC"}, {"executableCode": {"code": "1"}}
    transcript = parse_transcript(
        build_prompt(
            build_model_chunk(inlineImage=image, parts=[{"inlineData": image}]), build_model_chunk(**code, parts=[code])
        )
    )
    assert [block.kind for block in transcript.blocks] == ["image", "toolCall"]


@pytest.mark.parametrize("index", [8, 10])
def test_a_footnote_index_may_count_bytes_or_characters(index):
    grounding = {
        "corroborationSegments": [{"index": index, "uri": "https://example.com", "footnoteNumber": 1}],
        "groundingSources": [{"referenceNumber": 1, "uri": "https://example.com", "title": "Ports"}],
    }
    [text] = parse_transcript(build_prompt(build_model_chunk(text="Bodø, Å. Both north.", grounding=grounding))).blocks
    assert [(annotation.end, annotation.fields["title"]) for annotation in text.annotations] == [(10, "Ports")]


def test_an_error_fails_the_chat():
    transcript = parse_transcript(build_prompt(build_model_chunk(errorMessage="Quota")))
    assert (transcript.status, transcript.error) == ("failed", "Quota")


def test_unknown_chunks_and_structured_prompts_are_kept():
    assert build_outline(parse_transcript(build_prompt(build_model_chunk(hologram={"depth": 3})))) == [
        ("model", "hologram")
    ]
    assert build_outline(parse_transcript({"runSettings": {}, "dataPrompt": {"rows": []}})) == [("user", "dataPrompt")]


def test_parts_supply_a_second_image():
    images = [{"mimeType": "image/png", "data": data} for data in ("AAAA", "AAAB")]
    chunk = {"role": "model", "inlineImage": images[0], "parts": [{"inlineData": image} for image in images]}
    assert [block.blob.data for block in parse_single_transcript({"chunkedPrompt": {"chunks": [chunk]}}).blocks] == [
        b"\0\0\0",
        b"\0\0\1",
    ]
