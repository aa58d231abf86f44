import json
import sys
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError, CommandParser

from transcripts.analysis.repair import UnrepairableRequestError, repair_request
from transcripts.content.exchanges import Exchange
from transcripts.parsing.pipeline import parse_files
from viewer.management.base import LibraryCommand
from viewer.management.input_files import InputBatches
from viewer.management.terminal import escape_unprintable


class Command(LibraryCommand):
    help = (
        "Print a file's last request, corrected so that its provider accepts it. "
        "Lists the changes on standard error, and exits with 1 if something is unresolved."
    )
    needs_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("path", metavar="FILE", help="a request or a log of exchanges, or - for standard input")
        parser.add_argument("--model", metavar="NAME", help="the model, if the file does not name it")

    def handle(self, *, path: str, model: str | None, **options: Any) -> None:
        exchanges = self._read_exchanges(path)
        index = max(index for index, exchange in enumerate(exchanges) if exchange.request is not None)
        try:
            repair = repair_request(exchanges, index, model)
        except UnrepairableRequestError as error:
            raise CommandError(str(error)) from error
        self.stdout.write(json.dumps(repair.request, indent=2))
        lines = [f"changed {change.path} ({change.check}): {change.description}" for change in repair.changes]
        lines += [f"unresolved {finding.check}: {finding.message}" for finding in repair.unresolved]
        for line in lines or ["The request breaks no known rule, and is unchanged."]:
            self.write_status(escape_unprintable(line))
        if repair.unresolved:
            sys.exit(1)

    def _read_exchanges(self, path: str) -> list[Exchange]:
        """Return the exchanges of the last conversation in `path` that has a request body."""
        batches = InputBatches([path], join=True)
        result = parse_files([file for files in batches for file in files], max_bytes=settings.MAX_UPLOAD_BYTES)
        for error in batches.errors + result.errors:
            raise CommandError(escape_unprintable(f"{error.file}: {error.message}"))
        logs = [conversation.transcript.exchanges for conversation in result.conversations]
        logs = [exchanges for exchanges in logs if any(exchange.request is not None for exchange in exchanges)]
        if not logs:
            raise CommandError(f"{path} has no request body. Give a request as it was sent, or a log of exchanges.")
        if len(logs) > 1:
            self.write_status(f"{path} has {len(logs):,} conversations. This is the last request of the last one.")
        return logs[-1]
