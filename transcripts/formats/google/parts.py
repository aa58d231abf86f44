"""Parses Content and Part objects. A Part has no type tag: the field that is set determines its kind."""

import re
from collections.abc import Callable

from transcripts.content.serialization.values import Warn
from transcripts.content.types import (
    Block,
    Json,
    JsonObject,
    Media,
    Message,
    Role,
    Text,
    Thought,
    ToolCall,
    ToolResult,
    Unknown,
)
from transcripts.formats.common.fields import (
    as_count,
    as_objects,
    as_string,
    build_media_block,
    expand_key_variants,
    get_field,
    parse_arguments,
)
from transcripts.formats.google.keys import normalize_fields

_ROLES: dict[str | None, Role] = {"model": "model", "assistant": "model", "system": "system"}
_SAMPLE_RATE = re.compile(r"rate=(\d{1,7})")
_TOOL_KINDS = {
    "google_search_web": ("google_search", {"searchType": "web_search"}),
    "google_search_image": ("google_search", {"searchType": "image_search"}),
    "media_processing": ("processing", {}),
}


def is_content(value: Json) -> bool:
    """Whether the value is a Content. OpenTelemetry's messages have `parts` too, but each has a `type`."""
    if type(value) is not dict or type(value.get("parts")) not in (list, dict, str):
        return False
    parts = ensure_list(value["parts"])
    return not (parts and type(parts[0]) is dict and "type" in parts[0])


def is_part(value: Json) -> bool:
    return type(value) is dict and "type" not in value and not _PART_KEYS.isdisjoint(value)


def is_part_list(value: Json) -> bool:
    """Whether `value` is a list of Parts saved without their Content. `text` is a common key, so no other may occur."""
    return type(value) is list and bool(value) and all(map(_is_bare_part, value))


def _is_bare_part(value: Json) -> bool:
    if type(value) is not dict or not value.keys() <= _BARE_PART_KEYS:
        return False
    payloads = [item for key, item in normalize_fields(value).items() if key in _PAYLOAD_PARSERS]
    # The union's `toolCall` has the same key as a Part's, but no `toolType`.
    if (tool_call := get_field(value, "toolCall")) is not None:
        return get_field(tool_call, "toolType") is not None
    return type(value.get("text")) is str or any(type(payload) is dict for payload in payloads)


def ensure_list(value: Json) -> list[Json]:
    """Wrap a single `value` in a list, since the SDKs accept one item wherever they accept a list."""
    if type(value) is list:
        return value
    return [] if value is None else [value]


def parse_content(raw: Json, location: str, warn: Warn) -> Message:
    fields = normalize_fields(raw)
    if "role" not in fields and "parts" not in fields:
        return Message("user", parse_parts(raw, location, warn))
    role = _ROLES.get(as_string(fields.pop("role", None)), "user")
    blocks = parse_parts(fields.pop("parts", None), f"{location}.parts", warn)
    return Message("tool" if has_only_function_results(blocks) else role, blocks, extra=fields or None)


def parse_contents(contents: Json, location: str, warn: Warn) -> list[Message]:
    """Return one message per Content, since the ordering and signature rules depend on those boundaries."""
    items = ensure_list(contents)
    if items and all(type(item) is str or is_part(item) for item in items):
        return [parse_content(items, location, warn)]
    return [parse_content(item, f"{location}[{index}]", warn) for index, item in enumerate(items)]


def parse_system_instruction(raw: Json, location: str, warn: Warn) -> list[Message]:
    """Return a list of at most one system message. The Content's own `role`, which may be `user`, is ignored."""
    blocks = parse_content(raw, location, warn).blocks
    return [Message("system", blocks)] if blocks else []


def has_only_function_results(blocks: list[Block]) -> bool:
    for block in blocks:
        if type(block) is not ToolResult or block.is_builtin:
            return False
    return bool(blocks)


