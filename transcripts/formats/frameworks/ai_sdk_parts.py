"""The parts of the AI SDK's messages. `args`, `result` and `tool-invocation` are the spellings of version 4."""

import re

from transcripts.content.serialization.values import Warn
from transcripts.content.types import (
    Annotation,
    Blob,
    Block,
    Json,
    JsonObject,
    Media,
    MediaKind,
    Message,
    Role,
    Text,
    Thought,
    ToolCall,
    ToolResult,
    Unknown,
)
from transcripts.formats.common.byte_arrays import encode_byte_array
from transcripts.formats.common.fields import (
    as_object,
    as_string,
    build_media_block,
    get_unknown_fields,
    parse_arguments,
)
from transcripts.formats.common.typed_parts import (
    PartParser,
    build_thought,
    get_type_name,
    parse_text_part,
    parse_typed_content,
    parse_typed_part,
)

_TOOL_KEYS = frozenset(
    {"type", "toolCallId", "toolName", "input", "args", "output", "result", "isError", "errorText", "state"}
)
_OUTPUT_TYPES = frozenset({"text", "json", "error-text", "error-json", "content", "execution-denied"})
_MEDIA_TYPES = ("image", "file", "media", "reasoning-file", "file-data", "file-url", "file-id", "file-reference")
_IMAGE_TYPES = ("image-data", "image-url", "image-file-id", "image-file-reference")
_SOURCE_KEYS = ("data", "image", "url", "fileId", "reference", "providerReference")
_SIGNATURE_KEYS = ("signature", "thoughtSignature", "redactedData", "reasoningEncryptedContent")
_URL_SCHEME = re.compile(r"[a-zA-Z][\w+.-]{0,20}:")
_DENIED_TEXT = "The call was denied."


def _get_signature(part: JsonObject) -> str | None:
    providers = part.get("providerOptions") or part.get("providerMetadata") or part.get("callProviderMetadata")
    if not providers:
        return as_string(part.get("signature"))
    values = (as_object(fields).get(key) for fields in as_object(providers).values() for key in _SIGNATURE_KEYS)
    return next(filter(None, map(as_string, values)), None)


def _parse_reasoning(part: JsonObject, location: str, warn: Warn) -> Thought:
    return build_thought(part.get("text") or part.get("reasoning"), _get_signature(part) or part.get("data"))


def _parse_media(part: JsonObject, location: str, warn: Warn) -> Media | None:
    source = _get_media_source(part)
    mime = as_string(part.get("mediaType") or part.get("mimeType"))
    kind: MediaKind = "image" if part["type"].startswith("image") else "document"
    if type(text := as_object(part.get("data")).get("text")) is str:
        media = Media(kind, mime, Blob.from_bytes(text.encode(errors="replace")))
    elif type(source) is dict:  # file ids by provider
        media = build_media_block(mime, uri=next(iter(source.values())), location=location, warn=warn, kind=kind)
    elif type(source) is not str:
        return None
    elif "url" in part or "fileId" in part or _URL_SCHEME.match(source):
        media = build_media_block(mime, uri=source, location=location, warn=warn, kind=kind)
    else:
        media = build_media_block(mime, data=source, location=location, warn=warn, kind=kind)
    media.name = as_string(part.get("filename"))
    return media


def _get_media_source(part: JsonObject) -> Json:
    source = encode_byte_array(next(filter(None, map(part.get, _SOURCE_KEYS)), None))
    return _get_media_source(source) if get_type_name(source) else source


def _parse_call(part: JsonObject, location: str, warn: Warn) -> Block | None:
    if "result" in part:  # assistant-ui's part, which is not read
        return Unknown(part)
    name = part.get("toolName")
    return _build_call(name, part) if type(name) is str else None


def _build_call(name: str, part: JsonObject) -> ToolCall:
    arguments = parse_arguments(part.get("input", part.get("args", part.get("rawInput"))))
    call = ToolCall(as_string(part.get("toolCallId")), arguments, name=name, extra=get_unknown_fields(part, _TOOL_KEYS))
    if call.extra:
        call.signature = _get_signature(part)
        call.tool = "server_tool" if part.get("providerExecuted") else "function"
    return call


