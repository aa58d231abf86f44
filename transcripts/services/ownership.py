"""Gives what was imported in local mode to an account."""

from django.contrib.auth.models import User

from transcripts.models import Source, TraceRoute, Transcript
from transcripts.storage.locking import acquire_write_lock


def assign_unowned_transcripts(**signal_arguments: object) -> None:
    """Runs on `post_save` of a user, and in `sweep` for imports that were in progress when the user was created."""
    unowned = [model.objects.filter(owner=None) for model in (Transcript, Source, TraceRoute)]
    if any(rows.exists() for rows in unowned) and (first_user := User.objects.order_by("pk").first()):
        with acquire_write_lock():
            for rows in unowned:
                rows.update(owner=first_user)
