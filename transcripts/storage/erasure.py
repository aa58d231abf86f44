"""Removes deleted text from SQLite's files. `secure_delete` covers free pages; this covers the index and the WAL."""

import logging
import time
from threading import Event, Lock, Thread

from django.db import OperationalError, connection

from transcripts.search import index
from transcripts.storage.locking import acquire_write_lock, truncate_write_ahead_log

_RETRY_SECONDS = 0.2

_background_lock, _has_pending_work = Lock(), Event()

logger = logging.getLogger(__name__)


def erase_deleted_text() -> None:
    """Call this after a deletion commits. What a large index or an open reader delays continues in the background."""
    if connection.vendor == "sqlite" and not connection.in_atomic_block and not _run_step(timeout_seconds=0.5):
        _has_pending_work.set()
        Thread(target=_finish_erasure, daemon=True).start()


def _run_step(timeout_seconds: float) -> bool:
    """Return whether the text is gone."""
    with acquire_write_lock():
        is_merged = index.merge_segments()
    return is_merged and truncate_write_ahead_log(timeout_seconds)


def _finish_erasure() -> None:
    try:
        with _background_lock:
            if _has_pending_work.is_set():  # otherwise the thread before this one did its work too
                _has_pending_work.clear()
                while not _run_step(timeout_seconds=0):
                    time.sleep(_RETRY_SECONDS)
    except OperationalError as error:
        logger.warning("Deleted text stays in the database file until the next sweep: %s", error)
    finally:
        connection.close()
