"""Rate limits on failed logins.

Each client has its own limit for an account, so one client's guesses do not lock the others out. A second limit, on
the account, bounds guesses from many addresses. Browsers that have logged in before are counted apart in both.
"""

import secrets
from datetime import timedelta
from ipaddress import ip_address, ip_network
from typing import Any, NamedTuple

from django.conf import settings
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from viewer.models import LoginAttempt

MAX_CLIENT_FAILURES, MAX_ACCOUNT_FAILURES, LOCKOUT_MINUTES = 10, 50, 15
_COOKIE_NAME, _COOKIE_MAX_AGE = "turnview_browser", timedelta(days=365)


class _Client(NamedTuple):
    key: str
    is_known_browser: bool


class RateLimitedLoginForm(AuthenticationForm):
    request: HttpRequest

    def clean(self) -> dict[str, Any]:
        if self.errors:
            return self.cleaned_data
        username = self.cleaned_data["username"][: self.username_field.max_length]
        client = _identify_client(self.request, username)
        if not _reserve_attempt(username, client):
            raise ValidationError(f"Too many failed logins. Try again in {LOCKOUT_MINUTES} minutes.", code="limited")
        cleaned = super().clean()
        LoginAttempt.objects.filter(username=username, client=client.key).delete()
        return cleaned


def clear_login_attempts(username: str) -> None:
    LoginAttempt.objects.filter(username=username).delete()


def remember_browser(response: HttpResponse, user: User) -> HttpResponse:
    """Set a cookie which proves that this browser knew the current password of `user`. It grants no access."""
    response.set_signed_cookie(
        _COOKIE_NAME,
        secrets.token_hex(16),
        salt=user.get_session_auth_hash(),
        max_age=_COOKIE_MAX_AGE,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )
    return response


def _identify_client(request: HttpRequest, username: str) -> _Client:
    if user := User.objects.filter(username=username).first():
        salt = user.get_session_auth_hash()
        if browser_id := request.get_signed_cookie(_COOKIE_NAME, None, salt=salt, max_age=_COOKIE_MAX_AGE):
            return _Client(browser_id, is_known_browser=True)
    return _Client(_get_client_network(request), is_known_browser=False)


def _get_client_network(request: HttpRequest) -> str:
    """Return the nearest address that is not a trusted proxy's. Earlier `X-Forwarded-For` entries can be forged."""
    hops = [*request.headers.get("X-Forwarded-For", "").split(","), request.META.get("REMOTE_ADDR", "")]
    for hop in reversed(hops):
        try:
            address = ip_address(hop.strip().removeprefix("::ffff:").partition("%")[0])
        except ValueError:
            break
        if not any(address in network for network in settings.TRUSTED_PROXIES):
            prefix_length = 64 if address.version == 6 else 32  # one IPv6 client controls a whole /64
            return str(ip_network((address, prefix_length), strict=False))
    return "unknown"


def _reserve_attempt(username: str, client: _Client) -> bool:
    """Return whether `client` is within the limits. Recording before the password check counts parallel guesses."""
    LoginAttempt.objects.filter(made_at__lt=timezone.now() - timedelta(minutes=LOCKOUT_MINUTES)).delete()
    attempt = LoginAttempt.objects.create(
        username=username, client=client.key, is_known_browser=client.is_known_browser
    )
    attempts = LoginAttempt.objects.filter(username=username, is_known_browser=client.is_known_browser)
    if attempts.filter(client=client.key).count() <= MAX_CLIENT_FAILURES and attempts.count() <= MAX_ACCOUNT_FAILURES:
        return True
    attempt.delete()  # otherwise each retry would extend the lockout
    return False
