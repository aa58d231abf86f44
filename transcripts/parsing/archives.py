"""Decompresses gzip, zstd and zip files, detected by magic number, within a limit on the decompressed size."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from compression import zstd
from contextlib import suppress
from copy import replace
from itertools import accumulate
from pathlib import PurePosixPath

import brotli

from transcripts.parsing.files import FileTooLargeError, InputFile, LimitExceededError, UnreadableFileError

MAX_MEMBERS = 20_000
_UNMEASURED_BYTES = 64 * 2**20
_BROTLI_CHUNK_BYTES = 2**20
_ENCRYPTED_FLAG = 1
_CORRUPTION_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    zstd.ZstdError,
    EOFError,
    OSError,
    ValueError,
    OverflowError,
    RuntimeError,
)
_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD)  # their memory use is bounded
_IGNORED_NAMES = ("", ".DS_Store", "Thumbs.db", "desktop.ini")
_MEMBER_LIMIT_MESSAGE = f"The archive holds more than the limit of {MAX_MEMBERS:,} files. Split it into smaller ones."


def is_zip(data: bytes) -> bool:
    return data.startswith((b"PK\3\4", b"PK\5\6"))


def is_gzip(data: bytes) -> bool:
    return data.startswith(b"\x1f\x8b")


def is_zstd(data: bytes) -> bool:
    return data.startswith(b"\x28\xb5\x2f\xfd")


def is_compressed(data: bytes) -> bool:
    return is_gzip(data) or is_zstd(data)


def inflate(data: bytes, max_bytes: int) -> bytes:
    """Decompress an HTTP body in the `deflate` or `br` encoding. Return any other `data` unchanged."""
    try:
        inflated = zlib.decompressobj().decompress(data, max_bytes + 1)
    except zlib.error:
        inflated = _decompress_brotli(data, max_bytes)
    if len(inflated) > max_bytes:
        raise FileTooLargeError(max_bytes)
    return inflated or data


def _decompress_brotli(data: bytes, max_bytes: int) -> bytes:
    """Brotli has no magic number, so return no bytes unless `data` is exactly one stream."""
    try:
        # Measure it first without storing it, so that rejecting a decompression bomb uses little memory.
        if any(size > max_bytes for size in accumulate(map(len, _iter_brotli_chunks(data)))):
            raise FileTooLargeError(max_bytes)
        decompressed: bytes = brotli.decompress(data)
    except brotli.error:
        return b""
    return decompressed


def _iter_brotli_chunks(data: bytes) -> Iterator[bytes]:
    decompressor = brotli.Decompressor()
    while chunk := decompressor.process(data, output_buffer_limit=_BROTLI_CHUNK_BYTES):
        yield chunk
        data = b""


def measure_unpacked_size(data: bytes, max_bytes: int) -> int:
    """Return the unpacked size of `data` without storing it. Stop counting after `max_bytes`, or at corruption."""
    with suppress(*_CORRUPTION_ERRORS):
        if is_compressed(data):
            with _open_compressed(data) as stream:
                return stream.seek(max_bytes + 1)
        if is_zip(data) and not _has_too_many_entries(data):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                return sum(entry.file_size for entry in archive.infolist())
    return len(data)


def _open_compressed(data: bytes) -> io.BufferedIOBase:
    return gzip.GzipFile(fileobj=io.BytesIO(data)) if is_gzip(data) else zstd.ZstdFile(io.BytesIO(data))


def _has_too_many_entries(data: bytes) -> bool:
    # zipfile allocates every entry before they can be counted. The factor allows for ignored entries.
    return data.count(b"PK\1\2") > 5 * MAX_MEMBERS


def decompress(data: bytes, max_bytes: int) -> bytes:
    """Decompress `data`, for which `is_compressed` is true."""
    method = "gzip" if is_gzip(data) else "zstd"
    try:
        with _open_compressed(data) as stream:
            prefix = stream.read(min(max_bytes, _UNMEASURED_BYTES))
            # Measure the remainder without storing it, so that rejecting a decompression bomb uses little memory.
            size = stream.seek(max_bytes + 1)
            if size > max_bytes:
                raise FileTooLargeError(max_bytes)
            if size == len(prefix):
                return prefix
            stream.seek(0)
            return stream.read(size)
    except (OSError, EOFError, zlib.error, zstd.ZstdError) as error:
        raise UnreadableFileError(f"The {method} file is corrupt or cut short ({error}).") from error


def extract_zip(file: InputFile, max_bytes: int) -> list[InputFile]:
    """Return the archive's members, each named by its path under `file.name`."""
    if _has_too_many_entries(file.data):
        raise LimitExceededError(_MEMBER_LIMIT_MESSAGE)
    try:
        with zipfile.ZipFile(io.BytesIO(file.data)) as archive:
            entries = [entry for entry in archive.infolist() if not _is_ignored_entry(entry.filename)]
            _validate_entries(entries, max_bytes)
            return [
                replace(
                    file, name=_build_member_name(file, entry), data=_read_entry(archive, entry), from_directory=True
                )
                for entry in entries
            ]
    except _CORRUPTION_ERRORS as error:
        raise UnreadableFileError(f"The zip archive is corrupt or cut short ({error}).") from error


def _is_ignored_entry(name: str) -> bool:
    """Whether an entry is a directory or a file manager's metadata."""
    *directories, base_name = name.replace("\\", "/").split("/")
    return "__MACOSX" in directories or base_name.startswith("._") or base_name in _IGNORED_NAMES


def _validate_entries(entries: list[zipfile.ZipInfo], max_bytes: int) -> None:
    if len(entries) > MAX_MEMBERS:
        raise LimitExceededError(_MEMBER_LIMIT_MESSAGE)
    if sum(entry.file_size for entry in entries) > max_bytes:
        raise FileTooLargeError(max_bytes)
    if any(entry.flag_bits & _ENCRYPTED_FLAG for entry in entries):
        raise UnreadableFileError("The zip archive is encrypted. Unpack it with its password, and upload the files.")
    if any(entry.compress_type not in _ZIP_METHODS for entry in entries):
        raise UnreadableFileError(
            "The zip archive is compressed by a method other than Deflate or Zstandard. Pack it again with Deflate."
        )


def _read_entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    with archive.open(entry) as member:
        return member.read(entry.file_size)  # without a size, zipfile inflates past the declared `file_size`


def _build_member_name(archive: InputFile, entry: zipfile.ZipInfo) -> str:
    parts = PurePosixPath(entry.filename.replace("\\", "/").lstrip("/")).parts
    return "/".join((archive.name, *(part for part in parts if part != "..")))
