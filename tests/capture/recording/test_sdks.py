"""The vendors' SDKs, configured only by the variables that a recorded command receives."""

import io
import os

import anthropic
import openai
import pytest
from google import genai
from google.oauth2.credentials import Credentials

from tests.capture.recording.upstream import API_KEY, CHAT_REQUEST, build_chat_chunk, respond_with, stream_events
from transcripts.storage.loader import load_transcript

pytestmark = pytest.mark.django_db

GEMINI_RESPONSE = {"candidates": [{"content": {"role": "model", "parts": [{"text": "09:00"}]}, "finishReason": "STOP"}]}
INTERACTION = {
    "id": "interaction-1",
    "object": "interaction",
    "status": "completed",
    "steps": [{"type": "model_output", "content": [{"type": "text", "text": "09:00"}]}],
}
RESPONSE = {
    "id": "resp_1",
    "object": "response",
    "status": "completed",
    "output": [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "09:00"}]}],
}


def assert_conversation_recorded(recorder, status_codes=(200,)):
    (row,) = recorder.import_transcripts()
    blocks = [block for message in load_transcript(row).messages for block in message.blocks]
    assert [block.text for block in blocks] == ["Ferry?", "09:00"]
    assert [(record["status_code"], record.get("error")) for record in recorder.read_records()] == [
        (status_code, None) for status_code in status_codes
    ]
    assert API_KEY not in recorder.spool.log_path.read_text()


def test_gemini_stream_is_recorded(recorder, upstream):
    upstream.handlers.append(stream_events(GEMINI_RESPONSE))
    with recorder.start_proxy(), genai.Client(api_key=API_KEY) as client:
        chunks = client.models.generate_content_stream(model="gemini-3-pro", contents="Ferry?")
        assert [chunk.text for chunk in chunks] == ["09:00"]
    assert upstream.requests[0].path.endswith("/models/gemini-3-pro:streamGenerateContent?alt=sse")
    assert upstream.requests[0].headers["x-goog-api-key"] == API_KEY
    assert_conversation_recorded(recorder)


def test_interaction_is_recorded(recorder, upstream):
    upstream.handlers.append(respond_with(INTERACTION))
    with recorder.start_proxy(), genai.Client(api_key=API_KEY) as client:
        assert client.interactions.create(model="gemini-3-pro", input="Ferry?").id == "interaction-1"
    assert_conversation_recorded(recorder)


def test_polled_background_interaction_is_one_exchange(recorder, upstream):
    pending = {"id": "interaction-1", "object": "interaction", "status": "in_progress"}
    upstream.handlers.extend(map(respond_with, [pending, pending, INTERACTION, INTERACTION]))
    with recorder.start_proxy(), genai.Client(api_key=API_KEY) as client:
        interaction = client.interactions.create(model="gemini-3-pro", input="Ferry?", background=True)
        statuses = [client.interactions.get(interaction.id).status for _ in range(3)]
    assert statuses == ["in_progress", "completed", "completed"]
    assert_conversation_recorded(recorder)


def test_vertex_keeps_the_project_and_location_of_the_environment(recorder, upstream, monkeypatch):
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "harbor")
    monkeypatch.setenv("GOOGLE_CLOUD_LOCATION", "europe-west4")
    upstream.handlers.append(respond_with(GEMINI_RESPONSE))
    with recorder.start_proxy(), genai.Client(vertexai=True, credentials=Credentials(API_KEY)) as client:
        assert client._api_client._http_options.base_url == os.environ["GOOGLE_VERTEX_BASE_URL"]
        assert client.models.generate_content(model="gemini-3-pro", contents="Ferry?").text == "09:00"
    assert "/projects/harbor/locations/europe-west4/publishers/google/models/" in upstream.requests[0].path
    assert upstream.requests[0].headers["Authorization"] == f"Bearer {API_KEY}"
    assert_conversation_recorded(recorder)


def test_gemini_file_upload_passes_unrecorded(recorder, upstream):
    data, upload_path = os.urandom(5 * 2**20), "/upload/v1beta/files?upload_id=a-1&upload_protocol=resumable"
    upstream.handlers.append(respond_with({}, headers={"X-Goog-Upload-URL": upstream.url + upload_path}))
    upstream.handlers.append(respond_with({"file": {"name": "files/a"}}, headers={"X-Goog-Upload-Status": "final"}))
    with recorder.start_proxy(), genai.Client(api_key=API_KEY) as client:
        assert client.files.upload(file=io.BytesIO(data), config={"mime_type": "video/mp4"}).name == "files/a"
    assert (upstream.requests[1].path, upstream.requests[1].body == data) == (upload_path, True)
    assert recorder.read_records() == []


def test_openai_rate_limit_and_retry_are_recorded(recorder, upstream):
    error = {"error": {"message": f"Too many requests for {API_KEY}", "type": "rate_limit_error"}}
    upstream.handlers.append(respond_with(error, 429, {"Retry-After-Ms": "1"}))
    upstream.handlers.append(stream_events(build_chat_chunk("09:"), build_chat_chunk("00", "stop"), "[DONE]"))
    with recorder.start_proxy(), openai.OpenAI(api_key=API_KEY) as client:
        chunks = client.chat.completions.create(**CHAT_REQUEST, stream=True)
        assert [chunk.choices[0].delta.content for chunk in chunks] == ["09:", "00"]
    assert_conversation_recorded(recorder, [429, 200])


def test_openai_response_is_recorded(recorder, upstream):
    upstream.handlers.append(respond_with(RESPONSE))
    with recorder.start_proxy(), openai.OpenAI(api_key=API_KEY) as client:
        assert client.responses.create(model="gpt-5", input="Ferry?").output_text == "09:00"
    assert_conversation_recorded(recorder)


def test_anthropic_stream_is_recorded_without_its_token_count(recorder, upstream):
    message = {"id": "msg_1", "type": "message", "role": "assistant", "content": [], "usage": {"input_tokens": 3}}
    events = [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "09:00"}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 2}},
        {"type": "message_stop"},
    ]
    upstream.handlers.extend([respond_with({"input_tokens": 3}), stream_events(*events)])
    request = CHAT_REQUEST | {"model": "claude-test"}
    with recorder.start_proxy(), anthropic.Anthropic(api_key=API_KEY) as client:
        assert client.messages.count_tokens(**request).input_tokens == 3
        with client.messages.stream(**request, max_tokens=9) as stream:
            assert stream.get_final_text() == "09:00"
    assert_conversation_recorded(recorder)
