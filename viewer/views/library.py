"""The library's list of transcripts."""

import re
from dataclasses import dataclass, field
from itertools import groupby
from urllib.parse import parse_qsl

from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.http import urlencode

from transcripts.models import Tag, Transcript
from transcripts.queries import errors, trials
from transcripts.queries.subagents import nest_subagents
from transcripts.search import hits
from transcripts.search.hits import SearchHit
from transcripts.search.query import Snippet, build_snippet
from transcripts.storage.keys import get_transcript_key
from viewer.http.filters import parse_tool_name
from viewer.models import Link
from viewer.rendering.columns import Column, choose_columns
from viewer.views.listing import Listing, library_page

_PAGE_SIZE, _SEARCH_PAGE_SIZE, _MAX_SNIPPETS, _MAX_SUBAGENTS = 50, 15, 3, 20


@dataclass
class LibraryItem:
    transcript: Transcript
    url: str
    tags: list[str] = field(default_factory=list)
    cells: list[tuple[str, str]] = field(default_factory=list)  # CSS class and content
    hit_count: int = 0
    hits: list[SearchHit] = field(default_factory=list)
    note_snippets: list[Snippet] = field(default_factory=list)
    subagent_count: int = 0
    subagents: list[LibraryItem] = field(default_factory=list)


@library_page
def show_library(request: HttpRequest, listing: Listing) -> HttpResponse:
    # In a search, a sub-agent's hits must not be folded away.
    nested = {key: [] for key in listing.keys} if listing.q else nest_subagents(listing.keys, listing.library)
    page = listing.get_page(list(nested), _SEARCH_PAGE_SIZE if listing.q else _PAGE_SIZE)
    items = _load_items(listing, [key for root in page for key in (root, *nested[root][:_MAX_SUBAGENTS])])
    for root in page:
        items[root].subagent_count = len(nested[root])
        items[root].subagents = [items[key] for key in nested[root][:_MAX_SUBAGENTS]]
    columns, available_columns = _fill_cells(request, listing, list(items.values()))
    context = {
        "listing": listing,
        "page": page,
        "items": [items[root] for root in page],
        "subagent_count": listing.count - len(nested),
        "outcomes": _count_outcomes(listing),
        "columns": columns,
        "available_columns": available_columns,
    }
    return render(request, "library/library.html", context)


def _load_items(listing: Listing, keys: list[int]) -> dict[int, LibraryItem]:
    """`keys` have already passed the filters."""
    transcripts = Transcript.objects.defer("header", "overview", "warnings", "usage").select_related("owner")
    has_link = Exists(Link.objects.filter(transcript=OuterRef("pk")))
    rows = transcripts.annotate(has_link=has_link).filter(pk__in=keys)
    rows = rows.prefetch_related("attributes") if listing.profiles else rows  # only a profile has a column
    suffix = _build_chain_suffix(listing)
    items = {row.pk: LibraryItem(row, row.get_absolute_url() + suffix) for row in rows}
    for key, name in Tag.objects.filter(transcript__in=keys).values_list("transcript", "name"):
        items[key].tags.append(name)
    if items and listing.q:
        _add_search_hits(listing, items)
    if items and "error" in listing.parameters:
        _link_failed_calls(listing, items)
    return items


def _build_chain_suffix(listing: Listing) -> str:
    """With a tool filter, return the path and query that open a transcript's chain on that tool's calls."""
    if failed_tool := listing.parameters.get("failed_tool"):
        return "chain/?" + urlencode({"tool": failed_tool, "status": "error"})
    return "chain/?" + urlencode({"tool": tool}) if (tool := listing.parameters.get("tool")) else ""


def _link_failed_calls(listing: Listing, items: dict[int, LibraryItem]) -> None:
    """Open each transcript at its first call that has the filter's error."""
    tool, transcripts = listing.parameters.get("failed_tool"), Transcript.objects.filter(pk__in=list(items))
    calls = errors.find_failed_calls(transcripts, tool and parse_tool_name(tool), listing.parameters.get("error"))
    for key, position in calls.order_by("-position").values_list("transcript", "position"):
        items[key].url = f"{items[key].transcript.get_absolute_url()}?at={position}"


def _add_search_hits(listing: Listing, items: dict[int, LibraryItem]) -> None:
    transcripts = Transcript.objects.filter(pk__in=list(items))
    search = hits.LibrarySearch(transcripts, listing.q, role=listing.parameters.get("role"))
    for note in search.notes:
        items[note.transcript_id].note_snippets.append(build_snippet(note.text, search.query.pattern))
    snippet_keys = []
    for key, group in groupby(search.iter_block_keys(), get_transcript_key):
        block_keys = sorted(group)
        items[key].hit_count = len(block_keys)
        snippet_keys += block_keys[:_MAX_SNIPPETS]
    for block_key, hit in zip(snippet_keys, hits.load_hits(snippet_keys, search.query.pattern), strict=True):
        items[get_transcript_key(block_key)].hits.append(hit)


def _fill_cells(request: HttpRequest, listing: Listing, items: list[LibraryItem]) -> tuple[list[Column], list[Column]]:
    """Render the cells of `items`, and return the result of `choose_columns`."""
    rows = [item.transcript for item in items]
    pinned_keys = {key for row in rows for key in row.parsed_overrides}
    pinned_keys |= {re.split("[<>=!]", condition)[0].strip() for condition in listing.parameters.getlist("where")}
    pinned_keys.add(listing.query.get("ordering", "").partition("attributes.")[2])
    choices = {name: value == "1" for name, value in parse_qsl(request.COOKIES.get("columns", ""))}
    columns, available_columns = choose_columns(rows, listing.profiles, pinned_keys, choices)
    for item in items:
        item.cells = [(column.css_class, column.render_cell(item.transcript)) for column in columns]
    return columns, available_columns


def _count_outcomes(listing: Listing) -> list[dict[str, object]]:
    """Describe the links to the failing and the passing transcripts, unless the listing has only one of the two."""
    if not (score := listing.pass_fail_score):
        return []
    counts = trials.count_outcomes(listing.transcripts, score.key)
    return [
        {"count": count, "condition": condition, "tone": tone, "parameters": listing.add_filters(where=condition)}
        for count, condition, tone in zip(
            counts, (score.fail_condition, score.pass_condition), ("error", "ok"), strict=True
        )
        if 0 < count < listing.count
    ]