def parse_parts(parts: Json, location: str, warn: Warn) -> list[Block]:
    blocks: list[Block] = []
    for index, raw in enumerate(ensure_list(parts)):
        text = raw.get("text") if type(raw) is dict and len(raw) == 1 else raw
        if type(text) is str:
            if text:
                blocks.append(Text(text))
        elif (block := parse_part(raw, f"{location}[{index}]", warn)) and not _merge_empty_block(block, blocks):
            blocks.append(block)
            if type(block) is Media and block.extra and (transcription := _pop_transcription(block.extra)):
                blocks.append(Text(transcription))
    return blocks


def _merge_empty_block(block: Block, previous_blocks: list[Block]) -> bool:
    """Return whether `block` is empty and can be dropped, moving its signature to a previous block of its type."""
    is_empty = (type(block) is Text and not block.text) or (type(block) is Thought and not block.summary)
    if not is_empty or isinstance(block, Unknown) or block.extra:
        return False
    if block.signature is None:
        return True
    previous = previous_blocks[-1] if previous_blocks else None
    if isinstance(previous, Text | Thought) and type(previous) is type(block) and previous.signature is None:
        previous.signature = block.signature
        return True
    return False


def parse_part(raw: Json, location: str, warn: Warn) -> Block:
    if type(raw) is not dict:
        _warn_wrong_type("a part", location, warn)
        return Unknown(raw)
    fields = normalize_fields(raw)
    signature = fields.pop("thoughtSignature") if type(fields.get("thoughtSignature")) is str else None
    is_thought = fields.pop("thought", False) is True
    if (block := _pop_payload(fields, location, warn)) is None:
        return Unknown(raw)
    if type(block) is Media:
        block.resolution = _pop_resolution(fields)
    block.extra = fields or None
    if is_thought and isinstance(block, Text | Media):
        is_blank = type(block) is Text and not block.text and not fields
        return Thought([] if is_blank else [block], signature=signature)
    block.signature = signature
    return block


def _pop_payload(fields: JsonObject, location: str, warn: Warn) -> Text | Media | ToolCall | ToolResult | None:
    """Pop and parse the payload of a Part's `fields`. Return None if it is unknown or malformed."""
    for key in fields:
        if parse := _PAYLOAD_PARSERS.get(key):
            payload = fields.pop(key)
            if fields and fields.get("text") == "":
                del fields["text"]
            if fields and not _PART_KEYS.isdisjoint(fields):
                warn(location, "The part has more than one kind of content.")
            if type(payload) is dict:
                return parse(normalize_fields(payload), location, warn)
            _warn_wrong_type(key, location, warn)
            return None
    if not fields.get("text") and (transcription := _pop_transcription(fields)):
        fields.pop("text", None)
        return Text(transcription)
    if "text" not in fields:
        return None if fields else Text("")
    if type(text := fields.pop("text")) is str:
        return Text(text)
    _warn_wrong_type("text", location, warn)
    return None


def _pop_transcription(fields: JsonObject) -> str | None:
    """Pop the text of `audioTranscription`. Its speaker and word times stay in `fields`."""
    if "audioTranscription" not in fields:
        return None
    details = normalize_fields(fields["audioTranscription"])
    words = (as_string(word.get("word")) for word in as_objects(details.get("words")))
    if text := _pop_string(details, "text") or " ".join(filter(None, words)):
        fields["audioTranscription"] = details
    return text or None


def _warn_wrong_type(field_name: str, location: str, warn: Warn) -> None:
    warn(location, f"This is not the right type of value for {field_name}.")


def _pop_resolution(fields: JsonObject) -> str | None:
    level = as_string(get_field(fields.get("mediaResolution"), "level"))
    if level and len(normalize_fields(fields["mediaResolution"])) == 1:
        del fields["mediaResolution"]
    return level.lower().removeprefix("media_resolution_") if level else None


