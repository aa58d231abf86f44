"""Serves `/health/` before any other middleware: load balancers request it by IP address, over HTTP, with no login."""

import logging

from django.db import Error
from django.http import HttpRequest, HttpResponse, JsonResponse

from transcripts.models import Library
from viewer.middleware.security import Handler

logger = logging.getLogger(__name__)


def serve_health_check(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        return _check_database() if request.path == "/health/" else get_response(request)

    return middleware


def _check_database() -> HttpResponse:
    try:
        Library.objects.exists()
    except Error as error:
        logger.error("The database does not answer: %s", error)
        return JsonResponse({"status": "unavailable"}, status=503)
    return JsonResponse({"status": "ok"})
