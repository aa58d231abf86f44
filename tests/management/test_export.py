import sys

import pytest
from django.core.management import CommandError, call_command

from tests.team import build_conversation_json, store_conversation

pytestmark = pytest.mark.django_db


def test_the_original_export_is_byte_identical(capsysbinary):
    call_command("export", store_conversation("é\x1b[2J").public_id, "original")
    assert capsysbinary.readouterr().out == build_conversation_json("é\x1b[2J")


def test_a_terminal_gets_no_control_characters(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    call_command("export", store_conversation("é\x9b2J").public_id, "content")
    output = capsys.readouterr().out
    assert "2J" in output
    assert "\x9b" not in output


def test_a_term_is_redacted(capsys):
    call_command("export", store_conversation("ask Zanzibar today").public_id, "markdown", "--term", "Zanzibar")
    output = capsys.readouterr().out
    assert "today" in output
    assert "Zanzibar" not in output


def test_errors_state_their_cause():
    with pytest.raises(CommandError, match="cannot be redacted"):
        call_command("export", store_conversation().public_id, "original", "--redact")
    with pytest.raises(CommandError, match="no transcript"):
        call_command("export", "\udcff", "content")
