import errno
import logging

import pytest
from django.db import OperationalError
from django.test import Client

from tests.team import build_conversation_json, create_account, create_session_client, store_conversation
from transcripts.models import Library, Transcript
from transcripts.storage.blobs import BlobStore
from viewer.middleware.logs import TokenMaskingFormatter

pytestmark = pytest.mark.django_db
LIST_URL = "/api/v1/transcripts/"


def post_upload(**headers):
    return Client(enforce_csrf_checks=True).post(
        LIST_URL, build_conversation_json(), "application/json", headers=headers
    )


@pytest.mark.parametrize(
    "extra",
    [
        {"HTTP_HOST": "rebound.example"},
        {"REMOTE_ADDR": "203.0.113.9"},
        {"REMOTE_ADDR": ""},
        {"HTTP_X_FORWARDED_FOR": "127.0.0.1"},
        {"HTTP_FORWARDED": "for=203.0.113.9"},
    ],
)
def test_local_mode_rejects_remote_requests_and_suggests_team_mode(extra):
    page, api = Client().get("/", **extra), Client().get(LIST_URL, **extra)
    assert page.status_code == api.status_code in (400, 403)
    assert "team mode" in page.text
    assert "team mode" in api.json()["detail"]


@pytest.mark.parametrize("remote_address", ["127.0.0.1", "127.8.8.8", "::1", "::ffff:127.0.0.1"])
def test_local_mode_serves_this_machine(remote_address):
    assert Client().get(LIST_URL, REMOTE_ADDR=remote_address).status_code == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://elsewhere.example"},
        {"Origin": "http://testserver:3000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_local_mode_refuses_writes_from_other_origins(headers):
    assert (post_upload(**headers).status_code, Transcript.objects.count()) == (403, 0)


@pytest.mark.parametrize("headers", [{}, {"Origin": "http://testserver", "Sec-Fetch-Site": "same-origin"}])
def test_local_mode_accepts_writes_from_scripts_and_the_same_origin(headers):
    assert post_upload(**headers).status_code == 201


def test_team_mode_is_reached_through_a_proxy():
    assert (
        create_session_client(create_account("ana"))
        .get(LIST_URL, headers={"X-Forwarded-For": "203.0.113.9"})
        .status_code
        == 200
    )


def test_always_login_hides_local_transcripts_before_an_account_exists(settings):
    store_conversation()
    settings.ALWAYS_LOGIN = True
    assert Client().get(LIST_URL).status_code == 401


@pytest.mark.parametrize("url", ["/", "/nowhere/", "/api/nowhere/"])
def test_every_response_forbids_inline_scripts_and_cross_origin_framing(url):
    policy = Client().get(url)["Content-Security-Policy"]
    assert "default-src 'self'" in policy
    assert "frame-ancestors 'self'" in policy
    assert "unsafe" not in policy


def test_an_unknown_api_url_returns_json():
    assert "nothing here" in Client().get("/api/v1/nowhere/").json()["detail"]


def test_a_full_disk_is_named_and_stores_nothing(monkeypatch):
    def raise_disk_full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(BlobStore, "save", raise_disk_full)
    response = Client(raise_request_exception=False).post(LIST_URL, build_conversation_json(), "application/json")
    assert (response.status_code, Transcript.objects.count()) == (507, 0)
    assert "disk is full" in response.json()["detail"]


def test_health_needs_no_login_or_host_name(settings):
    settings.ALWAYS_LOGIN = settings.SECURE_SSL_REDIRECT = True
    assert Client().get("/health/", headers={"Host": "10.0.0.7"}).json() == {"status": "ok"}


def test_health_fails_with_the_database(monkeypatch):
    def raise_database_error():
        raise OperationalError

    monkeypatch.setattr(Library.objects, "exists", raise_database_error)
    assert Client().get("/health/").status_code == 503


def test_the_log_omits_tokens_and_search_terms(caplog):
    caplog.set_level(logging.INFO, "viewer")
    caplog.handler.setFormatter(TokenMaskingFormatter())
    create_session_client(create_account("ana")).get(f"/links/tvl_{'ab' * 20}/", {"q": "private"})
    assert "404" in caplog.text
    assert "ana" in caplog.text
    assert "abab" not in caplog.text
    assert "private" not in caplog.text
