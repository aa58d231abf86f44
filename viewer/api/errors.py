"""Converts every API exception to JSON with an actionable `detail` message."""

from collections.abc import Iterator
from typing import Any

from django.core.exceptions import RequestDataTooBig, SuspiciousOperation, TooManyFilesSent
from django.http import Http404
from rest_framework import exceptions
from rest_framework.response import Response
from rest_framework.views import exception_handler


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, RequestDataTooBig | TooManyFilesSent):
        return None  # `viewer.http.errors` reports the limit, as it does for pages
    if isinstance(error, SuspiciousOperation):
        error = exceptions.ParseError(str(error))
    elif isinstance(error, RecursionError):
        error = exceptions.ParseError("The body is nested too deeply.")
    elif isinstance(error, Http404):
        error = exceptions.NotFound("There is nothing here, or it is not yours to see.")
    response = exception_handler(error, context)
    if response and isinstance(error, exceptions.ValidationError):
        response.data = {"detail": " ".join(_iter_messages(error.detail))}
    return response


def _iter_messages(detail: Any, prefix: str = "") -> Iterator[str]:
    if isinstance(detail, dict):
        for name, nested_detail in detail.items():
            yield from _iter_messages(nested_detail, prefix or ("" if name == "non_field_errors" else f"{name}: "))
    elif isinstance(detail, list):
        for nested_detail in detail:
            yield from _iter_messages(nested_detail, prefix)
    else:
        yield f"{prefix}{detail}"
