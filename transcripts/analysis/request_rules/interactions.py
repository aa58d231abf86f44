"""The rules of Gemini's Interactions API, for an `input` that is a list of steps."""

from itertools import groupby

from transcripts.analysis.request_rules import signatures
from transcripts.analysis.request_rules.calls import (
    RawCall,
    RawResult,
    complete_item_list,
    copy_call_fields,
    fix_call_ids,
    pair_raw_calls,
)
from transcripts.analysis.request_rules.editor import PLACEHOLDER_RESULT, RequestEditor
from transcripts.analysis.request_rules.originals import OriginalCall
from transcripts.content.types import JsonObject, Text, Thought, ToolCall
from transcripts.formats.common.fields import as_string


def apply_rules(editor: RequestEditor) -> None:
    steps = editor.copy_history("input")
    calls = pair_raw_calls(filter(None, map(_build_entry, steps)))
    blocks = [ToolCall(call.id, call.item.get("arguments"), name=call.name) for call in calls]
    originals = dict(zip((id(call.item) for call in calls), editor.originals.match_calls(blocks), strict=True))
    by_item = {id(call.item): call for call in calls}
    turn_start = max((index for index, step in enumerate(steps) if step.get("type") == "user_input"), default=0)
    repaired: list[JsonObject] = []
    for _, group in groupby(steps, lambda step: step.get("type") in ("user_input", "function_result")):
        response, is_current_turn = list(group), len(repaired) >= turn_start
        if batch := [call for step in response if (call := by_item.get(id(step)))]:
            if is_current_turn:
                _restore_signature(editor, response, batch[0], originals[id(batch[0].item)])
            fix_call_ids(editor, batch)
        repaired += response
    steps[:] = repaired
    for call in calls:
        copy_call_fields(editor, call)
    complete_item_list(editor, steps, calls, _build_placeholder)


def _build_entry(step: JsonObject) -> RawCall | RawResult | None:
    name = as_string(step.get("name"))
    if step.get("type") == "function_call":
        return RawCall(step, step, "id", name)
    return RawResult(step, step, "call_id", name) if step.get("type") == "function_result" else None


def _build_placeholder(call: RawCall) -> JsonObject:
    fields = {"call_id": call.id, "name": call.name, "result": PLACEHOLDER_RESULT, "is_error": True}
    return {"type": "function_result", **fields}


def _restore_signature(
    editor: RequestEditor, response: list[JsonObject], call: RawCall, original: OriginalCall | None
) -> None:
    """Sign the steps of one `response` as `original` was: on its first `call`, or on the thought before it."""
    thoughts = [step for step in response if step.get("type") == "thought"]
    if any(step.get("signature") for step in (call.item, *thoughts)):
        return
    signed = (block for block in (original[1] if original else ()) if type(block) is Thought and block.signature)
    source = next(signed, None) or (original[0] if original else None)
    if not isinstance(source, Thought | ToolCall) or not source.signature:
        # Google documents its placeholder signature only for generateContent.
        if signatures.requires_signatures(editor.model):
            problem = f"The call to {call.label} has no thought signature, and no earlier response is known to have it."
            remedy = "Send the model's steps back exactly as they came."
            editor.report("missing-signature", editor.get_path(call.item), problem, remedy, is_fixed=False)
        return
    if isinstance(source, Thought) and not thoughts:
        path = editor.get_path(response[0])
        response.insert(0, target := _build_thought_step(source))
    else:
        target = thoughts[0] if isinstance(source, Thought) else call.item
        path = editor.get_path(target, "signature")
    target["signature"] = signatures.supply_signature(editor, call, path, source.signature)


def _build_thought_step(thought: Thought) -> JsonObject:
    summary = [{"type": "text", "text": block.text} for block in thought.summary if type(block) is Text]
    return {"type": "thought", "summary": summary} if summary else {"type": "thought"}
