"""Serves a block's media: the original, a preview, or a conversion that browsers can play."""

import mimetypes
import re
from collections.abc import Iterator
from contextlib import suppress
from io import SEEK_END, BytesIO
from typing import IO

from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_safe

from transcripts.content.types import Blob, Media
from transcripts.media import renditions
from transcripts.media.presentation import get_presentation
from transcripts.media.probe import probe_media
from transcripts.models import Block
from transcripts.storage import bodies
from transcripts.storage.blobs import BlobStore, MissingBlobError
from viewer import access
from viewer.http.errors import build_error_response

_RANGE = re.compile(r"bytes=([0-9]{0,18})-([0-9]{0,18})")
_CHUNK_SIZE = 2**18
# A paused player stops reading, which would hold a connection, so a response is short; the player requests the rest.
_MAX_PLAYBACK_BYTES = 2**21
_INLINE_PRESENTATIONS = ("image", "audio", "video", "pdf")


@require_safe
def serve_media(request: HttpRequest, public_id: str, position: int, digest: str, rendition: str) -> HttpResponseBase:
    transcript = access.get_transcript(request, public_id)
    row = get_object_or_404(Block.objects.defer("preview"), pk=transcript.get_row_key(position))
    media = next((item for item in bodies.find_media(row.content) if item.blob and item.blob.digest == digest), None)
    if not (media and media.blob) or rendition not in ("original", "preview", "playable"):
        raise Http404
    # `no-cache` revalidates every use, so that access is checked; the 304 response keeps that cheap.
    headers = {"ETag": f'"{digest}"', "Cache-Control": "private, no-cache"}
    if headers["ETag"] in request.headers.get("If-None-Match", ""):  # a proxy may have added `W/`
        return HttpResponse(status=304, headers=headers)
    try:
        file, content_type = _open_rendition(media, media.blob, rendition)
    except renditions.MediaDecodeError as error:
        return HttpResponse(str(error), status=422, content_type="text/plain; charset=utf-8")
    except MissingBlobError as error:
        return build_error_response(request, 404, str(error))
    is_inline = rendition != "original" and get_presentation(media) in _INLINE_PRESENTATIONS
    name = f"{media.kind}-{position}{mimetypes.guess_extension(content_type) or ''}"
    headers["Content-Disposition"] = content_disposition_header(not is_inline, name) or ""
    if not is_inline:
        headers["Content-Security-Policy"] = "sandbox; default-src 'none'"
    max_bytes = _MAX_PLAYBACK_BYTES if is_inline and media.kind in ("audio", "video") else None
    return _build_range_response(request, file, headers | {"Content-Type": content_type}, max_bytes)


def _open_rendition(media: Media, blob: Blob, rendition: str) -> tuple[IO[bytes], str]:
    blob_store = BlobStore()
    if rendition == "preview":
        converted = _get_preview(media, blob, blob_store)
    elif rendition == "playable" and renditions.needs_conversion(media):
        converted = renditions.convert_for_browser(media, blob_store.read(blob.digest))
    else:
        return blob_store.open(blob.digest), blob.type or "application/octet-stream"
    return BytesIO(converted.data), converted.type


def _get_preview(media: Media, blob: Blob, blob_store: BlobStore) -> renditions.Rendition:
    if data := blob_store.read_preview(blob.digest):
        probe_media(Media("image", blob=(preview := Blob("", len(data), data))))
        return renditions.Rendition(data, preview.type)
    converted = renditions.render_preview(media, data := blob_store.read(blob.digest))
    if converted.data != data:
        with suppress(OSError):  # a full disk must not fail a read request
            blob_store.save_preview(blob.digest, converted.data)
    return converted


def _build_range_response(
    request: HttpRequest, file: IO[bytes], headers: dict[str, str], max_bytes: int | None
) -> HttpResponseBase:
    """Browsers cannot seek in audio or video without `Range` support, which Django's responses lack."""
    size = file.seek(0, SEEK_END)
    start, stop, status = 0, size, 200
    if (match := _RANGE.fullmatch(request.headers.get("Range", ""))) and any(match.groups()):
        first, last = match.groups()
        start = int(first) if first else max(size - int(last), 0)
        if first:
            stop = min(int(last) + 1 if last else size, start + (max_bytes or size), size)
        if start >= stop:
            file.close()
            return HttpResponse(status=416, headers={"Content-Range": f"bytes */{size}"})
        status, headers["Content-Range"] = 206, f"bytes {start}-{stop - 1}/{size}"
    headers |= {"Accept-Ranges": "bytes", "Content-Length": str(stop - start)}
    return StreamingHttpResponse(_iter_chunks(file, start, stop), status=status, headers=headers)


def _iter_chunks(file: IO[bytes], start: int, stop: int) -> Iterator[bytes]:
    with file:
        file.seek(start)
        for offset in range(start, stop, _CHUNK_SIZE):
            yield file.read(min(_CHUNK_SIZE, stop - offset))
