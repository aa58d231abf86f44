"""The default storage backend: local files, written atomically, and durable once their directory is synced."""

import os
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from secrets import token_hex
from typing import Any

from django.core.files import File
from django.core.files.storage import FileSystemStorage

if sys.platform == "darwin":
    import fcntl


class DurableStorage(FileSystemStorage):
    max_concurrent_saves = 4  # more threads would only contend with the import for the GIL

    def get_available_name(self, name: str, max_length: int | None = None) -> str:
        return name  # names are hashes, so a second save writes the same bytes

    def _save(self, name: str, content: File[Any]) -> str:
        path = Path(self.path(name))
        if not (directory := path.parent).is_dir():
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            for parent in directory.parents[:3]:
                sync_directory(parent)
        temporary_path = directory / f"{path.name}.{token_hex(8)}.part"
        try:
            with open(temporary_path, "xb", buffering=2**13, opener=partial(os.open, mode=0o600)) as file:
                file.writelines(content.chunks(2**22))
                file.flush()
                os.fsync(file.fileno())
        except OSError:
            temporary_path.unlink(missing_ok=True)
            raise
        temporary_path.replace(path)
        return name

    def sync(self, directory: str) -> None:
        """Make the entries of `directory` durable."""
        sync_directory(Path(self.path(directory)))


def sync_directory(directory: Path) -> None:
    """Make the entries of `directory` durable, with the content of every file that has been fsynced."""
    if os.name == "posix":  # Windows cannot open a directory, and does not need the sync
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
            if sys.platform == "darwin":  # there, fsync stops at the drive's cache; one flush covers all earlier files
                with suppress(OSError):  # network file systems lack it
                    fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        finally:
            os.close(descriptor)
