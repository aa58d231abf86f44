from collections.abc import Iterator
from pathlib import Path
from threading import Thread
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError, CommandParser
from django.urls import reverse
from tqdm import tqdm

from transcripts.capture.watch import Watcher
from transcripts.capture.watch_paths import WatchedPaths, find_agent_directories
from transcripts.content.formatting import format_count
from viewer.management.commands import serve
from viewer.management.imports import resolve_owner
from viewer.management.terminal import create_progress_bar, escape_unprintable


class Command(serve.Command):
    help = "Serve the library while importing the logs that appear or grow. The files are only read."

    def add_arguments(self, parser: CommandParser) -> None:
        help_text = "a directory or a file; default: the logs of Gemini CLI, Claude Code and Codex"
        parser.add_argument("watched_paths", nargs="*", metavar="PATH", type=Path, help=help_text)
        self.add_server_arguments(parser)

    def handle(self, **options: Any) -> None:
        paths = WatchedPaths(self._select_paths(options["watched_paths"]), settings.DATA_DIR)
        self.watcher = Watcher(paths, resolve_owner(options["user"]))
        self.reported_errors: set[str] = set()
        super().handle(**options)

    def allows_any_port(self, options: dict[str, Any]) -> bool:
        return True

    def prepare_library(self, options: dict[str, Any]) -> str:
        return reverse("library")

    def run_foreground(self, server_thread: Thread, options: dict[str, Any]) -> None:
        changes = self.watcher.paths.iter_changes()
        self._import_backlog(changes)
        while server_thread.is_alive():
            self.watcher.queue_changes(next(changes))
            self._import_batch()
        super().run_foreground(server_thread, options)

    def _select_paths(self, paths: list[Path]) -> list[Path]:
        for path in paths:
            if not (path.is_dir() or path.is_file()):
                raise CommandError(f"{escape_unprintable(str(path))} is neither a directory nor a file.")
            if path.resolve().is_relative_to(settings.DATA_DIR.resolve()):
                raise CommandError(f"{escape_unprintable(str(path))} is in Turnview's own data directory.")
        agent_names = {} if paths else {directory: name for name, directory in find_agent_directories().items()}
        if not (paths := paths or list(agent_names)):
            raise CommandError("Found no logs of Gemini CLI, Claude Code or Codex. Name a path: turnview watch PATH")
        for path in paths:
            label = f" ({agent_names[path]})" if agent_names else ""
            self.write_status(escape_unprintable(f"Watching {path}{label}"))
        return paths

    def _import_backlog(self, changes: Iterator[set[Path]]) -> None:
        """Import what changed while nothing was watching. Changes that arrive meanwhile are newer, so they go first."""
        self.watcher.queue_changes(next(changes))
        if file_count := len(self.watcher.queue):
            self.write_status(f"Reading {format_count(file_count, 'new or changed file')}, the newest first.")
        with create_progress_bar(total=file_count, unit="file") as progress_bar:
            while self.watcher.queue:
                self._import_batch()
                progress_bar.update(max(file_count - len(self.watcher.queue) - progress_bar.n, 0))
                self.watcher.queue_changes(next(changes) if self.watcher.queue else ())
        self.write_status("Up to date. Waiting for changes.")

    def _import_batch(self) -> None:
        """Print new transcripts, and each error once. An update prints nothing, as there is one per appended line."""
        result = self.watcher.import_batch()
        errors = {f"error: {error.file}: {error.message}" for error in result.errors} - self.reported_errors
        self.reported_errors |= errors
        created = [item.transcript for item in result.transcripts if not (item.duplicate or item.updated)]
        for message in [*(f"{row.public_id}  new  {row.title}" for row in created), *sorted(errors)]:
            with tqdm.external_write_mode():
                self.write_status(escape_unprintable(message))