def parse_media(fields: JsonObject, location: str, warn: Warn) -> Media | None:
    if type(fields.get("data", "")) is not str:
        _warn_wrong_type("data", location, warn)
        return None
    media = build_media_block(
        fields.get("mimeType"), data=fields.get("data"), uri=fields.get("fileUri"), location=location, warn=warn
    )
    media.name = as_string(fields.get("displayName"))
    if media.kind == "audio" and (rate := _SAMPLE_RATE.search(media.mime_type or "")):
        media.sample_rate = as_count(rate[1])
    return media


def _pop_string(fields: JsonObject, key: str) -> str | None:
    """Pop `fields[key]` if it is a string. A value of another type stays, to be shown with the details."""
    return fields.pop(key) or None if type(fields.get(key)) is str else None


def _parse_function_call(fields: JsonObject, location: str, warn: Warn) -> ToolCall:
    name, id = _pop_string(fields, "name"), _pop_string(fields, "id")
    arguments = parse_arguments(fields.pop("args", {}))
    if not name:
        warn(location, "The function call has no name.")
    return ToolCall(id, arguments, name=name, details=fields or None)


def _parse_function_response(fields: JsonObject, location: str, warn: Warn) -> ToolResult:
    name, id, value = _pop_string(fields, "name"), _pop_string(fields, "id"), fields.pop("response", None)
    parts = parse_parts(fields.pop("parts"), f"{location}.functionResponse.parts", warn) if "parts" in fields else None
    return ToolResult(id, value, parts or None, name=name, details=fields or None)


def _parse_executable_code(fields: JsonObject, location: str, warn: Warn) -> ToolCall:
    id, arguments = _pop_string(fields, "id"), {"code": _pop_string(fields, "code") or ""}
    if language := _pop_string(fields, "language"):
        arguments["language"] = language.lower()
    return ToolCall(id, arguments, tool="code_execution", details=fields or None)


def _parse_code_result(fields: JsonObject, location: str, warn: Warn) -> ToolResult:
    id, output = _pop_string(fields, "id"), _pop_string(fields, "output") or ""
    has_failed = fields.get("outcome") in ("OUTCOME_FAILED", "OUTCOME_DEADLINE_EXCEEDED")
    if fields.get("outcome") in ("OUTCOME_OK", "OUTCOME_FAILED"):
        del fields["outcome"]
    return ToolResult(id, output, is_error=has_failed or None, tool="code_execution", details=fields or None)


def _pop_tool_kind(fields: JsonObject) -> tuple[str, dict[str, str]]:
    kind = (_pop_string(fields, "toolType") or "tool").lower()
    return _TOOL_KINDS.get(kind, (kind, {}))


def _parse_tool_call(fields: JsonObject, location: str, warn: Warn) -> ToolCall:
    tool, details = _pop_tool_kind(fields)
    id, name, arguments = _pop_string(fields, "id"), _pop_string(fields, "toolName"), fields.pop("args", None)
    return ToolCall(id, arguments, tool=tool, name=name, details=details | fields or None)


def _parse_tool_response(fields: JsonObject, location: str, warn: Warn) -> ToolResult:
    tool, _ = _pop_tool_kind(fields)
    return ToolResult(_pop_string(fields, "id"), fields.pop("response", None), tool=tool, details=fields or None)


_PAYLOAD_PARSERS: dict[str, Callable[[JsonObject, str, Warn], Media | ToolCall | ToolResult | None]] = {
    "inlineData": parse_media,
    "fileData": parse_media,
    "functionCall": _parse_function_call,
    "functionResponse": _parse_function_response,
    "executableCode": _parse_executable_code,
    "codeExecutionResult": _parse_code_result,
    "toolCall": _parse_tool_call,
    "toolResponse": _parse_tool_response,
}
_PART_KEYS = expand_key_variants("text", *_PAYLOAD_PARSERS)
_BARE_PART_KEYS = _PART_KEYS | expand_key_variants(
    *("thought", "thoughtSignature", "mediaResolution", "mediaProcessing", "audioTranscription"),
    *(f"{name}Metadata" for name in ("part", "video", "speech", "document", "spreadsheet", "audio", "image")),
)
