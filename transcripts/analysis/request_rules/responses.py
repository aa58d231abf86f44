"""The rules of OpenAI's Responses API."""

from collections.abc import Iterator
from itertools import pairwise

from transcripts.analysis.request_rules.calls import (
    RawCall,
    RawResult,
    complete_item_list,
    fix_call_ids,
    pair_raw_calls,
    quote_value,
)
from transcripts.analysis.request_rules.chat import encode_arguments, encode_results
from transcripts.analysis.request_rules.editor import PLACEHOLDER_RESULT, RequestEditor, remove_items
from transcripts.content.types import JsonObject
from transcripts.formats.common.fields import as_object, as_objects, as_string
from transcripts.formats.common.typed_parts import get_type_name

_MAX_ID_LENGTH = 64
_CALL_TYPES = ("function_call", "custom_tool_call")


def apply_rules(editor: RequestEditor) -> None:
    items = editor.copy_history("input")
    _drop_repeated_items(editor, items)
    _restore_reasoning(editor, items)
    _drop_unpaired_reasoning(editor, items)
    calls = pair_raw_calls(filter(None, map(_build_entry, items)))
    for call in calls:
        encode_arguments(editor, call, call.item)
        encode_results(editor, call, "output")
        _drop_invalid_item_id(editor, call)
    fix_call_ids(editor, [call for call in calls if len(call.id or "") > _MAX_ID_LENGTH], max_length=_MAX_ID_LENGTH)
    complete_item_list(editor, items, [call for call in calls if not call.item.get("async")], _build_placeholder)


def _build_entry(item: JsonObject) -> RawCall | RawResult | None:
    name = get_type_name(item)
    if name in _CALL_TYPES:
        return RawCall(item, item, "call_id", as_string(item.get("name")))
    return RawResult(item, item, "call_id") if name.removesuffix("_output") in _CALL_TYPES else None


def _build_placeholder(call: RawCall) -> JsonObject:
    return {"type": f"{call.item['type']}_output", "call_id": call.id, "output": f"Error: {PLACEHOLDER_RESULT}"}


def _drop_repeated_items(editor: RequestEditor, items: list[JsonObject]) -> None:
    first_items: dict[str, JsonObject] = {}
    repeated = []
    for item in items:
        if not (item_id := as_string(item.get("id"))) or (first := first_items.setdefault(item_id, item)) is item:
            continue
        problem, is_copy = f"Two items have the id {quote_value(item_id)}.", first == item
        remedy = "Remove the copy." if is_copy else "Give each its own id, or none."
        path, call_id = editor.get_path(item), as_string(item.get("call_id"))
        editor.report("duplicate-id", path, problem, remedy, is_fixed=is_copy, call_id=call_id)
        repeated += [item] if is_copy else []
    remove_items(items, repeated)


def _drop_invalid_item_id(editor: RequestEditor, call: RawCall) -> None:
    item_id = as_string(call.item.get("id"))
    if item_id and call.item["type"] == "function_call" and not item_id.startswith("fc"):
        del call.item["id"]
        problem = f"The item id {quote_value(item_id)} of a function call must begin with `fc`."
        path, remedy = editor.get_path(call.item, "id"), "Remove it: `call_id` identifies the call."
        editor.report("invalid-id", path, problem, remedy, call_id=call.sent_id)


def _restore_reasoning(editor: RequestEditor, items: list[JsonObject]) -> None:
    """An output item that is sent back with its id requires the reasoning item that preceded it."""
    sent_ids = {as_string(item.get("id")) for item in items} - {None}
    reasoning_by_partner = dict(_iter_reasoning_pairs(editor)) if sent_ids else {}
    restored = []
    for item in items:
        reasoning = reasoning_by_partner.get(as_string(item.get("id")) or "")
        if reasoning and reasoning["id"] not in sent_ids:
            problem = f"The item {quote_value(item['id'])} is sent without the reasoning item that preceded it."
            remedy, call_id = "Restore that from the response that had it.", as_string(item.get("call_id"))
            editor.report("unpaired-reasoning", editor.get_path(item), problem, remedy, call_id=call_id)
            restored.append(dict(reasoning))
        restored.append(item)
    items[:] = restored


def _iter_reasoning_pairs(editor: RequestEditor) -> Iterator[tuple[str, JsonObject]]:
    """Yield the id of each output item that directly follows a reasoning item, with that reasoning item."""
    for records in editor.originals.records:
        for record in as_objects(records):
            output = as_objects((as_object(record.get("response")) or record).get("output"))
            for first, second in pairwise(output):
                if _is_stored_reasoning(first) and (item_id := as_string(second.get("id"))):
                    yield item_id, first


def _is_stored_reasoning(item: JsonObject) -> bool:
    return item.get("type") == "reasoning" and bool(as_string(item.get("id")))


def _drop_unpaired_reasoning(editor: RequestEditor, items: list[JsonObject]) -> None:
    has_partner, unpaired = False, []
    for item in reversed(items):
        if item.get("type") != "reasoning":
            has_partner = item.get("role", "assistant") == "assistant" and not get_type_name(item).endswith("_output")
        elif _is_stored_reasoning(item) and not has_partner:
            unpaired.append(item)
    for item in reversed(unpaired):
        problem = f"The reasoning item {quote_value(item['id'])} lacks the message or call that followed it."
        editor.report("unpaired-reasoning", editor.get_path(item), problem, "Remove it, or send both.")
    remove_items(items, unpaired)
