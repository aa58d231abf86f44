"""Endpoints for a transcript's exchanges, their repair, and the summary of the run."""

from dataclasses import asdict
from typing import Any

import msgspec
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import exceptions, generics, serializers, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from transcripts.analysis.repair import UnrepairableRequestError
from transcripts.content.exchanges import Exchange
from transcripts.content.serialization.values import replace_non_finite
from transcripts.content.types import Json, JsonObject
from transcripts.models import Exchange as ExchangeRow
from transcripts.queries import exchanges
from transcripts.queries.run_summary import AgentTree
from transcripts.storage.exchanges import iter_exchanges
from viewer import access
from viewer.api.parts import PartViewSet
from viewer.api.serializers import UsageSerializer
from viewer.http.url_patterns import POSITION_PATTERN

_INDEX_PARAMETER = OpenApiParameter("index", int, "path")


class UnrepairableRequest(exceptions.APIException):
    status_code = status.HTTP_422_UNPROCESSABLE_ENTITY


class BodyField(serializers.JSONField):
    """JSON has no NaN or Infinity, which Python clients can log, so those become strings."""

    def to_representation(self, value: Json) -> Json:
        return replace_non_finite(value)


class ExchangeSerializer(serializers.Serializer[Any]):
    index = serializers.IntegerField(help_text="From 0.")
    position = serializers.IntegerField(allow_null=True, help_text="Of the response's first block.")
    model = serializers.CharField(allow_null=True)
    status = serializers.IntegerField(allow_null=True, source="status_code", help_text="The HTTP status code.")
    error = serializers.CharField(allow_null=True)
    started_at = BodyField(allow_null=True, help_text="In ISO 8601.")
    duration_ms = BodyField(allow_null=True, help_text="A number, as recorded. It is never inferred.")
    first_token_ms = BodyField(allow_null=True)
    usage = UsageSerializer(allow_null=True)
    cost = serializers.FloatField(allow_null=True, help_text="An estimate in US dollars.")


class RequestChangeSerializer(serializers.Serializer[Any]):
    op = serializers.CharField(help_text="`add`, `remove` or `replace`.")
    path = serializers.CharField(help_text="A JSON Pointer. As in a JSON Patch, it applies after the earlier changes.")


class ExchangeDetailSerializer(ExchangeSerializer):
    url = serializers.CharField(allow_null=True)
    request = BodyField(allow_null=True)
    response = BodyField(allow_null=True, help_text="For a stream, its text or its list of events.")
    changes = RequestChangeSerializer(many=True, help_text="From the last recorded request before this one.")


class RepairChangeSerializer(serializers.Serializer[Any]):
    check = serializers.CharField()
    path = serializers.CharField(help_text="A JSON Pointer into the request as it was sent.")
    description = serializers.CharField()


class UnresolvedFindingSerializer(serializers.Serializer[Any]):
    check = serializers.CharField()
    message = serializers.CharField()


class RepairSerializer(serializers.Serializer[Any]):
    request = BodyField()
    changes = RepairChangeSerializer(many=True)
    unresolved = UnresolvedFindingSerializer(many=True)


class ChangedFileSerializer(serializers.Serializer[Any]):
    path = serializers.CharField()
    positions = serializers.ListField(child=serializers.IntegerField(), help_text="Of the first 50 calls.")
    changes = serializers.IntegerField(help_text="How many calls changed it.")


class ModelUsageSerializer(serializers.Serializer[Any]):
    model = serializers.CharField()
    exchanges = serializers.IntegerField()
    input = serializers.IntegerField()
    cached = serializers.IntegerField()
    output = serializers.IntegerField(help_text="Includes thought tokens.")
    cost = serializers.FloatField(allow_null=True)
    is_cost_partial = serializers.BooleanField()


