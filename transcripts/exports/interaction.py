"""Exports a transcript as a Gemini Interaction, whose `steps` the `google-genai` SDK accepts as `input`."""

import json
import re
from collections.abc import Iterator
from itertools import groupby, takewhile

from transcripts.analysis.pairing import pair_calls
from transcripts.content.serialization.enums import GOOGLE_TOOLS, STRUCT_TOOLS, serialize_tagged_payload
from transcripts.content.serialization.serializer import serialize_block, serialize_inline_data
from transcripts.content.serialization.values import replace_non_finite, to_snake_case
from transcripts.content.text import extract_text, format_json, format_value
from transcripts.content.types import (
    Annotation,
    Block,
    Json,
    JsonObject,
    Media,
    Message,
    Text,
    Thought,
    Tool,
    ToolBlock,
    ToolCall,
    ToolResult,
    Transcript,
    Unknown,
)
from transcripts.exports.interaction_enums import convert_mime_type, normalize_enum_fields
from transcripts.formats.common.fields import as_list, as_object, as_objects, get_field
from transcripts.formats.google.interactions.blocks import is_unknown_type
from transcripts.formats.google.interactions.requests import parse_tools
from transcripts.formats.google.interactions.status import STATUSES
from transcripts.formats.registry import get_format
from transcripts.formats.rules import ApiRules

_STEP_TYPES = {"user": "user_input", "tool": "user_input", "model": "model_output", "system": "system_input"}
_UNSENT_MARKS = ("notice", "superseded", "alternative")
_LIST_RESULT_TOOLS = frozenset({"url_context", "google_search", "google_maps"})
_GEMINI_RULES = ApiRules.GEMINI_STEPS | ApiRules.GEMINI_FINISH_REASONS
_FOREIGN_MODEL = re.compile(r"claude|gpt|(?:^|/)o\d")  # Google's agent frameworks can also call other vendors


def export_interaction(transcript: Transcript) -> Iterator[str]:
    """Yield the Interaction's JSON in chunks. Every blob's `data` must be loaded."""
    instruction = list(takewhile(_is_instruction, transcript.messages))
    yield _dump_json(_serialize_header(transcript, instruction)).removesuffix("}") + ', "steps": ['
    for index, step in enumerate(_StepSerializer(transcript).iter_steps(start_index=len(instruction))):
        yield (",\n" if index else "\n") + _dump_json(step)
    yield "\n]}\n"


def _dump_json(value: Json) -> str:
    try:
        return json.dumps(value, allow_nan=False)
    except ValueError:
        return json.dumps(replace_non_finite(value))


def _omit_none(**fields: Json) -> JsonObject:
    return {key: value for key, value in fields.items() if value is not None}


def _is_instruction(message: Message) -> bool:
    """Return whether `message`, at the start of a transcript, can be part of the `system_instruction` string."""
    is_text = all(type(block) is Text for block in message.blocks)
    return (
        message.role == "system"
        and message.mark not in _UNSENT_MARKS
        and is_text
        and not _serialize_tool_changes(message)
    )


def _serialize_tool_changes(message: Message) -> JsonObject:
    """Return the `added_tools` and `removed_tools` of a `system_input` step."""
    changes = {}
    for key in ("addedTools", "removedTools") if message.role == "system" and message.extra else ():
        if tools := _serialize_tools(parse_tools(as_list(get_field(message.extra, key)))):
            changes[to_snake_case(key)] = tools
    return changes


def _serialize_initial_tools(transcript: Transcript) -> list[JsonObject]:
    """Return the tools of `transcript` that no step adds."""
    added_tools = (
        tool for message in transcript.messages for tool in _serialize_tool_changes(message).get("added_tools", ())
    )
    added = set(map(_dump_json, added_tools))
    return [tool for tool in _serialize_tools(transcript.tools) if _dump_json(tool) not in added]


def _serialize_tools(tools: list[Tool]) -> list[JsonObject]:
    return list(filter(None, map(_serialize_tool, tools)))


def _serialize_errors(transcript: Transcript) -> list[JsonObject] | None:
    if not transcript.error:
        return None
    return (_is_native(transcript) and as_objects(transcript.metadata.get("errors"))) or [{"message": transcript.error}]


def _is_native(transcript: Transcript) -> bool:
    return ApiRules.GEMINI_STEPS in get_format(transcript.format).rules


