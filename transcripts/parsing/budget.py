"""Limits the unpacked size of each file, and of a whole upload."""

import sys

from transcripts.parsing import archives
from transcripts.parsing.files import FileTooLargeError, InputFile, LimitExceededError, UploadTooLargeError


class SizeBudget:
    """Counts unpacked bytes against the limits of the current file or archive, and of the upload."""

    def __init__(self, max_bytes: int, max_total_bytes: int | None) -> None:
        self.max_bytes, self.max_total_bytes = max_bytes, max_total_bytes or sys.maxsize
        self.file_bytes = self.total_bytes = 0

    @property
    def remaining_bytes(self) -> int:
        return max(min(self.max_bytes - self.file_bytes, self.max_total_bytes - self.total_bytes), 0)

    def find_excess_file(self, files: list[InputFile]) -> InputFile | None:
        """Return the file at which the upload exceeds its limit. One that exceeds its own counts as that limit."""
        total_bytes = 0
        for file in files if len(files) * self.max_bytes > self.max_total_bytes else ():
            total_bytes += min(archives.measure_unpacked_size(file.data, self.max_bytes), self.max_bytes)
            if total_bytes > self.max_total_bytes:
                return file
        return None

    def add_bytes(self, count: int) -> None:
        if count > self.remaining_bytes:
            raise self._build_error()
        self.file_bytes, self.total_bytes = self.file_bytes + count, self.total_bytes + count

    def decompress(self, data: bytes) -> bytes:
        """Return `data` unchanged if it is not compressed."""
        decompress = archives.decompress if archives.is_compressed(data) else archives.inflate
        try:
            decompressed = decompress(data, self.remaining_bytes)
        except FileTooLargeError:
            error = self._build_error()
            self.file_bytes = self.max_bytes  # otherwise every decompression bomb in an archive is measured in full
            raise error from None
        self.add_bytes(0 if decompressed is data else len(decompressed))
        return decompressed

    def extract_zip(self, archive: InputFile) -> list[InputFile]:
        try:
            members = archives.extract_zip(archive, self.remaining_bytes)
        except FileTooLargeError:
            raise self._build_error() from None
        self.add_bytes(sum(len(member.data) for member in members))
        return members

    def _build_error(self) -> LimitExceededError:
        if self.max_total_bytes - self.total_bytes < self.max_bytes - self.file_bytes:
            return UploadTooLargeError(self.max_total_bytes)
        return FileTooLargeError(self.max_bytes)
