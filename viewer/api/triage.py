"""Endpoints that summarize the filtered transcripts: groups, errors, contrast, usage, calls and findings."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, cast

from django.db.models import F
from django.http import StreamingHttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from transcripts.models import Finding
from transcripts.queries import attributes, calls, contrast, errors, groups
from viewer.api import parameters
from viewer.api import triage_serializers as serializers
from viewer.api.library import FilteredView
from viewer.api.pagination import KeysetPagination
from viewer.api.transcripts import IgnoreAcceptNegotiation
from viewer.http import downloads
from viewer.http.filters import TranscriptFilter, parse_tool_name


class AttributesView(FilteredView):
    serializer_class = serializers.AttributeKeySerializer

    @extend_schema(responses=serializer_class(many=True))
    def get(self, request: Request) -> Response:
        """The attribute keys in use, the most common first."""
        return self.build_response(self.get_page(attributes.get_attribute_keys(self.get_transcripts())))


class GroupsView(FilteredView):
    serializer_class = serializers.GroupSerializer
    query_parameters = {"list": parameters.GroupParameters}

    @extend_schema(parameters=[parameters.GroupParameters], responses=serializer_class(many=True))
    def get(self, request: Request) -> Response:
        """Totals for each value of an attribute, or each model, tag or day, in the order of the values."""
        rows = groups.get_groups(self.get_transcripts(), **parameters.GroupParameters.parse_request(request))
        return self.build_response(groups.load_groups(self.get_page(rows)))


class UsageView(FilteredView):
    serializer_class = serializers.DailyUsageSerializer

    @extend_schema(responses=serializer_class(many=True))
    def get(self, request: Request) -> Response:
        """Tokens and cost for each day and model. A transcript counts wholly on its `date` and for its `model`."""
        return self.build_response(self.get_page(groups.get_daily_usage(self.get_transcripts())))


class ErrorsView(FilteredView):
    serializer_class = serializers.ErrorGroupSerializer

    @extend_schema(responses=serializer_class(many=True))
    def get(self, request: Request) -> Response:
        """Failed calls by tool and masked message, the most calls first. `failed_tool` and `error` select calls."""
        tool, pattern = _get_text(request, "failed_tool"), _get_text(request, "error")
        failed_calls = errors.find_failed_calls(self.get_transcripts(), tool and parse_tool_name(tool), pattern)
        return self.build_response(errors.load_error_groups(self.get_page(errors.get_error_groups(failed_calls))))


class ContrastView(FilteredView):
    serializer_class = serializers.DifferenceSerializer
    query_parameters = {"list": parameters.ContrastParameters}

    @extend_schema(parameters=[parameters.ContrastParameters], responses=serializer_class(many=True))
    def get(self, request: Request) -> Response:
        """How many transcripts on each side have each tool, error and finding, the best-supported difference first."""
        split = parameters.ContrastParameters.parse_request(request)["split"]
        return self.build_response(self.get_page(contrast.get_contrast(self.get_transcripts(), split).differences))


class _FilterWithoutStatus(TranscriptFilter):
    status = None  # in `calls/`, it is the call's


class CallsView(FilteredView):
    serializer_class = serializers.LibraryCallSerializer
    filterset_class = _FilterWithoutStatus
    query_parameters = {"list": parameters.CallParameters}

    @extend_schema(parameters=[parameters.CallParameters], responses=serializer_class(many=True))
    def get(self, request: Request) -> Response:
        """Calls with their arguments, the latest import first. `name`, `status` and `error` select calls."""
        values, transcripts = parameters.CallParameters.parse_request(request), self.get_transcripts()
        name = parse_tool_name(values["name"]) if "name" in values else None
        call_filter = calls.CallFilter(name, values.get("status"), _get_text(request, "error"))

        def get_keys(cursor: int, limit: int) -> Iterator[int]:
            return islice(calls.iter_call_keys(transcripts, call_filter, cursor), limit)

        keys = cast(KeysetPagination, self.paginator).paginate_keys(get_keys, request)
        return self.build_response(calls.load_calls(keys))


class FindingsView(FilteredView):
    serializer_class = serializers.LibraryFindingSerializer
    query_parameters = {"list": parameters.FindingParameters}

    @extend_schema(parameters=[parameters.FindingParameters], responses=serializer_class(many=True))
    def get(self, request: Request) -> Response:
        """What the checks found, the latest import first. `finding` and `severity` select findings."""
        columns: dict[str, Any] = parameters.FindingParameters.parse_request(request)
        if check := _get_text(request, "finding"):
            columns["check_name"] = check
        findings = Finding.objects.filter(transcript__in=self.get_transcripts().order_by().values("pk"), **columns)
        rows = findings.annotate(public_id=F("transcript__public_id")).order_by("-transcript_id", "pk")
        return self.build_response(self.get_page(rows))


class CsvExportView(FilteredView):
    content_negotiation_class = IgnoreAcceptNegotiation
    pagination_class = None

    @extend_schema(responses={(200, "text/csv"): bytes}, filters=True)
    def get(self, request: Request) -> StreamingHttpResponse:
        """A row for each transcript, with its counts, tags, notes and attributes. It is not redacted."""
        return downloads.export_library_table(self.get_transcripts(), request.build_absolute_uri("/")).as_response()


def _get_text(request: Request, name: str) -> str | None:
    """Return the filter `name`, which `TranscriptFilter` validates, so that it also applies to the listed rows."""
    return request.query_params.get(name, "").strip() or None
