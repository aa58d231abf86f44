"""The base class of Turnview's management commands."""

import os
import sys
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.db import OperationalError

from transcripts.content.attributes import InvalidAttributeError
from viewer.http.errors import DISK_FULL_MESSAGE, is_disk_full
from viewer.management import schema
from viewer.upgrades import upgrade_library


class LibraryCommand(BaseCommand):
    """Runs migrations first, and reports filesystem and database failures as a one-line CommandError."""

    requires_system_checks = []  # system checks import every view, which takes about 0.3 s
    suppressed_base_arguments = {
        "--version", "--verbosity", "--settings", "--pythonpath", "--traceback", "--no-color", "--force-color",
    }  # fmt: skip
    needs_database = True

    def write_status(self, message: str) -> None:
        """Write `message` to standard error, keeping standard output machine-readable."""
        self.stderr.write(message, style_func=str)

    def _upgrade_library(self) -> None:
        if copy_path := schema.migrate_database():
            self.write_status(f"Upgraded the library. Delete {copy_path} once you will not need to go back.")
        upgrade_library()

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            if self.needs_database:
                self._upgrade_library()
            return super().execute(*args, **options)
        except BrokenPipeError:
            # The consumer, such as `head`, closed the pipe. Redirect stdout so that the flush at exit does not fail.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(141)
        except (OSError, OperationalError, InvalidAttributeError) as error:
            raise CommandError(DISK_FULL_MESSAGE if is_disk_full(error) else str(error)) from error
