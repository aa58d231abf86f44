"""Parses the files of an upload into conversations: the entry point of this package."""

import logging
import re
from collections.abc import Container, Iterable

from msgspec import Struct

from transcripts.content.text import TITLE_LENGTH, truncate_line
from transcripts.content.types import ParseWarning, Text, Transcript
from transcripts.formats.base import ParsedFragment, Record
from transcripts.formats.common import agent_logs
from transcripts.formats.common.fields import as_string
from transcripts.formats.registry import FORMATS, get_format
from transcripts.parsing import archives, grouping, identity
from transcripts.parsing.budget import SizeBudget
from transcripts.parsing.decoding import has_transcript_prefix
from transcripts.parsing.exchange_logs import ExchangeLogCache
from transcripts.parsing.exchanges import FragmentSource, ParsedExchange
from transcripts.parsing.file_parser import FileParser
from transcripts.parsing.files import (
    FileTooLargeError,
    InputFile,
    LimitExceededError,
    NotATranscriptError,
    UnreadableFileError,
    UploadTooLargeError,
)
from transcripts.parsing.merging import merge_exchanges
from transcripts.parsing.sharing import MessageSharer
from transcripts.redaction import mask_credentials

__all__ = ["Conversation", "FileError", "InputFile", "ParseResult", "parse_files"]

MAX_WARNINGS = 1000
PASTED_FILE_NAME = "pasted.json"
_SIDE_FILE_REASON = "The file belongs to an agent's session, which is read from the session's .jsonl log."
_NESTED_ARCHIVE_REASON = "The file is a zip inside a zip, which is not unpacked. Upload it separately."

logger = logging.getLogger(__name__)


class FileError(Struct):
    file: str
    message: str
    too_large: bool = False


class Conversation(Struct):
    transcript: Transcript
    files: list[InputFile]  # as uploaded; for a zip, its members
    fragment_indexes: list[tuple[int, int]]  # for each fragment: its index in `files`, and its index in that file
    is_appendable: bool  # parsed from one file of several records, which may later grow
    identity_keys: list[str] = []  # hashes to store with the transcript
    lookup_keys: list[str] = []  # a stored transcript with one of these may be a copy, or be continued by this one
    superseded: list[tuple[InputFile, int]] = []  # the file and fragment index of each copy that was left out


class ParseResult(Struct):
    conversations: list[Conversation] = []
    errors: list[FileError] = []
    skipped: list[str] = []  # names of files in a directory or archive that are not transcripts
    skip_reasons: dict[str, str] = {}  # by name, for each of `skipped`


def parse_files(
    files: Iterable[InputFile],
    *,
    join: bool = False,
    strict: bool = False,
    max_bytes: int,
    max_total_bytes: int | None = None,
    chain_starts: Container[tuple[int, int]] = (),
    cache: ExchangeLogCache | None = None,
) -> ParseResult:
    """Return the conversations in `files`, in file order. An unreadable file adds an error and affects no other.

    `max_bytes` limits each file or archive after unpacking, and `max_total_bytes` all of them together.
    `chain_starts` has the `id` of a file and a fragment index for each exchange that must not continue another.
    `cache` is for one file that is parsed again whenever it grows.
    """
    files, budget = list(files), SizeBudget(max_bytes, max_total_bytes)
    if file := budget.find_excess_file(files):
        return ParseResult(errors=[FileError(file.name, str(UploadTooLargeError(budget.max_total_bytes)), True)])
    parser = _UploadParser(strict, budget, chain_starts, cache)
    parser.add_files(files)
    return parser.build_result(join)


