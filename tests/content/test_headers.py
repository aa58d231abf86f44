from transcripts.content.serialization.headers import (
    parse_message_header,
    parse_transcript_header,
    serialize_message_header,
    serialize_transcript_header,
)
from transcripts.content.types import Message, Note, Transcript
from transcripts.content.usage import Usage


def test_the_header_starts_with_the_version_and_title():
    assert list(serialize_transcript_header(Transcript("atif", title="Run")).items())[:2] == [
        ("turnview", 1),
        ("title", "Run"),
    ]


def test_a_plain_message_header_has_only_a_role():
    assert serialize_message_header(Message("user")) == {"role": "user"}


def test_a_malformed_transcript_header_keeps_its_valid_fields():
    header = parse_transcript_header(
        {"title": [], "tags": ["a", 1], "notes": [{"text": "n", "position": {}}, 2], "owner": "me"}
    )
    assert (header.tags, header.notes, header.metadata) == (["a"], [Note("n")], {"title": [], "owner": "me"})


def test_a_malformed_message_header_keeps_its_valid_fields():
    message = parse_message_header(
        {"role": "narrator", "time": "noon", "mark": "x", "usage": {"input": 3, "output": "lots"}}
    )
    assert message == Message("model", usage=Usage(input=3))
