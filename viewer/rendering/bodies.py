"""Presents a request or response as JSON text, in parts of bounded size, and the changes between two requests."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from transcripts.analysis.diffs import DiffLine, diff_lines
from transcripts.content.formatting import format_count
from transcripts.content.patches import Patch, apply_patch, join_pointer, resolve_pointer, split_pointer
from transcripts.content.text import truncate_line
from transcripts.content.types import Json, JsonObject
from viewer.rendering.snippets import format_exact_json

MAX_TEXT_LENGTH = 24_000  # a longer container is listed by member, and a longer string is paged
MEMBERS_PER_PAGE = 100
MAX_SHOWN_CHANGES = 40
_MAX_INLINE_LENGTH = 100
_MAX_LINES_PER_CHANGE = 40
_PREVIEW_STRING_COUNT = 8
_HISTORY_KEYS = ("messages", "contents", "input", "prompt")
_SECTIONS_BY_KEY = {
    **dict.fromkeys(("system", "systemInstruction", "system_instruction", "instructions"), "System instruction"),
    **dict.fromkeys(("tools", "functions", "toolConfig", "tool_config", "tool_choice"), "Tools"),
    **dict.fromkeys(_HISTORY_KEYS, "Messages"),
}
SECTIONS = ("System instruction", "Tools", "Parameters", "Messages")


class BodyMember(NamedTuple):
    name: str
    path: str
    size: int  # in bytes, as compact JSON
    preview: str
    is_inline: bool  # `preview` is the whole value


@dataclass
class BodyPart:
    """The value at `path`: either `text`, or `members`. `start` and `total` count characters or members."""

    path: str
    text: str = ""
    is_json: bool = True  # False for the characters of a string, such as an event stream
    members: list[BodyMember] = field(default_factory=list)
    start: int = 0
    stop: int = 0
    total: int = 0

    @property
    def next_start(self) -> int | None:
        return self.stop if self.stop < self.total else None


def build_body_part(body: Json, path: str, start: int = 0) -> BodyPart:
    """Raise `LookupError` if `body` has no value at the JSON Pointer `path`."""
    value = resolve_pointer(body, path)
    if type(value) is str and value:
        text = value[start : start + MAX_TEXT_LENGTH]
        return BodyPart(path, text, is_json=False, start=start, stop=start + len(text), total=len(value))
    text = format_exact_json(value)
    if len(text) <= MAX_TEXT_LENGTH or type(value) not in (dict, list):
        return BodyPart(path, text)
    items = islice(value.items() if type(value) is dict else enumerate(value), start, start + MEMBERS_PER_PAGE)
    members = [_build_member(key, item, path) for key, item in items]
    return BodyPart(path, members=members, start=start, stop=start + len(members), total=len(value))


def _build_member(key: str | int, value: Json, parent_path: str) -> BodyMember:
    compact = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    is_inline = len(compact) <= _MAX_INLINE_LENGTH and compact.isprintable()
    preview = json.dumps(value, ensure_ascii=False) if is_inline else summarize_value(value)
    return BodyMember(
        str(key), join_pointer(parent_path, key), len(compact.encode(errors="replace")), preview, is_inline
    )


def summarize_value(value: Json) -> str:
    """Return one line: the length of a list, or the first strings of any other value, with a message's role first."""
    if type(value) is list:
        return format_count(len(value), "item")
    if type(value) is dict and "role" in value:
        value = {"role": value["role"], **value}
    return truncate_line(" · ".join(text[:200] for text in islice(_iter_strings(value), _PREVIEW_STRING_COUNT)))


def _iter_strings(value: Json) -> Iterator[str]:
    if type(value) is str and value:
        yield value
    elif type(value) is dict:
        for key, item in value.items():
            if not key.lower().endswith(("id", "signature")):
                yield from _iter_strings(item)
    elif type(value) is list:
        for item in value:
            yield from _iter_strings(item)


class RequestChange(NamedTuple):
    op: str
    path: str
    preview: str
    lines: list[DiffLine]


@dataclass
class ChangeSection:
    name: str
    changes: list[RequestChange] = field(default_factory=list)
    omitted_count: int = 0


def group_changes(previous_request: Json, patch: Patch) -> list[ChangeSection]:
    """Return every section, changed or not, each with a diff of its first `MAX_SHOWN_CHANGES` operations."""
    sections = {name: ChangeSection(name) for name in SECTIONS}
    document, applied_count = previous_request, 0
    for index, operation in enumerate(patch):
        document, applied_count = apply_patch(document, patch[applied_count:index]), index
        old = None if operation["op"] == "add" else resolve_pointer(document, operation["path"])
        section = sections[_get_section_name(operation, document)]
        if len(section.changes) < MAX_SHOWN_CHANGES:
            section.changes.append(_build_change(operation, old))
        else:
            section.omitted_count += 1
    return list(sections.values())


def _get_section_name(operation: JsonObject, document: Json) -> str:
    """OpenAI's system instruction is one of the messages, and Google's SDKs nest their options in `config`."""
    steps = split_pointer(operation["path"])
    key = next((step for step in steps[:2] if step != "config"), "")
    if key in _HISTORY_KEYS and len(steps) > 1 and steps[0] == key:
        is_new_message = len(steps) == 2 and "value" in operation
        message = operation["value"] if is_new_message else resolve_pointer(document, join_pointer("", *steps[:2]))
        if type(message) is dict and message.get("role") in ("system", "developer"):
            return "System instruction"
    return _SECTIONS_BY_KEY.get(key, "Parameters")


def _build_change(operation: JsonObject, old: Json) -> RequestChange:
    op, new = operation["op"], operation.get("value")
    if type(old) is type(new) is str:
        lines = diff_lines(old, new)
    else:
        lines = diff_lines(
            "" if op == "add" else format_exact_json(old), "" if op == "remove" else format_exact_json(new)
        )
    if len(lines) > _MAX_LINES_PER_CHANGE:
        lines[_MAX_LINES_PER_CHANGE:] = [DiffLine("folded", "The rest is not shown")]
    value = old if op == "remove" else new
    return RequestChange(op, operation["path"], summarize_value(value) if type(value) is dict else "", lines)


def diff_requests(sent: Json, repaired: Json) -> list[DiffLine]:
    return diff_lines(format_exact_json(sent), format_exact_json(repaired))
