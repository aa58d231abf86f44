"""The comparison page: a summary and the first differing call, or the aligned calls or blocks of two transcripts."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import groupby

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from transcripts.analysis.comparison import AlignmentRow, diff_blocks
from transcripts.analysis.diffs import DiffLine
from transcripts.content.summaries import summarize_block
from transcripts.models import Block, Transcript
from transcripts.queries import alignment
from transcripts.storage import bodies
from viewer import access
from viewer.rendering.comparison import build_summary_groups
from viewer.views.context import get_int_parameter, get_text_parameter

_VIEWS = {"": "Summary", "calls": "Calls only", "all": "All blocks"}
_HUNKS_PER_PAGE = 80
_CONTEXT_BLOCK_COUNT = 12  # a hunk of equal blocks lists this many, just before the next difference


@dataclass
class BlockPair:
    a: Block | None
    b: Block | None
    diff: list[DiffLine]


@dataclass
class ComparisonHunk:
    """Consecutive equal blocks, or one difference."""

    op: str
    rows: list[AlignmentRow]
    pairs: list[BlockPair] = field(default_factory=list)
    is_first_difference: bool = False

    @property
    def omitted_count(self) -> int:
        return len(self.rows) - len(self.pairs)


@require_safe
def show_comparison(request: HttpRequest) -> HttpResponse:
    a, b = (access.get_transcript(request, get_text_parameter(request, side)) for side in "ab")
    comparison = alignment.compare_transcripts(a, b)
    view = request.GET.get("show", "") if request.GET.get("show") in _VIEWS else ""
    context = {"a": a, "b": b, "sides": (a, b), "is_same": comparison.is_same, "views": _VIEWS, "view": view}
    context["counts"] = dict(Counter(row.op for row in (comparison.call_rows if view == "calls" else comparison.rows)))
    if view:
        hunks = _build_hunks(comparison.call_rows if view == "calls" else comparison.rows)
        start = get_int_parameter(request, "from") or 0
        page = hunks[start : start + _HUNKS_PER_PAGE]
        context["previous_start"] = max(start - _HUNKS_PER_PAGE, 0) if start else None
        context["next_start"] = start + _HUNKS_PER_PAGE if start + _HUNKS_PER_PAGE < len(hunks) else None
    else:
        first_call = _get_first_difference(comparison.call_rows)
        page = first_call or _get_first_difference(comparison.rows)
        context |= {"has_differing_call": bool(first_call), "groups": build_summary_groups(a, b, comparison.facts)}
    _load_pairs(page, a, b)
    return render(request, "library/compare.html", context | {"hunks": page})


def _get_first_difference(rows: list[AlignmentRow]) -> list[ComparisonHunk]:
    """Return the equal rows before the first difference, and what each run does there; nothing if all are equal."""
    start = next((index for index, row in enumerate(rows) if row.op != "same"), None)
    if start is None:
        return []
    differing = [rows[start]]
    if rows[start].op == "only_a":  # the other run may do something else instead
        following = next((row for row in rows[start:] if row.op != "only_a"), None)
        differing += [following] if following and following.op == "only_b" else []
    return _build_hunks(rows[:start] + differing)


def _build_hunks(rows: list[AlignmentRow]) -> list[ComparisonHunk]:
    hunks: list[ComparisonHunk] = []
    for op, group in groupby(rows, lambda row: row.op):
        members = list(group)
        hunks += [ComparisonHunk(op, batch) for batch in ([members] if op == "same" else [[row] for row in members])]
    if first := next((hunk for hunk in hunks if hunk.op != "same"), None):
        first.is_first_difference = True
    return hunks


def _load_pairs(hunks: list[ComparisonHunk], a: Transcript, b: Transcript) -> None:
    rows = [row for hunk in hunks for row in hunk.rows[-_CONTEXT_BLOCK_COUNT:]]
    blocks_a, blocks_b = _load_blocks(a, [row.a for row in rows]), _load_blocks(b, [row.b for row in rows])
    for hunk in hunks:
        for row in hunk.rows[-_CONTEXT_BLOCK_COUNT:]:
            block_a, block_b = blocks_a.get(row.a), blocks_b.get(row.b)
            diff = diff_blocks(block_a.content, block_b.content) if block_a and block_b and row.op == "changed" else []
            hunk.pairs.append(BlockPair(block_a, block_b, diff))


def _load_blocks(transcript: Transcript, positions: list[int | None]) -> dict[int | None, Block]:
    keys = [transcript.get_row_key(position) for position in positions if position is not None]
    rows = Block.objects.filter(pk__in=keys).defer("preview")
    for row in rows:  # a result in a card has no stored summary
        row.summary = row.summary or summarize_block(bodies.decode_block(row.body, ""))
    return {row.position: row for row in rows}
