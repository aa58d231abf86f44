import sys
from getpass import getpass
from typing import Any

from django.contrib.auth.forms import BaseUserCreationForm, SetPasswordForm
from django.contrib.auth.models import User
from django.core.management.base import CommandError, CommandParser
from django.db.models import Count, Q
from django.forms import BaseForm

from transcripts.content.formatting import format_count
from transcripts.storage import locking
from viewer.accounts import links, logins, tokens
from viewer.management.base import LibraryCommand
from viewer.management.imports import get_user_by_name
from viewer.management.terminal import escape_unprintable
from viewer.models import Link

ACTIONS = {
    "add": "make an account; the first gets the existing transcripts, and turns on team mode",
    "password": "set a password, which also enables the account and forgets its failed logins",
    "disable": "end an account's logins, revoke its tokens and links for good, and keep its transcripts",
    "list": "list the accounts",
    "token": "make an API token and print it",
    "tokens": "list an account's tokens",
    "revoke": "revoke a token",
}


class Command(LibraryCommand):
    help = "Manage accounts and API tokens, for team mode."

    def add_arguments(self, parser: CommandParser) -> None:
        subparsers = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
        parsers = {name: subparsers.add_parser(name, help=text, description=text) for name, text in ACTIONS.items()}
        for name in ACTIONS.keys() - {"list"}:
            parsers[name].add_argument("name", metavar="NAME", help="the account")
        for name in ("add", "password"):
            parsers[name].add_argument("--password-stdin", action="store_true", help="read it from standard input")
        parsers["token"].add_argument("--label", default="", help="what it is for")
        parsers["revoke"].add_argument("token", metavar="TOKEN", help="the token, or its start as `tokens` prints it")

    def handle(self, *, action: str, **options: Any) -> None:
        getattr(self, f"_handle_{action}")(**options)

    def _handle_add(self, name: str, password_stdin: bool, **options: Any) -> None:
        _reject_similar_name(name)
        password = _read_password(password_stdin)
        form: BaseUserCreationForm[User] = BaseUserCreationForm(
            {"username": name, "password1": password, "password2": password}
        )
        _validate_form(form)
        user = form.save()
        count = user.transcripts.count()
        self.stdout.write(f"Added {user}" + (f", who now owns {format_count(count, 'transcript')}." if count else "."))

    def _handle_password(self, name: str, password_stdin: bool, **options: Any) -> None:
        user, password = get_user_by_name(name), _read_password(password_stdin)
        form = SetPasswordForm(user, {"new_password1": password, "new_password2": password})
        _validate_form(form)
        user.is_active = True
        form.save()
        logins.clear_login_attempts(user.username)
        self.stdout.write(f"Set the password of {user}.")

    def _handle_disable(self, name: str, **options: Any) -> None:
        user = get_user_by_name(name)
        with locking.acquire_write_lock():
            user.is_active = False
            user.save(update_fields=["is_active"])
            token_count, _ = user.api_tokens.all().delete()
            link_count = links.revoke_links(Link.objects.filter(transcript__owner=user))
        revoked = f"{format_count(token_count, 'token')} and {format_count(link_count, 'link')}"
        self.stdout.write(f"Disabled {user}, and revoked {revoked}.")

    def _handle_list(self, **options: Any) -> None:
        transcript_count = Count("transcripts", filter=Q(transcripts__copy_of=None))
        for user in User.objects.annotate(transcript_count=transcript_count).order_by("username"):
            suffix = "" if user.is_active else "  disabled"
            self.stdout.write(f"{user}  {format_count(user.transcript_count, 'transcript')}{suffix}")

    def _handle_token(self, name: str, label: str, **options: Any) -> None:
        if not (user := get_user_by_name(name)).is_active:
            raise CommandError(f"{user} is disabled. `turnview user password {user}` enables the account.")
        self.stdout.write(tokens.create_token(user, escape_unprintable(label)))

    def _handle_tokens(self, name: str, **options: Any) -> None:
        for token in get_user_by_name(name).api_tokens.all():
            self.stdout.write(escape_unprintable(f"{token.hint}  {token.created_at:%Y-%m-%d}  {token.name}".strip()))

    def _handle_revoke(self, name: str, token: str, **options: Any) -> None:
        hint = tokens.get_hint(escape_unprintable(token))
        if not get_user_by_name(name).api_tokens.filter(hint=hint).delete()[0]:
            raise CommandError(f"{name} has no such token. `turnview user tokens {name}` lists them.")
        self.stdout.write(f"Revoked {hint}.")


def _reject_similar_name(name: str) -> None:
    """Compare in Python, because SQLite ignores case only in ASCII."""
    normalized_name = User.normalize_username(name.strip()).casefold()
    for existing_name in User.objects.values_list("username", flat=True):
        if existing_name.casefold() == normalized_name:
            raise CommandError(f"An account named {existing_name} already exists.")


def _read_password(from_stdin: bool) -> str:
    if from_stdin:
        return sys.stdin.buffer.readline().decode(errors="replace").rstrip("\r\n")
    if not sys.stdin.isatty():
        raise CommandError("There is no terminal to ask for the password on. Use --password-stdin.")
    if (password := getpass()) != getpass("Password again: "):
        raise CommandError("The passwords differ.")
    return password


def _validate_form(form: BaseForm) -> None:
    if not form.is_valid():
        raise CommandError(" ".join(dict.fromkeys(str(error) for errors in form.errors.values() for error in errors)))
