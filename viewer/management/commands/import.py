import sys
from typing import Any

from django.core.management.base import CommandParser

from viewer.management.base import LibraryCommand
from viewer.management.imports import add_annotation_options, add_parsing_options, import_paths
from viewer.management.input_files import InputBatches


class Command(LibraryCommand):
    help = "Import files and directories. Prints each transcript's id, and exits with 1 if a file is unreadable."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("paths", nargs="+", metavar="PATH", help="a file, a directory, or - for standard input")
        add_parsing_options(parser)
        add_annotation_options(parser)
        parser.add_argument("--user", metavar="NAME", help="whose they are, when there are several accounts")

    def handle(self, **options: Any) -> None:
        batches = InputBatches(options["paths"], options["join"])
        summary = import_paths(
            self,
            batches,
            options["user"],
            tags=options["tag"],
            attributes=dict(options["attribute"]),
            strict=options["strict"],
        )
        self.write_status(str(summary))
        if summary.counts["failed"]:
            sys.exit(1)
