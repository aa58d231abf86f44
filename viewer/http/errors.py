"""Error responses: JSON for API clients, and an HTML page for everyone else."""

import errno
import sys
from http import HTTPStatus

from django.conf import settings
from django.core.exceptions import RequestDataTooBig, TooManyFilesSent
from django.db import OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

from transcripts.storage.blobs import MissingBlobError

DISK_FULL_MESSAGE = "The disk is full, so nothing was stored. Free some space and try again."


def is_api_request(request: HttpRequest) -> bool:
    return request.path.startswith(("/api/", "/v1/"))


def expects_json(request: HttpRequest) -> bool:
    """A browser that navigates to an API URL, such as an export's, expects a page."""
    return is_api_request(request) and "text/html" not in request.headers.get("Accept", "")


def build_error_response(request: HttpRequest, status: int, message: str) -> HttpResponse:
    if expects_json(request):
        return JsonResponse({"detail": message}, status=status)
    # Rendered without `request`, as for an anonymous user, because the database or session may be what failed.
    context = {"heading": HTTPStatus(status).phrase.capitalize(), "message": message, "team_mode": True}
    return HttpResponse(render_to_string("error.html", context), status=status)


def format_upload_limit_message() -> str:
    limit = settings.MAX_UPLOAD_BYTES // 2**20
    return f"The upload is too large: a file may hold {limit} MiB (TURNVIEW_MAX_UPLOAD_MB). Send less at a time."


def is_disk_full(error: BaseException | None) -> bool:
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    cause = getattr(error, "__cause__", None)
    return getattr(cause, "sqlite_errorname", "") == "SQLITE_FULL" or getattr(cause, "sqlstate", "") == "53100"


def handle_bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, RequestDataTooBig):
        return build_error_response(request, 413, format_upload_limit_message())
    if isinstance(exception, TooManyFilesSent):
        message = f"An upload may hold {settings.DATA_UPLOAD_MAX_NUMBER_FILES:,} files."
        return build_error_response(request, 413, message)
    return build_error_response(request, 400, "The request could not be understood.")


def handle_forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return build_error_response(request, 403, str(exception) or "You may not do that.")


def handle_csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    message = f"The form has expired or came from another site. Reload it and try again. ({reason})"
    return build_error_response(request, 403, message)


def handle_not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    message = "There is nothing here. It may have been deleted, or not be shared with you."
    return build_error_response(request, 404, message)


def handle_server_error(request: HttpRequest) -> HttpResponse:
    error = sys.exception()
    if is_disk_full(error):
        return build_error_response(request, 507, DISK_FULL_MESSAGE)
    if isinstance(error, MissingBlobError):
        return build_error_response(request, 404, str(error))
    if isinstance(error, OperationalError | ConnectionError):
        message = "The database or the file storage is failing. The server's log says why."
        return build_error_response(request, 503, message)
    return build_error_response(request, 500, "Something went wrong in Turnview. The server's log has the details.")
