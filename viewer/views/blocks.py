"""Views of a single block, rendered or raw."""

from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.template.loader import render_to_string
from django.views.decorators.http import require_safe
from django.views.decorators.vary import vary_on_headers

from transcripts.content.text import format_json, sanitize_text
from transcripts.content.types import Text
from transcripts.exports.markdown import render_block_markdown
from transcripts.models import Block, Transcript
from transcripts.queries import argument_sources
from transcripts.search.message_errors import load_errors_at
from transcripts.search.query import SubstringQuery
from viewer import access
from viewer.rendering import windows
from viewer.rendering.context import FULL_LIMITS, PANEL_LIMITS, PREVIEW_LIMITS, RenderLimits
from viewer.rendering.entries import ConversationEntry, get_card_result_positions, omit_quoted_errors
from viewer.rendering.media_urls import serialize_with_media_urls
from viewer.views.context import build_transcript_context, get_text_parameter, is_partial

_LIMITS_BY_SIZE = {"glance": PREVIEW_LIMITS, "panel": PANEL_LIMITS}


@require_safe
@vary_on_headers("X-Partial")
def show_block(request: HttpRequest, public_id: str, position: int) -> HttpResponse:
    transcript = access.get_transcript(request, public_id)
    context = build_transcript_context(request, transcript)
    limits = _LIMITS_BY_SIZE.get(request.GET.get("size", ""), FULL_LIMITS)
    if not (card := build_card_context(context, position, limits)):
        raise Http404
    if (query := SubstringQuery.parse(get_text_parameter(request, "q"))).normalized_text:
        context["pattern"] = windows.expand_matching_entries(transcript, [card["entry"]], query)
    if is_partial(request) and "chain" in request.GET:
        adapt_card_to_chain(transcript, card["entry"], position)
    return render(request, "transcript/entry.html" if is_partial(request) else "transcript/block.html", context | card)


def build_card_context(context: dict[str, Any], position: int, limits: RenderLimits) -> dict[str, Any]:
    transcript = context["transcript"]
    entry = windows.load_card(transcript, position, limits)
    if not (entry and entry.view_model):
        return {}
    row = entry.view_model.row
    entry.child = context["relatives"].children_by_call.get(row.position)
    if row.kind == "toolCall" and limits != PREVIEW_LIMITS:
        sources = argument_sources.find_argument_sources(row)
        entry.sources = [source for source in sources if source.block or source.unsourced]
        entry.view_model.source_links = {
            source.argument: render_to_string("transcript/provenance.html#link", context | {"source": source})
            for source in entry.sources
        }
    omit_quoted_errors(entry.findings, [entry.error])
    return {"entry": entry, "position": row.position, "is_full": limits == FULL_LIMITS}


def adapt_card_to_chain(transcript: Transcript, entry: ConversationEntry, position: int) -> None:
    """Put a failure first, and add the errors at `position` that the conversation shows as entries of their own."""
    entry.is_result_first = entry.parts[0].row.status == "error"
    entry.later_errors = [error for error in load_errors_at(transcript, position) if error != entry.error]
    omit_quoted_errors(entry.findings, entry.later_errors)


@require_safe
def show_raw_block(request: HttpRequest, public_id: str, position: int) -> HttpResponse:
    """Return the complete block as text or JSON, or as Markdown with `?as=markdown`. A call includes its results."""
    transcript = access.get_transcript(request, public_id)
    row = get_object_or_404(Block, pk=transcript.get_row_key(position))
    rows = [row, *Block.objects.filter(pk__in=list(map(transcript.get_row_key, get_card_result_positions(row))))]

    def serialize_row(row: Block) -> str:
        content, output_format = row.content, request.GET.get("as")
        if output_format == "markdown":
            return render_block_markdown(content)
        if type(content) is Text and output_format != "json":
            return content.text
        return format_json(serialize_with_media_urls(request, transcript, row.position, content), 2)

    return HttpResponse(sanitize_text("\n".join(map(serialize_row, rows))), content_type="text/plain; charset=utf-8")
