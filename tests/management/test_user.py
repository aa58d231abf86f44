import io
import sys

import pytest
from django.contrib.auth import authenticate
from django.core.management import CommandError, call_command
from django.test import Client

from tests.team import PASSWORD, create_account, create_session_client, create_token_client, store_conversation
from viewer.accounts import links, tokens

pytestmark = pytest.mark.django_db
LIST_URL = "/api/v1/transcripts/"


@pytest.fixture
def run_user_command(monkeypatch, capsys):
    def run_command(*arguments, stdin_text=PASSWORD):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(f"{stdin_text}\r\n".encode())))
        call_command("user", *arguments)
        return capsys.readouterr().out

    return run_command


def test_adding_the_first_account_reports_its_assigned_transcripts(run_user_command):
    store_conversation()
    assert run_user_command("add", "ana", "--password-stdin") == "Added ana, who now owns 1 transcript.\n"
    assert authenticate(username="ana", password=PASSWORD)
    assert run_user_command("list") == "ana  1 transcript\n"


@pytest.mark.parametrize(
    ("name", "password", "expected_message"),
    [("ana", PASSWORD, "already exists"), ("b n", PASSWORD, "valid username"), ("ben", "short", "too short")],
)
def test_a_bad_account_is_refused(run_user_command, name, password, expected_message):
    create_account("ana")
    with pytest.raises(CommandError, match=expected_message):
        run_user_command("add", name, "--password-stdin", stdin_text=password)


def test_a_token_is_made_listed_and_revoked(run_user_command):
    create_account("ana")
    token_client = create_token_client(run_user_command("token", "ana", "--label", "nightly").removesuffix("\n"))
    hint, _, label = run_user_command("tokens", "ana").split()
    assert (token_client.get(LIST_URL).status_code, label) == (200, "nightly")
    run_user_command("revoke", "ana", hint)
    assert token_client.get(LIST_URL).status_code == 401


def test_disabling_ends_logins_tokens_and_links(run_user_command):
    ana = create_account("ana")
    clients = [create_session_client(ana), create_token_client(tokens.create_token(ana)), Client()]
    clients[2].get(links.create_link(store_conversation(owner=ana)).get_absolute_url())
    assert [client.get(LIST_URL).status_code for client in clients] == [200] * 3
    run_user_command("disable", "ana")
    assert [client.get(LIST_URL).status_code for client in clients] == [401] * 3


def test_a_new_password_enables_the_account(run_user_command):
    create_account("ana")
    run_user_command("disable", "ana")
    run_user_command("password", "ana", "--password-stdin", stdin_text="another long one")
    assert authenticate(username="ana", password="another long one")
