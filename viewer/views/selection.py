"""Actions on the transcripts that are selected in the library."""

from urllib.parse import urlsplit

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, QueryDict
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.text import get_text_list

from transcripts.content.formatting import format_count
from transcripts.models import Transcript
from transcripts.services import annotations
from transcripts.storage import writer
from transcripts.storage.sources import find_shared_originals
from viewer import access
from viewer.http import downloads
from viewer.http.decorators import require_form_post
from viewer.views.forms import SelectionForm
from viewer.views.listing import Listing


@require_form_post("library")
def apply_bulk_action(request: HttpRequest) -> HttpResponseBase:
    form, next_url = SelectionForm(request.POST), request.POST.get("next", "")
    is_local_url = url_has_allowed_host_and_scheme(next_url, None) and next_url.startswith("/")
    ids = _get_selected_ids(request, next_url if is_local_url else None)
    next_url = next_url if is_local_url else reverse("library")
    if not form.is_valid() or not ids:
        messages.error(request, " ".join(map(str, form.errors.get("tags", []))) or "Select some transcripts first.")
        return redirect(next_url)
    action, selected = form.cleaned_data["action"], access.get_listed_transcripts(request).filter(public_id__in=ids)
    editable = access.get_editable_transcripts(request).filter(public_id__in=ids)
    if action == "export":
        return downloads.export_library(selected, downloads.ExportOptions()).as_response()
    if action == "compare":
        if len(ids) == 2:
            return redirect(reverse("compare", query={"a": ids[1], "b": ids[0]}))  # listed newest first
        messages.error(request, "Select exactly two transcripts to compare.")
        return redirect(next_url)
    owners_notice = _format_owners_notice(selected.exclude(pk__in=editable))
    if not editable.exists():
        messages.info(request, owners_notice or "The selection is no longer in the library.")
    elif action == "delete" and not form.cleaned_data["confirmed"]:
        return _render_delete_confirmation(request, editable, owners_notice, next_url)
    else:
        _modify_transcripts(request, editable, action, form.cleaned_data["tags"], owners_notice)
    return redirect(next_url)


def _get_selected_ids(request: HttpRequest, list_url: str | None) -> list[str]:
    """Return the checked ids or, with `all_matches`, those of every transcript that `list_url` lists."""
    if "all_matches" in request.POST and list_url:
        listing = Listing(request, QueryDict(urlsplit(list_url).query))
        return list(listing.transcripts.values_list("public_id", flat=True))
    return [value for value in request.POST.getlist("id") if value.isalnum()]


def _format_owners_notice(read_only: QuerySet[Transcript]) -> str:
    """Name the owners of the selected transcripts that the user may not change. Return "" if there are none."""
    if not (owners := list(read_only.values_list("owner__username", flat=True))):
        return ""
    names = get_text_list(sorted(set(map(str, owners))), "and")
    subject = f"{len(owners)} selected transcript{pluralize(len(owners), ' belongs,s belong')}"
    return f"{subject} to {names}. Only an owner can change or delete a transcript."


def _render_delete_confirmation(
    request: HttpRequest, transcripts: QuerySet[Transcript], owners_notice: str, next_url: str
) -> HttpResponse:
    context = {
        "transcripts": transcripts.only("public_id", "title"),
        "shared_originals": find_shared_originals(transcripts),
        "owners_notice": owners_notice,
        "next": next_url,
    }
    return render(request, "library/delete.html", context)


def _modify_transcripts(
    request: HttpRequest, editable: QuerySet[Transcript], action: str, tags: list[str], owners_notice: str
) -> None:
    count = editable.count()
    if action == "delete":
        writer.delete_transcripts(editable)
    elif not tags:
        messages.error(request, "Type a tag first.")
        return
    elif action == "tag":
        annotations.add_tags(editable.only("pk"), tags)
    else:
        count = editable.filter(tags__name__in=[annotations.normalize_tag(tag) for tag in tags]).distinct().count()
        annotations.remove_tags(editable, tags)
    verb = {"delete": "Deleted", "tag": "Tagged", "untag": "Untagged"}[action]
    messages.success(request, f"{verb} {format_count(count, 'transcript')}. {owners_notice}".strip())
