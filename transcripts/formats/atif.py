"""The Agent Trajectory Interchange Format, which benchmark harnesses such as Harbor write."""

from collections.abc import Iterator

from transcripts.content.serialization.values import Warn
from transcripts.content.timestamps import parse_time
from transcripts.content.types import Block, Json, JsonObject, Media, Message, Role, ToolCall, ToolResult, Transcript
from transcripts.content.usage import Usage
from transcripts.formats.base import Format, ParsedFragment, Record
from transcripts.formats.common import typed_parts
from transcripts.formats.common.agent_logs import build_notice
from transcripts.formats.common.api_bodies import parse_tool_definitions
from transcripts.formats.common.fields import (
    as_count,
    as_list,
    as_object,
    as_objects,
    as_string,
    build_media_block,
    get_unknown_fields,
    join_location,
    parse_arguments,
)
from transcripts.formats.common.series import build_shape_matcher, build_shape_parser

NAME = "atif"

_ROLES: dict[str | None, Role] = {"system": "system", "user": "user", "agent": "model"}
_STEP_KEYS = frozenset(
    {"step_id", "source", "timestamp", "model_name", "message", "reasoning_content", "tool_calls", "observation"}
    | {"metrics", "is_copied_context"}
)
_CALL_KEYS = frozenset({"tool_call_id", "function_name", "arguments"})


def _detect_shape(raw: Json) -> str | None:
    return "trajectory" if (as_string(as_object(raw).get("schema_version")) or "").startswith("ATIF-") else None


def _parse_records(records: list[Record], warn: Warn) -> Iterator[ParsedFragment]:
    for record in records:
        yield from _iter_trajectories(record.value, None, record.location, warn)


def _iter_trajectories(raw: JsonObject, parent_id: str | None, location: str, warn: Warn) -> Iterator[ParsedFragment]:
    """Yield the trajectory, then those of its sub-agents."""
    agent, id = as_object(raw.get("agent")), _get_trajectory_id(raw)
    transcript = Transcript(
        NAME,
        model=as_string(agent.get("model_name")),
        tools=parse_tool_definitions(agent.get("tool_definitions")),
        ids=[id] if id and id != parent_id else [],
        parent_id=parent_id,
        metadata=get_unknown_fields(raw, {"steps", "subagent_trajectories"}) or {},
    )
    transcript.metadata["agent"] = get_unknown_fields(agent, {"tool_definitions"})
    steps_location = join_location(location, "steps")
    for index, step in enumerate(as_list(raw.get("steps"))):
        _add_step(transcript, step, agent, f"{steps_location}[{index}]", warn)
    transcript.is_fragment = any(map(_has_missing_results, as_objects(raw.get("steps"))[:-1]))
    if not any(message.usage for message in transcript.messages):  # the totals may include sub-agents
        transcript.usage = _parse_usage(raw.get("final_metrics"), "total_")
    yield ParsedFragment(transcript, location=location)
    for index, child in enumerate(as_objects(raw.get("subagent_trajectories"))):
        yield from _iter_trajectories(child, id, join_location(location, "subagent_trajectories", index), warn)


def _get_trajectory_id(raw: JsonObject) -> str | None:
    return as_string(raw.get("trajectory_id") or raw.get("session_id"))


def _has_missing_results(step: JsonObject) -> bool:
    """Writers may omit a result, or write one observation for several calls."""
    return len(as_list(step.get("tool_calls"))) > len(_get_observation_results(step))


def _get_observation_results(step: JsonObject) -> list[JsonObject]:
    return as_objects(as_object(step.get("observation")).get("results"))


def _add_step(transcript: Transcript, step: Json, agent: JsonObject, location: str, warn: Warn) -> None:
    role = _ROLES.get(as_string(as_object(step).get("source")))
    if role is None:
        transcript.messages.append(build_notice(step))
        return
    message = _parse_message(role, step, location, warn)
    if role == "model":
        message.author, message.model = as_string(agent.get("name")), message.model or transcript.model
    if step.get("is_copied_context"):  # its tokens are counted in the original trajectory
        message.mark, message.usage = "context", None
    elif role == "system" and transcript.messages:
        message.mark = "notice"
    transcript.messages.append(message)
    calls = [block for block in message.blocks if type(block) is ToolCall]
    if results := _parse_results(step, calls, location, warn):
        transcript.messages.append(Message("tool", list(results), mark=message.mark))


def _parse_message(role: Role, step: JsonObject, location: str, warn: Warn) -> Message:
    blocks: list[Block] = (
        [typed_parts.build_thought(step["reasoning_content"])] if step.get("reasoning_content") else []
    )
    blocks += typed_parts.parse_typed_content(step.get("message"), _PART_PARSERS, f"{location}.message", warn)
    for index, call in enumerate(as_list(step.get("tool_calls"))):
        call_location = join_location(location, "tool_calls", index)
        blocks.append(_parse_call(as_object(call)) or typed_parts.report_malformed_part(call, call_location, warn))
    extra = get_unknown_fields(step, _STEP_KEYS)
    if cost := as_object(step.get("metrics")).get("cost_usd"):
        extra = {**(extra or {}), "cost_usd": cost}
    time, model = parse_time(step.get("timestamp")), as_string(step.get("model_name"))
    return Message(role, blocks, time=time, model=model, usage=_parse_usage(step.get("metrics")), extra=extra)


def _parse_call(raw: JsonObject) -> ToolCall | None:
    name, id = as_string(raw.get("function_name")), as_string(raw.get("tool_call_id"))
    if name is None:
        return None
    return ToolCall(id, parse_arguments(raw.get("arguments")), name=name, extra=get_unknown_fields(raw, _CALL_KEYS))


def _parse_results(step: JsonObject, calls: list[ToolCall], location: str, warn: Warn) -> list[ToolResult]:
    results, calls_by_id = [], {call.id: call for call in calls}
    for index, raw in enumerate(_get_observation_results(step)):
        content_location = f"{location}.observation.results[{index}].content"
        children = as_objects(raw.get("subagent_trajectory_ref"))
        call_id, content = raw.get("source_call_id"), raw.get("content", children or None)
        result = typed_parts.parse_result_content(call_id, content, _PART_PARSERS, content_location, warn)
        result.extra = get_unknown_fields(raw, {"source_call_id", "content"}) if "content" in raw else None
        call = calls_by_id.get(result.call_id) if result.call_id else calls[index] if index < len(calls) else None
        if not (call or result.call_id):
            result.tool = "observation"
        if call and children:
            call.child_id = _get_trajectory_id(children[0])
        results.append(result)
    return results


def _parse_usage(metrics: Json, prefix: str = "") -> Usage | None:
    input, output, cached = (
        as_count(as_object(metrics).get(f"{prefix}{name}_tokens")) or 0 for name in ("prompt", "completion", "cached")
    )
    return Usage(input, output, cached=cached) if input or output else None


def _parse_media(part: JsonObject, location: str, warn: Warn) -> Media | None:
    source = as_object(part.get("source"))
    if not as_string(source.get("path")):
        return None
    return build_media_block(
        source.get("media_type"), uri=source["path"], location=location, warn=warn, kind=part["type"]
    )


_PART_PARSERS: dict[str, typed_parts.PartParser] = {
    "text": typed_parts.parse_text_part,
    "image": _parse_media,
    "audio": _parse_media,
}

_parse_series = build_shape_parser(_detect_shape, {"trajectory": _parse_records})
FORMAT = Format(NAME, "ATIF", build_shape_matcher(_detect_shape), _parse_series, is_self_contained=True)
