"""Aggregate statistics over a queryset of transcripts."""

from typing import Any

from django.db.models import Count, Max, Q, QuerySet, Sum

from transcripts.models import Finding, Tag, ToolUse, Transcript

_MAX_FACET_VALUES = 300
_ROWS, _DISTINCT_TRANSCRIPTS = Count("pk"), Count("transcript", distinct=True)


def get_tool_statistics(transcripts: QuerySet[Transcript]) -> QuerySet[Any]:
    """Return one row per tool name, by descending call count."""
    return (
        ToolUse.objects.filter(transcript__in=transcripts.order_by().values("pk"))
        .values("name")
        .annotate(
            transcripts=Count("pk"),
            calls=Sum("calls"),
            errors=Sum("errors"),
            result_bytes=Sum("result_bytes"),
            largest_result=Max("largest_result"),
        )
        .order_by("-calls", "name")
    )


def get_model_statistics(transcripts: QuerySet[Transcript]) -> QuerySet[Any]:
    """Return one row per model, by descending token count. `priced` counts the transcripts that have a cost."""
    return (
        transcripts.values("model")
        .annotate(
            transcripts=Count("pk"),
            priced=Count("cost"),
            partly_priced=Count("cost", filter=Q(is_cost_partial=True)),
            total_tokens=Sum("tokens"),
            total_cost=Sum("cost"),
        )
        .order_by("-total_tokens", "model")
    )


def get_facets(transcripts: QuerySet[Transcript]) -> dict[str, list[tuple[str, int]]]:
    """Return each filter's values with their transcript counts."""
    keys = transcripts.order_by().values("pk")
    return {
        "tag": _count_values(Tag.objects.filter(transcript__in=keys), "name"),
        "tool": _count_values(ToolUse.objects.filter(transcript__in=keys), "name"),
        "failed_tool": _count_values(ToolUse.objects.filter(transcript__in=keys, errors__gt=0), "name"),
        "finding": _count_values(Finding.objects.filter(transcript__in=keys), "check_name", _DISTINCT_TRANSCRIPTS),
        "status": _count_values(transcripts, "status"),
        "model": _count_values(transcripts, "model"),
        "source_format": _count_values(transcripts, "source_format"),
    }


def _count_values(rows: QuerySet[Any], column: str, count: Count = _ROWS) -> list[tuple[str, int]]:
    counts = rows.exclude(**{column: ""}).values_list(column).annotate(count=count)
    return list(counts.order_by("-count", column)[:_MAX_FACET_VALUES])
