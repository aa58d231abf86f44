"""Orders changed files into batches."""

import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from transcripts.capture.watch_paths import FileStatus

BATCH_BYTES = 4 * 2**20  # small, as a live change waits for the current batch
MAX_GROUP_BYTES = 64 * 2**20
_LOG_NAME = re.compile(r".*\.(?:jsonl|ndjson|log)\b", re.IGNORECASE)


class FileQueue:
    """Yields the newest files first. Files that may continue each other form a group, which is imported in order."""

    def __init__(self) -> None:
        self._groups: defaultdict[Path, dict[Path, FileStatus]] = defaultdict(dict)
        self._retry_times: dict[Path, float] = {}

    def __len__(self) -> int:
        return sum(map(len, self._groups.values()))

    def add_files(self, statuses: Mapping[Path, FileStatus]) -> None:
        for path, status in statuses.items():
            self._groups[_get_group_key(path)][path] = status

    def schedule_retry(self, paths: Iterable[Path], delay_seconds: float) -> None:
        self._retry_times |= dict.fromkeys(paths, time.monotonic() + delay_seconds)

    def pop_due_retries(self) -> set[Path]:
        paths = {path for path, retry_time in self._retry_times.items() if retry_time <= time.monotonic()}
        for path in paths:
            del self._retry_times[path]
        return paths

    def pop_batch(self) -> list[Path]:
        batch: dict[Path, FileStatus] = {}
        batch_bytes = 0
        for key, group in sorted(self._groups.items(), key=lambda item: -_get_latest_time(item[1])):
            batch_bytes += sum(status.size for status in group.values())
            if batch and batch_bytes > BATCH_BYTES:
                break
            batch |= {path: group.pop(path) for path in _iter_oldest_files(group)}
            if not group:
                del self._groups[key]
        return list(batch)


def _get_group_key(path: Path) -> Path:
    """A log is grouped with its rotated copies, such as `calls.jsonl.1`, and a document with its directory."""
    return path.with_name(match[0]) if (match := _LOG_NAME.match(path.name)) else path.parent


def _get_latest_time(group: Mapping[Path, FileStatus]) -> int:
    return max(status.modified_ns for status in group.values())


def _iter_oldest_files(group: Mapping[Path, FileStatus]) -> Iterator[Path]:
    remaining_bytes = MAX_GROUP_BYTES
    for path, status in sorted(group.items(), key=lambda item: (item[1].modified_ns, item[0])):
        yield path
        if (remaining_bytes := remaining_bytes - status.size) <= 0:
            return
