"""The items of the Responses API that are not messages: reasoning, calls and their outputs."""

from transcripts.content.serialization.values import Warn
from transcripts.content.types import Block, Json, JsonObject, MediaKind, Thought, ToolCall, ToolResult, Unknown
from transcripts.formats.common.fields import (
    as_object,
    as_objects,
    as_string,
    build_media_block,
    get_unknown_fields,
    parse_arguments,
)
from transcripts.formats.common.typed_parts import (
    get_type_name,
    parse_result_content,
    parse_typed_content,
    report_malformed_part,
)
from transcripts.formats.openai.parts import PART_PARSERS

_ITEM_KEYS = frozenset({"type", "id", "call_id", "status", "internal_chat_message_metadata_passthrough"})
_FUNCTION_KEYS = _ITEM_KEYS | {"name", "arguments", "input"}
_OUTPUT_KEYS = _ITEM_KEYS | {"output", "result", "execution"}
_REASONING_KEYS = _ITEM_KEYS | {"summary", "content", "encrypted_content"}
_PAYLOAD_KEYS = ("output", "outputs", "result", "results")
_HOSTED_KEYS = _ITEM_KEYS | {"name", "server_label", "error", *_PAYLOAD_KEYS}
_CLIENT_CALLS = frozenset({"computer_call", "shell_call", "local_shell_call", "apply_patch_call"})
_HOSTED_TOOLS = {"clock_call": "clock", "clock_call_output": "clock", "program_output": "code_execution"}
_OTHER_ITEMS = frozenset(
    {"reasoning", "item_reference", "compaction", "compaction_trigger", "program", "program_output"}
    | {"tool_search_output", "additional_tools", "configuration_update", "current_time_reminder", "reasoning_deadline"}
)


def is_item(raw: Json) -> bool:
    name = get_type_name(raw)
    return name in _OTHER_ITEMS or name.endswith(("_call", "_call_output"))


def parse_item(item: Json, location: str, warn: Warn) -> list[Block]:
    """Return the blocks of `item`. A hosted tool's item contains both its call and its result."""
    name = get_type_name(item)
    if name in ("function_call", "custom_tool_call"):
        return [_parse_function_call(item) or report_malformed_part(item, location, warn)]
    if name == "reasoning":
        return [_parse_reasoning(item, location, warn)]
    if name == "program":
        return [_parse_program(item)]
    if name.endswith("_call_output") or (name.endswith("_output") and (name in _OTHER_ITEMS or item.get("call_id"))):
        return [_parse_output(item, location, warn)]
    if not name.endswith("_call"):
        return [Unknown(item)]
    if name in _CLIENT_CALLS or item.get("call_id") or "execution" in item:
        return [_parse_tool_call(item)]
    call = _parse_hosted_call(item, name.removesuffix("_call"))
    result = _parse_hosted_result(item, call, location, warn)
    return [call, result] if result else [call]


def _parse_function_call(item: JsonObject) -> ToolCall | None:
    name = item.get("name")
    if type(name) is not str:
        return None
    arguments = item["input"] if "input" in item else parse_arguments(item.get("arguments"))
    call_id = as_string(item.get("call_id"))
    call = ToolCall(call_id, arguments, name=name, extra=get_unknown_fields(item, _FUNCTION_KEYS))
    if call.extra and (item.get("async") is True or item.get("async_") is True):  # the Python SDK's name
        call.details, call.extra = {"async": True}, get_unknown_fields(call.extra, {"async", "async_"})
    return call


def _parse_program(item: JsonObject) -> ToolCall:
    """Parse the code of programmatic tool calling, which the server runs."""
    arguments = {"code": item.get("code"), "language": "javascript"}
    extra = get_unknown_fields(item, _ITEM_KEYS | {"code"})
    return ToolCall(as_string(item.get("call_id")), arguments, tool="code_execution", name="program", extra=extra)


def _parse_tool_call(item: JsonObject) -> ToolCall:
    """Parse a call of a tool that OpenAI defines, and whose output is a separate item."""
    call_id, tool = as_string(item.get("call_id") or item.get("id")), _get_tool_kind(item)
    name = item["type"].removesuffix("_call") if tool == "function" else None
    return ToolCall(call_id, _extract_arguments(item, _ITEM_KEYS | {"execution"}), tool=tool, name=name)


def _get_tool_kind(item: JsonObject) -> str:
    """Return the kind of the tool that `item` calls or answers, which is `function` if the client runs it."""
    name: str = item["type"]
    if item.get("execution") == "server" or get_type_name(item.get("environment")) == "container_reference":
        return name.removesuffix("_output").removesuffix("_call")
    if name == "tool_search_output" and not item.get("call_id"):
        return "tool_search"
    return _HOSTED_TOOLS.get(name, "function")


