"""Endpoints nested under a transcript: blocks, calls, findings and notes."""

from functools import cached_property
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_view
from rest_framework import mixins, viewsets
from rest_framework.permissions import SAFE_METHODS
from rest_framework.serializers import BaseSerializer

from transcripts.models import Block, Finding, Note, Transcript
from transcripts.storage import locking
from transcripts.storage.erasure import erase_deleted_text
from viewer import access
from viewer.api import parameters, serializers
from viewer.api.strictness import StrictView
from viewer.http.url_patterns import POSITION_PATTERN


@extend_schema(parameters=[OpenApiParameter("public_id", str, "path")])
class PartViewSet(mixins.ListModelMixin, StrictView, viewsets.GenericViewSet[Any]):
    @cached_property
    def transcript(self) -> Transcript:
        is_read = self.request.method in SAFE_METHODS
        get_transcripts = access.get_visible_transcripts if is_read else access.get_editable_transcripts
        return get_object_or_404(get_transcripts(self.request).defer("header"), public_id=self.kwargs["public_id"])

    def get_serializer_context(self) -> dict[str, Any]:
        is_schema = getattr(self, "swagger_fake_view", False)
        return {**super().get_serializer_context(), "transcript": None if is_schema else self.transcript}


@extend_schema_view(retrieve=extend_schema(parameters=[OpenApiParameter("position", int, "path")]))
class PositionViewSet(mixins.RetrieveModelMixin, PartViewSet):
    queryset = Block.objects.none()
    lookup_url_kwarg, lookup_value_regex = "position", POSITION_PATTERN

    def get_object(self) -> Block:
        rows: QuerySet[Block] = self.get_queryset()
        return get_object_or_404(rows, pk=self.transcript.get_row_key(int(self.kwargs["position"])))


@extend_schema_view(list=extend_schema(parameters=[parameters.BlockParameters]))
class BlockViewSet(PositionViewSet):
    """Top-level blocks, whole. A position counts them from 0."""

    serializer_class = serializers.BlockSerializer
    query_parameters = {"list": parameters.BlockParameters}

    def get_queryset(self) -> QuerySet[Block]:
        values = parameters.BlockParameters.parse_request(self.request)
        return Block.objects.for_transcript(self.transcript, values.pop("start")).filter(**values).defer("preview")


@extend_schema_view(list=extend_schema(parameters=[parameters.CallParameters]))
class CallViewSet(PositionViewSet):
    """Tool calls, each with the positions of its results."""

    query_parameters = {"list": parameters.CallParameters}

    def get_serializer_class(self) -> type[BaseSerializer[Block]]:
        return serializers.CallSerializer if self.action == "list" else serializers.CallDetailSerializer

    def get_queryset(self) -> QuerySet[Block]:
        values = parameters.CallParameters.parse_request(self.request)
        calls = Block.objects.for_transcript(self.transcript).filter(kind="toolCall", **values)
        return calls.without_bodies() if self.action == "list" else calls


class FindingViewSet(PartViewSet):
    """What the checks found in its chain of calls."""

    queryset = Finding.objects.none()
    serializer_class = serializers.FindingSerializer

    def get_queryset(self) -> QuerySet[Finding]:
        return self.transcript.findings.all()


class NoteViewSet(
    mixins.CreateModelMixin, mixins.RetrieveModelMixin, mixins.UpdateModelMixin, mixins.DestroyModelMixin, PartViewSet
):
    """Notes on a block or, with no position, on the whole transcript."""

    queryset = Note.objects.none()
    serializer_class = serializers.NoteSerializer
    http_method_names = ["get", "head", "options", "post", "patch", "delete"]
    lookup_value_regex = "[0-9]{1,18}"

    def get_queryset(self) -> QuerySet[Note]:
        return self.transcript.notes.all()

    def perform_create(self, serializer: BaseSerializer[Note]) -> None:
        with locking.acquire_write_lock():  # the transcript may have been deleted since it was read
            serializer.save(transcript=get_object_or_404(Transcript.objects.only("pk"), pk=self.transcript.pk))

    perform_update = perform_create

    def perform_destroy(self, instance: Note) -> None:
        instance.delete()
        transaction.on_commit(erase_deleted_text)
