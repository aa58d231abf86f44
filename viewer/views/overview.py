"""A transcript's Overview: its outcome, times, context sizes, costs, changed files and sub-agents."""

from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST, require_safe
from django.views.decorators.vary import vary_on_headers

from transcripts.content.attributes import InvalidAttributeError, parse_value
from transcripts.models import Attribute, Block, Transcript
from transcripts.queries.attribute_profiles import is_score_key
from transcripts.queries.run_summary import AgentTree
from transcripts.services import annotations
from transcripts.services.attributes import set_attributes
from viewer import access
from viewer.rendering import overview, windows
from viewer.views.context import build_transcript_context, is_partial
from viewer.views.forms import TitleAndTagsForm

_MAX_SCORES = 12


@require_http_methods(["GET", "HEAD", "POST"])
def edit_overview(request: HttpRequest, public_id: str) -> HttpResponse:
    if request.method == "POST":
        transcript = access.get_editable_transcript(request, public_id)
        form = TitleAndTagsForm(request.POST)
        if form.is_valid():
            annotations.rename_transcript(transcript, form.cleaned_data["title"])
            if form["tags"].value() != _format_tags(transcript):  # a tag from a file or the API may contain a comma
                annotations.set_tags(transcript, form.cleaned_data["tags"])
            messages.success(request, "Saved.")
            return redirect("details", public_id)
    else:
        transcript = access.get_transcript(request, public_id)
        form = TitleAndTagsForm(initial={"title": transcript.title, "tags": _format_tags(transcript)})
    context = _build_overview_context(request, transcript) | {"form": form}
    return render(request, "overview/overview.html", context)


def _format_tags(transcript: Transcript) -> str:
    return ", ".join(map(str, transcript.tags.all()))


def _build_overview_context(request: HttpRequest, transcript: Transcript) -> dict[str, Any]:
    summary, attributes = transcript.summary, list(transcript.attributes.all())
    files = summary.get("files", [])
    directory = overview.find_common_directory([file["path"] for file in files])
    agents = AgentTree(transcript, access.get_visible_transcripts(request))
    return build_transcript_context(request, transcript) | {
        "header": transcript.parsed_header,
        "original_files": transcript.origins.all()[:50],
        "summary": summary,
        "attributes": attributes,
        "scores": [attribute for attribute in attributes if _is_score(attribute)][:_MAX_SCORES],
        "time_segments": overview.build_time_segments(summary),
        "context_columns": overview.build_context_columns(summary),
        "context_peak": max((sample[1] for sample in summary.get("context", ())), default=0),
        "directory": directory,
        "files": [(file["path"].removeprefix(directory), file) for file in files],
        "agents": agents,
        "agent_rows": list(overview.iter_agent_rows(agents.root)),
    }


def _is_score(attribute: Attribute) -> bool:
    return is_score_key(attribute.key) or attribute.key.rpartition(".")[2] == "label"


@require_POST
def edit_attribute(request: HttpRequest, public_id: str) -> HttpResponse:
    """Set the attribute `key` to `value`, or remove the attribute that `remove` names."""
    transcript = access.get_editable_transcript(request, public_id)
    key, literal = (request.POST.get(name, "").strip() for name in ("key", "value"))
    removed_key = request.POST.get("remove")
    try:
        set_attributes([transcript], {removed_key: None} if removed_key else {key: parse_value(literal)})
    except InvalidAttributeError as error:
        messages.error(request, str(error))
    return redirect(f"{reverse('details', args=[public_id])}#attributes")


@require_safe
@vary_on_headers("X-Partial")
def show_file_changes(request: HttpRequest, public_id: str, index: int) -> HttpResponse:
    """Show the calls that changed the file at `index` of the summary."""
    transcript = access.get_transcript(request, public_id)
    if index >= len(files := transcript.summary.get("files", [])):
        raise Http404
    keys = list(map(transcript.get_row_key, files[index]["positions"]))
    window = windows.Window(list(Block.objects.filter(pk__in=keys).with_preview()), False, None)
    entries = windows.load_entries(transcript, window, is_filtered=True)
    for entry in entries:
        entry.is_open, entry.speaker, entry.results = True, "", []
    context = build_transcript_context(request, transcript) | {"file": files[index], "entries": entries}
    return render(request, "overview/file.html#changes" if is_partial(request) else "overview/file.html", context)
