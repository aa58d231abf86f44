"""Anthropic's content blocks."""

from itertools import groupby

from msgspec.structs import replace

from transcripts.content.serialization.values import Warn
from transcripts.content.types import (
    Annotation,
    Blob,
    Block,
    Json,
    JsonObject,
    Media,
    MediaKind,
    Text,
    Thought,
    ToolCall,
    ToolResult,
    Unknown,
)
from transcripts.formats.common.fields import (
    as_count,
    as_object,
    as_objects,
    as_string,
    build_media_block,
    encode_utf8,
    get_unknown_fields,
)
from transcripts.formats.common.tool_changes import describe_tool_change
from transcripts.formats.common.typed_parts import (
    PartParser,
    build_thought,
    get_type_name,
    parse_result_content,
    parse_text_part,
    parse_typed_content,
)

_CALL_KEYS = frozenset({"type", "id", "name", "input", "server_name"})
_RESULT_KEYS = frozenset({"type", "tool_use_id", "content", "is_error"})
_CITATION_FIELDS = {"url": "url", "title": "title", "document_title": "fileName", "source": "source"}
_CODE_TOOLS = {"code_execution": ("code", "python"), "bash_code_execution": ("command", "bash")}


def merge_cited_text(blocks: list[Block]) -> list[Block]:
    """Merge adjacent `Text` blocks, which the API splits at each citation, even inside a Markdown list or table."""
    if len(blocks) < 2 or not any(type(block) is Text and block.annotations for block in blocks):
        return blocks
    merged: list[Block] = []
    for is_text, group in groupby(blocks, _is_answer_text):
        grouped = list(group)
        merged += [_merge_texts([block for block in grouped if type(block) is Text])] if is_text else grouped
    return merged


def _is_answer_text(block: Block) -> bool:
    """A compaction summary is also a `Text`, with its block type in `extra`."""
    return type(block) is Text and "type" not in (block.extra or ())


def _merge_texts(texts: list[Text]) -> Text:
    annotations, offset = [], 0
    for text in texts:
        for annotation in text.annotations:
            end = None if annotation.end is None else annotation.end + offset
            annotations.append(replace(annotation, start=(annotation.start or 0) + offset, end=end))
        offset += len(encode_utf8(text.text))
    extra = {key: value for text in texts for key, value in (text.extra or {}).items()}
    return Text("".join(text.text for text in texts), annotations, extra=extra or None)


def _parse_cited_text(part: JsonObject, location: str, warn: Warn) -> Text | None:
    text = parse_text_part(part, location, warn)
    if text and text.extra and (citations := as_objects(text.extra.get("citations"))):
        byte_length = len(encode_utf8(text.text))
        text.annotations = [_parse_citation(raw, byte_length) for raw in citations]
        text.extra = get_unknown_fields(text.extra, {"citations"})
    return text


def _parse_citation(raw: JsonObject, byte_length: int) -> Annotation:
    """Return an annotation that covers the whole block. Any offsets in `raw` refer to the cited source."""
    fields = {name: raw[key] for key, name in _CITATION_FIELDS.items() if as_string(raw.get(key))}
    kind = "url" if "url" in fields else "source" if "source" in fields else "file"
    if page := as_count(raw.get("start_page_number")):
        fields["pageNumber"] = page
    if kind == "file":
        fields.setdefault("fileName", f"Document {(as_count(raw.get('document_index')) or 0) + 1}")
    return Annotation(kind, 0, byte_length, fields, get_unknown_fields(raw, _CITATION_FIELDS))


def _parse_thinking(part: JsonObject, location: str, warn: Warn) -> Thought:
    body = part.get("thinking")
    if type(body) is list:  # Mistral's variant
        return Thought(parse_typed_content(body, {"text": parse_text_part}, f"{location}.thinking", warn))
    return build_thought(body, part.get("signature") or part.get("data"))


def _parse_media(part: JsonObject, location: str, warn: Warn) -> Media | None:
    source = as_object(part.get("source"))
    kind: MediaKind = "image" if part["type"] == "image" else "document"
    data, uri = source.get("data"), source.get("url") or source.get("file_id")
    extra = get_unknown_fields(part, {"type", "source", "title"})
    if get_type_name(source) in ("text", "content"):
        media = _parse_text_document(source, location, warn)
    elif data is None and uri is None:
        return None
    else:
        media = build_media_block(source.get("media_type"), data=data, uri=uri, location=location, warn=warn, kind=kind)
    media.name, media.extra = as_string(part.get("title")), {**(extra or {}), **(media.extra or {})} or None
    return media


def _parse_text_document(source: JsonObject, location: str, warn: Warn) -> Media:
    """Parse a document whose `source` is plain text or content blocks instead of base64."""
    content = source.get("data", source.get("content"))
    parts = parse_typed_content(content, {"text": parse_text_part}, f"{location}.source", warn)
    texts = [part.text for part in parts if type(part) is Text]
    data = "\n\n".join(texts).encode(errors="replace")
    extra = {"source": source} if len(texts) < len(parts) else None
    return Media("document", as_string(source.get("media_type")) or "text/plain", Blob.from_bytes(data), extra=extra)


