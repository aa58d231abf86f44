"""The `original` export: the uploaded bytes, in a zip when there were several files."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from tempfile import TemporaryFile
from zipfile import ZIP_DEFLATED, ZipFile

from transcripts.models import Transcript
from transcripts.storage import sources
from transcripts.storage.blobs import BlobStore, MissingBlobError

_CHUNK_SIZE = 2**20

type _OriginalFile = tuple[str, Iterator[bytes]]


def export_original(transcript: Transcript) -> _OriginalFile:
    """Return the download's file name and its content in chunks. A missing blob raises before anything streams."""
    origins, blob_store = list(transcript.origins.all()), BlobStore()
    segments = sources.load_segments({origin.source_id for origin in origins})
    if blob_store.find_missing({segment.digest for group in segments.values() for segment in group}):
        raise MissingBlobError
    files = [
        (_sanitize_path(origin.name), sources.iter_chunks(segments[origin.source_id], blob_store)) for origin in origins
    ]
    if len(files) == 1:
        return PurePosixPath(files[0][0]).name, files[0][1]
    return "original.zip", _stream_zip(files)


def _stream_zip(files: list[_OriginalFile]) -> Iterator[bytes]:
    with TemporaryFile() as zip_file:
        with ZipFile(zip_file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
            for index, (path, chunks) in enumerate(files):
                with archive.open(f"{index}/{path}" if path in archive.NameToInfo else path, "w") as member:
                    member.writelines(chunks)
        zip_file.seek(0)
        while chunk := zip_file.read(_CHUNK_SIZE):
            yield chunk


def _sanitize_path(name: str) -> str:
    """Return a relative path that cannot escape the extraction directory and is safe in an HTTP header."""
    parts = "".join(filter(str.isprintable, name)).replace("\\", "/").replace(":", "_").split("/")
    return "/".join(part for part in parts if part.strip(". ")) or "original"
