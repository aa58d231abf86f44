import sys
from typing import Any

from transcripts.content.formatting import format_count
from transcripts.services.rebuild import rebuild_transcripts
from viewer.management.base import LibraryCommand
from viewer.management.terminal import create_progress_bar


class Command(LibraryCommand):
    help = "Read again the transcripts that an earlier version imported. A server does this in the background."

    def handle(self, **options: Any) -> None:
        rebuilt_count, failure_count = rebuild_transcripts(progress=create_progress_bar)
        self.stdout.write(f"Rebuilt {format_count(rebuilt_count, 'transcript')}.")
        if failure_count:
            self.write_status(f"{format_count(failure_count, 'transcript')} failed, and stayed unchanged.")
            sys.exit(1)
