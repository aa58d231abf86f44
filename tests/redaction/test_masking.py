import copy
import json

import pytest

from tests.redaction.samples import build_transcript
from transcripts.content.types import Message, ParseWarning, Tool, ToolCall, Transcript
from transcripts.redaction import mask_credentials, mask_url

SECRET = "Vb7invented93Kd"


@pytest.mark.parametrize(
    "metadata",
    [
        {"headers": {"Authorization": f"Bearer {SECRET}"}},
        {"request_headers": {"X-Gateway-Key": [SECRET]}},
        {"headers": [["x-goog-api-key", SECRET]]},
        {"headers": [{"name": "Cookie", "value": f"a=1; sid={SECRET}"}]},
        {"rawHeaders": ["Host", "a.example", "Helicone-Auth", SECRET]},
        {"headers": f"Host: a.example\r\nX-Vendor-Token: {SECRET}\r\n"},
        {"headers": [f"api-key: {SECRET}"]},
        {"cookies": [{"name": "sid", "value": SECRET}]},
        {"queryString": [{"name": "key", "value": SECRET}]},
        {"http.request.header.x-portkey-virtual-key": SECRET},
        {"options": {"api_key": SECRET}},
        {"log": json.dumps({"headers": {"x-api-key": SECRET}})},
        {"log": repr({"Authorization": f"Basic {SECRET}"})},
        {"command": f"curl -H 'x-api-key: {SECRET}' https://a.example"},
        {"url": f"/v1/models?alt=sse&key={SECRET}"},
        {"proxy": f"http://ann:{SECRET}@proxy.example"},
        {"url": f"https://a.example/api/chat?code={SECRET}"},
        {"url.query": f"key={SECRET}&alt=sse"},
        {"litellm_params": {"hf_token": SECRET, "token": SECRET, "langfuse_secret": SECRET}},
        {"env": {"AZURE_OPENAI_KEY": SECRET, "API_KEY_WORK": SECRET}},
        {"auth": ["ann", SECRET]},
        {"log": repr([(b"Authorization", f"Bearer {SECRET}".encode()), (b"X-Team-Key", SECRET.encode())])},
        {"log": f"env OPENAI_API_KEY={SECRET} python run.py --token {SECRET}"},
        {"command": f"curl -u ann:{SECRET} -b 'a=1; sid={SECRET}' -H 'X-Gateway-Token: {SECRET}' a.example"},
        {"data_sources": [{"parameters": {"authentication": {"type": "api_key", "key": SECRET}}}]},
    ],
)
def test_a_logged_credential_is_masked_idempotently(metadata):
    transcript = Transcript("turnview", [Message("user", extra=metadata)], metadata=metadata)
    mask_credentials(transcript)
    assert SECRET not in repr(transcript)
    masked = copy.deepcopy(transcript)
    mask_credentials(transcript)
    assert transcript == masked


def test_errors_warnings_and_tool_declarations_are_masked():
    text = f"429 for https://a.example/v1?key={SECRET}"
    tool = Tool("mcp", extra={"authorization_token": SECRET})
    transcript = build_transcript(error=text, warnings=[ParseWarning("a", "line 1", text)], tools=[tool])
    mask_credentials(transcript)
    assert SECRET not in repr(transcript)


def test_conversation_content_and_other_metadata_are_unchanged():
    headers = {"x-ratelimit-remaining-tokens": "900", "Idempotency-Key": "a1", "content-type": "text/plain"}
    transcript = build_transcript(f"Authorization: Bearer {SECRET}", metadata={"headers": headers, "key": "run-1"})
    transcript.messages[0].blocks.append(ToolCall(arguments={"headers": {"Authorization": SECRET}}))
    original = copy.deepcopy(transcript)
    mask_credentials(transcript)
    assert transcript == original


def test_an_ambiguous_name_keeps_a_value_that_is_not_a_credential():
    metadata = {"token": "Hello", "auth": "oauth", "next_page_token": SECRET, "prompt_cache_key": SECRET}
    transcript = build_transcript(metadata=metadata | {"first_token": "2026-01-02T03:04:05Z", "url": "/?code=404"})
    original = copy.deepcopy(transcript)
    mask_credentials(transcript)
    assert transcript == original


def test_a_url_keeps_its_other_parameters():
    url = "https://a.example/m:run?key={}&alt=sse&pageToken=7"
    assert mask_url(url.format(SECRET)) == url.format("[MASKED]")
