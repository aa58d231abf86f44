import pytest

from tests.formats.google.builders import (
    build_call,
    build_chunk,
    build_content,
    build_outline,
    build_response,
    parse_transcript,
    parse_transcripts,
)
from transcripts.content.types import Text, Thought


def build_argument_chunk(path, **value):
    return build_chunk({"functionCall": {"partialArgs": [{"jsonPath": path, **value}], "willContinue": True}})


def build_usage(output):
    return {"promptTokenCount": 4, "candidatesTokenCount": output, "totalTokenCount": 4 + output}


def test_adjacent_texts_with_the_same_thought_flag_are_joined():
    thoughts = [build_chunk({"text": text, "thought": True}) for text in ("Pl", "an")]
    transcript = parse_transcript(
        [*thoughts, build_chunk("Hi"), build_chunk("gh"), build_response({"text": "", "thoughtSignature": "c2ln"})]
    )
    assert transcript.blocks == [Thought([Text("Plan")]), Text("High", signature="c2ln")]


def test_the_last_usage_applies_even_after_the_final_chunk():
    transcript = parse_transcript(
        build_chunk("Hi", usage=build_usage(1)),
        build_response("gh", usage=build_usage(2)),
        {"usageMetadata": build_usage(3)},
    )
    assert (transcript.usage.total, transcript.status) == (7, "completed")


@pytest.mark.parametrize("ids", [(None, None), ("a", "b"), ("...", "...")])
def test_finished_responses_are_not_a_stream(ids):
    assert len(parse_transcripts(build_response("High", id=ids[0]), build_response("Low", id=ids[1]))) == 2


def test_a_stream_with_a_finish_reason_in_every_chunk_is_detected_by_cumulative_usage():
    assert build_outline(
        parse_transcript(build_response("Hi", usage=build_usage(1)), build_response("gh", usage=build_usage(2)))
    ) == [("model", "High")]


def test_each_candidate_is_accumulated_separately():
    chunks = [build_chunk("Lo", index=1, id="r"), build_response("High", id="r"), build_response("w", index=1, id="r")]
    assert build_outline(parse_transcript(chunks)) == [("model", "High"), ("alternative", "Low")]


def test_streamed_arguments_are_assembled():
    opening = build_chunk({"functionCall": {"name": "route", "willContinue": True}, "thoughtSignature": "c2ln"})
    argument_chunks = [
        build_argument_chunk("$.stops[0].port", stringValue="Ber"),
        build_argument_chunk("$.stops[0].port", stringValue="gen"),
        build_argument_chunk("$.stops[1]", nullValue="NULL_VALUE"),
        build_argument_chunk("$['max knots']", numberValue=0),
        build_argument_chunk("$.night", boolValue=False),
    ]
    first, second = parse_transcript(
        opening, *argument_chunks, build_chunk({"functionCall": {}}), build_response(build_call("tide"))
    ).blocks
    assert first.arguments == {"stops": [{"port": "Bergen"}, None], "max knots": 0, "night": False}
    assert (first.signature, first.details, second.name) == ("c2ln", None, "tide")


def test_an_argument_whose_path_does_not_fit_is_kept_under_that_path():
    [block] = parse_transcript(
        build_chunk(build_call("route")), build_argument_chunk("$.stops[999999999]", numberValue=1)
    ).blocks
    assert block.arguments["$.stops[999999999]"] == 1


def test_audio_chunks_are_joined():
    speech = {"inlineData": {"mimeType": "audio/L16;rate=24000", "data": "AAE="}}
    [clip] = parse_transcript(build_chunk(speech), build_response(speech)).blocks
    assert clip.blob.data == b"\0\1\0\1"


def test_an_error_in_mid_stream_keeps_what_came_before():
    transcript = parse_transcript(
        build_chunk("Hi"), build_chunk("gh"), {"error": {"code": 503, "message": "Busy", "status": "UNAVAILABLE"}}
    )
    assert (build_outline(transcript), transcript.status) == ([("model", "High")], "failed")
    assert "Busy" in transcript.error


def test_a_stream_with_no_end_is_in_progress():
    assert parse_transcript(build_chunk("Hi"), build_chunk("gh")).status == "in_progress"


def test_an_unknown_record_does_not_split_a_stream():
    transcript = parse_transcript(
        {"contents": [build_content("user", "Tide?")]}, build_chunk("Hi"), {"ping": 1}, build_response("gh")
    )
    assert build_outline(transcript) == [("user", "Tide?"), ("model", "High")]
    assert transcript.metadata["unrecognised"] == [{"ping": 1}]
