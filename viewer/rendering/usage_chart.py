"""Lays out the usage chart: a column for each day or month, stacked by model. Coordinates are percentages."""

import calendar
from collections import defaultdict
from dataclasses import dataclass
from datetime import date, timedelta

from transcripts.queries.groups import DailyUsage

SERIES_COUNT = 4  # further models share one more colour

_MAX_COLUMNS, _MAX_LABELLED_COLUMNS = 92, 7
_MAX_COLUMN_WIDTH = 7

type Period = tuple[date, date]  # the first and the last day


@dataclass
class Segment:
    period: Period
    model: str
    amount: float
    series: int
    x: float
    y: float
    width: float
    height: float


@dataclass
class UsageChart:
    segments: list[Segment]
    maximum: float
    labels: list[str]  # of every column, or of the first and the last
    is_monthly: bool
    has_all_labels: bool
    is_truncated: bool


def build_usage_chart(rows: list[DailyUsage], measure: str, models: list[str]) -> UsageChart:
    """`rows` are in date order, and have a `measure`, `tokens` or `cost`. `models` give the order of the series."""
    is_monthly = (rows[-1].day - rows[0].day).days >= _MAX_COLUMNS
    periods = _list_periods(rows[0].day, rows[-1].day, is_monthly)
    amounts: dict[Period, dict[str, float]] = {period: defaultdict(int) for period in periods}
    for row in rows:
        if row.day >= periods[0][0]:
            amounts[_get_period(row.day, is_monthly)][row.model] += getattr(row, measure)
    maximum = max(sum(by_model.values()) for by_model in amounts.values())
    labels = [start.isoformat()[: 7 if is_monthly else 10] for start, _ in periods]
    has_all_labels = len(labels) <= _MAX_LABELLED_COLUMNS
    labels = labels if has_all_labels else [labels[0], labels[-1]]
    segments = _stack_segments(amounts, {model: index for index, model in enumerate(models)}, maximum)
    return UsageChart(segments, maximum, labels, is_monthly, has_all_labels, rows[0].day < periods[0][0])


def _get_period(day: date, is_monthly: bool) -> Period:
    return (
        (day.replace(day=1), day.replace(day=calendar.monthrange(day.year, day.month)[1])) if is_monthly else (day, day)
    )


def _list_periods(first_day: date, last_day: date, is_monthly: bool) -> list[Period]:
    periods = [_get_period(last_day, is_monthly)]
    while periods[-1][0] > first_day and len(periods) < _MAX_COLUMNS:
        periods.append(_get_period(periods[-1][0] - timedelta(1), is_monthly))
    return periods[::-1]


def _stack_segments(amounts: dict[Period, dict[str, float]], ranks: dict[str, int], maximum: float) -> list[Segment]:
    segments, pitch = [], 100 / len(amounts)
    width = min(0.8 * pitch, _MAX_COLUMN_WIDTH)
    for index, (period, by_model) in enumerate(amounts.items()):
        x, y = (index + 0.5) * pitch - width / 2, 100.0
        for model in sorted(by_model, key=ranks.__getitem__):
            y -= (height := 100 * by_model[model] / maximum)
            segments.append(
                Segment(period, model, by_model[model], min(ranks[model], SERIES_COUNT), x, y, width, height)
            )
    return segments
