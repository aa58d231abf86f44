import sys
from typing import Any

from django.core.management.base import CommandError, CommandParser

from transcripts.models import Transcript
from transcripts.storage import locking
from viewer.http import downloads
from viewer.management.base import LibraryCommand
from viewer.management.terminal import escape_control_characters, escape_unprintable


class Command(LibraryCommand):
    help = "Write a transcript to standard output."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("id", metavar="ID", help="as `import` prints it, and as the page's address has it")
        parser.add_argument("kind", metavar="KIND", choices=downloads.EXPORT_KINDS, help="one of %(choices)s")
        parser.add_argument("--redact", action="store_true", help="replace secrets and personal details")
        parser.add_argument("--term", action="append", default=[], help="more text to redact; implies --redact")
        parser.add_argument("--no-media", action="store_true", help="leave media out; implies --redact")
        parser.add_argument("--struct", choices=["plain", "fields"], help="how `content` spells a Struct")

    def handle(self, *, id: str, kind: str, **options: Any) -> None:
        export_options = downloads.ExportOptions(
            redact=options["redact"],
            terms=list(filter(None, options["term"])),
            media=not options["no_media"],
            struct_fields=options["struct"] == "fields",
        )
        try:
            with locking.read_snapshot():  # isolates the export from a concurrent deletion
                chunks = downloads.export_transcript(
                    _get_transcript(escape_unprintable(id)), kind, export_options
                ).chunks
        except downloads.ExportOptionsError as error:
            raise CommandError(error) from None
        sys.stdout.buffer.writelines(escape_control_characters(chunks) if sys.stdout.isatty() else chunks)
        sys.stdout.flush()


def _get_transcript(public_id: str) -> Transcript:
    if not (transcript := Transcript.objects.filter(public_id=public_id).first()):
        raise CommandError(f"There is no transcript with the id {public_id}.")
    return transcript
