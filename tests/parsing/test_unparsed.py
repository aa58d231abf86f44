import pytest

from tests.formats.uploads import encode_json_lines, get_file_error, parse_single_transcript, parse_upload
from tests.parsing.chat_logs import build_exchange, build_message

USER, ASSISTANT = build_message("user", "Where is the ferry?"), build_message("assistant", "At the pier.")
BLOCKS = [{"type": "text", "text": "A lost message"}]
FOREIGN_FILES = {
    "speaker beside blocks": [{"sender": "customer", "content": BLOCKS}, {"sender": "bot", "content": BLOCKS}],
    "speaker inside blocks": [BLOCKS[0] | {"source": "user"}, BLOCKS[0] | {"source": "agent"}],
    "text under another key": [{"role": "user", "text": "A lost message"}, ASSISTANT],
    "calls under another key": [USER, ASSISTANT | {"toolCalls": [{"name": "find", "args": {}}]}],
    "unknown call part": [USER, build_message("assistant", [{"type": "invoke", "tool": "find", "args": {}}])],
    "event between messages": [USER, {"event": "tool", "tool": "find", "args": {"q": 1}}, ASSISTANT],
    "event beside an exchange": encode_json_lines(build_exchange("q", "a"), {"from": "human", "value": "A lost one"}),
    "second list": {"messages": [USER, ASSISTANT], "events": [{"speaker": "user", "utterance": "A lost message"}]},
    "answer beside the history": {"messages": [USER], "reply": {"author": "bot", "body": "A lost message"}},
    "answer as JSON text": {"model": "m", "input": "q", "output": '{"role": "assistant", "content": "A lost one"}'},
    "answer as a string": {"messages": [USER], "completion": "A lost message"},
    "calls beside the history": {
        "history": [USER, ASSISTANT],
        "tool_log": [{"tool": "find", "input": {}, "output": "x"}],
    },
    "unknown response": {
        "request": {"model": "m", "messages": [USER]},
        "response": {"generations": ["A lost message"]},
    },
    "wrapped events": encode_json_lines(
        {"message": USER}, {"kind": "tool_call", "name": "find"}, {"message": ASSISTANT}
    ),
}


@pytest.mark.parametrize("body", FOREIGN_FILES.values(), ids=FOREIGN_FILES)
def test_a_message_that_was_not_understood_is_reported(body):
    result = parse_upload({"a.json": body})
    transcripts = [conversation.transcript for conversation in result.conversations]
    assert result.errors or any(transcript.warnings and transcript.has_unparsed_records for transcript in transcripts)


@pytest.mark.parametrize(
    "body",
    [
        encode_json_lines({"type": "start", "pid": 1}, USER, {"type": "usage", "tokens": 5}, ASSISTANT),
        {"messages": [USER, ASSISTANT], "final": {"author": "assistant", "text": "At the pier."}},
        {"messages": [USER, ASSISTANT], "response": "At the pier."},
        {"messages": [USER, ASSISTANT], "owner": {"role": "user", "name": "Ada"}, "scorer": {"name": "f1", "args": {}}},
        {"messages": [USER, ASSISTANT], "schema": [{"name": "find", "parameters": {"type": "object"}}]},
    ],
)
def test_bookkeeping_and_copies_stay_quiet(body):
    transcript = parse_single_transcript(body)
    assert (transcript.warnings, transcript.has_unparsed_records) == ([], False)


def test_a_file_that_is_mostly_not_understood_is_refused_with_its_likely_format():
    lost = [{"from": "human", "value": f"A lost message {index}"} for index in range(3)]
    message = get_file_error({"messages": [USER], "conversations": lost}).message
    assert message.startswith("3 records")
    assert "ShareGPT" in message
