"""Host, remote address and origin checks, which protect local mode from other machines and other sites."""

from collections.abc import Callable
from contextlib import suppress
from ipaddress import ip_address

from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse

from viewer import access
from viewer.http.errors import build_error_response

type Handler = Callable[[HttpRequest], HttpResponse]

SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
_PROXY_HEADERS = ("Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-IP")
_TEAM_MODE_HINT = (
    "To let others in, turn on team mode: make an account with `turnview user add NAME`, "
    "and set TURNVIEW_PUBLIC_URL to the address that they will use."
)


def guard_local_mode(get_response: Handler) -> Handler:
    """Local mode has no login, so require a loopback client, and reject writes from other origins in its browser."""

    def middleware(request: HttpRequest) -> HttpResponse:
        try:
            host = request.get_host()
        except DisallowedHost:
            return build_error_response(request, 400, f"Turnview does not answer to this host name. {_TEAM_MODE_HINT}")
        if not access.is_team_mode(request):
            if _is_remote_request(request):
                return build_error_response(
                    request, 403, f"Turnview is in local mode, for this machine only. {_TEAM_MODE_HINT}"
                )
            if request.method not in SAFE_METHODS and _is_cross_origin(request, host):
                return build_error_response(request, 403, "Another site may not change this library.")
        return get_response(request)

    return middleware


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host.removeprefix("::ffff:")).is_loopback
    return host == "localhost"


def _is_remote_request(request: HttpRequest) -> bool:
    is_proxied = any(header in request.headers for header in _PROXY_HEADERS)
    return is_proxied or not is_loopback(request.META.get("REMOTE_ADDR", ""))


def _is_cross_origin(request: HttpRequest, host: str) -> bool:
    """Browsers send `Sec-Fetch-Site` or `Origin`; a request with neither is from a script and is allowed."""
    if request.headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none"):
        return True
    origin = f"{request.scheme}://{host}"
    return request.headers.get("Origin", origin) != origin
