"""The directory that holds a recording until all of it is imported, so that it survives a crash."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
from django.core.files import locks


class SpoolState(msgspec.Struct):
    owner_id: int | None = None
    tags: list[str] = []
    attributes: dict[str, Any] = {}
    offset: int = 0  # bytes of the log that are imported
    source_offset: int = 0  # where the current source starts; a log beyond the upload limit becomes several sources


class Spool:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.log_path = directory / "exchanges.jsonl"
        self.state_path = directory / "state.json"
        self._lock_path = directory / "lock"

    @contextmanager
    def acquire_shared_lock(self) -> Iterator[None]:
        """Mark the spool as in use. The recorder and its proxy process both do."""
        with self._lock_path.open("a+b") as file:
            locks.lock(file, locks.LOCK_SH)
            yield

    @contextmanager
    def try_exclusive_lock(self) -> Iterator[bool]:
        """Yield whether the spool is abandoned."""
        with self._lock_path.open("a+b") as file:
            yield locks.lock(file, locks.LOCK_EX | locks.LOCK_NB) and self.state_path.exists()

    def load_state(self) -> SpoolState:
        return msgspec.json.decode(self.state_path.read_bytes(), type=SpoolState)

    def save_state(self, state: SpoolState) -> None:
        partial_path = self.state_path.with_suffix(".partial")
        partial_path.write_bytes(msgspec.json.encode(state))
        partial_path.replace(self.state_path)

    def read_lines(self, offset: int, max_bytes: int) -> bytes:
        """Return the complete lines from `offset` that fit in `max_bytes`, or one line that does not."""
        with self.log_path.open("rb") as file:
            file.seek(offset)
            data = file.read(min(max_bytes, self.log_path.stat().st_size - offset))
            if b"\n" not in data:
                data += file.readline()
        return data[: data.rfind(b"\n") + 1]

    def append_log_to(self, output_path: Path) -> None:
        with self.log_path.open("rb") as log_file, output_path.open("ab") as output_file:
            shutil.copyfileobj(log_file, output_file)

    def delete(self) -> None:
        self.state_path.unlink()
        shutil.rmtree(self.directory, ignore_errors=True)  # Windows cannot delete the open lock file
