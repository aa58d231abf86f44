import os
import signal
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.core.management.base import CommandError, CommandParser

from transcripts.content.formatting import format_count
from transcripts.services import backups
from transcripts.storage.filesystem import sync_directory
from viewer import __version__
from viewer.management.archives import get_backup_tables
from viewer.management.base import LibraryCommand
from viewer.management.terminal import create_progress_bar


class Command(LibraryCommand):
    help = "Write transcripts, files and accounts to one zip. It is safe while a server runs."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path, help="replaced only once the new backup is whole")

    def run_from_argv(self, argv: list[str]) -> None:
        # By default these signals end the process without deleting the temporary directory.
        for signal_number in (signal.SIGTERM, signal.Signals["SIGBREAK" if os.name == "nt" else "SIGHUP"]):
            if signal.getsignal(signal_number) != signal.SIG_IGN:  # as under nohup
                signal.signal(signal_number, lambda number, frame: sys.exit(128 + number))
        super().run_from_argv(argv)

    def handle(self, *, file: Path, **options: Any) -> None:
        file = file.resolve()
        if not file.parent.is_dir() or (file.exists() and not file.is_file()):
            raise CommandError(f"{file} must be a file in a directory that exists.")
        with TemporaryDirectory(dir=file.parent, prefix=".turnview-") as directory:
            temporary_path = Path(directory, file.name)
            if incomplete_ids := _write_archive(temporary_path):
                self._report_missing_files(incomplete_ids)
                self._keep_previous_backup(file)
            temporary_path.replace(file)
        sync_directory(file.parent)
        self.stdout.write(f"Wrote {file}, {file.stat().st_size / 1e6:,.1f} MB.")

    def _report_missing_files(self, public_ids: list[str]) -> None:
        count = format_count(len(public_ids), "transcript")
        self.write_status(
            f"Files of {count} are missing from storage, and so from this backup. "
            f"Upload them again to repair: {', '.join(public_ids)}"
        )

    def _keep_previous_backup(self, file: Path) -> None:
        """The backup that is about to be replaced may have the only copy of the missing files."""
        kept_path = file.with_stem(f"{file.stem}.previous")
        if file.exists() and not kept_path.exists():
            file.rename(kept_path)
            self.write_status(f"The previous backup may have them, so it is kept as {kept_path}.")


def _write_archive(path: Path) -> list[str]:
    """Return the ids of transcripts that lack a file."""
    path.touch(mode=0o600)
    with path.open("wb") as target:
        incomplete_ids = backups.write_backup(target, get_backup_tables(), __version__, create_progress_bar)
        target.flush()
        os.fsync(target.fileno())
    sync_directory(path.parent)
    return incomplete_ids
