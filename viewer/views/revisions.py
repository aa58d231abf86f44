"""The endpoints that open pages poll. Each responds at once, so a tab holds no thread between polls."""

from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from viewer import access, revisions


@require_safe
@never_cache
def show_transcript_revision(request: HttpRequest, public_id: str) -> JsonResponse:
    """`revision` is null for a transcript that is deleted, unknown or not visible, which are indistinguishable."""
    visible = access.get_visible_transcripts(request).only(*revisions.REVISION_FIELDS)
    transcript = visible.filter(public_id=public_id).first()
    return JsonResponse({"revision": transcript and revisions.get_transcript_revision(transcript)})


@require_safe
@never_cache
def show_library_revision(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"revision": revisions.compute_library_revision(access.get_listed_transcripts(request))})
