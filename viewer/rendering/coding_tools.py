"""Field extractors for coding agents' tools. The `tools` module describes their contract."""

import re
import shlex

from transcripts.analysis.file_changes import PATH_KEYS
from transcripts.content.embedded_json import parse_embedded_json
from transcripts.content.types import Json, JsonObject, ToolCall
from viewer.rendering.builtin_tools import extract_fields

_EXTENSION = re.compile(r"\.(\w{1,10})$")
_REPLACEMENT_KEYS = (
    ("old_string", "new_string"),
    ("old_str", "new_str"),
    ("oldString", "newString"),
    ("old_text", "new_text"),
    ("oldText", "newText"),
    ("old", "new"),
)


def extract_command(value: Json, call: ToolCall | None) -> JsonObject | None:
    for key in ("command", "cmd", "keystrokes"):
        if fields := extract_fields(value, **{key: str}):
            return {"command": fields[key], "other_fields": fields["other_fields"]}
        if (fields := extract_fields(value, **{key: list})) and all(isinstance(word, str) for word in fields[key]):
            return {"command": shlex.join(fields[key]), "other_fields": fields["other_fields"]}
    return None


def extract_terminal_output(value: Json, call: ToolCall | None) -> JsonObject | None:
    if isinstance(value, str):
        return extract_fields(parse_embedded_json(value), output=str) or ({"output": value} if value else None)
    if fields := extract_fields(value, output=str):
        return fields
    fields = extract_fields(value, stdout=str)
    return fields and {"output": fields["stdout"], "other_fields": fields["other_fields"]}


def extract_edits(value: Json, call: ToolCall | None) -> JsonObject | None:
    if isinstance(value, str):
        return {"patch": value}
    if fields := extract_fields(value, input=str) or extract_fields(value, patch=str):
        return {"patch": fields.get("input") or fields.get("patch"), "other_fields": fields["other_fields"]}
    fields = extract_fields(value, edits=list)
    if fields and all(changes := [_extract_replacement(edit) for edit in fields["edits"]]):
        return {"changes": changes, "other_fields": fields["other_fields"]}
    change = _extract_replacement(value)
    return {"changes": [change]} if change else extract_written_file(value, call)


def _extract_replacement(value: Json) -> JsonObject | None:
    for old, new in _REPLACEMENT_KEYS:
        if (fields := extract_fields(value, **{old: str, new: str})) and old in fields and new in fields:
            return {"old": fields[old], "new": fields[new], "other_fields": fields["other_fields"]}
    return None


def extract_written_file(value: Json, call: ToolCall | None) -> JsonObject | None:
    fields = extract_fields(value, content=str) or extract_fields(value, file_text=str)
    if not (fields and (text := fields.get("content") or fields.get("file_text"))):
        return None
    return {"code": text, "language": _detect_language(call), "other_fields": fields["other_fields"]}


def extract_read_file(value: Json, call: ToolCall | None) -> JsonObject | None:
    if not (call and call.label.lower().startswith("read") and (language := _detect_language(call))):
        return None
    fields = {"output": value} if isinstance(value, str) else extract_fields(value, output=str)
    if not (fields and fields["output"]):
        return None
    return {"code": fields["output"], "language": language, "other_fields": fields.get("other_fields")}


def _detect_language(call: ToolCall | None) -> str:
    """Return the extension of the call's file path, which the highlighter accepts as a language name."""
    arguments = call.arguments if call and isinstance(call.arguments, dict) else {}
    path = next((arguments[key] for key in PATH_KEYS if isinstance(arguments.get(key), str)), "")
    extension = _EXTENSION.search(path[-20:])
    return extension[1].lower() if extension else ""
