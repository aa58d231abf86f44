"""The sharing page, and the view that opens a share link."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from transcripts.models import Transcript
from viewer.accounts import links
from viewer.accounts.forms import LinkForm
from viewer.accounts.middleware import LINK_TOKENS_SESSION_KEY
from viewer.accounts.redaction import preview_redaction
from viewer.http.decorators import require_form_post
from viewer.http.errors import build_error_response
from viewer.models import Link
from viewer.views.context import build_transcript_context

MAX_LINKS_PER_SESSION = 100


@require_safe
def show_sharing(request: HttpRequest, public_id: str) -> HttpResponse:
    return _render_sharing_page(request, links.get_shareable_transcript(request, public_id), LinkForm())


@require_POST
def share_with_team(request: HttpRequest, public_id: str) -> HttpResponse:
    transcript = links.get_shareable_transcript(request, public_id)
    transcript.is_shared = "shared" in request.POST
    transcript.save(update_fields=["is_shared"])
    return redirect("share", public_id)


@require_form_post("share")
def create_link(request: HttpRequest, public_id: str) -> HttpResponseBase:
    transcript, form = links.get_shareable_transcript(request, public_id), LinkForm(request.POST)
    if not form.is_valid():
        return _render_sharing_page(request, transcript, form)
    values = form.cleaned_data
    is_repeated = values["submission_id"] and transcript.links.filter(submission_id=values["submission_id"]).exists()
    if values["previewed_block_count"] not in (None, transcript.block_count) and not is_repeated:
        messages.error(request, "No link was made, because the transcript has changed. This is its new preview.")
        return preview_redaction(request, public_id)
    links.create_link(transcript, form.get_options(), follows=values["follows"], submission_id=values["submission_id"])
    messages.success(request, "Made the link.")
    return redirect("share", public_id)


@require_POST
def revoke_link(request: HttpRequest, public_id: str, pk: int) -> HttpResponse:
    links.revoke_links(links.get_shareable_transcript(request, public_id).links.filter(pk=pk))
    messages.success(request, "The link is revoked.")
    return redirect("share", public_id)


@require_safe
@never_cache
def open_link(request: HttpRequest, token: str) -> HttpResponse:
    """Move `token` from the URL into the session, where each later request revalidates it, and redirect."""
    if not (link := Link.objects.filter_active([token]).first()):
        return build_error_response(request, 404, "This link has been revoked, or was not copied whole.")
    if token not in (link_tokens := request.session.get(LINK_TOKENS_SESSION_KEY, [])):
        request.session[LINK_TOKENS_SESSION_KEY] = [*link_tokens, token][-MAX_LINKS_PER_SESSION:]
    return redirect(reverse("conversation", args=[link.shown.public_id], query=request.GET))


def _render_sharing_page(request: HttpRequest, transcript: Transcript, form: LinkForm) -> HttpResponse:
    link_urls = [(link, request.build_absolute_uri(link.get_absolute_url())) for link in transcript.links.all()]
    context = build_transcript_context(request, transcript) | {"links": link_urls, "form": form}
    return render(request, "accounts/share.html", context)
