"""The rules of Gemini's generateContent."""

from itertools import pairwise

from transcripts.analysis.request_rules import signatures
from transcripts.analysis.request_rules.calls import (
    RawCall,
    RawResult,
    copy_call_fields,
    drop_repeated_results,
    fix_call_ids,
    pair_raw_calls,
    report_misplaced_result,
)
from transcripts.analysis.request_rules.editor import PLACEHOLDER_RESULT, RequestEditor, remove_items
from transcripts.analysis.request_rules.originals import OriginalCall
from transcripts.analysis.request_rules.parts import MessageList
from transcripts.content.types import JsonObject, ToolCall
from transcripts.formats.common.fields import as_object, as_string, get_field

type _Originals = dict[int, OriginalCall | None]  # by the `id()` of a call's part

_SIGNATURE_KEYS = ("thoughtSignature", "thought_signature")
_TO_STANDARD_BASE64 = str.maketrans("-_", "+/", "=")


def apply_rules(editor: RequestEditor) -> None:
    history = MessageList(editor, editor.copy_history("contents"), "parts", "model", _is_result)
    _drop_empty_contents(editor, history)
    parts = [part for content in history.messages for part in history.get_parts(content)]
    calls = pair_raw_calls(filter(None, map(_build_entry, parts)))
    blocks = [ToolCall(call.id, call.fields.get("args"), name=call.name) for call in calls]
    originals = dict(zip((id(call.item) for call in calls), editor.originals.match_calls(blocks), strict=True))
    history.remove_parts(drop_repeated_results(editor, calls))
    history.split_model_results()
    _fix_call_roles(editor, history)
    _merge_split_batches(editor, history, originals)
    by_item = {id(call.item): call for call in calls}
    turn_start = _find_turn_start(history)
    for index, content in enumerate(list(history.messages)):
        batch = [call for part in history.get_parts(content) if (call := by_item.get(id(part)))]
        for call in batch:
            _fix_signature(editor, call, originals[id(call.item)], index >= turn_start, call is batch[0])
            copy_call_fields(editor, call)
            _wrap_responses(editor, call)
        fix_call_ids(editor, batch)
        _regroup_results(editor, history, content, batch)


def _is_result(part: JsonObject) -> bool:
    return type(get_field(part, "functionResponse")) is dict


def _build_entry(part: JsonObject) -> RawCall | RawResult | None:
    if fields := as_object(get_field(part, "functionCall")):
        return RawCall(part, fields, "id", as_string(fields.get("name")))
    fields = as_object(get_field(part, "functionResponse"))
    return RawResult(part, fields, "id", as_string(fields.get("name"))) if fields else None


def _get_call_parts(history: MessageList, content: JsonObject) -> list[JsonObject]:
    return [part for part in history.get_parts(content) if as_object(get_field(part, "functionCall"))]


def _build_placeholder(call: RawCall) -> JsonObject:
    fields = ({"id": call.id} if call.id else {}) | {"name": call.name, "response": {"error": PLACEHOLDER_RESULT}}
    return {"function_response" if "function_call" in call.item else "functionResponse": fields}


def _drop_empty_contents(editor: RequestEditor, history: MessageList) -> None:
    empty = [content for content in history.messages[:-1] if content.get("parts") in (None, [], [{"text": ""}], [{}])]
    for content in empty:
        editor.report("empty-content", editor.get_path(content), "A content has no parts with data.", "Remove it.")
    remove_items(history.messages, empty)


def _fix_call_roles(editor: RequestEditor, history: MessageList) -> None:
    for content in history.messages:
        if not history.is_model(content) and _get_call_parts(history, content) and not history.has_results(content):
            content["role"] = "model"
            problem = "A call is not in a model content."
            editor.report("bad-order", editor.get_path(content, "role"), problem, "Set the role to `model`.")


def _merge_split_batches(editor: RequestEditor, history: MessageList, originals: _Originals) -> None:
    """Merge a content with calls into the model content before it, if they are adjacent or were one response."""
    merged: list[JsonObject] = []
    target_index = None  # in `merged`, of the last model content
    for content in history.messages:
        calls = _get_call_parts(history, content)
        if calls and target_index is not None and history.get_parts(target := merged[target_index]):
            earlier_calls = _get_call_parts(history, target)
            if target is merged[-1] or _is_one_response([*earlier_calls[-1:], calls[0]], originals):
                problem = "One response of the model is sent as several contents."
                check = "split-batch" if earlier_calls else "bad-order"
                editor.report(check, editor.get_path(calls[0]), problem, "Merge them into one.")
                target["parts"] += content["parts"]
                continue
        merged.append(content)
        if history.is_model(content):
            target_index = len(merged) - 1
    history.messages[:] = merged


def _is_one_response(parts: list[JsonObject], originals: _Originals) -> bool:
    pairs = pairwise(originals[id(part)] for part in parts)
    return any(first and second and first[1] is second[1] for first, second in pairs)


def _find_turn_start(history: MessageList) -> int:
    contents = enumerate(history.messages)
    return max(
        (index for index, item in contents if not (history.is_model(item) or history.has_results(item))), default=0
    )


def _fix_signature(
    editor: RequestEditor, call: RawCall, original: OriginalCall | None, is_current_turn: bool, is_first: bool
) -> None:
    part, expected = call.item, original[0].signature if original else None
    key = next((key for key in _SIGNATURE_KEYS if key in part), _SIGNATURE_KEYS["function_call" in part])
    path = editor.get_path(part, key)
    for nested_key in _SIGNATURE_KEYS:
        if nested_key in call.fields:
            part[key] = call.fields.pop(nested_key) or part.get(key)
            problem = f"The signature of {call.label} is inside the call object."
            editor.report("damaged-signature", path, problem, "Move it beside `functionCall`.")
    if signature := as_string(part.get(key)):
        if expected and signature.translate(_TO_STANDARD_BASE64) != expected.translate(_TO_STANDARD_BASE64):
            part[key] = expected
            problem = f"The signature of {call.label} differs from the one in the model's response."
            editor.report("damaged-signature", path, problem, "Restore the original.")
        return
    is_required = is_current_turn and (is_first or expected)
    if is_required and (supplied := signatures.supply_signature(editor, call, path, expected)):
        part[key] = supplied


def _wrap_responses(editor: RequestEditor, call: RawCall) -> None:
    for result in call.results:
        if (value := result.fields.get("response")) is not None and type(value) is not dict:
            result.fields["response"] = {"result": value}
            problem = f"The `response` of {call.label} is not an object."
            editor.report("result-shape", editor.get_path(result.fields, "response"), problem, "Wrap it in `result`.")


def _regroup_results(editor: RequestEditor, history: MessageList, content: JsonObject, batch: list[RawCall]) -> None:
    if not batch:
        return
    reply = next((later for earlier, later in pairwise(history.messages) if earlier is content), {})
    reply_ids = set(map(id, history.get_parts(reply)))
    misplaced = [call for call in batch if call.results and id(call.results[0].item) not in reply_ids]
    for call in misplaced:
        report_misplaced_result(editor, call, "in the content directly after the call, with its batch's other results")
    if misplaced or any(call.needs_placeholder for call in batch):
        history.insert_results(content, batch, _build_placeholder)
