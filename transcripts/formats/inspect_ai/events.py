"""Adds the exchanges, usage and times in a sample's events to its messages."""

from collections import defaultdict, deque
from collections.abc import Hashable

from transcripts.content.exchanges import Exchange
from transcripts.content.serialization.exchanges import parse_duration
from transcripts.content.timestamps import parse_time
from transcripts.content.types import Json, JsonObject, Message, ToolResult, Transcript
from transcripts.content.usage import Usage
from transcripts.formats.common.api_bodies import parse_tool_definitions
from transcripts.formats.common.errors import format_api_error
from transcripts.formats.common.fields import as_object, as_objects, as_string
from transcripts.formats.common.token_counts import build_usage, sum_counts
from transcripts.formats.inspect_ai.references import ReferenceResolver


def parse_usage(value: Json) -> Usage | None:
    """Inspect counts cache reads and writes outside `input_tokens`, unless `total_tokens` shows otherwise."""
    raw = as_object(value)
    input, output, total = raw.get("input_tokens"), raw.get("output_tokens"), raw.get("total_tokens")
    cached, written = raw.get("input_tokens_cache_read"), raw.get("input_tokens_cache_write")
    if (cached or written) and total != sum_counts(input, output):
        input = sum_counts(input, cached, written)
    return build_usage(input, output, thought=raw.get("reasoning_tokens"), cached=cached, written=written, total=total)


def apply_events(transcript: Transcript, entries: list[Json], sample: JsonObject, resolver: ReferenceResolver) -> None:
    """`entries` are the raw messages of `transcript`. A grader's or sub-agent's exchange has no message."""
    events = as_objects(sample.get("events") or as_object(sample.get("transcript")).get("events"))
    model_events = [event for event in events if event.get("event") == "model"]
    choices = [resolver.resolve_attachments(_get_choice(event)) for event in model_events]
    indexes = _match_responses([as_object(choice.get("message")) for choice in choices], entries)
    tools: dict[str | None, JsonObject] = {}
    for event, choice, index in zip(model_events, choices, indexes, strict=True):
        transcript.exchanges.append(exchange := _parse_exchange(event, index, resolver))
        if index is not None:
            _apply_exchange(transcript.messages[index], exchange, event, choice)
            tools |= {as_string(tool.get("name")): tool for tool in as_objects(event.get("tools"))}
    transcript.tools = parse_tool_definitions(resolver.resolve_attachments(list(tools.values())))
    _apply_result_times(transcript.messages, events)


def _get_choice(event: JsonObject) -> JsonObject:
    return next(iter(as_objects(as_object(event.get("output")).get("choices"))), {})


def _match_responses(responses: list[JsonObject], entries: list[Json]) -> list[int | None]:
    """Return the index in `entries` of each response: by id, or else by content, since agent bridges change ids."""
    candidates = {index: raw for index, raw in enumerate(entries) if as_object(raw).get("role") == "assistant"}
    index_by_id = {id: index for index, raw in candidates.items() if (id := as_string(raw.get("id")))}
    indexes = [index_by_id.pop(as_string(response.get("id")) or "", None) for response in responses]
    unmatched: defaultdict[Hashable, deque[int]] = defaultdict(deque)
    for index in sorted(candidates.keys() - set(indexes)):
        if candidates[index].get("source") != "input":
            unmatched[_get_content_key(candidates[index])].append(index)
    for position, response in enumerate(responses if unmatched else ()):
        if indexes[position] is None and response and (queue := unmatched.get(_get_content_key(response))):
            indexes[position] = queue.popleft()
    return indexes


def _get_content_key(raw: JsonObject) -> Hashable:
    content = raw.get("content")
    text = as_string(content) or "".join(as_string(part.get("text")) or "" for part in as_objects(content))
    return text, repr([(call.get("function"), call.get("arguments")) for call in as_objects(raw.get("tool_calls"))])


def _parse_exchange(event: JsonObject, message_index: int | None, resolver: ReferenceResolver) -> Exchange:
    output, call = as_object(event.get("output")), as_object(event.get("call"))
    seconds = parse_duration(call.get("time") or output.get("time"))
    return Exchange(
        message_index,
        model=as_string(output.get("model") or event.get("model")),
        error=format_api_error(event.get("error") or output.get("error")),
        started_at=parse_time(event.get("timestamp")),
        duration_ms=seconds and parse_duration(seconds * 1000),
        usage=None if event.get("cache") == "read" else parse_usage(output.get("usage")),
        request=resolver.resolve_request(call),
        response=resolver.resolve_attachments(call.get("response")),
    )


def _apply_exchange(message: Message, exchange: Exchange, event: JsonObject, choice: JsonObject) -> None:
    message.model, message.usage, message.error = exchange.model or message.model, exchange.usage, exchange.error
    message.time, message.finish_reason = parse_time(event.get("completed")), as_string(choice.get("stop_reason"))


def _apply_result_times(messages: list[Message], events: list[JsonObject]) -> None:
    times: defaultdict[str | None, deque[Json]] = defaultdict(deque)  # by call id, which a model can reuse
    for event in events:
        if event.get("event") == "tool":
            times[as_string(event.get("id"))].append(event.get("completed"))
    for message in messages if times else ():
        if message.role == "tool" and type(result := message.blocks[0]) is ToolResult and times.get(result.call_id):
            message.time = parse_time(times[result.call_id].popleft())
