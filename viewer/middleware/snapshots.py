"""Runs each read-only request in one database snapshot, isolated from concurrent imports and deletions."""

from django.http import HttpRequest, HttpResponse

from transcripts.storage import locking
from viewer.middleware.security import SAFE_METHODS, Handler


def read_from_snapshot(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        if request.method not in SAFE_METHODS:
            return get_response(request)
        with locking.read_snapshot():
            return get_response(request)

    return middleware
