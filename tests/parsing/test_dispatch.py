import pytest

from tests.formats.uploads import (
    build_candidates_response,
    build_contents_request,
    build_interaction_response,
    build_model_step,
    build_text_block,
    encode_json_lines,
    get_block_texts,
    parse_single_transcript,
    parse_transcripts,
)
from transcripts.content.types import Unknown

CHAT = {"object": "chat.completion", "choices": [{"message": {"role": "assistant", "content": "answer"}}]}
CLAUDE = {"type": "message", "role": "assistant", "model": "claude", "stop_reason": "end_turn"} | {
    "content": [{"type": "text", "text": "answer"}]
}
UNION = [{"toolCall": {"id": "c", "functionCall": {"name": "f"}}}, build_text_block("a")]
CHAT_REQUEST = {"model": "any", "messages": [{"role": "user", "content": "question"}]}


def test_a_wrapper_gives_its_title_and_keeps_its_other_keys():
    transcript = parse_single_transcript(
        {"title": "Run 4", "reward": 0, "saved": build_interaction_response(build_model_step("answer"))}
    )
    assert (transcript.title, transcript.metadata["reward"], get_block_texts(transcript)) == ("Run 4", 0, ["answer"])


@pytest.mark.parametrize(
    "wrapper",
    [
        {"contents": UNION},
        {"content": UNION},
        {"messages": [{"role": "model", "content": UNION}]},
        {"response": {"contents": UNION}},
    ],
)
def test_union_blocks_are_detected_under_keys_that_other_formats_use(wrapper):
    transcript = parse_single_transcript(wrapper)
    assert (transcript.format, get_block_texts(transcript)) == ("interactions", ["f", "a"])


def test_each_wrapped_line_keeps_its_own_keys():
    transcripts = parse_transcripts(
        {"a": encode_json_lines(*({"task": index, "traj": CHAT_REQUEST["messages"]} for index in range(2)))}
    )
    assert [transcript.metadata["task"] for transcript in transcripts] == [0, 1]


def test_wrapped_messages_one_per_line_are_one_conversation():
    messages = build_contents_request("question", "answer")["contents"]
    assert get_block_texts(
        parse_single_transcript(
            encode_json_lines(*({"at": index, "entry": message} for index, message in enumerate(messages)))
        )
    ) == ["question", "answer"]


def test_lists_of_messages_one_per_line_are_separate():
    transcripts = parse_transcripts(
        {
            "a": encode_json_lines(
                build_contents_request("a", "b")["contents"], build_contents_request("c", "d")["contents"]
            )
        }
    )
    assert list(map(get_block_texts, transcripts)) == [["a", "b"], ["c", "d"]]


@pytest.mark.parametrize("unmatched", [{"hologram": {"text": "x"}}, 7, [1]])
def test_an_unmatched_item_stays_with_its_neighbors(unmatched):
    assert (
        parse_single_transcript([unmatched, build_text_block("a"), unmatched, build_text_block("b")]).blocks[::2]
        == [Unknown(unmatched)] * 2
    )


def test_one_vendor_specific_message_decides_the_format_of_a_long_list():
    call = {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "f", "input": {}}]}
    transcript = parse_single_transcript([*CHAT_REQUEST["messages"] * 101, call, *CHAT_REQUEST["messages"] * 100])
    assert (transcript.format, len(transcript.blocks)) == ("anthropic", 202)


def test_documents_of_different_formats_can_share_a_file():
    transcripts = parse_transcripts({"a": encode_json_lines(build_candidates_response("a"), CHAT, CLAUDE)})
    assert [transcript.format for transcript in transcripts] == ["generate-content", "openai-chat", "anthropic"]


@pytest.mark.parametrize(
    ("request_line", "response_line", "format"),
    [
        (
            {"key": "k", "request": build_contents_request("question")},
            {"key": "k", "response": build_candidates_response("answer")},
            "generate-content",
        ),
        (
            {"custom_id": "k", "body": CHAT_REQUEST},
            {"custom_id": "k", "response": {"status_code": 200, "body": CHAT}},
            "openai-chat",
        ),
        (
            {"custom_id": "k", "params": CHAT_REQUEST},
            {"custom_id": "k", "result": {"type": "succeeded", "message": CLAUDE}},
            "anthropic",
        ),
    ],
)
def test_batch_lines_of_every_vendor_are_unwrapped(request_line, response_line, format):
    (transcript,) = parse_transcripts({"out": response_line, "in": request_line})
    assert (get_block_texts(transcript), transcript.format) == (["question", "answer"], format)


@pytest.mark.parametrize(
    "line",
    [
        {"key": "k", "error": {"code": 8, "message": "quota"}},
        {"custom_id": "k", "response": None, "error": {"message": "quota"}},
        {"custom_id": "k", "response": {"status_code": 429, "body": {"error": {"message": "quota"}}}},
        {"custom_id": "k", "result": {"type": "errored", "error": {"type": "error", "error": {"message": "quota"}}}},
        {
            "status": "quota",
            "processed_time": "2026-01-01",
            "request": build_contents_request("question"),
            "response": {},
        },
    ],
)
def test_a_failed_batch_line_shows_its_error(line):
    transcript = parse_single_transcript(line)
    assert transcript.status == "failed"
    assert "quota" in transcript.error


def test_a_saved_pair_is_one_exchange():
    transcript = parse_single_transcript(
        {"request": build_contents_request("question"), "response": build_candidates_response("answer"), "seconds": 2}
    )
    assert (get_block_texts(transcript), transcript.metadata["seconds"]) == (["question", "answer"], 2)
