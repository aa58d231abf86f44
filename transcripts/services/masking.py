"""Applies the current rules of masking and redaction to what is already stored."""

from contextlib import suppress

from transcripts.models import Transcript
from transcripts.redaction import RULES_VERSION, mask_credentials, redact_transcript
from transcripts.services import annotations
from transcripts.storage import loader, writer
from transcripts.storage.blobs import BlobStore, MissingBlobError, begin_blob_transaction
from transcripts.storage.changes import PendingTranscript
from transcripts.storage.rows import compute_fingerprint


def apply_current_rules() -> None:
    """Mask stored credentials, and redact redacted copies again. It must finish before anything is served."""
    outdated = Transcript.objects.filter(rules_version__lt=RULES_VERSION)
    for key in list(outdated.values_list("pk", flat=True)):
        with begin_blob_transaction() as blob_store:
            if row := outdated.filter(pk=key).first():  # another server may have done it
                (_redact_copy if row.is_redacted else _mask_transcript)(row, blob_store)
                outdated.filter(pk=key).update(rules_version=RULES_VERSION)


def _mask_transcript(row: Transcript, blob_store: BlobStore) -> None:
    transcript = loader.load_content(row)
    fingerprint = compute_fingerprint(transcript)
    mask_credentials(transcript)
    has_bodies = any(item.request is not None or item.response is not None for item in transcript.exchanges)
    if has_bodies or compute_fingerprint(transcript) != fingerprint:  # the fingerprint does not cover bodies
        writer.store_transcripts([PendingTranscript(row, transcript)], blob_store)


def _redact_copy(row: Transcript, blob_store: BlobStore) -> None:
    transcript = loader.load_transcript(row, with_media=False)
    for block in transcript.blocks:
        with suppress(MissingBlobError):
            loader.load_media(block, blob_store)
    mask_credentials(transcript)
    redacted = redact_transcript(transcript).transcript
    # The link must not reach a document with the old redaction, but the database from before the upgrade needs it.
    row.files.update(transcript=row.copy_of_id)
    row.tags.all().delete()
    row.notes.all().delete()
    Transcript.objects.filter(pk=row.pk).update(attribute_overrides="{}")
    writer.store_transcripts([PendingTranscript(row, redacted)], blob_store)
    annotations.restore_annotations([(row, redacted)])
