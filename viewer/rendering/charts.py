"""Computes the geometry of the chain page's charts, which templates draw as SVG."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil, sqrt
from typing import NamedTuple

from transcripts.content.types import JsonObject
from transcripts.content.usage import Usage
from transcripts.models import ToolUse, Turn

_WIDTH, _NODE_WIDTH, _NODE_PITCH = 460, 220, 38
_CHART_HEIGHT, _MAX_COLUMNS = 110, 46
_TIME_TOLERANCE = 1e-5  # seconds; a float of Unix time is rounded


class FlowNode(NamedTuple):
    y: int
    tool_use: ToolUse
    repeat_count: int  # transitions from this tool to itself


class FlowEdge(NamedTuple):
    path: str
    width: float
    source: str
    target: str
    transition_count: int
    failure_count: int
    example_position: int  # of a failed call if there is one, else of the first occurrence


@dataclass
class FlowGraph:
    nodes: list[FlowNode]
    edges: list[FlowEdge]
    omitted_count: int

    @property
    def height(self) -> int:
        return len(self.nodes) * _NODE_PITCH


def build_flow_graph(graph: JsonObject, tool_uses: Mapping[str, ToolUse]) -> FlowGraph:
    """Stack the tools in order of first use. Forward edges arc on the right, backward edges on the left."""
    names = graph["tools"]
    max_count = max((edge[2] for edge in graph["edges"]), default=1)
    repeats = {source: count for source, target, count, *_ in graph["edges"] if source == target}
    indexed_uses = [(index, tool_uses[name]) for index, name in enumerate(names) if name in tool_uses]
    nodes = [FlowNode(index * _NODE_PITCH + 5, use, repeats.get(index, 0)) for index, use in indexed_uses]
    edges = []
    for source, target, count, *failure_fields in graph["edges"]:
        if source != target:
            path, width = _build_arc_path(source, target, len(names)), round(1 + 4 * sqrt((count - 1) / max_count), 1)
            edges.append(FlowEdge(path, width, names[source], names[target], count, *failure_fields))
    return FlowGraph(nodes, sorted(edges, key=lambda edge: edge.failure_count), len(tool_uses) - len(nodes))


def _build_arc_path(source: int, target: int, node_count: int) -> str:
    side = 1 if target > source else -1
    x = (_WIDTH + side * _NODE_WIDTH) // 2
    start_y = source * _NODE_PITCH + _NODE_PITCH // 2 + 5 * side
    end_y = target * _NODE_PITCH + _NODE_PITCH // 2 - 5 * side
    control_x = x + side * (26 + 124 * abs(target - source) // max(node_count - 1, 4))
    return f"M{x} {start_y}C{control_x} {start_y} {control_x} {end_y} {x + 7 * side} {end_y}"


class TokenColumn(NamedTuple):
    x: float
    width: float
    first_turn: Turn
    last_turn: Turn
    usage: Usage
    segments: list[tuple[str, float, float]]  # token type, top and height


def build_token_columns(turns: Sequence[Turn]) -> list[TokenColumn]:
    """Return one stacked column per turn, or per group of turns if there are more than `_MAX_COLUMNS`."""
    step = ceil(len(turns) / _MAX_COLUMNS) or 1
    groups = [turns[start : start + step] for start in range(0, len(turns), step)]
    usages = [sum((Usage(**turn.usage) for turn in group if turn.usage), Usage()) for group in groups]
    max_total, pitch = max((usage.total for usage in usages), default=0) or 1, min(_WIDTH / (len(groups) or 1), 60)
    width = round(pitch * 0.8, 1)
    return [
        TokenColumn(round(index * pitch, 1), width, group[0], group[-1], usage, _build_segments(usage, max_total))
        for index, (group, usage) in enumerate(zip(groups, usages, strict=True))
    ]


def _build_segments(usage: Usage, max_total: int) -> list[tuple[str, float, float]]:
    segments, top = [], float(_CHART_HEIGHT)
    for name, count in (("input", usage.input + usage.tool_use), ("thought", usage.thought), ("output", usage.output)):
        if count > 0:
            height = _CHART_HEIGHT * min(count, max_total) / max_total
            top -= height
            segments.append((name, round(top, 1), round(height, 1)))
    return segments


class TimingBar(NamedTuple):
    start: float  # both in percent
    width: float


def build_timing_bar(start_time: float, seconds: float, turn: Turn) -> TimingBar | None:
    """Return a time span relative to `turn`, or None if the turn has no timing or the span is all of it."""
    if turn.began is None or turn.ended is None or seconds >= turn.ended - turn.began - _TIME_TOLERANCE:
        return None
    scale = 97 / (turn.ended - turn.began)
    return TimingBar(round((start_time - turn.began) * scale, 1), round(max(seconds * scale, 3), 1))