def _parse_result(part: JsonObject, location: str, warn: Warn) -> ToolResult:
    output: Json = part.get("output", part.get("result"))
    result = ToolResult(as_string(part.get("toolCallId")), output, name=as_string(part.get("toolName")))
    result.is_error, result.extra = part.get("isError") is True or None, get_unknown_fields(part, _TOOL_KEYS)
    if "output" not in part or (kind := get_type_name(output)) not in _OUTPUT_TYPES:
        return result
    if kind == "content":
        result.value = None
        result.parts = parse_typed_content(output.get("value"), PART_PARSERS, f"{location}.output.value", warn)
    elif kind == "execution-denied":
        result.value, result.is_error = output.get("reason") or _DENIED_TEXT, True
    else:
        result.value, result.is_error = output.get("value"), kind.startswith("error") or None
    return result


def _parse_source(part: JsonObject, location: str, warn: Warn) -> Text | None:
    """Parse a source that the response lists without citing a range of its text."""
    source = as_object(part.get("source")) or part
    names = {"url": "url", "title": "title", "filename": "fileName"}
    fields = {name: source[key] for key, name in names.items() if as_string(source.get(key))}
    if not fields:
        return None
    text = fields.get("title") or next(iter(fields.values()))
    citation = Annotation("url" if "url" in fields else "file", 0, len(text.encode(errors="replace")), fields)
    return Text(text, [citation], extra={"type": part["type"]})


class UiPartParser:
    """Splits a `UIMessage`, which contains all the steps of a turn and their tool results, into messages."""

    def __init__(self, role: Role, warn: Warn) -> None:
        self._role, self._warn = role, warn
        self._messages: list[Message] = []
        self._blocks: list[Block] = []
        self._results: list[Block] = []  # of the current step's client tools

    def parse_parts(self, parts: list[Json], location: str) -> list[Message]:
        for index, part in enumerate(parts):
            name = get_type_name(part)
            if name == "step-start":
                self._end_step()
            elif name == "dynamic-tool" or name.startswith("tool-"):
                self._add_invocation(name.removeprefix("tool-"), as_object(part.get("toolInvocation")) or part)
            else:
                if self._results and name in ("text", "reasoning"):  # applications often omit `step-start`
                    self._end_step()
                self._blocks.append(parse_typed_part(part, PART_PARSERS, f"{location}[{index}]", self._warn))
        self._end_step()
        return self._messages or [Message(self._role)]

    def _add_invocation(self, name: str, part: JsonObject) -> None:
        call = _build_call(as_string(part.get("toolName")) or name, part)
        self._blocks.append(call)
        result = ToolResult(call.id, tool=call.tool, name=call.name)
        match part.get("state"):
            case "output-available" | "result":
                result.value = part.get("output", part.get("result"))
                result.details = {"willContinue": True} if part.get("preliminary") else None
            case "output-error":
                result.value, result.is_error = part.get("errorText"), True
            case "output-denied":
                result.value, result.is_error = as_object(part.get("approval")).get("reason") or _DENIED_TEXT, True
            case _:
                return
        (self._blocks if call.is_builtin else self._results).append(result)

    def _end_step(self) -> None:
        if self._blocks:
            self._messages.append(Message(self._role, self._blocks))
        if self._results:
            self._messages.append(Message("tool", self._results))
        self._blocks, self._results = [], []


PART_PARSERS: dict[str, PartParser] = {
    "text": parse_text_part,
    "reasoning": _parse_reasoning,
    "redacted-reasoning": _parse_reasoning,
    "tool-call": _parse_call,
    "tool-result": _parse_result,
    **dict.fromkeys(_MEDIA_TYPES + _IMAGE_TYPES, _parse_media),
    **dict.fromkeys(("source", "source-url", "source-document"), _parse_source),
}
