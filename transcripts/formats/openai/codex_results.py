"""Parses Codex tool outputs, which have no error flag and three representations of an exit code."""

import re

from transcripts.content.types import Text, ToolResult
from transcripts.formats.common.fields import as_object, as_string, parse_arguments

_HEADER_LENGTH = 300
_FAILURE = re.compile(r"^(?:(?:Exit code:|Process exited with code) -?[1-9]|Script failed$)", re.MULTILINE)
_HEADER_PREFIXES = ("Exit code:", "Chunk ID:", "Wall time", "Process exited", "Script ", "Command:")
_ERROR_PREFIXES = ("apply_patch verification failed", "failed to parse function arguments", "execution error:")


def normalize_result(result: ToolResult) -> None:
    """Unwrap the output of `result` from its JSON wrapper, and set `is_error` if the command failed."""
    first = result.parts[0] if result.parts else None
    text = first.text if type(first) is Text else as_string(result.value) or ""
    if text.startswith(_HEADER_PREFIXES):
        # Search only the header: the command's output may contain the same text.
        has_failed = bool(_FAILURE.search(text[:_HEADER_LENGTH].partition("Output:")[0]))
    else:
        has_failed = text.startswith(_ERROR_PREFIXES) or _unwrap_output(result)
    if has_failed:
        result.is_error = True


def _unwrap_output(result: ToolResult) -> bool:
    """Unwrap an `{output, metadata}` value in place, and return whether it had a nonzero `exit_code`."""
    value = result.value
    wrapper = as_object(parse_arguments(value) if type(value) is str and value.startswith('{"output"') else value)
    if wrapper.keys() != {"output", "metadata"}:
        return False
    result.value, result.extra = wrapper["output"], {**(result.extra or {}), "metadata": wrapper["metadata"]}
    return bool(as_object(wrapper["metadata"]).get("exit_code"))


def get_spawned_agent_id(result: ToolResult) -> str | None:
    """Return the id of the sub-agent that a `spawn_agent` call started."""
    return as_string(as_object(parse_arguments(result.value)).get("agent_id"))
