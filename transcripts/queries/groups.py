"""Totals of transcripts, grouped by an attribute, model, tag or day."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

from django.db.models import Avg, Count, F, Func, Max, Min, Q, QuerySet, Sum
from django.db.models.functions import TruncDate

from transcripts.content.attributes import AttributeValue, format_attribute
from transcripts.models import Transcript
from transcripts.queries.attributes import join_attribute
from transcripts.queries.conditions import parse_key

BUILT_IN_GROUPINGS: dict[str, F | Func] = {"model": F("model"), "tag": F("tags__name"), "day": TruncDate("date")}

_TOTALS = {
    "transcripts": Count("*"),
    "total_tokens": Sum("tokens"),
    "total_cost": Sum("cost"),
    "fully_priced": Count("cost", filter=Q(is_cost_partial=False)),
}
_IS_PASS, _IS_FAILURE = Q(metric__number=1), Q(metric__number=0)
_METRIC_TOTALS = {
    "mean": Avg("metric__number"),
    "measured": Count("metric__number"),
    "passed": Count("pk", filter=_IS_PASS),
    "failed": Count("pk", filter=_IS_FAILURE),
    "passing_key": Max("pk", filter=_IS_PASS),
    "failing_key": Max("pk", filter=_IS_FAILURE),
}


@dataclass(frozen=True)
class Totals:
    transcripts: int
    tokens: int
    cost: float | None
    is_cost_partial: bool  # `cost` leaves out a transcript or a request that has no price


@dataclass(frozen=True)
class Group(Totals):
    value: AttributeValue | date | None  # None for the transcripts that have no value
    calls: int
    failed_calls: int
    mean: float | None
    measured: int  # the transcripts that have the metric, over which `mean` is taken
    passed: int | None  # those whose metric is 1; None unless every measured one is 0 or 1
    passing: str | None  # the public id of a transcript whose metric is 1
    failing: str | None  # and of one whose metric is 0

    @property
    def text(self) -> str:
        """The value as a filter spells it."""
        if isinstance(self.value, date):
            return self.value.isoformat()
        return "" if self.value is None else format_attribute(self.value)


@dataclass(frozen=True)
class DailyUsage(Totals):
    day: date  # in the active time zone
    model: str


def get_groups(transcripts: QuerySet[Transcript], by: str, metric: str | None = None) -> QuerySet[Any]:
    """Return a row per value of `by`, in the order of the values. Slice it, and pass the page to `load_groups`.

    `by` is in `BUILT_IN_GROUPINGS`, or else an attribute key. By tag, a transcript counts in each of its groups.
    """
    totals: dict[str, Any] = {**_TOTALS, "calls": Sum("call_count"), "failed_calls": Sum("failure_count")}
    if metric:
        transcripts, totals = join_attribute(transcripts, "metric", parse_key(metric)), totals | _METRIC_TOTALS
    by_value = F("value").asc(nulls_last=True)
    if by in BUILT_IN_GROUPINGS:
        return transcripts.values(value=BUILT_IN_GROUPINGS[by]).annotate(**totals).order_by(by_value)
    rows = join_attribute(transcripts, "grouping", parse_key(by))
    groups = rows.values(number=F("grouping__number"), value=F("grouping__text"))
    return groups.annotate(json=Min("grouping__json"), **totals).order_by(F("number").asc(nulls_last=True), by_value)


def load_groups(page: Iterable[dict[str, Any]]) -> list[Group]:
    rows = list(page)
    keys = {key for row in rows for name in ("passing_key", "failing_key") if (key := row.get(name))}
    public_ids = dict(Transcript.objects.filter(pk__in=keys).values_list("pk", "public_id"))
    return [_build_group(row, public_ids) for row in rows]


def get_daily_usage(transcripts: QuerySet[Transcript]) -> list[DailyUsage]:
    """Return the totals of each day and model, by day. A transcript counts wholly on its `date` and for its `model`."""
    rows = transcripts.values("model", day=TruncDate("date")).annotate(**_TOTALS).order_by("day", "model")
    return [DailyUsage(day=row["day"], model=row["model"], **_get_totals(row)) for row in rows]


def _build_group(row: dict[str, Any], public_ids: dict[int, str]) -> Group:
    measured = row.get("measured", 0)
    return Group(
        value=json.loads(row["json"]) if row.get("json") else row["value"] or None,
        calls=row["calls"],
        failed_calls=row["failed_calls"],
        mean=row.get("mean"),
        measured=measured,
        passed=row["passed"] if measured and row["passed"] + row["failed"] == measured else None,
        passing=public_ids.get(row.get("passing_key", 0)),
        failing=public_ids.get(row.get("failing_key", 0)),
        **_get_totals(row),
    )


def _get_totals(row: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "transcripts": row["transcripts"],
        "tokens": row["total_tokens"],
        "cost": row["total_cost"],
        "is_cost_partial": row["total_cost"] is not None and row["fully_priced"] < row["transcripts"],
    }