class RunTotalsSerializer(serializers.Serializer[Any]):
    transcripts = serializers.IntegerField(help_text="This one and its sub-agents.")
    exchanges = serializers.IntegerField()
    calls = serializers.IntegerField()
    failed_calls = serializers.IntegerField()
    tokens = serializers.IntegerField()
    cost = serializers.FloatField(allow_null=True)
    is_cost_partial = serializers.BooleanField()
    is_truncated = serializers.BooleanField(help_text="Whether sub-agents beyond the limit are left out.")


class RunSummarySerializer(serializers.Serializer[Any]):
    exchanges = serializers.IntegerField()
    duration_ms = serializers.IntegerField(allow_null=True)
    model_ms = serializers.IntegerField(allow_null=True)
    tool_ms = serializers.IntegerField(allow_null=True)
    is_model_time_inferred = serializers.BooleanField(default=False)
    untimed_exchanges = serializers.IntegerField(allow_null=True, help_text="Those that `model_ms` leaves out.")
    models = ModelUsageSerializer(many=True, default=list, help_text="The 20 most expensive of `model_count`.")
    model_count = serializers.IntegerField(default=0)
    files = ChangedFileSerializer(many=True, default=list, help_text="The first 200 of `file_count`.")
    file_count = serializers.IntegerField(default=0)
    totals = RunTotalsSerializer()


def _get_exchange_fields(row: ExchangeRow, exchange: Exchange) -> JsonObject:
    started_at = exchange.started_at and exchange.started_at.isoformat()
    columns = {"index": row.number, "position": row.position, "cost": row.cost, "started_at": started_at}
    return msgspec.structs.asdict(exchange) | columns


class ExchangeViewSet(PartViewSet):
    """Each request to a model, with its response. What the source lacks is null."""

    queryset = ExchangeRow.objects.none()
    serializer_class = ExchangeSerializer
    lookup_url_kwarg, lookup_value_regex = "index", POSITION_PATTERN

    def get_queryset(self) -> QuerySet[ExchangeRow]:
        return exchanges.list_exchange_rows(self.transcript)

    def list(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        rows = self.paginate_queryset(self.get_queryset()) or []
        fields = [_get_exchange_fields(row, row.parsed_details) for row in rows]
        return self.get_paginated_response(ExchangeSerializer(fields, many=True).data)

    @extend_schema(parameters=[_INDEX_PARAMETER], responses=ExchangeDetailSerializer)
    def retrieve(self, request: Request, public_id: str, index: str) -> Response:
        """One exchange, with its request and response as they were sent, credentials aside."""
        row, exchange = self._load_exchange(int(index))
        changes = exchanges.find_request_changes(self.transcript, row.number, exchange.request)
        fields = _get_exchange_fields(row, exchange) | {"changes": changes.patch if changes else []}
        return Response(ExchangeDetailSerializer(fields).data)

    @extend_schema(parameters=[_INDEX_PARAMETER], responses=RepairSerializer)
    @action(detail=True)
    def repair(self, request: Request, public_id: str, index: str) -> Response:
        """The request, corrected in the provider's own format. 422 if the exchange has no supported request."""
        row, exchange = self._load_exchange(int(index))
        try:
            return Response(
                RepairSerializer(exchanges.repair_stored_request(self.transcript, row.number, exchange)).data
            )
        except UnrepairableRequestError as error:
            raise UnrepairableRequest(str(error)) from error

    def _load_exchange(self, index: int) -> tuple[ExchangeRow, Exchange]:
        row = get_object_or_404(self.get_queryset(), pk=self.transcript.get_row_key(index))
        return row, next(iter_exchanges(self.transcript, index, index + 1))


class RunSummaryView(generics.GenericAPIView[Any]):
    """The run's times, cost by model and changed files, and totals that include its sub-agents."""

    serializer_class = RunSummarySerializer

    def get(self, request: Request, public_id: str) -> Response:
        transcript = access.get_transcript(request, public_id)
        tree = AgentTree(transcript, access.get_visible_transcripts(request))
        totals = asdict(tree.root.totals) | {"is_truncated": tree.is_truncated}
        fields = transcript.summary | {"exchanges": transcript.exchange_count, "totals": totals}
        return Response(RunSummarySerializer(fields).data)
