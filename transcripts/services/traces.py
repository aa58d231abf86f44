"""Stores OTLP exports. Each conversation has one source, to which all the spans of its traces are appended.

A span ends before its parent, and few spans name their conversation. So the spans of a trace wait in a `TraceRoute`
until its first model call arrives, which decides the source.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import timedelta

from django.contrib.auth.models import User
from django.db.models import F, Q, Sum, Window
from django.db.models.functions import RowNumber
from django.utils import timezone

from transcripts.content.types import JsonObject
from transcripts.models import Source, TraceRoute
from transcripts.services.imports import append_to_source
from transcripts.services.trace_batches import TraceBatch, find_conversation_ids, split_export
from transcripts.storage import bulk
from transcripts.storage.locking import acquire_write_lock
from transcripts.storage.rows import compute_digest

SOURCE_NAME = "otlp.jsonl"
# For each owner, over the traces that have no model call yet. The oldest are discarded first.
MAX_PENDING_TRACES = 10_000
MAX_PENDING_BYTES = 64 * 2**20
MAX_PENDING_TRACE_BYTES = 8 * 2**20
PENDING_LIFETIME = timedelta(days=1)
ROUTE_LIFETIME = timedelta(days=30)

_INVALID_REASON = "A span has no trace id or span id, or a value is nested too deeply."
_DELETED_REASON = "The conversation was deleted in Turnview. Use a new conversation id."
_OVERFLOW_REASON = f"A trace has more than {MAX_PENDING_TRACE_BYTES // 2**20} MiB of spans, but no model call."

type Rejections = Counter[str]  # the number of spans or log records, by reason


@dataclass
class _Delivery:
    """What one export appends to one source."""

    lines: list[str] = field(default_factory=list)
    item_count: int = 0  # of this export, without those that were pending
    flushed_routes: list[TraceRoute] = field(default_factory=list)


def store_export(export: JsonObject, owner: User | None) -> Rejections:
    """Everything that is not rejected is committed on return. After a failure, it is safe to send `export` again."""
    batches, invalid_count = split_export(export)
    rejections = Counter({_INVALID_REASON: invalid_count})
    for source_key, delivery in _route_batches(batches, owner, rejections).items():
        if reason := _append_lines(source_key, delivery.lines, owner):
            rejections[reason] += delivery.item_count
        for keys in bulk.iter_batches(route.pk for route in delivery.flushed_routes):
            TraceRoute.objects.filter(pk__in=keys).update(pending="", pending_size=0)
    return +rejections


def _route_batches(batches: list[TraceBatch], owner: User | None, rejections: Rejections) -> dict[str, _Delivery]:
    if not batches:
        return {}
    deliveries: dict[str, _Delivery] = defaultdict(_Delivery)
    with acquire_write_lock():
        router = _Router(batches, owner)
        for batch in batches:
            route = router.resolve_route(batch)
            if route.source_key:
                delivery = deliveries[route.source_key]
                delivery.lines += [route.pending, *batch.lines]
                delivery.item_count += len(batch.lines)
                delivery.flushed_routes += [route] if route.pending else []
            elif not _add_pending_lines(route, batch.lines):
                rejections[_OVERFLOW_REASON] += len(batch.lines)
        router.save_routes()
        _prune_routes(owner)
    return deliveries


class _Router:
    """The routes of the traces and conversations in one export. The caller holds the write lock."""

    def __init__(self, batches: list[TraceBatch], owner: User | None) -> None:
        self.owner = owner
        self.routes: dict[str, TraceRoute] = {}
        self._load_routes(map(_get_trace_digest, batches))

    def resolve_route(self, batch: TraceBatch) -> TraceRoute:
        route, digests = self._get_route(_get_trace_digest(batch)), _hash_conversation_ids(batch.conversation_ids)
        if batch.has_model_call and not route.source_key:
            digests = digests or _hash_conversation_ids(find_conversation_ids(route.pending))
            self._load_routes(digests)
            known_keys = (self.routes[digest].source_key for digest in digests if digest in self.routes)
            route.source_key = next(known_keys, digests[0] if digests else route.digest)
        if not route.source_key:
            return route
        self._load_routes(digests)
        for digest in digests:
            conversation = self._get_route(digest)
            conversation.source_key = conversation.source_key or route.source_key
        return route

    def save_routes(self) -> None:
        """Insert the rows again, so that their primary keys order them by last use."""
        routes, now = list(self.routes.values()), timezone.now()
        for keys in bulk.iter_batches(route.pk for route in routes if route.pk):
            TraceRoute.objects.filter(pk__in=keys).delete()
        for route in routes:
            route.pk, route.updated_at = None, now
        TraceRoute.objects.bulk_create(routes)

    def _load_routes(self, digests: Iterable[str]) -> None:
        owned, missing = TraceRoute.objects.filter(owner=self.owner), set(digests).difference(self.routes)
        self.routes |= {route.digest: route for route in bulk.filter_in_batches(owned, "digest", missing)}

    def _get_route(self, digest: str) -> TraceRoute:
        return self.routes.setdefault(digest, TraceRoute(owner=self.owner, digest=digest))


def _get_trace_digest(batch: TraceBatch) -> str:
    return compute_digest("trace", batch.trace_id)


def _hash_conversation_ids(conversation_ids: Iterable[str]) -> list[str]:
    return [compute_digest("conversation", conversation_id) for conversation_id in conversation_ids]


def _add_pending_lines(route: TraceRoute, lines: list[str]) -> bool:
    """Return False if `lines` do not fit. They are ASCII, so their length is their size."""
    pending = "".join([route.pending, *lines])
    if is_within_limit := len(pending) <= MAX_PENDING_TRACE_BYTES:
        route.pending, route.pending_size = pending, len(pending)
    return is_within_limit


def _prune_routes(owner: User | None) -> None:
    now = timezone.now()
    TraceRoute.objects.filter(updated_at__lt=now - ROUTE_LIFETIME).delete()
    TraceRoute.objects.filter(source_key="", updated_at__lt=now - PENDING_LIFETIME).delete()
    waiting, newest_first = TraceRoute.objects.filter(owner=owner, source_key=""), F("pk").desc()
    ranked = waiting.annotate(
        rank=Window(RowNumber(), order_by=newest_first), total=Window(Sum("pending_size"), order_by=newest_first)
    )
    excess = ranked.filter(Q(rank__gt=MAX_PENDING_TRACES) | Q(total__gt=MAX_PENDING_BYTES))
    if newest_excess := excess.order_by("-pk").values_list("pk", flat=True).first():
        waiting.filter(pk__lte=newest_excess).delete()


def _append_lines(source_key: str, lines: list[str], owner: User | None) -> str | None:
    """Return the reason if `lines` are rejected."""
    key = f"otlp:{source_key}"
    if Source.objects.filter(owner=owner, key=compute_digest(key), is_erased=True).exists():
        return _DELETED_REASON
    result = append_to_source(key, SOURCE_NAME, "".join(lines).encode(), owner)
    return next((error.message for error in result.errors if error.too_large), None)
