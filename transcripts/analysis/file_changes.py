"""Finds the files that a run changed through coding agents' editing tools."""

import re
from collections import defaultdict
from collections.abc import Sequence

from transcripts.analysis.pairing import Pairing
from transcripts.content.types import Block, Json, ToolCall

PATH_KEYS = ("file_path", "path", "absolute_path", "filePath", "notebook_path", "target_file")
_EDITOR_TOOLS = frozenset({"str_replace_editor", "str_replace_based_edit_tool", "text_editor_code_execution"})
_WRITING_TOOLS = frozenset(
    {"edit", "multiedit", "notebookedit", "replace", "edit_file", "write", "write_file", "create_file", "delete_file"}
)
_SHELL_TOOLS = frozenset({"shell", "shell_command", "exec_command", "local_shell", "bash"})
_PATCH_COMMAND = re.compile(r"(?:^|[\n;&])\s*apply_patch\b")
_PATCH_HEADER = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.MULTILINE)


def find_changed_files(blocks: Sequence[Block], pairing: Pairing) -> dict[str, list[int]]:
    """Return the positions of the successful calls that changed each path, in order of first change."""
    positions: defaultdict[str, list[int]] = defaultdict(list)
    for position, link in pairing.calls.items():
        if link.status == "ok" and type(call := blocks[position]) is ToolCall:
            for path in _get_changed_paths(call):
                positions[path].append(position)
    return positions


def _get_changed_paths(call: ToolCall) -> list[str]:
    name, arguments = call.label.lower(), call.arguments
    if name == "apply_patch":
        operation = arguments.get("operation", arguments) if type(arguments) is dict else None
        return _parse_patch_paths(_join_strings(arguments)) or _get_path_argument(operation)
    if name in _SHELL_TOOLS:
        command = _join_strings(arguments)
        return _parse_patch_paths(command) if "*** Begin Patch" in command and _PATCH_COMMAND.search(command) else []
    is_edit = name in _EDITOR_TOOLS and type(arguments) is dict and arguments.get("command") != "view"
    return _get_path_argument(arguments) if is_edit or name in _WRITING_TOOLS else []


def _get_path_argument(arguments: Json) -> list[str]:
    values = map(arguments.get, PATH_KEYS) if type(arguments) is dict else ()
    return [value for value in values if value and type(value) is str][:1]


def _parse_patch_paths(patch: str) -> list[str]:
    return list(dict.fromkeys(path.strip() for path in _PATCH_HEADER.findall(patch)))


def _join_strings(arguments: Json) -> str:
    """Join the string arguments, including the words of a command that is a list."""
    values = arguments.values() if type(arguments) is dict else [arguments]
    items = (item for value in values for item in (value if type(value) is list else [value]))
    return "\n".join(item for item in items if type(item) is str)
