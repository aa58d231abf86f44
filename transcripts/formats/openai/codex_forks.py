"""Finds the end of the history that a Codex fork copied from its parent. Copied lines have the fork's timestamp."""

import re
from datetime import timedelta

from transcripts.content.timestamps import parse_time
from transcripts.content.types import Json, JsonObject
from transcripts.formats.common.fields import as_count, as_object, as_string
from transcripts.formats.common.typed_parts import get_type_name

_UUID7 = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7")  # UUIDv7 values sort by creation time
_MAX_TIMESTAMP_GAP = timedelta(seconds=1)


def count_copied_lines(lines: list[Json]) -> int:
    """Return the number of lines before the fork's first new line, including the fork's own header."""
    if len(lines) < 2 or get_type_name(lines[0]) != "session_meta":
        return 0
    meta = _get_payload(lines[0])
    if start := as_count(meta.get("subagent_history_start_ordinal")):
        return next((index for index, line in enumerate(lines) if _get_ordinal(line, index) >= start), len(lines))
    id = as_string(meta.get("id")) or ""
    has_parent_header = get_type_name(lines[1]) == "session_meta" and _get_payload(lines[1]).get("id") != id
    if has_parent_header:
        return _find_first_fork_turn(lines, id) or _find_copy_end_by_time(lines)
    return (meta.get("forked_from_id") and _find_first_fork_turn(lines, id)) or 0


def is_fork(lines: list[Json]) -> bool:
    """Return whether `count_copied_lines` can be nonzero for a log that starts with `lines`."""
    meta = _get_payload(lines[0])
    has_parent_header = any(get_type_name(line) == "session_meta" for line in lines[1:2])
    return has_parent_header or bool(meta.get("subagent_history_start_ordinal") or meta.get("forked_from_id"))


def _get_payload(line: Json) -> JsonObject:
    return as_object(as_object(line).get("payload"))


def _get_ordinal(line: Json, default: int) -> int:
    return as_count(as_object(line).get("ordinal")) or default


def _find_first_fork_turn(lines: list[Json], fork_id: str) -> int | None:
    turns = [
        (index, id) for index, line in enumerate(lines) if _UUID7.match(id := str(_get_payload(line).get("turn_id")))
    ]
    if not (turns and _UUID7.match(fork_id)):
        return None
    return next((index for index, id in turns if id[:13] >= fork_id[:13]), len(lines))


def _find_copy_end_by_time(lines: list[Json]) -> int:
    """Older turns have no ids. The copy has no timestamp gap, but the fork's first prompt may follow without one."""
    times = [parse_time(as_object(line).get("timestamp")) for line in lines]
    end_index = 0
    for index in range(2, len(lines)):
        previous_time, time = times[index - 1], times[index]
        if not (previous_time and time) or time - previous_time > _MAX_TIMESTAMP_GAP:
            break
        payload = _get_payload(lines[index])
        if payload.get("role") == "assistant" or get_type_name(payload).endswith("_output") or payload.get("info"):
            end_index = index + 1
    return end_index
