"""The list of a transcript's exchanges, and the inspector of one: its changes, request, response and repair."""

from copy import replace
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe
from django.views.decorators.vary import vary_on_headers

from transcripts.analysis.repair import UnrepairableRequestError
from transcripts.content.exchanges import Exchange
from transcripts.content.text import sanitize_text
from transcripts.content.types import Json
from transcripts.models import Block, Transcript
from transcripts.queries import exchanges
from transcripts.storage.loader import load_exchange
from viewer import access
from viewer.rendering import bodies, snippets
from viewer.rendering.exchanges import ExchangeViewModel
from viewer.views.context import build_transcript_context, get_int_parameter, is_partial

_ROWS_PER_PAGE = 200
_NEIGHBOR_COUNT = 12  # in the inspector's outline, on each side of the current exchange
_SNIPPET_BUILDERS = {"curl": snippets.build_curl_command, "python": snippets.build_python_script}


@require_safe
def list_exchanges(request: HttpRequest, public_id: str) -> HttpResponse:
    transcript = access.get_transcript(request, public_id)
    start = get_int_parameter(request, "from") or 0
    stop = start + _ROWS_PER_PAGE
    context = {
        "exchanges": list(map(ExchangeViewModel, exchanges.list_exchange_rows(transcript, start, stop))),
        "previous_start": max(start - _ROWS_PER_PAGE, 0) if start else None,
        "next_start": stop if stop < transcript.exchange_count else None,
    }
    return render(request, "exchanges/list.html", build_transcript_context(request, transcript) | context)


@require_safe
@vary_on_headers("X-Partial")
def show_exchange(request: HttpRequest, public_id: str, index: int, section: str = "") -> HttpResponse:
    """Without `section`, show the changes from the previous request, or else the first body that was recorded."""
    transcript, exchange = _load_exchange(request, public_id, index)
    context: dict[str, Any] = {"transcript": transcript, "index": index, "exchange": exchange}
    if not section and (changes := exchanges.find_request_changes(transcript, index, exchange.request)):
        sections = bodies.group_changes(changes.previous_request, changes.patch)
        context |= {"section": "changes", "changes": changes, "change_sections": sections}
    elif section == "repair":
        context |= {"section": section} | _build_repair_context(transcript, index, exchange)
    else:
        context["section"] = section = section or ("response" if exchange.request is None else "request")
        context["part"] = _build_body_part(request, getattr(exchange, section))
    if is_partial(request):
        return render(request, "exchanges/partials.html#body", context)
    context |= _build_navigation_context(transcript, index)
    return render(request, "exchanges/inspector.html", build_transcript_context(request, transcript) | context)


def _load_exchange(request: HttpRequest, public_id: str, index: int) -> tuple[Transcript, Exchange]:
    transcript = access.get_transcript(request, public_id)
    if not (exchange := load_exchange(transcript, index)):
        raise Http404
    return transcript, exchange


def _build_body_part(request: HttpRequest, body: Json) -> bodies.BodyPart | None:
    if body is None:
        return None
    try:
        return bodies.build_body_part(body, request.GET.get("path", ""), get_int_parameter(request, "from") or 0)
    except LookupError:
        raise Http404 from None


def _build_repair_context(transcript: Transcript, index: int, exchange: Exchange) -> dict[str, Any]:
    try:
        repair = exchanges.repair_stored_request(transcript, index, exchange)
    except UnrepairableRequestError as error:
        return {"repair_error": str(error)}
    return {"repair": repair, "repair_lines": bodies.diff_requests(exchange.request, repair.request)}


def _build_navigation_context(transcript: Transcript, index: int) -> dict[str, Any]:
    rows = exchanges.list_exchange_rows(transcript, index - _NEIGHBOR_COUNT, index + _NEIGHBOR_COUNT + 1)
    neighbors = {row.number: ExchangeViewModel(row) for row in rows}
    return {
        "neighbors": list(neighbors.values()),
        "current": neighbors[index],
        "previous": neighbors.get(index - 1),
        "next": neighbors.get(index + 1),
        "has_previous_request": exchanges.list_exchange_rows(transcript, 0, index).exclude(request="").exists(),
    }


@require_safe
def show_body_text(request: HttpRequest, public_id: str, index: int, section: str) -> HttpResponse:
    """Return a whole body as text. With `?as=curl` or `?as=python`, return a request as code that sends it."""
    transcript, exchange = _load_exchange(request, public_id, index)
    try:
        is_repair = section == "repair"
        body = (
            exchanges.repair_stored_request(transcript, index, exchange).request
            if is_repair
            else getattr(exchange, section)
        )
    except UnrepairableRequestError:
        raise Http404 from None
    if body is None:
        raise Http404
    if section != "response" and (build_snippet := _SNIPPET_BUILDERS.get(request.GET.get("as", ""))):
        endpoint = snippets.resolve_endpoint(replace(exchange, model=exchange.model or transcript.model))
        text = build_snippet(endpoint, body)
    else:
        text = body if type(body) is str else snippets.format_exact_json(body)
    return HttpResponse(sanitize_text(text), content_type="text/plain; charset=utf-8")


@require_safe
def show_block_source(request: HttpRequest, public_id: str, position: int) -> HttpResponse:
    """Return the caption of a block's Raw view, which says what that view is and links to the recorded bodies."""
    transcript = access.get_transcript(request, public_id)
    row = get_object_or_404(Block.objects.without_bodies(), pk=transcript.get_row_key(position))
    rows = exchanges.list_exchange_rows(transcript)
    received = rows.filter(position__lte=position).last() if row.role == "model" else None
    later = (
        exchanges.list_exchange_rows(transcript, received.number + 1)
        if received
        else rows.exclude(position__lte=position)
    )
    context = {
        "transcript": transcript,
        "received": received if received and rows.filter(pk=received.pk).exclude(response="").exists() else None,
        "sent": later.exclude(request="").first(),
        "findings": transcript.findings.filter(position=position, check_name__endswith="-signature"),
    }
    return render(request, "exchanges/partials.html#block_source", context)
