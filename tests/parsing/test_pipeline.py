import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.formats.uploads import (
    build_interaction_request,
    build_interaction_response,
    build_model_step,
    build_text_block,
    build_user_step,
    encode_json_lines,
    get_file_error,
    parse_single_transcript,
    parse_transcripts,
    parse_upload,
)
from transcripts.formats.base import Format
from transcripts.parsing import detection, pipeline

NON_TRANSCRIPTS = [
    b"",
    b"\x89PNG\r\n\x1a\n",
    "# Notes",
    "[tool.ruff]",
    {"name": "left-pad", "files": ["a"]},
    [1, 2],
    [],
]
NON_TRANSCRIPTS += [{"colours": {"text": {"primary": "red"}}}]
KEYS = st.sampled_from(
    [
        "key",
        "custom_id",
        "request",
        "response",
        "body",
        "result",
        "error",
        "status",
        "message",
        "title",
        "contents",
        "parts",
        "role",
        "text",
        "type",
        "input",
        "steps",
        "id",
        "previous_interaction_id",
        "candidates",
        "content",
        "messages",
        "choices",
    ]
)
LEAVES = st.sampled_from(
    [
        None,
        True,
        1,
        float("nan"),
        "",
        "user",
        "text",
        "\0\ud800",
        build_text_block("a"),
        build_interaction_request(build_user_step("q")),
    ]
)
VALUES = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4))


@pytest.mark.parametrize("body", NON_TRANSCRIPTS)
def test_a_non_transcript_is_rejected_alone_and_skipped_in_a_directory(body):
    assert get_file_error(body).file == "a.json"
    assert parse_upload({"a": body}, from_directory=True) == pipeline.ParseResult(
        skipped=["a"], skip_reasons={"a": get_file_error(body).message}
    )


@pytest.mark.parametrize("body", ['{"contents": [', '["café"]'.encode("cp1252")])
def test_a_malformed_transcript_is_an_error_even_in_a_directory(body):
    assert get_file_error(body, from_directory=True).file == "a.json"


def test_a_large_non_transcript_in_a_directory_is_skipped():
    assert parse_upload({"film": b"\0\0\0 ftyp" * 9}, from_directory=True, max_bytes=10).skipped == ["film"]


def test_strict_turns_a_warning_into_an_error():
    truncated = encode_json_lines(build_text_block("a"), '{"te')
    assert [(warning.file, warning.where) for warning in parse_single_transcript(truncated).warnings] == [
        ("a.json", "line 2")
    ]
    assert "line 2" in get_file_error(truncated, strict=True).message


def test_warnings_past_the_limit_are_counted(monkeypatch):
    monkeypatch.setattr(pipeline, "MAX_WARNINGS", 2)
    warnings = parse_single_transcript(encode_json_lines(build_text_block("a"), *['{"te'] * 5)).warnings
    assert (len(warnings), warnings[-1].message[:6]) == (3, "3 more")


def test_the_title_is_the_users_first_text_or_else_the_files_name():
    files = {
        "a": build_interaction_request(
            build_user_step(" "), build_user_step("Plan\na trip"), system_instruction="Be kind"
        ),
        "runs/b.json": [build_text_block("x")],
    }
    assert [transcript.title for transcript in parse_transcripts(files)] == ["Plan a trip", "b.json"]


def test_an_ai_studio_prompt_is_titled_by_its_file():
    prompt = {"runSettings": {}, "chunkedPrompt": {"chunks": [{"role": "user", "text": "hello"}]}}
    assert parse_transcripts({"drive/Notes v1.2": prompt})[0].title == "Notes v1.2"


def test_conversations_record_their_files_and_fragment_indexes():
    answer = build_interaction_response(build_model_step("a"))
    conversations = parse_upload(
        {
            "log": encode_json_lines(answer, answer),
            "response": answer,
            "request": build_interaction_request(build_user_step("q")),
        }
    ).conversations
    assert [
        ([file.name for file in conversation.files], conversation.fragment_indexes, conversation.is_appendable)
        for conversation in conversations
    ] == [
        (["log"], [(0, 0)], True),
        (["log"], [(0, 1)], True),
        (["request", "response"], [(0, 0), (1, 0)], False),
    ]


def test_a_bug_in_a_parser_affects_only_its_file(monkeypatch, caplog):
    broken = Format(
        "broken", "Broken", matches_record=lambda value: value == {"boom": 1}, parse_records=lambda *_: 1 / 0
    )
    monkeypatch.setattr(detection, "FORMATS", [broken, *detection.FORMATS])
    result = parse_upload({"bad": {"boom": 1}, "good": [build_text_block("a")]})
    assert ([error.file for error in result.errors], len(result.conversations)) == (["bad"], 1)
    assert "ZeroDivisionError" in caplog.text


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(VALUES, min_size=1, max_size=4), st.booleans())
def test_any_json_is_parsed_or_rejected_for_a_reason(records, join):
    result = parse_upload({"a": encode_json_lines(*records)}, join=join)
    assert bool(result.conversations) != bool(result.errors)
    assert not any("bug" in error.message for error in result.errors)


def test_blocks_nested_too_deeply_to_show_are_rejected():
    block = {"type": "text", "text": "Deep"}
    for _ in range(7):
        block = {"type": "thought", "summary": [block]}
    assert parse_single_transcript([block]).warnings == []
    assert "limit of 8 levels" in get_file_error([{"type": "thought", "summary": [block]}]).message


def test_the_side_files_of_an_agents_directory_are_skipped():
    names = ["s/tool-results/a.json", "chats/session-1.json", "chats/session-1.jsonl", "chats/session-2.json"]
    result = parse_upload(
        {name: build_interaction_response(build_model_step(name)) for name in names}, from_directory=True
    )
    assert (result.skipped, len(result.conversations)) == (names[:2], 2)
