"""The rules of Anthropic's Messages API."""

from itertools import groupby, takewhile

from transcripts.analysis.request_rules.calls import (
    RawCall,
    RawResult,
    drop_repeated_results,
    fix_call_ids,
    pair_raw_calls,
    report_misplaced_result,
)
from transcripts.analysis.request_rules.editor import PLACEHOLDER_RESULT, RequestEditor, remove_items
from transcripts.analysis.request_rules.parts import MessageList
from transcripts.content.text import extract_text
from transcripts.content.types import Json, JsonObject, Thought
from transcripts.formats.common.fields import as_list, as_objects, as_string, parse_arguments


def apply_rules(editor: RequestEditor) -> None:
    history = MessageList(editor, editor.copy_history("messages"), "content", "assistant", _is_result)
    _drop_empty_content(editor, history)
    _trim_prefill(editor, history)
    _fix_unsigned_thinking(editor, history)
    blocks = [block for message in history.messages for block in history.get_parts(message)]
    calls = pair_raw_calls(filter(None, map(_build_entry, blocks)))
    fix_call_ids(editor, calls, is_restricted=True)
    for call in calls:
        _fix_input(editor, call)
    history.remove_parts(drop_repeated_results(editor, calls))
    history.split_model_results()
    _regroup_results(editor, history, calls)


def _is_result(block: JsonObject) -> bool:
    return block.get("type") == "tool_result"


def _build_entry(block: JsonObject) -> RawCall | RawResult | None:
    if block.get("type") == "tool_use":
        return RawCall(block, block, "id", as_string(block.get("name")))
    return RawResult(block, block, "tool_use_id") if _is_result(block) else None


def _build_placeholder(call: RawCall) -> JsonObject:
    return {"type": "tool_result", "tool_use_id": call.id, "content": PLACEHOLDER_RESULT, "is_error": True}


def _drop_empty_content(editor: RequestEditor, history: MessageList) -> None:
    if system := editor.copy_history("system"):
        _drop_empty_text(editor, system)
    empty = []
    for message in history.messages:
        if message is history.messages[-1] and history.is_model(message):
            continue  # a prefill may be empty
        if message.get("role") != "system" and _is_blank(message.get("content")):
            # Without its last prompt, the request would ask the model to continue its previous answer.
            is_fixed = message is not history.messages[-1] or any(map(history.has_results, history.messages[-2:]))
            remedy = "Remove it." if is_fixed else "Give it some text."
            problem = "A message has no content other than white space."
            editor.report("empty-content", editor.get_path(message), problem, remedy, is_fixed=is_fixed)
            empty += [message] if is_fixed else []
            continue
        _drop_empty_text(editor, as_list(message.get("content")))
        for result in filter(_is_result, history.get_parts(message)):
            _drop_empty_text(editor, as_list(result.get("content")))
            if result.get("is_error") is True and result.get("content") in ("", []):
                result["content"] = PLACEHOLDER_RESULT
                problem, remedy = "A result with `is_error` must have content.", "Add a placeholder for the message."
                call_id = as_string(result.get("tool_use_id"))
                editor.report("empty-content", editor.get_path(result, "content"), problem, remedy, call_id=call_id)
    remove_items(history.messages, empty)


def _trim_prefill(editor: RequestEditor, history: MessageList) -> None:
    """Only in a request that failed: in a saved conversation, the last message is an answer and not a prefill."""
    if not (editor.error and history.messages and history.is_model(message := history.messages[-1])):
        return
    blocks = history.get_parts(message)
    fields, key = (blocks[-1], "text") if blocks else (message, "content")
    if (text := as_string(fields.get(key))) and text.strip() and text != text.rstrip():
        fields[key] = text.rstrip()
        problem = "A final assistant message must not end with white space."
        editor.report("empty-content", editor.get_path(fields, key), problem, "Remove the white space.")


def _is_blank(content: Json) -> bool:
    if type(content) is list:
        return all(
            type(block) is dict and block.get("type") == "text" and _is_blank(block.get("text")) for block in content
        )
    return type(content) is str and not content.strip()


def _drop_empty_text(editor: RequestEditor, blocks: list[Json]) -> None:
    empty = [block for block in as_objects(blocks) if block.get("type") == "text" and block.get("text") == ""]
    for block in empty:
        editor.report("empty-content", editor.get_path(block), "A text block must not be empty.", "Remove it.")
    remove_items(blocks, empty)


def _fix_unsigned_thinking(editor: RequestEditor, history: MessageList) -> None:
    is_current_turn, dropped = True, []
    for message in reversed(history.messages):
        is_current_turn &= message.get("role") != "user" or history.has_results(message)
        for block in history.get_parts(message):
            if block.get("type") != "thinking" or block.get("signature"):
                continue
            signature = _find_signature(editor, block.get("thinking"))
            if signature:
                block["signature"], remedy = signature, "Restore it from the response that had it."
            elif is_current_turn:
                remedy = "Send the block back exactly as it came: the current turn needs its thinking."
            else:
                dropped.append(block)
                remedy = "Remove the block, which is optional in an earlier turn."
            path, is_fixed = editor.get_path(block, "signature"), bool(signature) or not is_current_turn
            editor.report("missing-signature", path, "A thinking block has no signature.", remedy, is_fixed=is_fixed)
    history.remove_parts(dropped)


def _find_signature(editor: RequestEditor, text: Json) -> str | None:
    thoughts = (block for blocks in editor.originals.blocks for block in blocks if type(block) is Thought)
    signatures = {thought.signature for thought in thoughts if text and extract_text(thought) == text}
    return signatures.pop() if len(signatures) == 1 else None


def _fix_input(editor: RequestEditor, call: RawCall) -> None:
    if type(value := call.item.get("input")) is dict:
        return
    decoded = {} if value is None or value == "" else parse_arguments(value)
    if is_fixed := type(decoded) is dict:
        call.item["input"] = decoded
    path, problem = editor.get_path(call.item, "input"), f"The `input` of {call.label} is not an object."
    editor.report("bad-arguments", path, problem, "Send it as one.", is_fixed=is_fixed, call_id=call.sent_id)


def _regroup_results(editor: RequestEditor, history: MessageList, calls: list[RawCall]) -> None:
    """The API combines consecutive messages of one role, so the rule applies to those runs."""
    by_item = {id(call.item): call for call in calls}
    spoken = (message for message in history.messages if message.get("role") != "system")
    runs = [list(run) for _, run in groupby(spoken, history.is_model)]
    for run, reply in zip(runs, [*runs[1:], []], strict=False):
        batch = [call for message in run for block in history.get_parts(message) if (call := by_item.get(id(block)))]
        if not batch or not history.is_model(run[0]):
            continue
        blocks = (block for message in reply for block in history.get_parts(message) or [{}])
        leading_ids = set(map(id, takewhile(_is_result, blocks)))
        misplaced = [call for call in batch if call.results and id(call.results[0].item) not in leading_ids]
        for call in misplaced:
            report_misplaced_result(editor, call, "at the start of the `user` message after the call, before any text")
        if misplaced or any(call.needs_placeholder for call in batch):
            history.insert_results(run[-1], batch, _build_placeholder)
