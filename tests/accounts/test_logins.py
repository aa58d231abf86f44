from datetime import timedelta
from ipaddress import ip_network

import pytest
from django.contrib.auth import get_user
from django.test import Client
from django.utils import timezone

from tests.team import PASSWORD, create_session_client
from viewer.accounts.logins import LOCKOUT_MINUTES, MAX_ACCOUNT_FAILURES, MAX_CLIENT_FAILURES
from viewer.models import LoginAttempt


def log_in(password, name="ana", **fields):
    client = Client()
    response = client.post("/login/", {"username": name, "password": password, **fields})
    return get_user(client).is_authenticated, response


def fail_logins(count):
    for _ in range(count):
        log_in("wrong")


def test_a_login_redirects_to_the_requested_page(ana):
    assert Client().get("/account/").url == "/login/?next=/account/"
    assert log_in(PASSWORD, next="/account/")[1].url == "/account/"


def test_a_login_never_redirects_to_another_site(ana):
    assert log_in(PASSWORD, next="https://elsewhere.example/")[1].url == "/"


def test_a_lockout_rejects_the_correct_password(ana):
    fail_logins(MAX_CLIENT_FAILURES)
    succeeded, response = log_in(PASSWORD)
    assert not succeeded
    assert "Too many failed logins" in response.text


def test_a_lockout_affects_only_its_account(ben):
    fail_logins(MAX_CLIENT_FAILURES)
    assert log_in(PASSWORD, "ben")[0]


def test_failed_attempts_expire(ana):
    fail_logins(MAX_CLIENT_FAILURES + 3)
    assert (
        LoginAttempt.objects.update(made_at=timezone.now() - timedelta(minutes=LOCKOUT_MINUTES)) == MAX_CLIENT_FAILURES
    )
    assert log_in(PASSWORD)[0]


def test_a_successful_login_resets_the_failure_count(ana):
    for _ in range(2):
        fail_logins(MAX_CLIENT_FAILURES - 1)
        assert log_in(PASSWORD)[0]


def test_a_name_that_cannot_be_stored_is_refused(ana):
    assert [log_in("x", name)[1].status_code for name in ("a\0b", "a" * 500, "")] == [200] * 3


def test_logging_out_ends_the_session(ana):
    client = create_session_client(ana)
    client.post("/logout/")
    assert client.get("/").status_code == 302


def test_changing_the_password_logs_out_only_the_other_browsers(ana):
    current_client, other_client, new_password = (
        create_session_client(ana),
        create_session_client(ana),
        "a much better one",
    )
    current_client.post(
        "/account/password/", {"old_password": PASSWORD, "new_password1": new_password, "new_password2": new_password}
    )
    assert (current_client.get("/account/").status_code, other_client.get("/account/").status_code) == (200, 302)
    assert log_in(new_password)[0]


def test_the_login_page_says_how_to_make_the_first_account(db, settings):
    settings.ALWAYS_LOGIN = True
    assert "turnview user add" in Client().get("/login/").text


def test_local_mode_has_no_login_or_account(db):
    assert (Client().get("/login/").url, Client().get("/account/").status_code) == ("/", 404)


def try_password(password, address, forwarded_for="", client=None):
    response = (client or Client()).post(
        "/login/",
        {"username": "ana", "password": password},
        headers={"X-Forwarded-For": forwarded_for},
        REMOTE_ADDR=address,
    )
    return response.status_code == 302


@pytest.mark.parametrize(
    ("address_format", "other_address"), [("192.0.2.1", "192.0.2.2"), ("2001:db8::{}", "2001:db8:1::1")]
)
def test_a_lockout_affects_only_its_client_and_ignores_forged_headers(ana, address_format, other_address):
    for index in range(MAX_CLIENT_FAILURES):
        try_password("wrong", address_format.format(index), f"198.51.100.{index}")
    assert try_password(PASSWORD, other_address)
    assert not try_password(PASSWORD, address_format.format(99), "198.51.100.99")


def test_behind_a_trusted_proxy_the_client_is_the_address_that_the_proxy_added(ana, settings):
    settings.TRUSTED_PROXIES = [ip_network("127.0.0.1")]
    for index in range(MAX_CLIENT_FAILURES):
        try_password("wrong", "127.0.0.1", f"198.51.100.{index}, 192.0.2.1")
    assert not try_password(PASSWORD, "127.0.0.1", "198.51.100.99, 192.0.2.1")
    assert try_password(PASSWORD, "127.0.0.1", "192.0.2.2")


def test_guesses_from_many_addresses_are_bounded_and_spare_a_known_browser(ana):
    browser = Client()
    assert try_password(PASSWORD, "192.0.2.1", client=browser)
    browser.post("/logout/")
    LoginAttempt.objects.bulk_create(LoginAttempt(username="ana", client=key) for key in range(MAX_ACCOUNT_FAILURES))
    assert not try_password(PASSWORD, "192.0.2.1")
    assert try_password(PASSWORD, "192.0.2.1", client=browser)


def test_a_known_browser_has_its_own_limit(ana):
    browser = Client()
    assert try_password(PASSWORD, "192.0.2.1", client=browser)
    browser.post("/logout/")
    for _ in range(MAX_CLIENT_FAILURES):
        try_password("wrong", "192.0.2.1", client=browser)
    assert not try_password(PASSWORD, "192.0.2.2", client=browser)


def test_a_browser_known_to_another_account_gets_no_further_guesses(ben):
    (browser := Client()).post("/login/", {"username": "ben", "password": PASSWORD})
    browser.post("/logout/")
    fail_logins(MAX_CLIENT_FAILURES)
    assert not try_password(PASSWORD, "127.0.0.1", client=browser)
