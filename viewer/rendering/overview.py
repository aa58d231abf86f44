"""Computes the geometry of the Overview's charts from a transcript's stored summary."""

from collections.abc import Iterator
from math import ceil
from typing import NamedTuple

from transcripts.analysis.diffs import count_common_prefix
from transcripts.content.types import JsonObject
from transcripts.models import Transcript
from transcripts.queries.run_summary import AgentNode

_CHART_HEIGHT = 120
_MAX_COLUMN_PERCENT, _LABEL_PERCENT = 10, 10


class TimeSegment(NamedTuple):
    name: str
    label: str
    seconds: float
    start: float  # both in percent
    width: float


def build_time_segments(summary: JsonObject) -> list[TimeSegment]:
    """Return the known parts of the run's duration, or none if there are fewer than two."""
    duration, model, tools = (summary.get(key) or 0 for key in ("duration_ms", "model_ms", "tool_ms"))
    if not duration or model + tools > duration + 1:  # each is rounded
        return []
    is_complete = model and not summary["untimed_exchanges"] and summary["tool_ms"] is not None
    remainder = ("waiting", "Waiting" if is_complete else "Waiting or not timed", duration - model - tools)
    segments, start = [], 0.0
    for name, label, milliseconds in (("model", "Model", model), ("tools", "Tools", tools), remainder):
        if milliseconds > 0:
            width = 100 * milliseconds / duration
            segments.append(TimeSegment(name, label, milliseconds / 1000, round(start, 2), round(width, 2)))
            start += width
    return segments if len(segments) > 1 else []


class ContextColumn(NamedTuple):
    exchange_index: int
    input: int
    cached: int
    is_loss: bool
    is_labeled: bool
    x: float  # both in percent
    width: float
    top: float  # both in pixels from the top of the chart
    cached_top: float

    @property
    def uncached_height(self) -> float:
        return round(self.cached_top - self.top, 1)

    @property
    def cached_height(self) -> float:
        return round(_CHART_HEIGHT - self.cached_top, 1)


def build_context_columns(summary: JsonObject) -> list[ContextColumn]:
    """Return a column per sampled request, or none if there are fewer than two."""
    if len(samples := summary.get("context", [])) < 2:
        return []
    pitch, peak = min(100 / len(samples), _MAX_COLUMN_PERCENT), max(sample[1] for sample in samples)

    def get_top(token_count: int) -> float:
        return float(round(_CHART_HEIGHT * (1 - token_count / peak), 1))

    columns, label_step = [], ceil(_LABEL_PERCENT / pitch)
    for number, (index, size, cached, is_loss) in enumerate(samples):
        is_labeled = number % label_step == 0 and number * pitch <= 100 - _LABEL_PERCENT
        geometry = round(number * pitch, 2), round(pitch * 0.8, 2), get_top(size), get_top(cached)
        columns.append(ContextColumn(index, size, cached, bool(is_loss), is_labeled, *geometry))
    return columns


def find_common_directory(paths: list[str]) -> str:
    """Return the directory that holds all of `paths`, with its final separator, or "" if there is none."""
    prefix = paths[0][: min(count_common_prefix(paths[0], path) for path in paths)] if paths else ""
    return prefix[: max(prefix.rfind("/"), prefix.rfind("\\")) + 1]


def iter_agent_rows(node: AgentNode, depth: int = 0) -> Iterator[tuple[range, Transcript]]:
    """Yield each transcript in depth-first order, with a range that is as long as its depth."""
    yield range(depth), node.transcript
    for child in node.children:
        yield from iter_agent_rows(child, depth + 1)
