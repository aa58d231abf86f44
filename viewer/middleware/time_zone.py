"""Activates the time zone that the browser reports in the `time_zone` cookie, for displaying and filtering dates."""

from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from viewer.middleware.security import Handler


def activate_time_zone(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        with timezone.override(_find_time_zone(request.COOKIES.get("time_zone", "UTC"))):
            return get_response(request)

    return middleware


def _find_time_zone(name: str) -> ZoneInfo | None:
    try:
        return ZoneInfo(name)
    except ZoneInfoNotFoundError, ValueError, OSError:
        return None
