"""Endpoints that span transcripts: search, comparison, tool statistics and bulk export."""

from typing import Any, cast

from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from django_filters.rest_framework import DjangoFilterBackend
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from transcripts.models import Transcript
from transcripts.queries import alignment, statistics
from transcripts.search import hits
from transcripts.search.query import SubstringQuery
from viewer import access
from viewer.api import parameters, serializers
from viewer.api.pagination import KeysetPagination
from viewer.api.strictness import StrictView
from viewer.api.transcripts import IgnoreAcceptNegotiation
from viewer.http import downloads
from viewer.http.filters import TranscriptFilter, filter_by_tags


class ListView(StrictView):
    def get_page(self, rows: Any) -> list[Any]:
        return list(self.paginate_queryset(rows) or [])

    def build_response(self, page: list[Any]) -> Response:
        return self.get_paginated_response(self.get_serializer(page, many=True).data)


class FilteredView(ListView):
    """Base for views over the transcripts that match `TranscriptFilter`."""

    queryset = Transcript.objects.none()
    filterset_class = TranscriptFilter
    filter_backends = [DjangoFilterBackend]

    def get_transcripts(self) -> QuerySet[Transcript]:
        return self.filter_queryset(access.get_listed_transcripts(self.request))


class SearchView(ListView):
    serializer_class = serializers.HitSerializer
    query_parameters = {"list": parameters.SearchParameters}

    @extend_schema(parameters=[parameters.SearchParameters], responses=serializer_class(many=True))
    def get(self, request: Request) -> Response:
        """Blocks that hold all the words and phrases, the latest import first; in one transcript, in order."""
        values = parameters.SearchParameters.parse_request(request)
        columns = {"kind": values.get("kind"), "role": values.get("role"), "name": values.get("tool")}
        if "transcript" in values:
            substring = SubstringQuery.parse(values["q"])
            transcript = access.get_transcript(request, values["transcript"])
            rows = hits.filter_by_block(hits.search_transcript(transcript, substring), **columns)
            return self.build_response(hits.load_hits([row.pk for row in self.get_page(rows)], substring.pattern))
        transcripts = filter_by_tags(access.get_listed_transcripts(request), values.get("tag", []))
        search = hits.LibrarySearch(transcripts, values["q"], **columns)
        keys = cast(KeysetPagination, self.paginator).paginate_keys(search.iter_block_keys, request)
        return self.build_response(hits.load_hits(keys, search.query.pattern))


class CompareView(ListView):
    serializer_class = serializers.ComparisonSerializer
    query_parameters = {"list": parameters.CompareParameters}

    @extend_schema(parameters=[parameters.CompareParameters], responses=serializer_class(many=True))
    def get(self, request: Request) -> Response:
        """Two runs, aligned block by block. Ids and signatures are ignored."""
        values = parameters.CompareParameters.parse_request(request)
        a, b = (access.get_transcript(request, values[side]) for side in "ab")
        return self.build_response(self.get_page(alignment.compare_transcripts(a, b).rows))


class ToolsView(FilteredView):
    serializer_class = serializers.ToolSerializer

    @extend_schema(responses=serializer_class(many=True))
    def get(self, request: Request) -> Response:
        """How each tool fared, the most called first."""
        return self.build_response(self.get_page(statistics.get_tool_statistics(self.get_transcripts())))


class ExportView(FilteredView):
    content_negotiation_class = IgnoreAcceptNegotiation
    pagination_class = None
    query_parameters = {"list": parameters.ExportParameters}

    @extend_schema(
        parameters=[parameters.ExportParameters], responses={(200, "application/jsonl"): bytes}, filters=True
    )
    def get(self, request: Request) -> StreamingHttpResponse:
        """JSON Lines, with one `content` export a line."""
        options = parameters.ExportParameters.parse_options(request)
        return downloads.export_library(self.get_transcripts(), options).as_response()