class _UploadParser:
    def __init__(
        self, strict: bool, budget: SizeBudget, chain_starts: Container[tuple[int, int]], cache: ExchangeLogCache | None
    ) -> None:
        self.cache = cache
        self.strict, self.budget, self.chain_starts = strict, budget, chain_starts
        self.result = ParseResult()
        self.files: list[InputFile] = []
        self.appendable_indexes: set[int] = set()
        self.sources: list[FragmentSource] = []
        self.message_sharer = MessageSharer()

    def add_files(self, files: list[InputFile], in_archive: bool = False) -> None:
        names = {file.name for file in files}
        for file in files:
            if file.from_directory and agent_logs.is_side_file(file.name, names):
                self._skip_file(file, _SIDE_FILE_REASON)
            else:
                self._add_file_or_error(file, in_archive)

    def _skip_file(self, file: InputFile, reason: str) -> None:
        self.result.skipped.append(file.name)
        self.result.skip_reasons[file.name] = reason

    def _add_file_or_error(self, file: InputFile, in_archive: bool) -> None:
        if not in_archive:
            self.budget.file_bytes = 0
        try:
            if file.is_too_large:
                raise FileTooLargeError(self.budget.max_bytes)
            if archives.is_zip(file.data):
                self._add_archive(file, in_archive)
            else:
                self._add_data(file, self._unpack_file(file, in_archive))
        except UnreadableFileError as error:
            if file.from_directory and isinstance(error, NotATranscriptError):
                self._skip_file(file, str(error))
            else:
                self.result.errors.append(FileError(file.name, str(error), isinstance(error, LimitExceededError)))
        except Exception:
            logger.exception("Reading %r failed", file.name)
            message = "A bug in Turnview stopped it from reading this file. Its log has the details."
            self.result.errors.append(FileError(file.name, message))

    def _add_archive(self, archive: InputFile, in_archive: bool) -> None:
        if in_archive and archive.name.lower().endswith(".zip"):
            raise NotATranscriptError(_NESTED_ARCHIVE_REASON)
        members = self.budget.extract_zip(archive)
        if records := _decode_archive(archive, members):
            self._add_records(archive, FileParser(archive.name, self.message_sharer), records)
            return
        if in_archive:
            raise NotATranscriptError(_NESTED_ARCHIVE_REASON)
        skipped_count = len(self.result.skipped)
        self.add_files(members, in_archive=True)
        if len(self.result.skipped) - skipped_count == len(members):
            reasons = [
                f" {name}: {self.result.skip_reasons.pop(name, '')}" for name in self.result.skipped[skipped_count:]
            ]
            del self.result.skipped[skipped_count:]
            raise NotATranscriptError(f"The archive holds no transcript.{''.join(reasons[:1])}")

    def _unpack_file(self, file: InputFile, in_archive: bool) -> bytes:
        if archives.is_compressed(file.data):
            return self.budget.decompress(file.data)
        if file.from_directory and len(file.data) > self.budget.max_bytes and not has_transcript_prefix(file.data):
            raise NotATranscriptError("The file is not a transcript: it does not start as JSON.")
        self.budget.add_bytes(0 if in_archive else len(file.data))
        return file.data

    def _add_data(self, file: InputFile, data: bytes) -> None:
        if self.cache and (fragments := self.cache.parse_fragments(file.name, data)):
            self._add_fragments(file, fragments, is_appendable=True)
        else:
            parser = FileParser(file.name, self.message_sharer)
            self._add_records(file, parser, parser.decode_records(data))

    def _add_records(self, file: InputFile, parser: FileParser, records: list[Record]) -> None:
        fragments = parser.parse_fragments(records, self.budget.decompress)
        self._add_fragments(file, fragments, is_appendable=bool(records[0].location))

    def _add_fragments(self, file: InputFile, fragments: list[ParsedFragment], *, is_appendable: bool) -> None:
        if self.strict:
            _raise_on_warnings(fragments)
        file_index = len(self.files)
        self.files.append(file)
        self.sources += [
            FragmentSource(
                fragment,
                file_index,
                file.name,
                index,
                file.upload_index,
                (id(file), index) in self.chain_starts,
                file.transcript_keys.get(index),
            )
            for index, fragment in enumerate(fragments)
        ]
        if is_appendable:
            self.appendable_indexes.add(file_index)

    def build_result(self, join: bool) -> ParseResult:
        conversations = sorted(grouping.group_conversations(self.sources, join=join), key=_get_first_source_index)
        self.result.conversations = [self._build_conversation(exchanges) for exchanges in conversations]
        return self.result

    def _build_conversation(self, exchanges: list[ParsedExchange]) -> Conversation:
        sources = [source for exchange in exchanges for source in exchange.sources]
        file_indexes = dict.fromkeys(source.file_index for source in sources)
        local_indexes = {file_index: index for index, file_index in enumerate(file_indexes)}
        files = [self.files[file_index] for file_index in local_indexes]
        identity_keys, lookup_keys = identity.compute_identity_keys(exchanges), identity.compute_lookup_keys(exchanges)
        return Conversation(
            build_transcript(exchanges, files[0].name),
            files,
            fragment_indexes=[(local_indexes[source.file_index], source.fragment_index) for source in sources],
            is_appendable=len(local_indexes) == 1 and sources[0].file_index in self.appendable_indexes,
            identity_keys=identity_keys,
            lookup_keys=lookup_keys,
            superseded=[
                (self.files[copy.file_index], copy.fragment_index) for item in exchanges for copy in item.copies
            ],
        )


