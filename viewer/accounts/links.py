"""Read-only links. A frozen or redacted link targets a copy, so the views that serve it need no special logic."""

import secrets

from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from transcripts.models import Transcript
from transcripts.redaction import mask_credentials
from transcripts.storage import loader, locking, writer
from viewer import access
from viewer.http import downloads
from viewer.models import Link
lazy from transcripts.services import imports

REDACTED_FOLLOW_MESSAGE = "A redacted link cannot follow the transcript, because nobody would preview what is added."
_NO_REDACTION = downloads.ExportOptions()


def get_shareable_transcript(request: HttpRequest, public_id: str) -> Transcript:
    transcript = access.get_editable_transcript(request, public_id)
    if not access.is_team_mode(request):
        raise PermissionDenied("Sharing needs team mode. Make an account with `turnview user add NAME`.")
    return transcript


def create_link(
    transcript: Transcript,
    options: downloads.ExportOptions = _NO_REDACTION,
    *,
    follows: bool = False,
    submission_id: str = "",
) -> Link:
    """Return a new link, or the one that `submission_id` already created. A redacted link ignores `follows`."""
    redacted = downloads.load_for_export(transcript, options) if options.requires_redaction else None
    with locking.acquire_write_lock():
        # Since the request began, the transcript may have grown or been deleted, or its owner been disabled.
        transcript = get_object_or_404(Transcript.objects.exclude(owner__is_active=False), pk=transcript.pk)
        if submission_id and (existing_link := transcript.links.filter(submission_id=submission_id).first()):
            return existing_link
        link = Link(transcript=transcript, token=f"tvl_{secrets.token_hex(20)}", submission_id=submission_id)
        if redacted:
            link.shown, link.is_redacted = imports.store_copy(redacted, transcript), True
        else:
            link.shown, link.follows = transcript if follows else _store_frozen_copy(transcript), follows
        link.save()
        return link


def revoke_links(links: QuerySet[Link]) -> int:
    """Delete `links` with their copies, and return how many there were."""
    with locking.acquire_write_lock():
        shown_keys = list(links.values_list("shown", flat=True))
        links.delete()
        writer.delete_transcripts(Transcript.objects.filter(pk__in=shown_keys).exclude(copy_of=None))
    return len(shown_keys)


def freeze_pending_links() -> None:
    """Store a copy for each link of release 1.0.0, in one transaction each so that an interrupted run resumes."""
    while Link.objects.filter_pending().exists():
        with locking.acquire_write_lock():
            if link := Link.objects.filter_pending().first():  # another server may have frozen the last one
                link.shown = _store_frozen_copy(link.transcript)
                link.save(update_fields=["shown"])


def delete_copies_of_disabled_accounts() -> None:
    """The migration revokes these accounts' links, but cannot delete the copies' index entries and blobs."""
    copies = Transcript.objects.filter(copy_of__isnull=False, owner__is_active=False)
    if copies.exists():
        writer.delete_transcripts(copies)


def _store_frozen_copy(transcript: Transcript) -> Transcript:
    """The caller holds the write lock. The copy references the same media blobs, so they are not read."""
    loaded = loader.load_transcript(transcript, with_media=False)
    mask_credentials(loaded)  # release 1.0.0 stored them
    return imports.store_copy(loaded, transcript, is_redacted=False)