def _parse_reasoning(item: JsonObject, location: str, warn: Warn) -> Thought:
    parts = parse_typed_content(item.get("summary"), PART_PARSERS, f"{location}.summary", warn)
    if content := item.get("content"):
        parts += parse_typed_content(content, PART_PARSERS, f"{location}.content", warn)
    signature = as_string(item.get("encrypted_content"))
    return Thought(parts, signature=signature, extra=get_unknown_fields(item, _REASONING_KEYS))


def _parse_output(item: JsonObject, location: str, warn: Warn) -> ToolResult:
    output, tool = item.get("output", item.get("result")), _get_tool_kind(item)
    call_id = as_string(item.get("call_id") or (item.get("id") if tool == "function" else None))
    if type(output) is str and len(item) == 3:  # fast path for the common case
        return ToolResult(call_id, output, tool=tool)
    content = [output] if get_type_name(output) in PART_PARSERS else output
    result = parse_result_content(call_id, content, PART_PARSERS, f"{location}.output", warn)
    result.tool, result.extra = tool, get_unknown_fields(item, _OUTPUT_KEYS)
    if "output" not in item and "result" not in item:
        result.value, result.extra = result.extra, None
    elif item["type"] == "video_read_call_output" and (parts := _parse_video_media(output, location, warn)):
        result.value, result.parts = None, parts
    if item.get("status") == "failed" or any(map(_has_command_failed, as_objects(output))):
        result.is_error = True
    return result


def _parse_video_media(output: Json, location: str, warn: Warn) -> list[Block]:
    """Return the frames and audio of a video interval, with their times in `extra`."""
    fields, parts = as_object(output), list[Block]()
    for raw in as_objects([*as_objects(fields.get("frames")), fields.get("audio")]):
        kind: MediaKind = "audio" if "audio_url" in raw else "image"
        media = build_media_block(None, uri=raw.get(f"{kind}_url"), location=location, warn=warn, kind=kind)
        media.extra = get_unknown_fields(raw, {f"{kind}_url"})
        parts.append(media)
    return parts


def _has_command_failed(command: JsonObject) -> bool:
    outcome = as_object(command.get("outcome"))
    return bool(outcome.get("exit_code")) or get_type_name(outcome) == "timeout"


def _extract_arguments(item: JsonObject, excluded_keys: frozenset[str]) -> Json:
    """Return `item` without `excluded_keys`. Keys vary by tool, and most nest their arguments under one key."""
    arguments = {
        key: value for key, value in item.items() if key not in excluded_keys and value is not None and value != []
    }
    if len(arguments) == 1 and arguments.keys() <= {"action", "operation", "arguments"}:
        return parse_arguments(*arguments.values())
    return arguments


def _parse_hosted_call(item: JsonObject, tool: str) -> ToolCall:
    arguments = _extract_arguments(item, _HOSTED_KEYS)
    call = ToolCall(as_string(item.get("id")), arguments, tool=tool, name=as_string(item.get("name")))
    if tool == "code_interpreter":
        call.tool, call.name = "code_execution", tool
        call.arguments = {"code": item.get("code"), "language": "python"}
        call.extra = get_unknown_fields(item, _HOSTED_KEYS | {"code"})
    elif tool == "mcp":
        call.tool, call.server = "mcp_server_tool", as_string(item.get("server_label"))
        call.arguments = parse_arguments(item.get("arguments"))
        call.extra = get_unknown_fields(item, _HOSTED_KEYS | {"arguments"})
    return call


def _parse_hosted_result(item: JsonObject, call: ToolCall, location: str, warn: Warn) -> ToolResult | None:
    payload = next((item[key] for key in ("error", *_PAYLOAD_KEYS) if item.get(key) is not None), None)
    has_failed = bool(item.get("error")) or item.get("status") == "failed"
    if payload is None and not has_failed:
        return None
    result = ToolResult(call.id, payload, tool=call.tool, server=call.server, is_error=has_failed or None)
    if call.tool == "image_generation" and not has_failed:
        mime_type = f"image/{as_string(item.get('output_format')) or 'png'}"
        result.value = None
        result.parts = [build_media_block(mime_type, data=payload, location=f"{location}.result", warn=warn)]
    elif call.tool == "code_execution" and type(payload) is list:
        _parse_code_outputs(result, payload, f"{location}.outputs", warn)
    return result


def _parse_code_outputs(result: ToolResult, outputs: list[Json], location: str, warn: Warn) -> None:
    """Set `result.value` if `outputs` are all logs, as for other providers, or `result.parts` if any is not."""
    parts = [output.get("logs") if get_type_name(output) == "logs" else output for output in outputs]
    if all(type(part) is str for part in parts):
        result.value = "\n".join(parts)
    else:
        result.value = None
        result.parts = parse_typed_content(parts, {"image": PART_PARSERS["input_image"]}, location, warn)
