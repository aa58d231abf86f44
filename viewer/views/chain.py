"""The chain page: one row per call, with the selected call's card and charts of the whole transcript."""

import re
from bisect import bisect_left
from dataclasses import dataclass, field

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe
from django.views.decorators.vary import vary_on_headers

from transcripts.analysis.pairing import CALL_STATUSES
from transcripts.content.text import truncate_line
from transcripts.models import Block, BlockQuerySet, Category, Finding, Transcript, Turn
from transcripts.queries.exchanges import list_exchanges_at
from transcripts.search.message_errors import iter_message_errors, load_errors_at
from viewer import access
from viewer.http.filters import parse_tool_name
from viewer.rendering import charts, windows
from viewer.rendering.context import PANEL_LIMITS
from viewer.rendering.exchanges import ExchangeViewModel
from viewer.views.blocks import adapt_card_to_chain, build_card_context
from viewer.views.context import build_transcript_context, get_int_parameter, get_text_parameter, is_partial
from viewer.views.conversation import get_flagged_keys

_ROWS_PER_WINDOW = 70
_MAX_SPANNED_BLOCKS = 900  # of a window, including the blocks that have no row
_COMMAND_END_LENGTH = 18
_KEY_PREFIX = re.compile(r"\S+: ")
_FILTERS_BY_KIND = {
    "calls": Q(kind="toolCall") | Q(kind="toolResult", category__in=[Category.ERROR, Category.OTHER]),
    "thoughts": Q(category=Category.THOUGHT) & ~Q(summary=""),
    "answers": Q(category=Category.ANSWER) & ~Q(summary=""),
}


@dataclass
class ChainRow:
    row: Block
    error: str = ""  # set if this stands for a failed response that ends at the block `row`
    turn: Turn | None = None  # set on the first row of a turn
    findings: list[Finding] = field(default_factory=list)
    branch: str = ""  # `first`, `middle` or `last` of calls made in parallel
    exchange: ExchangeViewModel | None = None  # set if this stands for the model's time to produce the block `row`
    bar: charts.TimingBar | None = None

    @property
    def time_span(self) -> tuple[float, float] | None:
        """The start in Unix time, and the seconds."""
        if self.exchange:
            return self.exchange.row.began or 0, self.exchange.seconds or 0
        return (self.row.links["time"], self.row.links["seconds"]) if "time" in self.row.links else None

    @property
    def summary_parts(self) -> tuple[str, str]:
        """The start of the summary, which a narrow row truncates, and the end of a command, which it keeps."""
        summary = self.row.summary
        is_command = self.row.kind == "toolCall" and not _KEY_PREFIX.match(summary) and not summary.endswith("…")
        return (summary[:-_COMMAND_END_LENGTH], summary[-_COMMAND_END_LENGTH:]) if is_command else (summary, "")


@require_safe
@vary_on_headers("X-Partial")
def show_chain(request: HttpRequest, public_id: str) -> HttpResponse:
    transcript = access.get_transcript(request, public_id)
    filters = {name: get_text_parameter(request, name) for name in ("tool", "status", "kind")}
    position = get_int_parameter(request, "at")
    rows, before = _filter_blocks(transcript, **filters), get_int_parameter(request, "before")
    if (start := get_int_parameter(request, "from")) is None:
        start = _get_start_position(transcript, rows, position)
    window = windows.get_window(transcript, rows, _ROWS_PER_WINDOW, start_position=start, before=before)
    has_error_rows = not filters["tool"] and not filters["kind"] and filters["status"] in ("", "error")
    error_rows = _load_error_rows(transcript, window) if has_error_rows else []
    model_rows = [] if any(filters.values()) else _load_model_rows(transcript, window)
    chain_rows = _build_chain_rows(transcript, window, error_rows, model_rows)
    context = build_transcript_context(request, transcript)
    context.update(window=window, chain_rows=chain_rows, selected_position=position)
    if is_partial(request):
        return render(request, "chain/window.html", context)
    tool_uses = list(transcript.tool_uses.order_by("-calls", "name")[:300])
    context.update(filters=filters, tool_uses=tool_uses, statuses=CALL_STATUSES, kinds=list(_FILTERS_BY_KIND))
    context["flow"] = charts.build_flow_graph(transcript.overview["flow"], {use.name: use for use in tool_uses})
    turns = Turn.objects.for_transcript(transcript).filter(usage__isnull=False).defer("summary")
    context["token_columns"] = charts.build_token_columns(list(turns))
    if position is not None and (card := build_card_context(context, position, PANEL_LIMITS)):
        adapt_card_to_chain(transcript, card["entry"], position)
        context |= card | {"position": position}
    return render(request, "chain/chain.html", context)


