"""Request logging. Tokens are masked, and query strings are omitted because they contain search terms."""

import logging
import re
import time
from urllib.parse import quote

from django.http import HttpRequest, HttpResponse

# These import models, and logging is configured before models load.
lazy from viewer.access import TEAM_MODE_KEY
lazy from viewer.middleware.security import Handler

logger = logging.getLogger(__name__)
_TOKEN_PATTERN = re.compile(r"(tv[al]_)[0-9a-f]+")


class TokenMaskingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return _TOKEN_PATTERN.sub(r"\1***", super().format(record))


def log_requests(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        start_time = time.perf_counter()
        response = get_response(request)
        duration_ms = (time.perf_counter() - start_time) * 1000
        username = getattr(getattr(request, "user", None), "username", "") or "-"
        level = logging.DEBUG if response.status_code == 200 and _is_live_update(request) else logging.INFO
        path = quote(request.path)
        logger.log(level, "%s %s %d %.0f ms %s", request.method, path, response.status_code, duration_ms, username)
        return response

    return middleware


def _is_live_update(request: HttpRequest) -> bool:
    """A visible tab sends several a second. In team mode, no header keeps a read of content out of the log."""
    if getattr(request.resolver_match, "namespace", "") == "revisions":
        return True
    return request.method == "GET" and "X-Refresh" in request.headers and request.META.get(TEAM_MODE_KEY) is False
