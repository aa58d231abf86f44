import gzip
import json
from datetime import timedelta
from random import Random

import pytest
from django.core.handlers.wsgi import WSGIHandler
from django.db import OperationalError
from django.test import Client
from django.utils import timezone
from google.rpc.status_pb2 import Status

from tests.formats.traces import ANSWER, PROMPT, build_export, build_model_span, build_run, build_span
from tests.team import create_account
from transcripts.models import Source, TraceRoute, Transcript
from transcripts.services import traces
from viewer.accounts.tokens import create_token
from viewer.server.dispatch import MAX_QUEUED_OTLP_REQUESTS, RequestDispatcher

pytestmark = pytest.mark.django_db

JSON, PROTOBUF = "application/json", "application/x-protobuf"
SESSION = {"gen_ai.conversation.id": "s1"}


def post_items(*items, **headers):
    path = "/v1/logs" if "eventName" in items[0] else "/v1/traces"
    return Client(enforce_csrf_checks=True).post(path, build_export(*items), JSON, headers=headers)


def get_only_transcript(api):
    (transcript,) = api.get("/api/v1/transcripts/").json()["results"]
    return transcript


@pytest.mark.parametrize("attributes", [None, SESSION])
@pytest.mark.parametrize("seed", range(4))
def test_items_in_any_order_and_twice_give_one_stable_transcript(api, seed, attributes):
    items, ids = build_run(attributes) * 2, set()
    Random(seed).shuffle(items)
    for item in items:
        assert post_items(item).json() == {}
        ids.update(Transcript.objects.values_list("public_id", flat=True))
    transcript = get_only_transcript(api)
    assert (ids, transcript["usage"]["total"], transcript["failed_calls"]) == ({transcript["id"]}, 220, 1)
    assert not TraceRoute.objects.exclude(pending="").exists()


def test_a_conversation_id_on_a_waiting_span_groups_traces(api):
    post_items(build_model_span(1, [PROMPT], ANSWER, SESSION))
    post_items(build_span(2, SESSION, trace_id="c" * 32))
    post_items(build_model_span(3, [PROMPT, ANSWER, PROMPT], ANSWER, trace_id="c" * 32, parent=2))
    assert get_only_transcript(api)["usage"]["total"] == 220


def test_traces_without_a_model_call_are_bounded_and_expire(monkeypatch):
    monkeypatch.setattr(traces, "MAX_PENDING_TRACES", 5)
    post_items(*(build_span(1, {}, trace_id=f"{number:032x}") for number in range(1, 20)))
    assert (TraceRoute.objects.count(), Source.objects.count(), Transcript.objects.count()) == (5, 0, 0)
    monkeypatch.setattr(traces, "MAX_PENDING_BYTES", 3 * TraceRoute.objects.first().pending_size)
    post_items(build_span(1, {}))
    assert TraceRoute.objects.count() == 3
    TraceRoute.objects.update(updated_at=timezone.now() - timedelta(days=2))
    post_items(build_span(1, {}, trace_id="c" * 32))
    assert TraceRoute.objects.count() == 1


def test_a_deleted_conversation_is_not_revived(api):
    span = build_model_span(1, [PROMPT], ANSWER, SESSION)
    post_items(span)
    assert api.delete(f"/api/v1/transcripts/{get_only_transcript(api)['id']}/").status_code == 204
    result = post_items(span, build_model_span(2, [PROMPT], ANSWER, SESSION, trace_id="c" * 32)).json()
    assert (result["partialSuccess"]["rejectedSpans"], Transcript.objects.count()) == ("2", 0)


