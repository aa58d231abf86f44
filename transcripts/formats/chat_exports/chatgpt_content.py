"""The content types of a ChatGPT message."""

from transcripts.content.serialization.values import Warn
from transcripts.content.types import Annotation, Block, Json, JsonObject, Media, MediaKind, Text, Thought, Unknown
from transcripts.formats.common.fields import as_list, as_object, as_objects, as_string, build_media_block
from transcripts.formats.openai.parts import parse_annotations

# A content type -> its fields that contain text, in display order.
_TEXT_FIELDS: dict[str | None, tuple[str, ...]] = {
    "code": ("text",),
    "execution_output": ("text",),
    "system_error": ("name", "text"),
    "tether_browsing_display": ("summary", "result"),
    "tether_quote": ("title", "url", "text"),
    "sonic_webpage": ("title", "url", "text"),
    "user_editable_context": ("user_profile", "user_instructions"),
    "model_editable_context": ("model_set_context", "repo_summary"),
}
_MEDIA_KINDS: dict[str | None, MediaKind] = {"image_asset_pointer": "image", "audio_asset_pointer": "audio"}


def parse_content(content: JsonObject, metadata: JsonObject, location: str, warn: Warn) -> list[Block]:
    kind = as_string(content.get("content_type"))
    if kind in ("text", "multimodal_text"):
        blocks = [_parse_part(part, location, warn) for part in as_list(content.get("parts")) if part]
        if not metadata:
            return blocks
        if len(blocks) == 1 and type(blocks[0]) is Text:
            blocks[0].annotations = _parse_citations(blocks[0].text, metadata)
        return _parse_attachments(metadata) + blocks
    if kind in ("thoughts", "reasoning_recap"):
        texts = [
            _join_fields(item, ("summary", "content")) for item in as_objects(content.get("thoughts")) or [content]
        ]
        return [Thought([Text(text) for text in texts if text])]
    if kind in _TEXT_FIELDS:
        return [Text(text)] if (text := _join_fields(content, _TEXT_FIELDS[kind])) else []
    return [Unknown(content)] if content else []


def _join_fields(raw: JsonObject, keys: tuple[str, ...]) -> str:
    return "\n\n".join([text for key in keys if type(text := raw.get(key)) is str and text])


def _parse_part(raw: Json, location: str, warn: Warn) -> Block:
    if type(raw) is str:
        return Text(raw)
    part = as_object(raw)
    if kind := _MEDIA_KINDS.get(as_string(part.get("content_type"))):
        data = part.get("data")  # set by `decode_archive`
        uri = None if data else part.get("asset_pointer")
        return build_media_block(None, data=data, uri=uri, location=location, warn=warn, kind=kind)
    return Text(part["text"]) if type(part.get("text")) is str else Unknown(raw)


def _parse_attachments(metadata: JsonObject) -> list[Block]:
    """Return the attached documents. An attached image is also a part of the content."""
    return [
        Media("document", mime or None, uri=as_string(item.get("id")), name=as_string(item.get("name")))
        for item in as_objects(metadata.get("attachments"))
        if not (mime := as_string(item.get("mime_type") or item.get("mimeType")) or "").startswith("image/")
    ]


def _parse_citations(text: str, metadata: JsonObject) -> list[Annotation]:
    """Exports have `citations`, the newer `content_references`, or both."""
    citations = [
        _convert_citation(source, reference.get("start_idx"), reference.get("end_idx"))
        for reference in as_objects(metadata.get("content_references"))
        if reference.get("type") != "sources_footnote"  # repeats the other references
        for source in as_objects(reference.get("items")) or [reference]
        if source.get("url")
    ] or [
        _convert_citation(source, citation.get("start_ix"), citation.get("end_ix"))
        for citation in as_objects(metadata.get("citations"))
        if (source := as_object(citation.get("metadata"))).get("url")
    ]
    return parse_annotations(text, citations) if citations else []


def _convert_citation(source: JsonObject, start: Json, end: Json) -> JsonObject:
    """Return a citation in the spelling of OpenAI's API."""
    return {
        "type": "url_citation",
        "url": source["url"],
        "title": source.get("title"),
        "start_index": start,
        "end_index": end,
    }
