"""Files as other applications and shells write them are read correctly, or reported as not understood."""

import json

import brotli
import pytest
import yaml

from tests.formats.uploads import (
    build_contents_request,
    get_block_texts,
    get_file_error,
    parse_single_transcript,
    parse_upload,
)

URL = "https://example.com/v1/chat/completions"
PROMPT = {"role": "user", "content": "Ferry?"}
REQUEST = json.dumps({"model": "gpt-4o", "messages": [PROMPT]})
RESPONSE = json.dumps(
    {"object": "chat.completion", "choices": [{"message": {"role": "assistant", "content": "09:00"}}]}
)
CALL = {"id": "a", "type": "function", "function": {"name": "search", "arguments": "{}"}}
RESULT = {"role": "tool", "tool_call_id": "a", "content": "09:00"}
TOOL_USE = {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "search", "input": {}}]}


@pytest.mark.parametrize(
    "messages",
    [
        [{"role": "assistant", "tool_calls": [CALL]}, {"role": "tool", "content": "09:00", "tool_responses": [RESULT]}],
        [{"role": "assistant", "content": None, "additional_kwargs": {"tool_calls": [CALL]}}, RESULT],
        [{"role": "assistant", "content": "Searching"}, {"role": "tool-response", "content": "09:00"}],
        [{"role": "model", "content": [{"toolRequest": {"name": "search", "input": {}}}]}],
        [TOOL_USE, {"role": "user", "content": [{"type": "tool_result", "toolUseID": "a"}]}],
        [TOOL_USE, {"role": "system", "content": [{"type": "tool_result", "id": "a"}]}],
        [{"role": "assistant", "content": [{"type": "tool-call", "toolCallId": "a", "toolName": "b", "result": 1}]}],
    ],
)
def test_a_lookalike_of_a_known_format_is_reported(messages):
    assert parse_single_transcript([PROMPT, *messages]).has_unparsed_records


def test_blocks_under_another_key_are_not_given_to_the_model():
    result = parse_upload(
        {"a.json": [{"type": "chat_message", "role": "user", "contents": [{"type": "text", "text": "Ferry?"}]}]}
    )
    assert (len(result.conversations), len(result.errors)) == (0, 1)


@pytest.mark.parametrize(
    "command",
    [
        f"curl -sd '{REQUEST}' {URL} | jq '{{id: .id}}'",
        f"ANSWER=$(curl {URL} -d '{REQUEST}')",
        f"ada@host:~$ curl {URL} -d '{REQUEST}'\n# it's slow",
        f'curl {URL} -d "$(cat <<EOF\n{REQUEST}\nEOF\n)"',
        f'curl ^"{URL}^" ^\n --data-raw ^"{REQUEST.replace('"', '^\\^"')}^"',
        f"#!/bin/bash\nset -e\nKEY2=a\ncat << EOF > body.json\n{REQUEST}\nEOF\ncurl {URL} -d '@body.json'",
    ],
)
def test_a_curl_command_is_read_in_its_shell_context(command):
    transcript = parse_single_transcript(command)
    assert (get_block_texts(transcript), transcript.warnings) == (["Ferry?"], [])


def test_a_shell_variable_is_no_model_name():
    body = json.dumps(build_contents_request("Ferry?"))
    command = f"curl https://example.com/v1beta/models/${{MODEL}}:generateContent -d '{body}'"
    assert parse_single_transcript(command).model is None


def build_cassette(response_body):
    request, response = {"body": REQUEST, "uri": URL}, {"body": {"string": response_body}}
    return {"interactions": [{"request": request, "response": response}]}


@pytest.mark.parametrize(
    "cassette",
    [
        build_cassette(brotli.compress(RESPONSE.encode() + b" " * 2**22, quality=1)),
        {"interactions": [{"request": {"body": REQUEST, "url": URL}, "response": {"body": RESPONSE, "code": 200}}]},
        {"requests": [{"body": REQUEST.encode(), "uri": URL}], "responses": [{"body": {"string": RESPONSE.encode()}}]},
    ],
)
def test_cassette_variants_are_read(cassette):
    assert get_block_texts(parse_single_transcript(yaml.dump(cassette))) == ["Ferry?", "09:00"]


def test_brotli_is_bounded():
    cassette = yaml.dump(build_cassette(brotli.compress(b" " * 2**22, quality=1)))
    assert get_file_error(cassette, max_bytes=2**20).too_large
