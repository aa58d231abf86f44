"""Builds the template context of image, audio, video and document blocks."""

from functools import partial
from typing import Any

from transcripts.content.text import truncate_line
from transcripts.content.types import Media
from transcripts.media import documents
from transcripts.media.presentation import get_download_reason, get_presentation
from viewer.rendering.context import RenderContext
from viewer.rendering.text import build_annotation_context, resolve_sources


def build_media_context(media: Media, context: RenderContext) -> dict[str, Any]:
    sources = resolve_sources(annotation for annotation in media.annotations if annotation.is_citation)
    values = _build_blob_context(media, context) if media.blob else {"unavailable_reason": _describe_absence(media)}
    return {**values, **build_annotation_context(media.annotations, sources, context), "labels": _build_labels(media)}


def _build_blob_context(media: Media, context: RenderContext) -> dict[str, Any]:
    presentation = get_presentation(media)
    # The URLs are lazy, since in an HTML export each one embeds the whole file.
    values: dict[str, Any] = {
        rendition: partial(context.media_source.get_url, context.position, media, rendition)
        for rendition in ("original", "preview", "playable")
    }
    if presentation == "text":
        values["text"] = documents.decode_text(_read_prefix(media, context))
    elif presentation == "table":
        values["rows"] = _parse_table_rows(_read_prefix(media, context), context)
    elif presentation == "download":
        values["unavailable_reason"] = get_download_reason(media)
    return values | {"presentation": presentation}


def _read_prefix(media: Media, context: RenderContext) -> bytes:
    data = context.media_source.read_bytes(media, context.limits.text_length or -1)
    context.is_truncated |= bool(media.blob and len(data) < media.blob.size)
    return data


def _parse_table_rows(data: bytes, context: RenderContext) -> list[list[str]]:
    max_rows = context.limits.line_count or len(data)
    rows = documents.parse_table(data, max_rows + 1)
    context.is_truncated |= len(rows) > max_rows
    return rows[:max_rows]


def _describe_absence(media: Media) -> str:
    if media.undecodable:
        return f"Its data is not base64: {truncate_line(media.undecodable, 80)}"
    if not media.uri:
        return "The transcript holds no data for it."
    if media.uri.startswith(("gs://", "https://generativelanguage.googleapis.com/")):
        return "The transcript holds only its address, which needs Google credentials."
    return "The transcript holds only its address. Nothing is fetched unless you open it."


def _build_labels(media: Media) -> list[str]:
    blob = media.blob
    labels = (
        media.mime_type or (blob and blob.type),
        blob and blob.width and f"{blob.width} × {blob.height}",
        media.resolution and f"{media.resolution.replace('_', ' ')} resolution",
        media.sample_rate and f"{media.sample_rate} Hz",
        media.channels and {1: "mono", 2: "stereo"}.get(media.channels, f"{media.channels} channels"),
        media.signature and "signed",
    )
    return [truncate_line(label) for label in labels if label]
