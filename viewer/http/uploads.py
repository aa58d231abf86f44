"""Spools uploaded files with their relative paths, which distinguish same-named files such as `request.json`."""

import html
from contextlib import ExitStack
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.core.files.uploadhandler import FileUploadHandler
from django.http import HttpRequest, QueryDict
from django.http.multipartparser import MultiPartParser
from django.utils.datastructures import MultiValueDict

lazy from transcripts.parsing.pipeline import InputFile

_MAX_MEMORY_BYTES = 8 * 2**20


class PathPreservingUploadHandler(FileUploadHandler):
    """Django's parser strips directories before a handler sees a file name, so run a parser that preserves them."""

    def handle_raw_input(
        self,
        input_data: Any,
        META: dict[str, Any],
        content_length: int,
        boundary: str,
        encoding: str | None = None,
    ) -> tuple[QueryDict, MultiValueDict[str, Any]]:
        with ExitStack() as stack:
            spool = stack.enter_context(SpooledTemporaryFile(_MAX_MEMORY_BYTES))
            fields, files = _PathPreservingParser(META, input_data, [_SpoolingUploadHandler(spool)], encoding).parse()
            if files:
                stack.pop_all()  # the request closes its uploads, and with them the spool
        return fields, files


class _PathPreservingParser(MultiPartParser):
    def sanitize_file_name(self, file_name: str) -> str:
        # Safe from path traversal: the name is only displayed and compared, and stored files are named by hash.
        return "".join(filter(str.isprintable, html.unescape(file_name))).replace("\\", "/")[-1000:]


class _SpooledUpload(UploadedFile):  # type: ignore[type-arg]
    """The `byte_count` bytes at `offset` in a spool that the files of one request share."""

    def __init__(self, path: str, spool: IO[bytes], offset: int, byte_count: int) -> None:
        super().__init__(spool, "upload", size=byte_count)
        self.path, self.offset, self.byte_count = path, offset, byte_count

    def read_input_file(self) -> InputFile:
        is_too_large = self.byte_count > settings.MAX_UPLOAD_BYTES
        self.seek(self.offset)
        data = b"" if is_too_large else self.read(self.byte_count)
        return InputFile(self.path, data, from_directory="/" in self.path, is_too_large=is_too_large)


class _SpoolingUploadHandler(FileUploadHandler):
    """Uses one spool for all files, because a request may have more files than a process may open."""

    chunk_size = 2**17  # small, because the parser copies the remainder of a chunk for each file in it

    def __init__(self, spool: IO[bytes]) -> None:
        super().__init__()
        self.spool = spool

    def new_file(self, *args: Any, **kwargs: Any) -> None:
        super().new_file(*args, **kwargs)
        self.offset = self.spool.tell()

    def receive_data_chunk(self, raw_data: bytes, start: int) -> None:
        if start < settings.MAX_UPLOAD_BYTES:  # a larger file is never read
            self.spool.write(raw_data)

    def file_complete(self, file_size: int) -> _SpooledUpload:
        return _SpooledUpload(self.file_name or "upload", self.spool, self.offset, file_size)


def get_uploaded_files(request: HttpRequest) -> list[InputFile]:
    """Read the files in the multipart form's `file` fields. One over the size limit is only marked."""
    return [upload.read_input_file() for upload in request.FILES.getlist("file") if isinstance(upload, _SpooledUpload)]
