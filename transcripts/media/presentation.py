"""Chooses how to display a probed media block, without reading its bytes."""

from importlib.util import find_spec
from typing import Literal

from transcripts.content.types import Blob, Media
from transcripts.media.audio import is_headerless
from transcripts.media.mime_types import TEXT, normalize_mime_type

type Presentation = Literal["image", "audio", "video", "pdf", "table", "text", "download"]

MAX_PIXELS = 100_000_000
_PLACEHOLDER_BYTES = 32  # placeholders such as BASE64_ENCODED_IMAGE decode to fewer bytes
_TABLE_MIME_TYPES = ("text/csv", "application/csv", "text/tab-separated-values")
_KIND_LABELS = {"image": "an image", "audio": "audio", "video": "a video", "document": "a document"}
_UNPLAYABLE = {
    "audio/aiff": "AIFF",
    "video/3gpp": "3GPP",
    "video/mpeg": "MPEG-1 or MPEG-2",
    "video/x-flv": "FLV",
    "video/x-ms-wmv": "WMV",
    "video/x-msvideo": "AVI",
}


def get_presentation(media: Media) -> Presentation:
    if media.blob is None or get_download_reason(media):
        return "download"
    mime_type = media.blob.type
    if is_headerless(media):
        return "audio"
    if mime_type == TEXT:
        return "table" if _is_table(media) else "text"
    if mime_type == "application/pdf":
        return "pdf"
    if mime_type.startswith("image/"):
        return "image"
    # MP4, WebM and Ogg can contain audio or video, so `media.kind` decides.
    if media.kind == "video" and mime_type == "audio/ogg":
        return "video"
    return "audio" if media.kind == "audio" or mime_type.startswith("audio/") else "video"


def get_download_reason(media: Media) -> str:
    """Return why `media` can only be downloaded, or "" if it can be displayed."""
    blob = media.blob
    if blob is None or not blob.size:
        return "The file holds no data for it."
    if blob.size < _PLACEHOLDER_BYTES and (is_headerless(media) or not blob.type):
        return f"The data is too short to be {_KIND_LABELS[media.kind]}. It is probably a placeholder."
    if is_headerless(media):
        return ""
    if blob.type.startswith("image/"):
        return _get_image_download_reason(blob)
    if blob.type in _UNPLAYABLE:
        return f"Most browsers cannot play {_UNPLAYABLE[blob.type]}."
    if blob.type == TEXT and not _can_be_text(media):
        return f"The data is text, not {_KIND_LABELS[media.kind]}. It is probably a placeholder."
    if blob.type in ("", "application/zip"):
        return _get_unknown_type_reason(media)
    return ""


def _get_image_download_reason(blob: Blob) -> str:
    if blob.type == "image/heic" and not find_spec("pillow_heif"):
        return "Showing HEIC needs Turnview's “heic” extra."
    if not blob.width or not blob.height:
        # A HEIC that was imported before the extra was installed has not been measured.
        return "" if blob.type == "image/heic" else "The image is damaged or cut off."
    if blob.width * blob.height > MAX_PIXELS:
        return f"At {blob.width:,} × {blob.height:,}, it is over the limit of {MAX_PIXELS // 10**6} megapixels."
    return ""


def _get_unknown_type_reason(media: Media) -> str:
    if media.kind == "document":
        return "There is no preview for this kind of document."
    return f"The data is not {_KIND_LABELS[media.kind]} in any format that Turnview knows."


def _can_be_text(media: Media) -> bool:
    return media.kind == "document" or normalize_mime_type(media.mime_type).startswith(("text/", "image/svg"))


def _is_table(media: Media) -> bool:
    name = (media.name or "").lower()
    return normalize_mime_type(media.mime_type) in _TABLE_MIME_TYPES or name.endswith((".csv", ".tsv"))
