"""The redaction preview, from which a redacted download or link is made."""

from django.http import HttpRequest, QueryDict
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.views.decorators.http import require_http_methods

from transcripts.redaction import redact_transcript
from transcripts.storage import loader
from viewer import access
from viewer.accounts.forms import IdempotentForm
from viewer.http import downloads
from viewer.views.context import build_transcript_context
from viewer.views.forms import RedactionForm

_MAX_MATCHES, _MAX_CANDIDATES = 500, 100


@require_http_methods(["GET", "HEAD", "POST"])
def preview_redaction(request: HttpRequest, public_id: str) -> HttpResponseBase:
    """The terms are sent by POST, to keep them out of browser history and server logs."""
    transcript, form = access.get_transcript(request, public_id), RedactionForm(_add_chosen_term(request.POST))
    context = build_transcript_context(request, transcript) | {"form": form, "link_form": IdempotentForm()}
    if form.is_valid():
        options = form.get_options()
        if kind := form.cleaned_data["kind"]:
            return downloads.export_transcript(transcript, kind, options).as_response()
        preview = redact_transcript(loader.load_transcript(transcript), terms=options.terms, keep_media=options.media)
        context |= {
            "preview": preview,
            "matches": preview.matches[:_MAX_MATCHES],
            "candidates": preview.candidates[:_MAX_CANDIDATES],
        }
    return render(request, "transcript/redaction.html", context)


def _add_chosen_term(data: QueryDict) -> QueryDict:
    """Return `data` with the candidate whose button was pressed, if any, appended to `terms`."""
    data = data.copy()
    data["terms"] = "\n".join([*data.get("terms", "").splitlines(), *data.getlist("add_term")])
    return data
