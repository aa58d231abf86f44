"""A generateContent request, as a REST body or as the arguments of an SDK call."""

from collections.abc import Iterator

from transcripts.content.serialization.values import Warn
from transcripts.content.types import Json, JsonObject, Request, Tool, Transcript
from transcripts.formats.common.fields import as_count, as_list, as_string, get_field, join_location
from transcripts.formats.google.keys import drop_empty_fields, normalize_fields
from transcripts.formats.google.parts import ensure_list, is_content, is_part, parse_contents, parse_system_instruction
from transcripts.formats.google.responses import NAME, parse_model_name

_BUILTIN_KINDS = {
    "googleSearch": "google_search",
    "googleSearchRetrieval": "google_search",
    "enterpriseWebSearch": "google_search",
    "googleMaps": "google_maps",
    "urlContext": "url_context",
    "codeExecution": "code_execution",
    "fileSearch": "file_search",
    "computerUse": "computer_use",
    "mcpServers": "mcp_server_tool",
}


def is_request(value: JsonObject) -> bool:
    contents = ensure_list(value.get("contents"))
    if any(is_content(item) or is_part(item) for item in contents):
        return True
    # Many unrelated files have a string under `contents`, so a bare prompt also needs `model` or `config`.
    is_for_gemini = "gemini" in (as_string(value.get("model")) or "") or type(value.get("config")) is dict
    return is_for_gemini and any(type(item) is str for item in contents)


def parse_request(raw: JsonObject, location: str, warn: Warn) -> Transcript:
    fields = normalize_fields(raw)
    fields = normalize_fields(fields.pop("config", None)) | fields
    fields.pop("httpOptions", None)  # client settings, which can hold the API key
    instruction = fields.pop("systemInstruction", None)
    system_messages = parse_system_instruction(instruction, join_location(location, "systemInstruction"), warn)
    messages = system_messages + parse_contents(fields.pop("contents", None), join_location(location, "contents"), warn)
    declared_tools = ensure_list(fields.pop("tools", None))
    tools = [tool for entry in declared_tools for tool in _parse_tools(entry)]
    is_cached = bool(fields.get("cachedContent"))
    # The SDK also takes Python functions, which a dump shows only as text.
    are_tools_known = bool(tools) and all(type(entry) is dict for entry in declared_tools)
    if messages:
        messages[-1].request = Request(
            stateless=not is_cached,
            tool_names=[tool.name for tool in tools if tool.name] if are_tools_known else None,
            allowed_tools=_get_allowed_tools(fields.get("toolConfig")),
            has_system=bool(system_messages),
            max_output_tokens=as_count(get_field(fields.get("generationConfig", fields), "maxOutputTokens")),
        )
    model = parse_model_name(fields.pop("model", None))
    metadata = drop_empty_fields(fields)
    return Transcript(NAME, messages, model=model, tools=tools, is_fragment=is_cached, metadata=metadata)


def _parse_tools(entry: Json) -> Iterator[Tool]:
    for key, value in normalize_fields(entry).items():
        if key == "functionDeclarations":
            yield from (_parse_declaration(item) for item in ensure_list(value) if type(item) is dict)
        elif value != []:
            yield Tool(_BUILTIN_KINDS.get(key, key), extra=normalize_fields(value) or None)


def _parse_declaration(raw: JsonObject) -> Tool:
    fields = normalize_fields(raw)
    name, description = as_string(fields.pop("name", None)), as_string(fields.pop("description", None))
    parameters = fields.pop("parametersJsonSchema" if "parametersJsonSchema" in fields else "parameters", None)
    return Tool("function", name, description, parameters, fields or None)


def _get_allowed_tools(config: Json) -> list[str] | None:
    names = as_list(get_field(get_field(config, "functionCallingConfig"), "allowedFunctionNames"))
    return [name for name in names if type(name) is str] or None
