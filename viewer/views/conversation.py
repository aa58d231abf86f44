"""The conversation page, and the endpoints that its script calls for navigation."""

from typing import Any

from django.db.models import Q
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe
from django.views.decorators.vary import vary_on_headers

from transcripts.models import Block, Category, Finding, Transcript, Turn
from transcripts.search import hits
from transcripts.search.query import SubstringQuery, build_snippet
from transcripts.storage.keys import ROWS_PER_TRANSCRIPT
from viewer import access
from viewer.http.filters import parse_tool_name
from viewer.rendering import windows
from viewer.rendering.entries import omit_quoted_errors
from viewer.views.context import build_transcript_context, get_int_parameter, get_text_parameter, is_partial

_TURNS_PER_OUTLINE = 28
_FILTERS = {category.value: category.label for category in Category if category not in ("in_card", "moved")}


@require_safe
@vary_on_headers("X-Partial")
def show_conversation(request: HttpRequest, public_id: str) -> HttpResponse:
    transcript = access.get_transcript(request, public_id)
    query, category = SubstringQuery.parse(get_text_parameter(request, "q")), request.GET.get("show", "")
    position, window = _get_requested_window(request, transcript, query, category)
    context = build_transcript_context(request, transcript)
    context.update(window=window, selected_position=position, q=get_text_parameter(request, "q"))
    context["entries"] = entries = windows.load_entries(transcript, window, is_filtered=category in _FILTERS)
    windows.attach_exchanges(transcript, entries)
    context["has_exchange_lines"] = transcript.exchange_count > 0 and category not in _FILTERS
    for entry in entries:
        entry.child = context["relatives"].children_by_call.get(entry.view_model and entry.view_model.row.position)
        entry.is_open |= any(part.row.position == position for part in entry.parts)
    if query.normalized_text:
        context["pattern"] = windows.expand_matching_entries(transcript, entries, query)
    if not window.has_earlier:
        context["findings"] = list(transcript.findings.filter(position=None))
        context["notes"] = transcript.notes.filter(position=None)
    findings = [*context.get("findings", ()), *(finding for entry in entries for finding in entry.findings)]
    opening_error = None if window.has_earlier else transcript.overview["error"]
    omit_quoted_errors(findings, [opening_error, *(entry.error for entry in entries)])
    if is_partial(request):
        return render(request, "transcript/window.html", context)
    counts = transcript.overview["categories"] | {Category.CALL: transcript.call_count}
    context["filters"] = [(name, label, counts[name]) for name, label in _FILTERS.items() if counts.get(name)]
    context["selected_category"] = category if category in _FILTERS else ""
    context |= _build_outline_context(transcript, window.rows[0].turn_number if window.rows else 0)
    return render(request, "transcript/conversation.html", context)


def _get_requested_window(
    request: HttpRequest, transcript: Transcript, query: SubstringQuery, category: str
) -> tuple[int | None, windows.Window]:
    rows = Block.objects.with_preview()
    if category == Category.CALL:  # includes failed calls, whose category is ERROR
        rows = rows.filter(kind="toolCall")
    else:
        rows = rows.filter(category=category) if category in _FILTERS else rows.exclude(category=Category.IN_CARD)
    position, before, start = (get_int_parameter(request, name) for name in ("at", "before", "from"))
    if (position, before, start) == (None, None, None) and (hit := hits.search_transcript(transcript, query).first()):
        position = hit.number
    if position is not None:
        start = windows.get_entry_position(transcript, position)
    window = windows.get_window(transcript, rows, windows.ENTRIES_PER_WINDOW, start_position=start or 0, before=before)
    return position, window


def _build_outline_context(transcript: Transcript, turn_number: int) -> dict[str, Any]:
    first = max(turn_number - _TURNS_PER_OUTLINE // 4, 0)
    turns = list(Turn.objects.for_transcript(transcript, first, first + _TURNS_PER_OUTLINE + 1).defer("usage"))
    next_turn = turns.pop() if len(turns) > _TURNS_PER_OUTLINE else None
    return {"turns": turns, "next_turn": next_turn}


@require_safe
def show_outline(request: HttpRequest, public_id: str) -> HttpResponse:
    transcript = access.get_transcript(request, public_id)
    context = _build_outline_context(transcript, get_int_parameter(request, "turn") or 0)
    return render(request, "transcript/outline.html", context | {"transcript_url": transcript.get_absolute_url()})


@require_safe
def find_matches(request: HttpRequest, public_id: str) -> JsonResponse:
    """Return the position of every block that matches `q`, and the number of matches in each."""
    query = SubstringQuery.parse(get_text_parameter(request, "q"))
    counts = hits.count_matches(access.get_transcript(request, public_id), query)
    return JsonResponse({"positions": list(counts), "counts": list(counts.values())})


@require_safe
def show_excerpt(request: HttpRequest, public_id: str, position: int) -> HttpResponse:
    """Return an excerpt around match number `match` of `q` in a block, for a match that the page cannot mark."""
    transcript = access.get_transcript(request, public_id)
    text = hits.load_search_text(transcript, get_object_or_404(Block, pk=transcript.get_row_key(position)))
    pattern = SubstringQuery.parse(get_text_parameter(request, "q")).pattern
    snippet = build_snippet(text, pattern, match_index=get_int_parameter(request, "match") or 0)
    return render(request, "transcript/partials.html#excerpt", {"hidden_match": snippet})


@require_safe
def find_adjacent_position(request: HttpRequest, public_id: str) -> JsonResponse:
    """Return the position of the nearest turn or error `after` or `before` a position. `tool` filters the errors."""
    transcript = access.get_transcript(request, public_id)
    before, after = get_int_parameter(request, "before"), get_int_parameter(request, "after")
    start, stop = (0 if after is None else after + 1), (ROWS_PER_TRANSCRIPT if before is None else before)
    if request.GET.get("to") == "turn":
        turns = Turn.objects.for_transcript(transcript).filter(start__gte=start, start__lt=stop)
        positions = turns.values_list("start", flat=True)
        return JsonResponse({"position": positions.first() if before is None else positions.last()})
    is_error = Q(category=Category.ERROR) | Q(pk__in=get_flagged_keys(transcript))
    rows = Block.objects.for_transcript(transcript, start, stop).filter(is_error).only("pk")
    rows = rows.filter(name=parse_tool_name(tool)) if (tool := get_text_parameter(request, "tool")) else rows
    row = rows.first() if before is None else rows.last()
    return JsonResponse({"position": row and row.position})


def get_flagged_keys(transcript: Transcript) -> list[int]:
    """Return the keys of the blocks that have an error or a warning finding."""
    findings = transcript.findings.exclude(severity=Finding.Severity.NOTE).exclude(position=None)
    return [transcript.get_row_key(position or 0) for position in findings.values_list("position", flat=True)]