def build_transcript(exchanges: list[ParsedExchange], file_name: str, earlier_words: str = "") -> Transcript:
    """Merge, title and mask `exchanges`. `earlier_words` is the first prompt, if it precedes them."""
    transcript = merge_exchanges(exchanges)
    transcript.title = _derive_title(transcript, file_name, earlier_words)
    _limit_warnings(transcript)
    mask_credentials(transcript)
    return transcript


def _decode_archive(archive: InputFile, members: list[InputFile]) -> list[Record]:
    """Return the records of a zip that is one file of some format, or none if it is only a collection of files."""
    data_by_path = {member.name.removeprefix(f"{archive.name}/"): member.data for member in members}
    return next(filter(None, (format.decode_archive(data_by_path) for format in FORMATS if format.decode_archive)), [])


def _get_first_source_index(exchanges: list[ParsedExchange]) -> tuple[int, int]:
    return min((source.file_index, source.fragment_index) for exchange in exchanges for source in exchange.sources)


def _raise_on_warnings(fragments: list[ParsedFragment]) -> None:
    if warnings := [warning for fragment in fragments for warning in fragment.transcript.warnings]:
        location = f" at {warnings[0].where}" if warnings[0].where else ""
        more = f" ({len(warnings) - 1:,} more not shown.)" if len(warnings) > 1 else ""
        raise UnreadableFileError(f"Strict reading refuses the damage{location}: {warnings[0].message}{more}")


def _limit_warnings(transcript: Transcript) -> None:
    if excess := transcript.warnings[MAX_WARNINGS:]:
        message = f"{len(excess):,} more warnings from here on are not listed."
        transcript.warnings[MAX_WARNINGS:] = [ParseWarning(excess[0].file, excess[0].where, message)]


def _derive_title(transcript: Transcript, file_name: str, earlier_words: str) -> str:
    name = file_name.replace("\\", "/").rpartition("/")[2]
    if title := (transcript.title or as_string(transcript.metadata.get("title")) or "").strip():
        return truncate_line(title, TITLE_LENGTH)
    if get_format(transcript.format).is_titled_by_file_name:
        return truncate_line(re.sub(r"(?:\.json)?(?:\.gz|\.zst)?\Z", "", name)) or "Untitled"
    fallback = get_first_words(transcript, "model") if name == PASTED_FILE_NAME else ""
    return earlier_words or get_first_words(transcript, "user") or fallback or truncate_line(name) or "Untitled"


def get_first_words(transcript: Transcript, role: str) -> str:
    messages = (message for message in transcript.messages if message.role == role and not message.mark)
    texts = (truncate_line(block.text.strip()) for item in messages for block in item.blocks if type(block) is Text)
    return next(filter(None, texts), "")
