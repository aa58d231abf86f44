from pathlib import Path
from typing import Any

from django.contrib.auth.models import User
from django.core.management.base import CommandError, CommandParser

from transcripts.content.formatting import format_count
from transcripts.models import Transcript
from transcripts.services import backups
from viewer.management.archives import get_backup_tables
from viewer.management.base import LibraryCommand
from viewer.management.terminal import create_progress_bar, escape_unprintable
from viewer.upgrades import upgrade_library


class Command(LibraryCommand):
    help = "Read a backup into an empty library, on either database."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path, help="what `backup` wrote")

    def handle(self, *, file: Path, **options: Any) -> None:
        with file.open("rb") as source:
            try:
                backups.restore_backup(source, get_backup_tables(), create_progress_bar)
            except backups.BackupError as error:
                raise CommandError(escape_unprintable(str(error))) from None
        upgrade_library()
        transcripts = format_count(Transcript.objects.filter(copy_of=None).count(), "transcript")
        self.stdout.write(f"Restored {transcripts} and {format_count(User.objects.count(), 'account')}.")