def _serialize_header(transcript: Transcript, instruction: list[Message]) -> JsonObject:
    usage = transcript.usage
    instruction_text = "\n\n".join(extract_text(block) for message in instruction for block in message.blocks)
    return _omit_none(
        id=transcript.ids[-1] if transcript.ids else None,
        object="interaction",
        model=transcript.model,
        status=_get_status(transcript),
        errors=_serialize_errors(transcript),
        previous_interaction_id=transcript.parent_id if _is_native(transcript) else None,
        system_instruction=instruction_text or None,
        tools=_serialize_initial_tools(transcript) or None,
        usage=usage
        and {
            "total_tokens": usage.total,
            "total_input_tokens": usage.input,
            "total_output_tokens": usage.output,
            "total_thought_tokens": usage.thought,
            "total_tool_use_tokens": usage.tool_use,
            "total_cached_tokens": usage.cached,
        },
    )


def _get_status(transcript: Transcript) -> str:
    """Return the transcript's status, or infer one: the SDK requires it, but many formats record none."""
    if transcript.status in STATUSES:
        return transcript.status
    if transcript.error:
        return "failed"
    last = next((message for message in reversed(transcript.messages) if message.blocks and not message.mark), None)
    if last is None or last.role != "model":
        return "in_progress"
    block = last.blocks[-1]
    return "requires_action" if type(block) is ToolCall and not block.is_builtin else "completed"


def _serialize_tool(tool: Tool) -> JsonObject | None:
    """Serialize a tool declaration. A built-in tool's settings are omitted, because they can contain credentials."""
    if tool.kind == "function":
        return _omit_none(type="function", name=tool.name, description=tool.description, parameters=tool.parameters)
    return {"type": tool.kind} if tool.kind in GOOGLE_TOOLS else None


