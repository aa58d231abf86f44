"""OTLP over HTTP. A response has the encoding of its request, and an error is a `google.rpc.Status`."""

import json
import logging
from typing import Any

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.db import OperationalError
from django.http import HttpResponse, JsonResponse
from rest_framework import exceptions
from rest_framework.request import Request
from rest_framework.views import APIView
lazy from google.protobuf import json_format
lazy from google.rpc.status_pb2 import Status
lazy from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse
lazy from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from transcripts.content.nesting import is_too_deep
from transcripts.content.types import JsonObject
from transcripts.formats.otel import otlp
from transcripts.parsing import archives
from transcripts.parsing.files import LimitExceededError, UnreadableFileError
from viewer import access
from viewer.api.transcripts import IgnoreAcceptNegotiation
from viewer.http.errors import DISK_FULL_MESSAGE, format_upload_limit_message, is_disk_full
lazy from transcripts.services.traces import Rejections, store_export

JSON_TYPE, PROTOBUF_TYPE = "application/json", "application/x-protobuf"
_RETRY_AFTER_SECONDS = 5
_RESOURCE_KEYS = {"traces": ("resourceSpans", "resource_spans"), "logs": ("resourceLogs", "resource_logs")}
_REJECTED_KEYS = {"traces": "rejectedSpans", "logs": "rejectedLogRecords"}

logger = logging.getLogger(__name__)


class OtlpView(APIView):
    schema = None
    content_negotiation_class = IgnoreAcceptNegotiation

    def post(self, request: Request, signal: str) -> HttpResponse:
        rejections = store_export(_decode_export(request, signal), access.get_owner(request))
        response_class = ExportTraceServiceResponse if signal == "traces" else ExportLogsServiceResponse
        return _build_response(request, response_class, _describe_rejections(rejections, signal))

    def handle_exception(self, exc: Exception) -> HttpResponse:  # type: ignore[override]
        status, message = _describe_exception(exc)
        response = _build_response(self.request, Status, {"message": message}, status)
        if status == 503:
            logger.error("Storing an OTLP export failed", exc_info=exc)
            response["Retry-After"] = _RETRY_AFTER_SECONDS
        return response


def _describe_exception(error: Exception) -> tuple[int, str]:
    """An exporter retries after 503, and discards its batch after 4xx or 500."""
    if isinstance(error, exceptions.APIException):
        return error.status_code, str(error.detail)
    if isinstance(error, RequestDataTooBig | LimitExceededError):
        return 413, format_upload_limit_message()
    if isinstance(error, UnreadableFileError):
        return 400, str(error)
    if is_disk_full(error):
        return 503, DISK_FULL_MESSAGE
    if isinstance(error, OperationalError | ConnectionError):
        return 503, "The database or the file storage is busy or failing. Try again."
    raise error


def _get_media_type(request: Request) -> str:
    return request.content_type.partition(";")[0].strip().lower()


def _read_body(request: Request) -> bytes:
    encoding = request.headers.get("Content-Encoding", "").lower()
    if encoding in ("", "identity"):
        return request.body
    if encoding != "gzip":
        raise exceptions.UnsupportedMediaType(encoding, "Content-Encoding must be `gzip` or absent.")
    if not archives.is_gzip(request.body):
        raise exceptions.ParseError("Content-Encoding is `gzip`, but the body is not.")
    return archives.decompress(request.body, settings.MAX_UPLOAD_BYTES)


def _decode_export(request: Request, signal: str) -> JsonObject:
    """Return only the members of `signal`: a receiver must ignore unknown fields."""
    if (media_type := _get_media_type(request)) not in (JSON_TYPE, PROTOBUF_TYPE):
        raise exceptions.UnsupportedMediaType(media_type, f"Content-Type must be `{PROTOBUF_TYPE}` or `{JSON_TYPE}`.")
    data = _read_body(request)
    try:
        export = json.loads(data) if media_type == JSON_TYPE else otlp.decode_protobuf(data, signal)
    except (ValueError, RecursionError) as error:
        raise exceptions.ParseError(f"The body is not valid {media_type}: {error}") from error
    if type(export) is not dict or is_too_deep(export):
        raise exceptions.ParseError("The body is not an OTLP export request, or is nested too deeply.")
    members = {key: export[key] for key in _RESOURCE_KEYS[signal] if export.get(key) is not None}
    if any(type(value) is not list for value in members.values()):
        raise exceptions.ParseError(f"`{_RESOURCE_KEYS[signal][0]}` must be a list.")
    return members


def _describe_rejections(rejections: Rejections, signal: str) -> JsonObject:
    if not rejections:
        return {}
    return {"partialSuccess": {_REJECTED_KEYS[signal]: str(rejections.total()), "errorMessage": " ".join(rejections)}}


def _build_response(request: Request, message_class: Any, fields: JsonObject, status: int = 200) -> HttpResponse:
    if _get_media_type(request) != PROTOBUF_TYPE:
        return JsonResponse(fields, status=status)
    return HttpResponse(json_format.ParseDict(fields, message_class()).SerializeToString(), PROTOBUF_TYPE, status)