def _parse_search_result(part: JsonObject, location: str, warn: Warn) -> Text | None:
    """Parse a search result that the client supplies, as its text with a citation of its source."""
    parts = parse_typed_content(part.get("content"), {"text": parse_text_part}, f"{location}.content", warn)
    texts, source = [block.text for block in parts if type(block) is Text], as_string(part.get("source"))
    if source is None or len(texts) < len(parts):
        return None
    title, kind = as_string(part.get("title")), "url" if source.startswith(("http://", "https://")) else "source"
    text = "\n\n".join(texts) or title or source
    citation = Annotation(kind, 0, len(encode_utf8(text)), {kind: source} | ({"title": title} if title else {}))
    return Text(text, [citation], extra=get_unknown_fields(part, {"content", "source", "title"}))


def _parse_container_upload(part: JsonObject, location: str, warn: Warn) -> Media | None:
    file_id = as_string(part.get("file_id"))
    return Media("document", uri=file_id, extra=get_unknown_fields(part, {"file_id"})) if file_id else None


def _parse_compaction(part: JsonObject, location: str, warn: Warn) -> Text | Unknown:
    """Parse the summary that replaces the earlier history. `content` is null if the server produced none."""
    if not (summary := as_string(part.get("content"))):
        return Unknown(part)
    extra = get_unknown_fields(part, {"content", "signature"})
    return Text(summary, signature=as_string(part.get("signature")), extra=extra)


def _parse_tool_change(part: JsonObject, location: str, warn: Warn) -> Text | None:
    tool = as_object(part.get("tool"))
    verb = "added" if part["type"] == "tool_addition" else "removed"
    return describe_tool_change(verb, [as_object(tool.get("definition")) or tool], part) if tool else None


def _parse_call(part: JsonObject, location: str, warn: Warn) -> ToolCall | None:
    name = part.get("name")
    if type(name) is not str:
        return None
    return ToolCall(as_string(part.get("id")), part.get("input"), name=name, extra=get_unknown_fields(part, _CALL_KEYS))


def _parse_server_call(part: JsonObject, location: str, warn: Warn) -> ToolCall | None:
    call = _parse_call(part, location, warn)
    if call is None:
        return None
    call.server = as_string(part.get("server_name"))
    call.tool = _get_tool_kind("mcp" if part["type"] == "mcp_tool_use" else call.label)
    if call.tool == "code_execution" and call.name in _CODE_TOOLS:
        key, language = _CODE_TOOLS[call.name]
        if key in (arguments := as_object(call.arguments)):
            other_arguments = get_unknown_fields(arguments, {key}) or {}
            call.arguments = {"code": arguments[key], "language": language, **other_arguments}
    return call


def _get_tool_kind(name: str) -> str:
    if name in _CODE_TOOLS:
        return "code_execution"
    return "mcp_server_tool" if name == "mcp" else name.partition("_tool")[0] or "server_tool"


def _parse_tool_result(part: JsonObject, location: str, warn: Warn) -> ToolResult:
    call_id = part.get("tool_use_id")
    result = parse_result_content(call_id, part.get("content"), PART_PARSERS, f"{location}.content", warn)
    result.extra = get_unknown_fields(part, _RESULT_KEYS)
    if type(is_error := part.get("is_error")) is bool:
        result.is_error = is_error
    elif (status := part.get("status")) == "running":  # more results follow for the same call
        result.details = {"willContinue": True}
    elif status in ("completed", "failed"):
        result.is_error = status == "failed"
    return result


def _parse_server_result(part: JsonObject, location: str, warn: Warn) -> ToolResult:
    result = _parse_tool_result(part, location, warn)
    result.tool = _get_tool_kind(part["type"].removesuffix("_tool_result"))
    content = as_object(result.value)
    if get_type_name(content).endswith("_error") or content.get("return_code"):
        result.is_error = True
    if type(content.get("stdout")) is str:
        result.value = "\n".join(filter(None, (content["stdout"], as_string(content.get("stderr")))))
        _store_extra_content(result, get_unknown_fields(content, {"stdout", "stderr"}))
    elif get_type_name(content.get("content")) == "document":
        result.value = None
        result.parts = parse_typed_content(content["content"], PART_PARSERS, f"{location}.content.content", warn)
        _store_extra_content(result, get_unknown_fields(content, {"content"}))
    elif get_type_name(content) == "advisor_result" and type(content.get("text")) is str:
        result.value = content["text"]
        _store_extra_content(result, get_unknown_fields(content, {"text"}))
    elif result.tool == "web_search" and (hits := as_objects(result.value)):
        result.value = [get_unknown_fields(hit, {"type", "encrypted_content"}) for hit in hits]
        _store_extra_content(result, [{"encrypted_content": hit.get("encrypted_content")} for hit in hits])
    return result


def _store_extra_content(result: ToolResult, content: Json) -> None:
    """Store the undisplayed `content` of a result in `result.extra`, for export."""
    result.extra = {**(result.extra or {}), "content": content}


PART_PARSERS: dict[str, PartParser] = {
    "text": _parse_cited_text,
    "thinking": _parse_thinking,
    "redacted_thinking": _parse_thinking,
    "image": _parse_media,
    "document": _parse_media,
    "search_result": _parse_search_result,
    "container_upload": _parse_container_upload,
    "compaction": _parse_compaction,
    "tool_addition": _parse_tool_change,
    "tool_removal": _parse_tool_change,
    "tool_use": _parse_call,
    "tool_result": _parse_tool_result,
    "server_tool_use": _parse_server_call,
    "mcp_tool_use": _parse_server_call,
    "*_tool_result": _parse_server_result,
}
