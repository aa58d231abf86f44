"""Secrets that only their context identifies: an attached option, a qualified name, a change or an earlier call."""

import pytest

from tests.redaction.samples import redact_text, redact_value
from transcripts.content.types import Message, Text, ToolCall, ToolResult, Transcript
from transcripts.redaction import redact_transcript

SECRET = "Tn5madeUp38q"


@pytest.mark.parametrize("password", ["root", "x9y", "hunter22", SECRET])
@pytest.mark.parametrize("command", ["mysql -uadmin -p%s shop", "sshpass -p%s ssh db", "sqlcmd -S db -P%s"])
def test_a_password_attached_to_its_option_is_replaced_at_any_length(command, password):
    assert redact_text(command % password) == command % "[SECRET_1]"
    assert redact_value((command % password).split()) == (command % "[SECRET_1]").split()


@pytest.mark.parametrize(
    "form",
    [
        "TOKEN_GITHUB=%s",
        "api_key_openai: %s",
        "SECRET_FOR_WEBHOOK=%s",
        "WEBHOOK_SIGNING=%s",
        "AUTH_SALT='%s'",
        "Unseal Key 1: %s",
        '~ master_password = "old" -> "%s"',
        "The password was changed from abc to %s",
        'password = (\n    "%s"\n)',
        "passwords = ['none', '%s']",
        "kubectl create secret generic db --from-literal=host=db --from-literal=primary=%s",
        "$ echo $DB_PASSWORD\n%s",
        "$ cat /run/secrets/db_password\n%s\n$ ls",
        'expect "password:"\nsend "%s\\r"',
        "jwt.sign({id: 1, role: 2}, '%s')",
        "Fernet(b'%s')",
        'dotnet user-secrets set "Db:Main" "%s"',
    ],
)
def test_the_context_identifies_a_secret(form):
    assert SECRET not in redact_text(form % SECRET)


@pytest.mark.parametrize("value", [{"element": "Password field", "text": SECRET}, {"secret": {"current": SECRET}}])
def test_a_sibling_or_parent_identifies_a_secret(value):
    assert SECRET not in repr(redact_value(value))


@pytest.mark.parametrize(
    "text",
    [
        '"jsonwebtoken": "^9.0.2"',
        "SECRET_NAME=prod-db-7f3a9",
        "TOKEN_EXPIRY_SECONDS=86400000",
        "kubectl create configmap app --from-literal=region=eu-west-1",
        "secrets: [db_password, tls_certificate]",
    ],
)
def test_a_description_of_a_secret_is_unchanged(text):
    assert redact_text(text) == text


@pytest.mark.parametrize(
    "output", [{"value": f"{SECRET}\n"}, {"value": {"stdout": SECRET}}, {"parts": [Text(text=SECRET)]}]
)
@pytest.mark.parametrize(
    ("command", "is_secret"), [("printenv DB_PASSWORD", True), ("gh auth token", True), ("git rev-parse HEAD", False)]
)
def test_a_call_can_name_the_secret_that_is_its_whole_result(command, is_secret, output):
    blocks = [ToolCall(id="a", arguments={"command": command}), ToolResult(call_id="a", **output)]
    redacted = redact_transcript(Transcript("turnview", [Message("assistant", blocks)])).transcript
    assert (SECRET not in repr(redacted)) == is_secret
