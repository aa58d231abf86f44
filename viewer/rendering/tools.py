"""Maps each tool kind or name to its template and field extractors.

An extractor returns the fields that the template renders specially, with the remainder under `other_fields`, or None
for an unrecognized shape. The remainder and unrecognized values are rendered as JSON, so no data is hidden.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from transcripts.content.text import truncate_line
from transcripts.content.types import Json, JsonObject, ToolBlock, ToolCall, ToolResult
from viewer.rendering import builtin_tools as builtin
from viewer.rendering import coding_tools as coding
from viewer.rendering.context import RenderContext

type FieldExtractor = Callable[[Json, ToolCall | None], JsonObject | None]


class ToolStyle(NamedTuple):
    name: str  # of its template in blocks/tools/
    icon: str
    extract_arguments: FieldExtractor = lambda value, call: None
    extract_result: FieldExtractor = lambda value, call: None


FUNCTION = ToolStyle("function", "tool")
SEARCH = ToolStyle("search", "search", builtin.extract_queries, builtin.extract_search_results)
STYLES_BY_KIND = {
    "function": FUNCTION,
    "mcp_server_tool": ToolStyle("mcp", "plug", builtin.extract_value, builtin.extract_value),
    "code_execution": ToolStyle("code_execution", "code", builtin.extract_code, builtin.extract_output),
    "url_context": ToolStyle("url_context", "globe", builtin.extract_urls, builtin.extract_url_results),
    "google_search": SEARCH,
    "web_search": SEARCH,
    "retrieval": SEARCH,
    "google_maps": ToolStyle("maps", "pin", builtin.extract_queries, builtin.extract_places),
    "file_search": ToolStyle("file_search", "file", builtin.extract_queries, builtin.extract_passages),
}

_SHELL = ToolStyle("shell", "terminal", coding.extract_command, coding.extract_terminal_output)
_EDIT = ToolStyle("edit", "edit", coding.extract_edits)
_FILE = ToolStyle("file", "file", coding.extract_written_file, coding.extract_read_file)
# The names that coding agents give to their common tools, in lower case.
STYLES_BY_NAME = {
    **dict.fromkeys(("bash", "shell", "shell_command", "run_shell_command", "exec_command", "local_shell"), _SHELL),
    **dict.fromkeys(("execute_bash", "bash_command", "bash_code_execution", "run_command", "powershell"), _SHELL),
    **dict.fromkeys(("edit", "multiedit", "replace", "edit_file", "apply_patch"), _EDIT),
    **dict.fromkeys(("str_replace_editor", "str_replace_based_edit_tool", "text_editor_code_execution"), _EDIT),
    **dict.fromkeys(("read", "read_file", "write", "write_file"), _FILE),
}


def get_tool_style(part: ToolBlock) -> ToolStyle:
    return STYLES_BY_NAME.get(part.label.lower()) or STYLES_BY_KIND.get(part.tool, FUNCTION)


def build_call_context(call: ToolCall, context: RenderContext) -> dict[str, Any]:
    style = get_tool_style(call)
    fields = style.extract_arguments(call.arguments, call)
    return _build_tool_context(call, style, fields, call.arguments) | {"is_call": True}


def build_result_context(result: ToolResult, context: RenderContext, call: ToolCall | None = None) -> dict[str, Any]:
    style = get_tool_style(call or result)
    fields = None if result.value is None else style.extract_result(result.value, call)
    return _build_tool_context(result, style, fields, result.value) | {"is_call": False}


def _build_tool_context(part: ToolBlock, style: ToolStyle, fields: JsonObject | None, value: Json) -> dict[str, Any]:
    details = dict(part.details or {})
    search_type = details.pop("searchType") if isinstance(details.get("searchType"), str) else ""
    labels = (truncate_line(search_type.replace("_", " ")), part.signature and "signed")
    return {
        "tool_template": f"blocks/tools/{(FUNCTION if fields is None else style).name}.html",
        "tool": {"value": value, "other_fields": None} if fields is None else fields,
        "labels": [label for label in labels if label],
        "details": details,
    }
