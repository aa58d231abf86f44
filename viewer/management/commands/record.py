import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Thread
from typing import Any

from django.core.management.base import CommandError, CommandParser
from django.urls import reverse

from transcripts.capture.recording import processes
from transcripts.capture.recording.importer import SpoolImporter, create_spool, recover_recordings
from transcripts.capture.recording.spool import SpoolState
from transcripts.capture.recording.upstreams import DEFAULT_BASE_URLS, read_upstreams
from transcripts.content.attributes import validate_attributes
from transcripts.content.formatting import format_count
from transcripts.models import Transcript
from viewer.management.commands import serve
from viewer.management.imports import add_annotation_options, resolve_owner
from viewer.management.terminal import escape_unprintable
from viewer.startup import INITIAL_ENVIRONMENT

_LIVE_INTERVAL_SECONDS = 0.2
_UNATTENDED_INTERVAL_SECONDS = 1.0  # with --no-serve, for another server of the same library
_MAX_LISTED_TRANSCRIPTS = 10
_NO_REQUESTS_MESSAGE = (
    f"The command sent no request to {', '.join(DEFAULT_BASE_URLS)}. It may set its own base URL (in code, a .env "
    "file or a profile), use another API such as Bedrock or Azure, or call the model from a container or a daemon."
)


class Command(serve.Command):
    help = "Run a command and record its model calls. They appear in the browser as they happen."

    def add_arguments(self, parser: CommandParser) -> None:
        add_annotation_options(parser)
        parser.add_argument("--output", type=Path, metavar="FILE", help="also append the exchange log to FILE")
        parser.add_argument("--no-serve", action="store_true", help="only import, and exit when the command does")
        self.add_server_arguments(parser)
        parser.add_argument("command", nargs=argparse.REMAINDER, metavar="-- COMMAND", help="with its arguments")

    def handle(self, **options: Any) -> None:
        self.arguments = options["command"][1:] if options["command"][:1] == ["--"] else options["command"]
        if not self.arguments:
            raise CommandError("COMMAND is required, as in `turnview record -- python agent.py`.", returncode=2)
        try:
            self.upstreams = read_upstreams(INITIAL_ENVIRONMENT)
        except ValueError as error:
            raise CommandError(error) from error
        owner = resolve_owner(options["user"])
        self.state = SpoolState(
            owner.pk if owner else None, options["tag"], validate_attributes(dict(options["attribute"]))
        )
        self.result = processes.CommandResult(130, is_stop_requested=True)  # if interrupted before the command starts
        if recovered_count := recover_recordings():
            self.write_status(f"Imported {format_count(recovered_count, 'model call')} of an interrupted recording.")
        if options["no_serve"]:
            self._record_command(options["output"], _UNATTENDED_INTERVAL_SECONDS)
        else:
            super().handle(**options)
        sys.exit(self.result.exit_status)

    def allows_any_port(self, options: dict[str, Any]) -> bool:
        return True

    def prepare_library(self, options: dict[str, Any]) -> str:
        return reverse("library")

    def write_banner(self, message: str) -> None:
        self.write_status(message)  # standard output belongs to the command

    def run_foreground(self, server_thread: Thread, options: dict[str, Any]) -> None:
        self._record_command(options["output"], _LIVE_INTERVAL_SECONDS)
        if not self.result.is_stop_requested:
            self.write_status(f"The command exited with status {self.result.exit_status}. Ctrl+C stops the server.")
            super().run_foreground(server_thread, options)

    def _record_command(self, output_path: Path | None, interval_seconds: float) -> None:
        if output_path:
            output_path.open("ab").close()  # fail before the command runs
        with create_spool(self.state) as spool:
            importer = SpoolImporter(spool)
            with importer.follow_log(interval_seconds), processes.start_proxy(self.upstreams, spool) as proxy:
                self.result = self._run_command(proxy)
            if output_path:
                with self._report_failure(f"{output_path} could not be written"):
                    spool.append_log_to(output_path)
            with self._report_failure(f"The recording stays in {spool.directory} until the next start"):
                importer.import_new_lines()
                spool.delete()
                self._report_result(importer, proxy.request_count)

    @contextmanager
    def _report_failure(self, message: str) -> Iterator[None]:
        """Report an exception instead of raising it, so that the exit status remains the command's."""
        try:
            yield
        except Exception as error:
            self.write_status(f"{message}: {error}")

    def _run_command(self, proxy: processes.ProxyHandle) -> processes.CommandResult:
        try:
            return processes.run_command(self.arguments, INITIAL_ENVIRONMENT, proxy)
        except OSError as error:
            message = f"Cannot run {escape_unprintable(self.arguments[0])}: {error.strerror}"
            raise CommandError(message, returncode=127 if isinstance(error, FileNotFoundError) else 126) from error

    def _report_result(self, importer: SpoolImporter, request_count: int | None) -> None:
        for message in importer.errors:
            self.write_status(f"A model call was not imported: {escape_unprintable(message)}")
        if request_count is None:
            self.write_status("The recording proxy stopped before the command did, so later requests failed.")
        if importer.call_count:
            calls = format_count(importer.call_count, "model call")
            self.write_status(f"Recorded {calls} in {format_count(len(importer.transcripts), 'transcript')}.")
            self._list_transcripts(list(importer.transcripts.values()))
        elif request_count:
            requests = format_count(request_count, "request")
            self.write_status(f"Nothing was recorded: the proxy received {requests}, but logged no model call.")
        elif request_count == 0:
            self.write_status(f"Nothing was recorded. {_NO_REQUESTS_MESSAGE}")

    def _list_transcripts(self, transcripts: list[Transcript]) -> None:
        for transcript in transcripts[:_MAX_LISTED_TRANSCRIPTS]:
            self.write_status(f"{transcript.public_id}  {escape_unprintable(transcript.title)}")
        if len(transcripts) > _MAX_LISTED_TRANSCRIPTS:
            self.write_status(f"... and {len(transcripts) - _MAX_LISTED_TRANSCRIPTS:,} more")
