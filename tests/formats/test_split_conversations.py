import pytest

from tests.formats.uploads import encode_json_lines
from transcripts.content.text import extract_text
from transcripts.parsing.pipeline import InputFile, parse_files

PROMPT = {"role": "user", "content": "Ferry?"}
HUMAN, AI = {"type": "human", "content": "Ferry?"}, {"type": "ai", "content": "09:00"}


def parse_transcripts(data):
    result = parse_files([InputFile("run.jsonl", data)], max_bytes=2**20)
    transcripts = [conversation.transcript for conversation in result.conversations]
    assert not result.errors
    assert not any(transcript.warnings for transcript in transcripts)
    return transcripts


def parse_texts(*records):
    return [list(map(extract_text, item.blocks)) for item in parse_transcripts(encode_json_lines(*records))]


def build_run(conversation_id, run_id):
    ids = {"conversation_id": conversation_id, "run_id": run_id}
    return [
        {"kind": "request", "parts": [{"part_kind": "user-prompt", "content": f"q{run_id}"}], **ids},
        {"kind": "response", "parts": [{"part_kind": "text", "content": f"a{run_id}"}], **ids},
    ]


def build_chunk(content="", *, done=False, message=None, **fields):
    return {
        "model": "qwen3",
        "message": {"role": "assistant", "content": content, **(message or {})},
        "done": done,
        **fields,
    }


def test_pydantic_ai_runs_are_joined_by_conversation_id():
    texts = parse_texts(build_run("x", "1"), build_run("y", "2"), build_run("x", "3"))
    assert texts == [["q1", "a1", "q3", "a3"], ["q2", "a2"]]


def test_pydantic_ai_runs_without_a_conversation_id_stay_separate():
    assert len(parse_texts(build_run(None, "1"), build_run(None, "2"))) == 2


def test_a_pydantic_ai_history_that_repeats_a_run_is_not_appended():
    first = build_run("x", "1")
    assert parse_texts(first, first + build_run("x", "2")) == [["q1", "a1", "q2", "a2"]]


@pytest.mark.parametrize(
    ("inputs", "outputs"), [([PROMPT], [HUMAN, AI]), ([["user", "Ferry?"]], [HUMAN, AI]), ([HUMAN], [AI])]
)
def test_a_langsmith_run_is_one_transcript(inputs, outputs):
    run = {"run_type": "chain", "inputs": {"messages": inputs}, "outputs": {"messages": outputs}}
    assert parse_texts(run) == [["Ferry?", "09:00"]]


def test_ollama_chunks_are_merged_until_done():
    calls = [{"tool_calls": [{"function": {"name": name, "arguments": {"port": "Oslo"}}}]} for name in "ab"]
    chunks = [
        build_chunk(message={"thinking": "Look it up."}),
        *map(build_chunk, ["One ", "moment."]),
        *(build_chunk(message=call) for call in calls),
        build_chunk(done=True, done_reason="stop", prompt_eval_count=7, eval_count=3),
        build_chunk("Trunc"),
    ]
    complete, truncated = parse_transcripts(encode_json_lines(*chunks))
    thought, text, *tool_calls = complete.blocks
    assert (extract_text(thought), text.text) == ("Look it up.", "One moment.")
    assert [call.name for call in tool_calls] == ["a", "b"]
    assert (complete.usage.total, truncated.status) == (10, "in_progress")


def test_an_error_line_fails_an_ollama_stream():
    [transcript] = parse_transcripts(encode_json_lines(build_chunk("One"), {"error": "out of memory"}))
    assert (transcript.status, transcript.error) == ("failed", "out of memory")


def test_an_invalid_escape_in_a_printed_dict_emits_no_warning(recwarn):
    [transcript] = parse_transcripts(rb"[{'role': 'user', 'content': 'Match \d'}]")
    assert list(map(extract_text, transcript.blocks)) == [r"Match \d"]
    assert not recwarn
