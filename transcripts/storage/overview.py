"""Builds `Transcript.overview`: a summary of a few kilobytes that pages render without reading any block."""

from array import array
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from math import ceil

from msgspec import Struct, field

from transcripts.analysis.checks import CheckReport
from transcripts.content.log_parts import CheckpointError
from transcripts.content.text import sanitize_text
from transcripts.content.types import JsonObject
from transcripts.models import Category
from transcripts.storage.layout import ERROR, IN_CARD, MOVED, TranscriptLayout

RIBBON_CELLS = 120
TOOLS_IN_FLOW = 12
_TRACKED_TOOLS = 32  # more than are shown, since the later turns of a log can change which are called most

# One byte for each block lets `bytes` methods scan a long log in under a millisecond.
_CATEGORIES = Category.values
_CODES = {category: code for code, category in enumerate(_CATEGORIES)}
_HIDDEN_CODES = bytes([_CODES[IN_CARD], _CODES[MOVED]])


class _ToolFlow(Struct, frozen=True):
    """The transitions within turns between tools."""

    call_counts: Counter[str] = field(default_factory=Counter)
    tracked_names: frozenset[str] = frozenset()  # the tools whose transitions `edges` has in full
    edges: dict[tuple[str, str], tuple[int, int, int]] = {}  # the count, the failures and an example's position


class OverviewTotals(Struct, frozen=True):
    """The data behind an overview, which the later turns of a log extend."""

    codes: bytes = b""  # by position
    visible_positions: array[int] = field(default_factory=lambda: array("I"))
    category_counts: Counter[str] = field(default_factory=Counter)
    empty_message_count: int = 0
    flow: _ToolFlow = _ToolFlow()

    def add_part(self, layout: TranscriptLayout) -> OverviewTotals:
        codes = bytes(map(_CODES.__getitem__, layout.categories))
        visible = [position for position, code in enumerate(codes, len(self.codes)) if code not in _HIDDEN_CODES]
        return OverviewTotals(
            self.codes + codes,
            self.visible_positions + array("I", visible),
            self.category_counts + Counter(layout.categories),
            self.empty_message_count + sum(not message.blocks for message in layout.messages),
            _add_transitions(self.flow, layout),
        )


def build_overview(totals: OverviewTotals, layout: TranscriptLayout, report: CheckReport) -> JsonObject:
    error = layout.error
    is_message_error = error and any(message.error == error for message in layout.messages)
    return {
        "categories": totals.category_counts,
        "empty_messages": totals.empty_message_count,
        "ribbon": list(_iter_ribbon_cells(totals, report)),
        "flow": _serialize_flow(totals.flow),
        "error": "" if is_message_error else sanitize_text((error or "")[:4000]),
        "not_checked": [[skipped.check, sanitize_text(skipped.reason)] for skipped in report.not_checked],
    }


def _iter_ribbon_cells(totals: OverviewTotals, report: CheckReport) -> Iterator[tuple[int, str, int | None]]:
    """Yield each cell's first position, most common category, and first position with an error or a finding."""
    reported = {finding.position for finding in report.findings if finding.severity != "note"}
    flagged = sorted(position for position in reported if position is not None and position < len(totals.codes))
    positions, codes = _list_ribbon_blocks(totals, flagged)
    if (step := ceil(len(codes) / RIBBON_CELLS)) <= 1:
        for position, code in zip(positions, codes, strict=True):
            yield position, _CATEGORIES[code], position if position in reported or code == _CODES[ERROR] else None
        return
    for start in range(0, len(codes), step):
        cell = codes[start : start + step]
        first, last = positions[start], positions[start + len(cell) - 1]
        errors = flagged[bisect_left(flagged, first) : bisect_right(flagged, last)]
        if (index := cell.find(_CODES[ERROR])) >= 0:
            errors.append(positions[start + index])
        in_order = sorted(filter(cell.__contains__, _CODES.values()), key=cell.find)
        yield first, _CATEGORIES[max(in_order, key=cell.count)], min(errors, default=None)


def _list_ribbon_blocks(totals: OverviewTotals, flagged: list[int]) -> tuple[array[int], bytearray]:
    """Return the positions and codes of the blocks that are visible or `flagged`."""
    positions, codes = totals.visible_positions[:], bytearray(totals.codes.translate(None, _HIDDEN_CODES))
    for position in flagged:
        if (code := totals.codes[position]) in _HIDDEN_CODES:
            positions.insert(index := bisect_left(positions, position), position)
            codes.insert(index, code)
    return positions, codes


def _add_transitions(earlier: _ToolFlow, layout: TranscriptLayout) -> _ToolFlow:
    counts = earlier.call_counts + Counter([call.name for call in layout.calls.values()])
    most_called = (name for name, _ in counts.most_common(_TRACKED_TOOLS))
    tracked = frozenset(name for name in most_called if name in earlier.tracked_names or not earlier.call_counts[name])
    edges = dict(earlier.edges)
    batch, turn, previous, current = -1, -1, set[str](), set[str]()
    for position, call in layout.calls.items():
        if call.link.batch != batch:
            previous, current = current if call.turn_number == turn else set(), set()
            batch, turn = call.link.batch, call.turn_number
        if call.name not in tracked:
            continue
        current.add(call.name)
        for source in previous:
            count, failure_count, example = edges.get((source, call.name), (0, 0, layout.offsets.block + position))
            if call.link.status == "error":
                failure_count, example = (
                    failure_count + 1,
                    example if failure_count else layout.offsets.block + position,
                )
            edges[source, call.name] = count + 1, failure_count, example
    return _ToolFlow(counts, tracked, edges)


def _serialize_flow(flow: _ToolFlow) -> JsonObject:
    """Return the most called tools, and their edges as `[from, to, count, failures, example]`."""
    most_called = {name for name, _ in flow.call_counts.most_common(TOOLS_IN_FLOW)}
    if not most_called <= flow.tracked_names:
        raise CheckpointError("The transitions of a tool that is now among the most called were not recorded.")
    indexes = {name: index for index, name in enumerate(name for name in flow.call_counts if name in most_called)}
    edges = (item for item in flow.edges.items() if most_called.issuperset(item[0]))
    return {
        "tools": list(indexes),
        "edges": sorted([indexes[source], indexes[target], *edge] for (source, target), edge in edges),
    }
