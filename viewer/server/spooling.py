"""Decouples an export from its client, so that a slow download holds no worker and no database snapshot."""

import shutil
from collections.abc import Iterator
from concurrent.futures import Future
from io import SEEK_END
from queue import SimpleQueue
from tempfile import SpooledTemporaryFile, gettempdir
from threading import Lock, Semaphore

SEND_TIMEOUT_SECONDS = 60
_MAX_CHUNKS_IN_MEMORY = 4
_RESERVED_DISK_BYTES = 2**30


class ResponseSpool:
    """A WSGI body that one thread writes while another iterates. Chunks that the client is not ready for go to disk."""

    def __init__(self) -> None:
        # An item is a chunk, a chunk's range in `file`, or, last, the writer's outcome.
        self.items: SimpleQueue[bytes | range | Future[None]] = SimpleQueue()
        self.memory_slots = Semaphore(_MAX_CHUNKS_IN_MEMORY)
        self.file = SpooledTemporaryFile(max_size=1)  # noqa: SIM115 - created by the first write, closed by `close`
        self.file_lock = Lock()

    def write(self, chunk: bytes) -> None:
        """Queue `chunk`, waiting for the client only when the disk is nearly full. Raises ValueError once closed."""
        if self.file.closed:
            raise ValueError("The client has disconnected.")
        if self.memory_slots.acquire(blocking=False):
            self.items.put(chunk)
        elif shutil.disk_usage(gettempdir()).free > _RESERVED_DISK_BYTES:
            self.items.put(self._append_to_file(chunk))
        elif self.memory_slots.acquire(timeout=SEND_TIMEOUT_SECONDS):
            self.items.put(chunk)
        else:
            raise TimeoutError(f"The client read nothing for {SEND_TIMEOUT_SECONDS} s, and the disk is nearly full.")

    def finish(self, writer: Future[None]) -> None:
        self.items.put(writer)

    def __iter__(self) -> Iterator[bytes]:
        while not isinstance(item := self.items.get(), Future):
            if isinstance(item, range):
                yield self._read_from_file(item)
            else:
                self.memory_slots.release()
                yield item
        item.result()  # the writer's exception aborts the connection, so a partial download never looks complete

    def close(self) -> None:
        with self.file_lock:
            self.file.close()
        self.memory_slots.release()  # wakes a waiting writer

    def _append_to_file(self, chunk: bytes) -> range:
        with self.file_lock:
            start = self.file.seek(0, SEEK_END)
            return range(start, start + self.file.write(chunk))

    def _read_from_file(self, byte_range: range) -> bytes:
        with self.file_lock:
            self.file.seek(byte_range.start)
            return self.file.read(len(byte_range))
