"""Uploading, listing, changing, deleting and exporting transcripts."""

from typing import Any

from django.db.models import QuerySet, prefetch_related_objects
from django.http import StreamingHttpResponse
from django_filters.rest_framework import DjangoFilterBackend
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import exceptions, mixins, status, viewsets
from rest_framework.decorators import action
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.parsers import BaseParser, MultiPartParser
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response

from transcripts.content.attributes import InvalidAttributeError
from transcripts.content.text import sanitize_text, truncate_line
from transcripts.models import Transcript
from transcripts.storage import writer
from viewer import access
from viewer.api import parameters
from viewer.api.serializers import FailureSerializer, FilesSerializer, ImportResultSerializer, TranscriptSerializer
from viewer.api.strictness import StrictView
from viewer.http import downloads
from viewer.http.filters import TranscriptFilter
from viewer.http.uploads import get_uploaded_files
from viewer.http.url_patterns import PUBLIC_ID_PATTERN
lazy from transcripts.parsing.pipeline import InputFile
lazy from transcripts.services.imports import ImportResult, import_files

DOWNLOAD_RESPONSES = {(200, "application/json"): OpenApiTypes.OBJECT, (200, "*/*"): OpenApiTypes.BINARY}


class IgnoreAcceptNegotiation(DefaultContentNegotiation):
    """Ignores the `Accept` header, because the export kind determines a download's content type."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> tuple[Any, str]:
        return renderers[0], renderers[0].media_type


class PassthroughParser(BaseParser):
    """Leaves a raw body of any content type unread. The CSRF check would otherwise consume it."""

    media_type = "*/*"

    def parse(self, stream: Any, media_type: str | None = None, parser_context: Any = None) -> dict[str, Any]:
        return {}


class TranscriptViewSet(
    mixins.ListModelMixin,
    mixins.RetrieveModelMixin,
    mixins.UpdateModelMixin,
    mixins.DestroyModelMixin,
    StrictView,
    viewsets.GenericViewSet[Transcript],
):
    queryset = Transcript.objects.none()
    serializer_class = TranscriptSerializer
    filterset_class = TranscriptFilter
    filter_backends = [DjangoFilterBackend]
    query_parameters = {"create": parameters.UploadParameters, "export": parameters.ExportParameters}
    http_method_names = ["get", "head", "options", "post", "patch", "delete"]
    lookup_field, lookup_value_regex = "public_id", PUBLIC_ID_PATTERN

    def get_parsers(self) -> list[BaseParser]:
        is_upload = getattr(self.request, "method", None) == "POST"
        return [MultiPartParser(), PassthroughParser()] if is_upload else super().get_parsers()

    def get_queryset(self) -> QuerySet[Transcript]:
        if self.action == "list":
            return access.get_listed_transcripts(self.request).only("pk")
        if self.request.method not in SAFE_METHODS or self.kwargs.get("kind") == "original":
            return access.get_editable_transcripts(self.request)
        return access.get_visible_transcripts(self.request)

    def paginate_queryset(self, queryset: Any) -> list[Any]:
        """Sort only the keys, and then load the page, because the rows are wide."""
        keys = [row.pk for row in super().paginate_queryset(queryset) or []]
        rows = Transcript.objects.defer("header", "overview").prefetch_related("tags", "attributes").in_bulk(keys)
        return [rows[key] for key in keys]

    def perform_destroy(self, instance: Transcript) -> None:
        writer.delete_transcripts(Transcript.objects.filter(pk=instance.pk))

    @extend_schema(
        parameters=[parameters.UploadParameters],
        request={"multipart/form-data": FilesSerializer, "application/octet-stream": OpenApiTypes.BINARY},
        responses=dict.fromkeys([200, 201], ImportResultSerializer) | dict.fromkeys([400, 413], FailureSerializer),
    )
    def create(self, request: Request) -> Response:
        """Upload files, as a form's `file` fields or as the body.

        201 if any transcript is new, 200 if all were already there, 400 if none could be read.
        """
        values = parameters.UploadParameters.parse_request(request)
        is_form = request.content_type.startswith("multipart/form-data")
        if not (files := get_uploaded_files(request) if is_form else [InputFile(values["name"], request.body)]):
            raise exceptions.ValidationError("Send each file in a form field named `file`, or one file as the body.")
        if is_form and (names := [name for name in request.POST if name != "csrfmiddlewaretoken"]):
            raise exceptions.ValidationError(
                f"The form does not take `{truncate_line(names[0])}`. Put options in the URL."
            )
        options = {"tags": values["tag"], "attributes": dict(values["attribute"]), "join": values["join"]}
        try:
            result = import_files(files, access.get_owner(request), strict=values["strict"], **options)
        except InvalidAttributeError as error:
            raise exceptions.ValidationError(str(error)) from None
        prefetch_related_objects([imported.transcript for imported in result.transcripts], "tags", "attributes")
        data = ImportResultSerializer(result, context={"request": request}).data
        failure = {} if result.transcripts else {"detail": _format_failure_detail(result)}
        return Response(failure | data, _get_status_code(result))

    @extend_schema(
        parameters=[parameters.ExportParameters, OpenApiParameter("kind", str, "path", enum=downloads.EXPORT_KINDS)],
        responses=DOWNLOAD_RESPONSES,
    )
    @action(
        detail=True,
        url_path=f"export/(?P<kind>{'|'.join(downloads.EXPORT_KINDS)})",
        filter_backends=[],
        content_negotiation_class=IgnoreAcceptNegotiation,
    )
    def export(self, request: Request, public_id: str, kind: str) -> StreamingHttpResponse:
        """Download it whole. Only its owner may have the `original`, which can hold other transcripts."""
        transcript, options = self.get_object(), parameters.ExportParameters.parse_options(request)
        try:
            return downloads.export_transcript(transcript, kind, options).as_response()
        except downloads.ExportOptionsError as error:
            raise exceptions.ValidationError(str(error)) from None


def _format_failure_detail(result: ImportResult) -> str:
    messages = (f"{error.file}: {error.message}" for error in result.errors)
    return sanitize_text(next(messages, "None of the files is a transcript."))


def _get_status_code(result: ImportResult) -> int:
    if result.transcripts:
        are_duplicates = all(imported.duplicate for imported in result.transcripts)
        return status.HTTP_200_OK if are_duplicates else status.HTTP_201_CREATED
    is_too_large = any(error.too_large for error in result.errors)
    return status.HTTP_413_REQUEST_ENTITY_TOO_LARGE if is_too_large else status.HTTP_400_BAD_REQUEST
