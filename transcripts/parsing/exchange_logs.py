"""Keeps the fragments of a growing exchange log, so that an append parses only the new lines.

Each line can change how all exchanges are joined, so they are still grouped and merged together.
"""

import hashlib
import pickle
from dataclasses import dataclass, field

from transcripts.content.log_parts import CheckpointError
from transcripts.formats.base import ParsedFragment, Record
from transcripts.formats.registry import FORMATS
from transcripts.parsing import envelopes
from transcripts.parsing.dispatch import RecordDispatcher
from transcripts.parsing.file_parser import complete_fragments, decode_object_lines
from transcripts.parsing.sharing import JsonSharer, MessageSharer


@dataclass
class _ParsedLines:
    dispatcher: RecordDispatcher
    sharer: JsonSharer = field(default_factory=JsonSharer)
    records: list[Record] = field(default_factory=list)
    fragments: list[ParsedFragment] = field(default_factory=list)
    line_count: int = 0
    skipped_request_count: int = 0

    def add_lines(self, data: bytes) -> None:
        for record in decode_object_lines(data, self.line_count + 1):
            is_log = any(format.is_log and format.matches_record(record.value) for format in FORMATS)
            if is_log or not envelopes.is_envelope(record.value):
                raise CheckpointError("A record is not an exchange.")
            self.sharer.share_history(record.value)
            self.records.append(record)
            self._add_fragments(record)
        self.line_count += data.count(b"\n")

    def _add_fragments(self, record: Record) -> None:
        self.dispatcher.skipped_request_count = 0  # else it would be noted on each record's first fragment
        fragments = self.dispatcher.parse_records([record])
        if bool(fragments) == bool(self.dispatcher.skipped_request_count):
            raise CheckpointError("A record is neither a model call nor a skipped request.")
        self.fragments += fragments
        self.skipped_request_count += self.dispatcher.skipped_request_count


@dataclass(frozen=True)
class _Snapshot:
    name: str = ""
    size: int = 0
    digest: bytes = b""
    pickled_lines: bytes = b""  # merging modifies fragments, so each use needs a copy, which `pickle` makes quickly


class ExchangeLogCache:
    def __init__(self) -> None:
        self._snapshot = _Snapshot()  # replaced in one assignment, because threads can share the cache

    def parse_fragments(self, name: str, data: bytes) -> list[ParsedFragment] | None:
        """Return what `FileParser` would, or None unless `data` is two or more complete lines of exchanges."""
        snapshot = self._snapshot
        data_hash = hashlib.sha256(memoryview(data)[: snapshot.size])
        if (snapshot.name, snapshot.digest) == (name, data_hash.digest()):
            parsed, added = pickle.loads(snapshot.pickled_lines), data[snapshot.size :]
        else:
            parsed, added, data_hash = _ParsedLines(RecordDispatcher(name, MessageSharer())), data, hashlib.sha256()
        try:
            parsed.add_lines(added)
        except CheckpointError:
            return None
        if not (data.endswith(b"\n") and parsed.fragments and len(parsed.records) > 1):
            return None
        data_hash.update(added)
        self._snapshot = _Snapshot(name, len(data), data_hash.digest(), pickle.dumps(parsed))
        if parsed.skipped_request_count:
            parsed.fragments[0].transcript.metadata["skipped_http_requests"] = parsed.skipped_request_count
        return complete_fragments(parsed.fragments, name, [record.value for record in parsed.records])
