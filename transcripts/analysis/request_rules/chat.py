"""The rules of OpenAI's Chat Completions, and of Gemini's compatible endpoint."""

from itertools import takewhile

from transcripts.analysis.request_rules import signatures
from transcripts.analysis.request_rules.calls import (
    RawCall,
    RawResult,
    add_placeholder,
    drop_repeated_results,
    fix_call_ids,
    pair_raw_calls,
    report_misplaced_result,
)
from transcripts.analysis.request_rules.editor import PLACEHOLDER_RESULT, RequestEditor, remove_items
from transcripts.content.text import format_json
from transcripts.content.types import JsonObject, ToolCall
from transcripts.formats.common.fields import as_object, as_objects, as_string, parse_arguments
from transcripts.formats.common.typed_parts import get_type_name

_MAX_ID_LENGTH = 64
_OLDER_MAX_ID_LENGTH = 40  # still enforced for some models and deployments, whose error then names it
_CONTENT_KEYS = ("tool_calls", "function_call", "audio", "refusal")


def apply_rules(editor: RequestEditor) -> None:
    messages = editor.copy_history("messages")
    _drop_empty_content(editor, messages)
    calls = pair_raw_calls(entry for message in messages for entry in _build_entries(message))
    by_item = {id(call.item): call for call in calls}
    batches = {id(message): [by_item[id(item)] for item in _get_calls(message)] for message in messages}
    if is_gemini := "gemini" in editor.model:
        _fix_signatures(editor, messages, calls)
    for call in calls:
        encode_arguments(editor, call, as_object(call.item.get("function")))
        encode_results(editor, call, "content")
    max_length = _OLDER_MAX_ID_LENGTH if f"maximum length {_OLDER_MAX_ID_LENGTH}" in editor.error else _MAX_ID_LENGTH
    for batch in batches.values():  # an id may recur in another message
        fix_call_ids(editor, batch, max_length=None if is_gemini else max_length)
    remove_items(messages, drop_repeated_results(editor, calls))
    _regroup_results(editor, messages, batches)


def _get_calls(message: JsonObject) -> list[JsonObject]:
    return as_objects(message.get("tool_calls"))


def _build_entries(message: JsonObject) -> list[RawCall] | list[RawResult]:
    if calls := _get_calls(message):
        names = (as_object(call.get("function") or call.get("custom")).get("name") for call in calls)
        return [RawCall(call, call, "id", as_string(name)) for call, name in zip(calls, names, strict=True)]
    is_result = message.get("role") == "tool"
    return [RawResult(message, message, "tool_call_id", as_string(message.get("name")))] if is_result else []


def _build_placeholder(call: RawCall) -> JsonObject:
    return {"role": "tool", "tool_call_id": call.id, "content": f"Error: {PLACEHOLDER_RESULT}"}


def _drop_empty_content(editor: RequestEditor, messages: list[JsonObject]) -> None:
    empty = []
    for message in messages:
        if message.get("role") != "assistant":
            continue
        if message.get("content") is None and not any(map(message.get, _CONTENT_KEYS)):
            problem = "An assistant message has neither `content` nor `tool_calls`."
            editor.report("empty-content", editor.get_path(message), problem, "Remove it.")
            empty.append(message)
        elif message.get("tool_calls") == []:
            path = editor.get_path(message.pop("tool_calls"))
            editor.report("empty-content", path, "`tool_calls` must not be an empty list.", "Remove the key.")
    remove_items(messages, empty)


def encode_arguments(editor: RequestEditor, call: RawCall, fields: JsonObject) -> None:
    """Encode `fields["arguments"]` if it is an object. Both of OpenAI's APIs require a JSON string."""
    if type(arguments := fields.get("arguments")) is dict:
        fields["arguments"] = format_json(arguments)
        problem = f"The `arguments` of {call.label} must be a string, not an object."
        editor.report(
            "bad-arguments", editor.get_path(arguments), problem, "Encode them as JSON.", call_id=call.sent_id
        )


def encode_results(editor: RequestEditor, call: RawCall, key: str) -> None:
    """Encode the value under `key` of each result of `call`, unless it is a string or a list of typed parts."""
    for fields in (result.item for result in call.results if key in result.item):
        value = fields[key]
        if type(value) is not str and not (type(value) is list and all(map(get_type_name, value))):
            fields[key] = format_json(value)
            problem = f"The `{key}` of the result of {call.label} must be a string or a list of content parts."
            editor.report(
                "result-shape", editor.get_path(fields, key), problem, "Encode it as JSON.", call_id=call.sent_id
            )


def _regroup_results(editor: RequestEditor, messages: list[JsonObject], batches: dict[int, list[RawCall]]) -> None:
    additions: dict[int, list[JsonObject]] = {}
    for index, message in enumerate(messages):
        following = (messages[later] for later in range(index + 1, len(messages)))
        adjacent = list(takewhile(lambda item: item.get("role") == "tool", following)) if batches[id(message)] else []
        adjacent_ids = set(map(id, adjacent))
        for call in batches[id(message)]:
            added = additions.setdefault(id(adjacent[-1] if adjacent else message), [])
            added += add_placeholder(editor, call, _build_placeholder)
            if call.results and id(call.results[0].item) not in adjacent_ids:
                report_misplaced_result(editor, call, "among the `tool` messages directly after the call")
                added.append(call.results[0].item)
    moved_ids = {id(item) for added in additions.values() for item in added}
    messages[:] = [
        item
        for message in messages
        for item in ([] if id(message) in moved_ids else [message]) + additions.get(id(message), [])
    ]


def _fix_signatures(editor: RequestEditor, messages: list[JsonObject], calls: list[RawCall]) -> None:
    start = max((index for index, message in enumerate(messages) if message.get("role") == "user"), default=0)
    first_ids = {id(items[0]) for message in messages[start:] if (items := _get_calls(message))}
    arguments = (parse_arguments(as_object(call.item.get("function")).get("arguments")) for call in calls)
    blocks = [ToolCall(call.id, value, name=call.name) for call, value in zip(calls, arguments, strict=True)]
    for call, original in zip(calls, editor.originals.match_calls(blocks), strict=True):
        extra = as_object(call.item.get("extra_content"))
        google = as_object(extra.get("google"))
        if id(call.item) in first_ids and not google.get("thought_signature"):
            path = editor.get_path(call.item, "extra_content", "google", "thought_signature")
            if signature := signatures.supply_signature(
                editor, call, path, original[0].signature if original else None
            ):
                call.item["extra_content"] = extra | {"google": google | {"thought_signature": signature}}
