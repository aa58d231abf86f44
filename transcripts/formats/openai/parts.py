"""The content parts, citations and token counts that OpenAI's two APIs share."""

from transcripts.content.serialization.values import Warn
from transcripts.content.types import Annotation, Json, JsonObject, Media, Text
from transcripts.content.usage import Usage
from transcripts.formats.common.fields import (
    as_count,
    as_object,
    as_objects,
    as_string,
    build_media_block,
    convert_to_byte_offsets,
    get_unknown_fields,
)
from transcripts.formats.common.typed_parts import PartParser, get_type_name, parse_text_part

_CITATION_KINDS = {"url_citation": "url", "file_citation": "file", "container_file_citation": "file"}
_CITATION_FIELDS = {"url": "url", "title": "title", "filename": "fileName", "file_id": "source"}
_CITATION_KEYS = frozenset({"type", "start_index", "end_index", "index", *_CITATION_FIELDS})


def parse_usage(raw: Json) -> Usage | None:
    """Parse a Chat, Responses or Codex usage object."""
    if type(raw) is not dict:
        return None
    counts = dict(raw)
    for name in ("prompt", "completion", "input", "output"):
        counts |= as_object(raw.get(f"{name}_tokens_details"))
    input = _get_count(raw, "prompt_tokens", "input_tokens")
    output = _get_count(raw, "completion_tokens", "output_tokens")
    thought = _get_count(counts, "reasoning_tokens", "reasoning_output_tokens")
    # Output includes reasoning tokens, unless `total_tokens` counts them separately, as xAI's does.
    if _get_count(raw, "total_tokens") != input + output + thought:
        output = max(output - thought, 0)
    cached = _get_count(counts, "cached_tokens", "cached_input_tokens", "prompt_cache_hit_tokens")
    written = _get_count(counts, "cache_write_tokens", "cache_write_input_tokens", "cache_creation_input_tokens")
    usage = Usage(input, output, thought, cached=cached, cache_written=written)
    return (
        usage.itemize_units(_count_media_tokens(raw)) if "audio_tokens" in counts or "image_tokens" in counts else usage
    )


def _count_media_tokens(raw: JsonObject) -> dict[str, int]:
    details = {
        "input": as_object(raw.get("prompt_tokens_details") or raw.get("input_tokens_details")),
        "output": as_object(raw.get("completion_tokens_details") or raw.get("output_tokens_details")),
    }
    kinds = ("audio", "image")
    return {f"{unit}_{kind}": _get_count(details[unit], f"{kind}_tokens") for unit in details for kind in kinds}


def _get_count(counts: JsonObject, *names: str) -> int:
    for name in names:
        if name in counts and (count := as_count(counts[name])):
            return count
    return 0


def parse_annotations(text: str, raw: Json) -> list[Annotation]:
    """Chat nests an annotation's fields under its type, and Responses does not. Both count characters."""
    annotations = [
        _parse_annotation(get_type_name(item), as_object(item.get(get_type_name(item))) or item)
        for item in as_objects(raw)
    ]
    return convert_to_byte_offsets(text, annotations)


def _parse_annotation(name: str, raw: JsonObject) -> Annotation:
    start, end = (as_count(raw.get(key, raw.get("index"))) for key in ("start_index", "end_index"))
    fields = {field: raw[key] for key, field in _CITATION_FIELDS.items() if as_string(raw.get(key))}
    kind = _CITATION_KINDS.get(name, name or "source")
    return Annotation(kind, start, end, fields, get_unknown_fields(raw, _CITATION_KEYS))


def _parse_output_text(part: JsonObject, location: str, warn: Warn) -> Text | None:
    text = parse_text_part(part, location, warn)
    if text and text.extra:
        text.annotations = parse_annotations(text.text, text.extra.pop("annotations", None))
        text.extra = {key: value for key, value in text.extra.items() if value != []} or None
    return text


def _parse_refusal(part: JsonObject, location: str, warn: Warn) -> Text | None:
    return Text(part["refusal"]) if type(part.get("refusal")) is str else None


def _parse_image(part: JsonObject, location: str, warn: Warn) -> Media | None:
    source = as_object(part.get("image_url")) or part
    uri = as_string(source.get("url") or source.get("image_url") or source.get("file_id"))
    if not uri:
        return None
    media = build_media_block(None, uri=uri, location=location, warn=warn, kind="image")
    if source.get("detail") in ("low", "high"):
        media.resolution = source["detail"]
    return media


def parse_audio(source: JsonObject, location: str, warn: Warn) -> Media:
    """An assistant's audio has no `format`, and has only an `id` when it is sent back in a request."""
    audio_format = as_string(source.get("format"))
    mime_type = f"audio/{audio_format}" if audio_format else None
    uri = None if source.get("data") else source.get("id")
    return build_media_block(mime_type, data=source.get("data"), uri=uri, location=location, warn=warn, kind="audio")


def _parse_input_audio(part: JsonObject, location: str, warn: Warn) -> Media | None:
    source = as_object(part.get("input_audio")) or part
    return parse_audio(source, location, warn) if "data" in source else None


def _parse_file(part: JsonObject, location: str, warn: Warn) -> Media | None:
    source = as_object(part.get("file")) or part
    data, uri = source.get("file_data"), source.get("file_url") or source.get("file_id")
    if data is None and uri is None:
        return None
    media = build_media_block(None, data=data, uri=uri, location=location, warn=warn)
    media.name = as_string(source.get("filename"))
    return media


PART_PARSERS: dict[str, PartParser] = {
    "text": parse_text_part,
    "input_text": parse_text_part,
    "summary_text": parse_text_part,
    "reasoning_text": parse_text_part,
    "output_text": _parse_output_text,
    "refusal": _parse_refusal,
    "image_url": _parse_image,
    "input_image": _parse_image,
    "computer_screenshot": _parse_image,
    "input_audio": _parse_input_audio,
    "file": _parse_file,
    "input_file": _parse_file,
}
