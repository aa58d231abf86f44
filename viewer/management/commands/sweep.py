from typing import Any

from django.core.management import call_command

from transcripts.content.formatting import format_count
from transcripts.services.ownership import assign_unowned_transcripts
from transcripts.storage import blobs, erasure
from viewer.management.base import LibraryCommand


class Command(LibraryCommand):
    help = "Remove expired sessions, and files that a crash left behind. It is safe while a server runs."

    def handle(self, *, verbosity: int, **options: Any) -> None:
        call_command("clearsessions")
        assign_unowned_transcripts()
        erasure.erase_deleted_text()
        if (count := blobs.delete_orphaned_blobs()) or verbosity:
            self.stdout.write(f"Removed {format_count(count, 'orphaned file')}.")