def test_no_credential_is_served_and_the_conversation_is_unchanged(api):
    prompt = 'Why does "api_key": "example" fail?'
    request = {"messages": [{"role": "user", "content": prompt}], "extra_headers": {"X-Token": "hunter2-body"}}
    attributes = {
        "openinference.span.kind": "LLM",
        "input.value": json.dumps(request),
        "llm.invocation_parameters": '{"api_key": "hunter2-parameter"}',
        "http.request.header.authorization": ["Bearer hunter2-header"],
    }
    http_span = build_span(2, {"url.full": "https://host/?key=hunter2-url"}, name="GET /?key=hunter2-name", parent=1)
    post_items(build_span(1, attributes, error="401 for https://host/?key=hunter2-error"), http_span)
    transcript = get_only_transcript(api)
    assert transcript["title"] == prompt
    for kind in ("original", "content"):
        body = api.get(f"/api/v1/transcripts/{transcript['id']}/export/{kind}/").getvalue()
        assert b"Why does" in body
        assert b"hunter2" not in body


def test_an_invalid_span_is_a_partial_success():
    response = post_items(build_model_span(1, [PROMPT], ANSWER), build_model_span(2, [PROMPT], ANSWER, trace_id=""))
    assert (response.json()["partialSuccess"]["rejectedSpans"], Transcript.objects.count()) == ("1", 1)


@pytest.mark.parametrize(
    ("body", "media_type", "encoding", "status"),
    [
        (b"{}", JSON, "", 200),
        (b"", PROTOBUF, "", 200),
        (gzip.compress(b"{}"), JSON, "gzip", 200),
        (b"{", JSON, "", 400),
        (b"[]", JSON, "", 400),
        (b'{"resourceSpans": 1}', JSON, "", 400),
        (b"\xff\xff", PROTOBUF, "", 400),
        (b"{}", JSON, "gzip", 400),
        (gzip.compress(b"{}")[:-4], JSON, "gzip", 400),
        (gzip.compress(b" " * 2**21), JSON, "gzip", 413),
        (b"{}", JSON, "br", 415),
        (b"{}", "text/plain", "", 415),
    ],
    ids=range(12),
)
def test_the_status_and_encoding_of_the_response(client, settings, body, media_type, encoding, status):
    settings.MAX_UPLOAD_BYTES = 2**20
    headers = {"Content-Encoding": encoding}
    response = client.generic("POST", "/v1/traces", body, CONTENT_TYPE=media_type, headers=headers)
    assert (response.status_code, response["Content-Type"]) == (status, PROTOBUF if media_type == PROTOBUF else JSON)
    message = Status.FromString(response.content).message if media_type == PROTOBUF else response.json().get("message")
    assert bool(message) == (status != 200)


def test_a_storage_failure_asks_for_a_retry_and_loses_no_waiting_span(api, monkeypatch):
    def raise_error(*arguments):
        raise OperationalError("database is locked")

    _, _, call, tool, *_ = build_run()
    post_items(tool)
    with monkeypatch.context() as patch:
        patch.setattr(traces, "append_to_source", raise_error)
        response = post_items(call)
    assert (response.status_code, response["Retry-After"]) == (503, "5")
    post_items(call)
    assert get_only_transcript(api)["failed_calls"] == 1


def test_a_web_page_cannot_post_in_local_mode():
    assert post_items(build_model_span(1, [PROMPT], ANSWER), Origin="https://example.org").status_code == 403
    assert not Transcript.objects.exists()


def test_team_mode_needs_a_token_and_keeps_owners_apart():
    users, span = [create_account("ana"), create_account("ben")], build_model_span(1, [PROMPT], ANSWER, SESSION)
    assert [post_items(span).status_code, post_items(span, Authorization="Bearer wrong").status_code] == [401, 401]
    for user in users:
        assert post_items(span, Authorization=f"Bearer {create_token(user)}").status_code == 200
    assert [transcript.owner for transcript in Transcript.objects.order_by("pk")] == users


def test_a_full_queue_asks_for_a_retry():
    dispatcher, responses = RequestDispatcher(WSGIHandler()), []
    for _ in range(MAX_QUEUED_OTLP_REQUESTS):
        dispatcher.otlp_slots.acquire()
    dispatcher({"REQUEST_METHOD": "POST", "PATH_INFO": "/v1/logs"}, lambda *response: responses.append(response))
    ((status, headers),) = responses
    assert (status, "Retry-After" in dict(headers)) == ("429 Too Many Requests", True)
