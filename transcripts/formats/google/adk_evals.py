"""Agent Development Kit eval sets and their results. One case is one transcript."""

from collections import defaultdict, deque
from collections.abc import Iterator

from transcripts.content.serialization.values import Warn
from transcripts.content.text import truncate_line
from transcripts.content.timestamps import parse_time
from transcripts.content.types import Block, Json, JsonObject, Message, ToolCall, ToolResult, Transcript
from transcripts.formats.base import Record
from transcripts.formats.common.fields import (
    as_count,
    as_list,
    as_object,
    as_objects,
    as_string,
    get_field,
    join_location,
)
from transcripts.formats.google.adk_events import parse_events
from transcripts.formats.google.keys import drop_empty_fields, normalize_fields
from transcripts.formats.google.parts import parse_content, parse_part, parse_parts, parse_system_instruction

NAME = "adk"

_VERDICTS: dict[int | None, str] = {1: "passed", 2: "failed", 3: "not evaluated", 4: "informational"}


def build_records(items: Json, location: str, key: str) -> list[Record]:
    """Wrap each of `items` in a Record whose location is `location.key[index]`."""
    location = join_location(location, key)
    return [Record(item, f"{location}[{index}]") for index, item in enumerate(as_list(items))]


def _build_case(title: Json, messages: list[Message], metadata: JsonObject) -> Transcript:
    """Build a transcript with `is_fragment` set: cases list expected or actual calls, but mostly omit results."""
    return Transcript(NAME, messages, as_string(title) or "", is_fragment=True, metadata=drop_empty_fields(metadata))


def parse_eval_set(record: Record, warn: Warn) -> Iterator[Transcript]:
    set_name = as_string(get_field(record.value, "name") or get_field(record.value, "evalSetId")) or ""
    set_metadata = {"evalSet": truncate_line(set_name)}
    for case in build_records(get_field(record.value, "evalCases"), record.location, "eval_cases"):
        fields = normalize_fields(case.value)
        invocations = build_records(fields.pop("conversation", None), case.location, "conversation")
        messages = [message for item in invocations for message in _parse_invocation(item.value, item.location, warn)]
        yield _build_case(fields.pop("evalId", None), messages, set_metadata | fields)


def parse_eval_results(record: Record, warn: Warn) -> Iterator[Transcript]:
    for case in build_records(get_field(record.value, "evalCaseResults"), record.location, "eval_case_results"):
        fields = normalize_fields(case.value)
        invocations = build_records(fields.pop("evalMetricResultPerInvocation", None), case.location, "invocations")
        session = fields.pop("sessionDetails", None)  # duplicates the invocations
        messages = _parse_agent_instructions(invocations, warn)
        messages += [message for invocation in invocations for message in _parse_scored_invocation(invocation, warn)]
        if not messages:
            events = build_records(get_field(session, "events"), case.location, "session_details.events")
            messages = parse_events(events, warn)
        title = as_string(fields.pop("evalId", None))
        if verdict := _VERDICTS.get(as_count(fields.get("finalEvalStatus"))):
            fields["finalEvalStatus"], title = verdict, title and f"{title} ({verdict})"
        yield _build_case(title, messages, fields)


def _parse_scored_invocation(invocation: Record, warn: Warn) -> list[Message]:
    """Parse the actual invocation, and store the expected one and the scores in its last message's `extra`."""
    fields = normalize_fields(invocation.value)
    messages = _parse_invocation(fields.pop("actualInvocation", None), f"{invocation.location}.actual_invocation", warn)
    if messages:
        messages[-1].extra = (messages[-1].extra or {}) | drop_empty_fields(fields) or None
    return messages


def _parse_agent_instructions(invocations: list[Record], warn: Warn) -> list[Message]:
    """Return one system message for each distinct pair of agent name and instructions."""
    instructions: dict[tuple[str, str | None], None] = {}
    for invocation in invocations:
        app_details = get_field(get_field(invocation.value, "actualInvocation"), "appDetails")
        agents = as_object(get_field(app_details, "agentDetails"))
        instructions |= {(name, as_string(get_field(agent, "instructions"))): None for name, agent in agents.items()}
    return [
        Message("system", message.blocks, name)
        for name, text in instructions
        for message in parse_system_instruction(text, "", warn)
    ]


def _parse_invocation(raw: Json, location: str, warn: Warn) -> list[Message]:
    fields = normalize_fields(raw)
    messages = []
    if "userContent" in fields:
        messages.append(parse_content(fields["userContent"], f"{location}.user_content", warn))
        messages[0].time = parse_time(fields.get("creationTimestamp"))
    messages += _parse_steps(normalize_fields(fields.get("intermediateData")), f"{location}.intermediate_data", warn)
    final_blocks = parse_content(fields.get("finalResponse"), f"{location}.final_response", warn).blocks
    if final_blocks and not (messages and messages[-1].role == "model" and messages[-1].blocks == final_blocks):
        messages.append(Message("model", final_blocks))
    return messages


def _parse_steps(steps: JsonObject, location: str, warn: Warn) -> list[Message]:
    if "invocationEvents" in steps:
        return parse_events(build_records(steps["invocationEvents"], location, "invocation_events"), warn)
    pairs = [pair for pair in as_list(steps.get("intermediateResponses")) if len(as_list(pair)) == 2]
    messages = [Message("model", parse_parts(parts, location, warn), as_string(author)) for author, parts in pairs]
    calls = [parse_part({"functionCall": use}, location, warn) for use in as_list(steps.get("toolUses"))]
    results = [parse_part({"functionResponse": item}, location, warn) for item in as_list(steps.get("toolResponses"))]
    return messages + list(_interleave_calls_and_results(calls, results))


def _interleave_calls_and_results(calls: list[Block], results: list[Block]) -> Iterator[Message]:
    """Yield each call as its own message, followed by its result: the file does not record parallelism."""
    results_by_key: defaultdict[str | None, deque[Block]] = defaultdict(deque)
    for result in results:
        results_by_key[result.call_id or result.name if type(result) is ToolResult else None].append(result)
    for call in calls:
        yield Message("model", [call])
        if type(call) is ToolCall and (queue := results_by_key.get(call.id) or results_by_key.get(call.name)):
            yield Message("tool", [queue.popleft()])
    if unmatched_results := [result for queue in results_by_key.values() for result in queue]:
        yield Message("tool", unmatched_results)


def is_legacy_turn(value: Json) -> bool:
    if type(value) is not dict or type(value.get("query")) is not str:
        return False
    return not value.keys().isdisjoint(("expected_tool_use", "expected_intermediate_agent_responses", "reference"))


def parse_legacy_case(turns: list[Record], fields: JsonObject, warn: Warn) -> Transcript:
    messages: list[Message] = []
    for turn in turns:
        messages += _parse_invocation(_convert_legacy_turn(turn.value), turn.location, warn)
    return _build_case(fields.pop("name", None), messages, fields)


def _convert_legacy_turn(turn: Json) -> JsonObject:
    tool_uses = as_objects(get_field(turn, "expectedToolUse"))
    responses = as_objects(get_field(turn, "expectedIntermediateAgentResponses"))
    steps = {
        "toolUses": [{"name": get_field(use, "toolName"), "args": get_field(use, "toolInput")} for use in tool_uses],
        "intermediateResponses": [[response.get("author"), response.get("text")] for response in responses],
    }
    query, reference = get_field(turn, "query"), get_field(turn, "reference")
    return {"userContent": query, "intermediateData": steps, "finalResponse": reference}
