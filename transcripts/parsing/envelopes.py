"""Detects and opens the batch envelopes and custom wrapper objects around a transcript."""

from msgspec import Struct

from transcripts.content.serialization.parser import is_union_block
from transcripts.content.types import Json, JsonObject
from transcripts.formats.bedrock.blocks import is_block as is_converse_block
from transcripts.formats.common.errors import format_api_error
from transcripts.formats.common.fields import as_list, as_object, as_objects, as_string, get_unknown_fields
from transcripts.parsing.detection import detect_format, detect_formats, sample_values
from transcripts.parsing.langsmith import join_run_messages
from transcripts.parsing.records import is_event_stream
from transcripts.parsing.unparsed import get_speaker

_BATCH_ID_KEYS = ("custom_id", "key")
_REQUEST_KEYS = ("request", "body", "params")
_RESPONSE_KEYS = ("response", "result")
_PAYLOAD_KEYS = (*_REQUEST_KEYS, *_RESPONSE_KEYS, "error")
_WRAPPER_KEYS = ("contents", "content", "turns", "messages", "steps", "history", "items", "interaction", "response")
_INLINE_KEYS = frozenset({"response", "error", "metadata"})  # a result that a Gemini batch job returns in its body
_RESPONSE_KEY_BY_HISTORY_KEY = {"messages": "choices", "contents": "candidates", "input": "output"}
_PREFIX_LENGTH = 8
_STATUS_BY_RESULT_TYPE = {"errored": "failed", "canceled": "cancelled", "expired": "expired"}


class Envelope(Struct, gc=False):
    """A line of a batch file, or a request saved together with its response."""

    batch_key: str | None
    request_key: str | None  # the field that contains the request
    response_key: str | None
    status: str | None  # set if the request got no response
    error: str | None
    is_batch: bool  # billed at the provider's batch rate


def is_envelope(value: Json) -> bool:
    if type(value) is not dict or "role" in value:
        return False
    if "type" in value:
        return "response" in value and type(request := value.get("request")) is dict and bool(detect_format(request))
    if "custom_id" in value or "key" in value:
        return any(value.get(name) for name in _PAYLOAD_KEYS)
    if "metadata" in value and value.keys() <= _INLINE_KEYS:
        return _has_message(value.get("error")) or type(value.get("response")) is dict
    if "request" in value and "finishReason" not in value:  # a step of the AI SDK has both sides too
        return not value.keys().isdisjoint(("response", "error", "status", "status_code", "url"))
    if type(response := value.get("response")) is str and ("url" in value or is_event_stream(response)):
        return True
    return "response" in value and ("status_code" in value or ("error" in value and "url" in value))


def split_combined_exchange(value: JsonObject) -> JsonObject:
    """Convert an object that has both request and response fields to an envelope. Return any other unchanged."""
    if "run_type" in value and "inputs" in value:
        return join_run_messages(value)
    for history_key, response_key in _RESPONSE_KEY_BY_HISTORY_KEY.items():
        if history_key not in value or not value[history_key]:
            continue
        if type(value.get(response_key)) is list:
            request = {key: value[key] for key in value if key in (history_key, "model")}
            response = get_unknown_fields(value, {history_key})
        else:
            request, response = get_unknown_fields(value, {"response"}) or {}, value.get("response")
        if type(response) is dict and detect_format(request) and detect_format(response):
            return {"request": request, "response": response}
    return value


def parse_envelope(value: JsonObject) -> Envelope:
    key = next((str(value[name]) for name in _BATCH_ID_KEYS if type(value.get(name)) in (str, int)), None)
    request, response = (next(filter(value.get, names), None) for names in (_REQUEST_KEYS, _RESPONSE_KEYS))
    response_body = as_object(value[response]) if response else {}
    failure = value.get("error") or response_body.get("error") or as_object(response_body.get("body")).get("error")
    if not failure and "processed_time" in value:
        failure = value.get("status")  # Vertex leaves it empty on success
    elif not failure and not response:
        failure = as_object(value.get("status"))
    status = _STATUS_BY_RESULT_TYPE.get(as_string(response_body.get("type")) or "", "failed" if failure else None)
    is_batch = key is not None or "processed_time" in value or value.keys() <= _INLINE_KEYS
    return Envelope(key, request, response, status, format_api_error(failure), is_batch)


def is_error_body(value: Json) -> bool:
    return type(value) is dict and value.keys() <= {"error", "type", "request_id"} and _has_message(value.get("error"))


def _has_message(error: Json) -> bool:
    return type(error) is dict and type(error.get("message")) is str


def has_gemini_content(value: Json) -> bool:
    """Whether an object shaped like another API's request contains union blocks or Gemini messages."""
    if type(value) is not dict or ("contents" not in value and "messages" not in value):
        return False
    messages = as_objects(as_list(value.get("messages"))[:_PREFIX_LENGTH])
    lists = [value.get("contents"), messages, *(message.get("content") for message in messages)]
    has_blocks = any(_is_gemini_block(item) for items in lists for item in as_list(items)[:_PREFIX_LENGTH])
    return has_blocks or any(message.get("role") == "model" for message in messages)


def _is_gemini_block(value: Json) -> bool:
    return is_union_block(value) and not is_converse_block(value)


def find_transcript_keys(wrapper: Json) -> list[str]:
    """Return the first of `_WRAPPER_KEYS` that contains a transcript, or else every key that does."""
    if type(wrapper) is not dict or _is_foreign_message(wrapper):
        return []
    for name in _WRAPPER_KEYS:
        if _has_transcript(wrapper.get(name), min_ratio=0):
            return [name]
    # One block under any other key is more likely a setting named `text` or `image`.
    return [
        name for name, value in wrapper.items() if not is_union_block(value) and _has_transcript(value, min_ratio=0.5)
    ]


def _is_foreign_message(value: JsonObject) -> bool:
    """Whether `value` names a speaker for blocks that have none, so that unwrapping would give them to the model."""
    blocks = as_objects(value.get("content") or value.get("contents") or value.get("parts"))
    return bool(blocks and get_speaker(value)) and not any("role" in block for block in blocks)


def _has_transcript(value: Json, min_ratio: float) -> bool:
    """Whether a format matches `value`, or more than `min_ratio` of its items."""
    if not value or type(value) not in (dict, list):
        return False
    if detect_format(value) or has_gemini_content(value):
        return True
    if type(value) is dict:
        return False
    items = sample_values(value)
    return sum(map(is_envelope, items)) + len(items) - detect_formats(items).count(None) > min_ratio * len(items)


def get_wrapper_metadata(wrapper: JsonObject, keys: list[str]) -> JsonObject:
    return get_unknown_fields(wrapper, frozenset(keys)) or {}