class _StepSerializer:
    def __init__(self, transcript: Transcript) -> None:
        self.messages = transcript.messages
        self.call_by_result = pair_calls(transcript).call_by_result
        self.blocks = transcript.blocks
        # The API accepts unknown keys and types that it sent itself, but not those of another API.
        self.is_native = _is_native(transcript)
        self.is_gemini_format = bool(_GEMINI_RULES & get_format(transcript.format).rules)
        self.transcript = transcript

    def iter_steps(self, start_index: int) -> Iterator[JsonObject]:
        position = 0
        for index, message in enumerate(self.messages):
            if index >= start_index and message.mark not in _UNSENT_MARKS:
                yield from self._iter_message_steps(message, position)
            position += len(message.blocks)

    def _iter_message_steps(self, message: Message, start: int) -> Iterator[JsonObject]:
        if tool_changes := _serialize_tool_changes(message):
            content = [self._serialize_content(block) for block in message.blocks]
            yield _omit_none(type="system_input", content=content or None, **tool_changes)
            return
        is_signed = self._has_gemini_signatures(message)
        for are_steps, group in groupby(enumerate(message.blocks, start), lambda item: self._is_step(item[1], message)):
            if are_steps:
                sendable = (item for item in group if is_signed or type(item[1]) is not Thought or item[1].summary)
                yield from (self._serialize_step(block, position, is_signed) for position, block in sendable)
            else:
                content = [self._serialize_content(block) for _, block in group]
                yield {"type": _STEP_TYPES[message.role], "content": content}
        if message.error and message.role == "model":
            yield {"type": "model_output", "error": self._serialize_error(message)}

    def _has_gemini_signatures(self, message: Message) -> bool:
        """Whether Gemini issued the signatures in `message`. It rejects a request with another vendor's."""
        model = (message.model or self.transcript.model or "").lower()
        return "gemini" in model or (self.is_gemini_format and not _FOREIGN_MODEL.search(model))

    def _serialize_error(self, message: Message) -> JsonObject:
        if self.is_native and (error := as_object(get_field(message.extra, "error"))):
            return error
        details = self.transcript.metadata.get("error_details") if message.error == self.transcript.error else None
        return _omit_none(message=message.error, details=as_objects(details) or None)

    def _is_step(self, block: Block, message: Message) -> bool:
        if type(block) is Unknown:
            return message.role == "model" and self.is_native and is_unknown_type(block.raw)
        return isinstance(block, Thought | ToolBlock)

    def _serialize_step(self, block: Block, position: int, is_signed: bool) -> JsonObject:
        match block:
            case ToolCall():
                step = self._serialize_call(block, position)
            case ToolResult():
                step = self._serialize_result(block, position)
            case Thought():
                summary = [self._serialize_summary_part(part) for part in block.summary]
                step = _omit_none(type="thought", summary=summary or None)
            case _:
                return self._serialize_content(block)
        return self._merge_extra(step | _omit_none(signature=block.signature if is_signed else None), block.extra)

    def _merge_extra(self, raw: JsonObject, extra: JsonObject | None) -> JsonObject:
        return raw | {key: value for key, value in extra.items() if key not in raw} if extra and self.is_native else raw

    def _get_tool_kind(self, block: ToolBlock) -> str:
        """Return the exported tool kind, which is `function` for another provider's built-in tool."""
        return block.tool if self.is_native or block.tool in GOOGLE_TOOLS or block.tool in STRUCT_TOOLS else "function"

    def _get_call_id(self, position: int) -> str:
        block = self.blocks[position]
        block_id = block.id if type(block) is ToolCall else block.call_id if type(block) is ToolResult else None
        return block_id or f"turnview_{position}"

    def _serialize_call(self, call: ToolCall, position: int) -> JsonObject:
        kind, arguments = self._get_tool_kind(call), call.arguments
        if type(arguments) is not dict:
            arguments = {} if arguments is None else {"input": arguments}
        step = {"type": f"{kind}_call", "id": self._get_call_id(position)}
        if kind in GOOGLE_TOOLS:
            omit_arguments = not arguments and kind in ("file_search", "processing")
            details = call.details or {}
            enums = _omit_none(search_type=details.get("searchType"), retrieval_type=details.get("retrievalType"))
            payload = None if omit_arguments else normalize_enum_fields(serialize_tagged_payload(arguments))
            return step | _omit_none(arguments=payload) | normalize_enum_fields(enums)
        if kind not in STRUCT_TOOLS:
            return step | _omit_none(name=call.name, arguments=call.arguments)
        server = call.server or "" if kind == "mcp_server_tool" else None
        return step | _omit_none(name=call.label or "unknown", server_name=server, arguments=arguments)

    def _serialize_result(self, result: ToolResult, position: int) -> JsonObject:
        kind = self._get_tool_kind(result)
        return _omit_none(
            type=f"{kind}_result",
            call_id=self._get_call_id(self.call_by_result.get(position, position)),
            name=None if kind in GOOGLE_TOOLS else result.name,
            server_name=result.server if kind == "mcp_server_tool" else None,
            is_error=result.is_error,
            result=self._serialize_payload(result, kind),
        )

    def _serialize_payload(self, result: ToolResult, kind: str) -> Json:
        value = result.value
        if result.parts is not None:
            parts = result.parts if value is None else [Text(format_value(value)), *result.parts]
            return [self._serialize_content(part) for part in parts]
        if kind in STRUCT_TOOLS and type(value) is dict:
            return value
        if kind in STRUCT_TOOLS or kind == "code_execution":
            return format_value(value)
        if value is None and kind not in _LIST_RESULT_TOOLS:
            return None
        if kind not in GOOGLE_TOOLS:
            return value
        items = value if type(value) is list else [] if value is None else [value]
        objects = [item if type(item) is dict else {"text": format_value(item)} for item in items]
        return list(map(normalize_enum_fields, serialize_tagged_payload(objects)))

    def _serialize_summary_part(self, block: Block) -> JsonObject:
        return self._serialize_content(block) if block.kind in ("text", "image") else _serialize_as_json_text(block)

    def _serialize_content(self, block: Block) -> JsonObject:
        if type(block) is Text:
            raw = {"type": "text", "text": block.text}
        elif type(block) is Media:
            raw = _serialize_media(block)
        elif type(block) is Unknown and self.is_native and is_unknown_type(block.raw):
            return dict(block.raw)
        else:
            return _serialize_as_json_text(block)
        annotations = [_serialize_annotation(annotation) for annotation in block.annotations if annotation.kind]
        return self._merge_extra(raw | _omit_none(annotations=annotations or None), block.extra)


def _serialize_as_json_text(block: Block) -> JsonObject:
    """Serialize a block that the API has no type for as JSON text, so that the model can still read it."""
    return {"type": "text", "text": format_json(block.raw if type(block) is Unknown else serialize_block(block))}


def _serialize_media(media: Media) -> JsonObject:
    source = serialize_inline_data(media) or _omit_none(uri=media.uri) or _omit_none(data=media.undecodable)
    fields = _omit_none(
        type=media.kind,
        mime_type=media.mime_type and convert_mime_type(media.mime_type),
        name=media.name if media.kind == "video" else None,
        resolution=media.resolution,
        sample_rate=media.sample_rate,
        channels=media.channels,
    )
    return source | normalize_enum_fields(fields)


def _serialize_annotation(annotation: Annotation) -> JsonObject:
    kind = "file" if annotation.kind == "source" else annotation.kind  # only a file citation still has a `source`
    fields = {to_snake_case(key): value for key, value in serialize_tagged_payload(annotation.fields).items()}
    type_name = f"{kind}_citation" if annotation.is_citation else kind
    return fields | _omit_none(type=type_name, start_index=annotation.start, end_index=annotation.end)