def _get_start_position(transcript: Transcript, rows: BlockQuerySet, selected_position: int | None) -> int:
    if selected_position is None:
        return 0
    if load_errors_at(transcript, selected_position):  # an error's row is in the window of the row before it
        previous = rows.for_transcript(transcript, 0, selected_position + 1).last()
        return previous.position if previous else 0
    return windows.get_entry_position(transcript, selected_position)


def _filter_blocks(transcript: Transcript, tool: str, status: str, kind: str) -> BlockQuerySet:
    """Without `kind`, any block with an error or a warning has a row too, so that stepping to it selects it."""
    is_flagged = Q(pk__in=get_flagged_keys(transcript)) & ~Q(category__in=[Category.IN_CARD, Category.MOVED])
    kind_filter = _FILTERS_BY_KIND.get(kind) or Q(*_FILTERS_BY_KIND.values(), is_flagged, _connector=Q.OR)
    column_filters = ({"name": parse_tool_name(tool)} if tool else {}) | ({"status": status} if status else {})
    return Block.objects.filter(kind_filter, **column_filters).without_bodies()


def _load_error_rows(transcript: Transcript, window: windows.Window) -> list[ChainRow]:
    """Return a row for each position in `window` at which responses failed, with the last of their errors."""
    start = window.first_position if window.has_earlier else 0
    errors = dict(iter_message_errors(transcript, start, window.next_position))
    if error := transcript.overview["error"]:  # it belongs to no message, so its finding gives the position
        position = transcript.findings.filter(check_name="abnormal-end").values_list("position", flat=True).last()
        position = transcript.block_count - 1 if position is None else position
        if start <= position < (window.next_position or transcript.block_count):
            errors.setdefault(position, error)
    rows = Block.objects.filter(pk__in=list(map(transcript.get_row_key, errors))).without_bodies()
    return [ChainRow(row, truncate_line(errors[row.position])) for row in rows]


def _load_model_rows(transcript: Transcript, window: windows.Window) -> list[ChainRow]:
    """Return a row for each timed response, which goes before the first row of `window` at or after its start."""
    if not (transcript.summary.get("model_ms") and window.rows):
        return []
    previous = _filter_blocks(transcript, "", "", "").for_transcript(transcript, 0, window.first_position).last()
    positions = [row.position for row in window.rows]
    starts = range(previous.position + 1 if previous else 0, positions[-1] + 1)
    timed = [row for row in list_exchanges_at(transcript, starts[-_MAX_SPANNED_BLOCKS:]) if row.began is not None]
    rows = [window.rows[bisect_left(positions, row.position or 0)] for row in timed]
    return [ChainRow(row, exchange=ExchangeViewModel(exchange)) for row, exchange in zip(rows, timed, strict=True)]


def _build_chain_rows(
    transcript: Transcript, window: windows.Window, error_rows: list[ChainRow], model_rows: list[ChainRow]
) -> list[ChainRow]:
    # A prompt is already its turn's heading, so its error row replaces it.
    replaced = {item.row.pk for item in error_rows if item.row.category == Category.PROMPT}
    chain_rows = model_rows + [ChainRow(row) for row in window.rows if row.pk not in replaced] + error_rows
    chain_rows.sort(key=lambda item: item.row.pk)
    turns = Turn.objects.defer("usage").in_bulk({transcript.get_row_key(item.row.turn_number) for item in chain_rows})
    for item in chain_rows:
        if span := item.time_span:
            item.bar = charts.build_timing_bar(*span, turns[transcript.get_row_key(item.row.turn_number)])
    for item in chain_rows:
        item.turn = turns.pop(transcript.get_row_key(item.row.turn_number), None)
    by_position = {position: item for item in chain_rows for position in (item.row.position, *item.row.results[:20])}
    for finding in transcript.findings.filter(position__in=list(by_position)):
        by_position[finding.position or 0].findings.append(finding)
    _assign_branches(chain_rows)
    return chain_rows


def _assign_branches(chain_rows: list[ChainRow]) -> None:
    batches: dict[int, list[ChainRow]] = {}
    for item in chain_rows:
        if "parallel" in item.row.links and not (item.error or item.exchange):
            batches.setdefault(item.row.batch, []).append(item)
    for batch in batches.values():
        for item in batch if len(batch) > 1 else ():
            item.branch = "first" if item is batch[0] else "last" if item is batch[-1] else "middle"
