"""Imports a recording's exchange log while it grows, and those that a killed recorder left behind."""

import logging
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread

from django.conf import settings
from django.contrib.auth.models import User
from django.db import connection
from django.utils import timezone

from transcripts.capture.recording.spool import Spool, SpoolState
from transcripts.models import Source, Transcript
from transcripts.services.imports import append_to_source
from transcripts.storage.rows import compute_digest

_DIRECTORY_NAME = "recordings"

logger = logging.getLogger(__name__)


class SpoolImporter:
    def __init__(self, spool: Spool) -> None:
        self.spool, self.state = spool, spool.load_state()
        self.transcripts: dict[int, Transcript] = {}
        self.call_count = 0
        self.errors: list[str] = []

    def import_new_lines(self) -> None:
        while data := self.spool.read_lines(self.state.offset, settings.MAX_UPLOAD_BYTES):
            self._import_lines(data)

    def skip_stored_lines(self) -> None:
        """A process can be killed between committing lines and saving `offset`."""
        sizes = Source.objects.filter(key=compute_digest(self._get_source_key())).values_list("size", flat=True)
        self.state.offset = max(self.state.offset, self.state.source_offset + sum(sizes))

    @contextmanager
    def follow_log(self, interval_seconds: float) -> Iterator[None]:
        """Import in a thread until the block ends."""
        stop_event = Event()
        thread = Thread(target=self._poll_log, args=[stop_event, interval_seconds], name="recording", daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop_event.set()
            thread.join()

    def _poll_log(self, stop_event: Event, interval_seconds: float) -> None:
        delay_seconds = interval_seconds
        while not stop_event.wait(delay_seconds):
            start_time = time.monotonic()
            try:
                if data := self.spool.read_lines(self.state.offset, settings.MAX_UPLOAD_BYTES):
                    self._import_lines(data)
                # A long log is slow to import, and the command needs the CPU too.
                delay_seconds = max(interval_seconds, time.monotonic() - start_time)
            except Exception as error:  # a traceback would interrupt the command's output
                logger.warning("Importing the recording failed, and will be retried: %s", error)
                connection.close()
                delay_seconds = max(5, 2 * delay_seconds)
        connection.close()

    def _import_lines(self, data: bytes) -> None:
        state = self.state
        if state.offset - state.source_offset + len(data) > settings.MAX_UPLOAD_BYTES:
            state.source_offset = state.offset
            self.spool.save_state(state)
        name = f"{self.spool.directory.name}{f'-{state.source_offset}' if state.source_offset else ''}.jsonl"
        result = append_to_source(self._get_source_key(), name, data, self._get_owner(), state.tags, state.attributes)
        state.offset += len(data)
        self.call_count += data.count(b"\n")
        self.transcripts |= {item.transcript.pk: item.transcript for item in result.transcripts}
        self.errors += [error.message for error in result.errors if error.too_large]
        self.spool.save_state(state)

    def _get_source_key(self) -> str:
        return f"record:{self.spool.directory.name}:{self.state.source_offset}"

    def _get_owner(self) -> User | None:
        """The first account, which may be created during a recording, takes over what has no owner."""
        users = User.objects.order_by("pk")
        return users.first() if self.state.owner_id is None else users.filter(pk=self.state.owner_id).first()


@contextmanager
def create_spool(state: SpoolState) -> Iterator[Spool]:
    name = f"record-{timezone.now():%Y%m%d-%H%M%S}-{secrets.token_hex(4)}"
    spool = Spool(settings.DATA_DIR / _DIRECTORY_NAME / name)
    spool.directory.mkdir(mode=0o700, parents=True)
    with spool.acquire_shared_lock():
        spool.log_path.touch()
        spool.save_state(state)  # last, since `recover_recordings` looks for this file
        yield spool


def recover_recordings() -> int:
    """Import and delete the spools that no process uses. Return the number of model calls that were recovered."""
    call_count = 0
    for state_path in sorted((settings.DATA_DIR / _DIRECTORY_NAME).glob("*/state.json")):
        try:
            with suppress(FileNotFoundError):  # its recorder has just finished
                call_count += _recover_spool(Spool(state_path.parent))
        except Exception as error:  # one spool must not block every later start
            logger.warning("The recording in %s could not be imported: %s", state_path.parent, error)
    return call_count


def _recover_spool(spool: Spool) -> int:
    with spool.try_exclusive_lock() as is_abandoned:
        if not is_abandoned:
            return 0
        importer = SpoolImporter(spool)
        if importer.state.owner_id is None or User.objects.filter(pk=importer.state.owner_id).exists():
            importer.skip_stored_lines()
            importer.import_new_lines()
        spool.delete()
        return importer.call_count
