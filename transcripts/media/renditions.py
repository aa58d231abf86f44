"""Converts media to previews and to formats that browsers support."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from threading import Lock
from typing import NamedTuple

lazy import pypdfium2
lazy from PIL.Image import Image

from transcripts.content.types import Media
from transcripts.media.audio import convert_to_wav, is_headerless
from transcripts.media.mime_types import sniff_mime_type
from transcripts.media.presentation import MAX_PIXELS
lazy from transcripts.media import images

PREVIEW_PIXELS = 1280
_SMALL_BYTES = 512 * 1024
_BROWSER_TYPES = frozenset({"image/png", "image/jpeg", "image/gif", "image/webp", "image/avif"})
_CONVERTED_TYPES = frozenset({"image/tiff", "image/heic", "image/jp2"})
_PHOTO_TYPES = frozenset({"image/jpeg", "image/heic", "image/avif", "image/webp", "image/jp2"})
_PDFIUM_LOCK = Lock()  # the library is not thread-safe


class Rendition(NamedTuple):
    data: bytes
    type: str


class MediaDecodeError(Exception):
    """The bytes cannot be decoded. The message gives the cause."""


def render_preview(media: Media, data: bytes) -> Rendition:
    """Render an image, or a PDF's first page, within `PREVIEW_PIXELS`. An animation is returned unchanged."""
    mime_type = sniff_mime_type(data)
    with _wrap_decode_errors(media):
        if mime_type == "application/pdf":
            return _render_first_page(data)
        return _render_image_preview(data, mime_type)


def needs_conversion(media: Media) -> bool:
    """Return whether a browser needs the output of `convert_for_browser` instead of the stored bytes."""
    return media.blob is not None and (is_headerless(media) or media.blob.type in _CONVERTED_TYPES)


def convert_for_browser(media: Media, data: bytes) -> Rendition:
    """Return the full-size media in a format that browsers support."""
    if is_headerless(media):
        return Rendition(convert_to_wav(media, data), "audio/wav")
    mime_type = sniff_mime_type(data)
    if mime_type not in _CONVERTED_TYPES:
        return Rendition(data, mime_type or "application/octet-stream")

    with _wrap_decode_errors(media):
        image = _open_checked_image(data, mime_type)
        return Rendition(*images.encode_image(image, max_dimension=None, lossy=mime_type in _PHOTO_TYPES))


@contextmanager
def _wrap_decode_errors(media: Media) -> Iterator[None]:
    """Re-raise any exception as `MediaDecodeError`, because decoders raise many types for corrupt data."""
    try:
        yield
    except Exception as error:
        raise MediaDecodeError(f"The {media.kind} cannot be read: {error}") from error


def _open_checked_image(data: bytes, mime_type: str) -> Image:

    if not mime_type.startswith("image/"):
        raise ValueError("it is not a picture in a known format")
    image = images.open_image(data, mime_type)
    if image.width * image.height > MAX_PIXELS:
        raise ValueError(f"it is over {MAX_PIXELS // 10**6} megapixels")
    return image


def _render_image_preview(data: bytes, mime_type: str) -> Rendition:

    image = _open_checked_image(data, mime_type)
    is_small = max(image.size) <= PREVIEW_PIXELS and len(data) <= _SMALL_BYTES
    if images.is_animation(image) or (is_small and mime_type in _BROWSER_TYPES and images.get_orientation(image) == 1):
        image.load()  # raises for corrupt data, which must not be served
        return Rendition(data, mime_type)
    # A PNG with more than a byte a pixel is a photograph, not a screenshot whose text JPEG would blur.
    lossy = mime_type in _PHOTO_TYPES or (mime_type == "image/png" and len(data) > image.width * image.height)
    return Rendition(*images.encode_image(image, max_dimension=PREVIEW_PIXELS, lossy=lossy))


def _render_first_page(data: bytes) -> Rendition:

    with _PDFIUM_LOCK, closing(pypdfium2.PdfDocument(data)) as document:
        page = document[0]
        with closing(page.render(scale=PREVIEW_PIXELS / max(page.get_size()))) as bitmap:
            return Rendition(*images.encode_image(bitmap.to_pil(), max_dimension=PREVIEW_PIXELS, lossy=False))
