"""A generateContent response: its candidates, usage and failures (request error, blocked prompt, finish reason)."""

from transcripts.content.serialization.values import Warn
from transcripts.content.timestamps import parse_time
from transcripts.content.types import Json, JsonObject, Message, Transcript
from transcripts.content.usage import Usage
from transcripts.formats.common.errors import format_api_error
from transcripts.formats.common.fields import as_count, as_string, get_field, join_location
from transcripts.formats.google.billing import itemize_grounding, itemize_modalities, set_service_tier
from transcripts.formats.google.grounding import apply_grounding
from transcripts.formats.google.keys import drop_empty_fields, normalize_fields
from transcripts.formats.google.parts import ensure_list, parse_parts

NAME = "generate-content"

_USAGE_KEYS = (
    "promptTokenCount",
    "candidatesTokenCount",
    "thoughtsTokenCount",
    "toolUsePromptTokenCount",
    "cachedContentTokenCount",
)
_STATUSES = {None: None, "STOP": "completed", "MAX_TOKENS": "incomplete", "CONTINUATION": "incomplete"}
# Added by the SDK: HTTP headers, the parsed response text, and history that becomes a separate fragment.
_SDK_KEYS = ("sdkHttpResponse", "parsed", "automaticFunctionCallingHistory")


def parse_usage(raw: Json, usage_keys: tuple[str, ...] = _USAGE_KEYS) -> Usage | None:
    """Parse token counts. `usage_keys` lists the keys of `raw` in the order of Usage's fields."""
    if not raw:
        return None
    fields = normalize_fields(raw)
    counts = [as_count(count) or 0 if count else 0 for count in map(fields.get, usage_keys)]
    if not any(counts):
        return None
    usage = Usage(counts[0], counts[1], thought=counts[2], tool_use=counts[3], cached=counts[4])
    prompt, output = fields.get("promptTokensDetails"), fields.get("candidatesTokensDetails")
    itemize_modalities(usage, prompt=prompt, cached=fields.get("cacheTokensDetails"), output=output)
    set_service_tier(usage, fields.get("serviceTier"), fields.get("trafficType"))
    return usage


def parse_model_name(raw: Json) -> str | None:
    """Return the model name without its resource path, such as `models/`."""
    return raw.rpartition("models/")[2] or None if type(raw) is str else None


def infer_status(message: Message) -> str | None:
    status = _STATUSES.get(message.finish_reason, "failed")
    return "failed" if message.error and status != "incomplete" else status


def parse_response(raw: JsonObject, location: str, warn: Warn) -> Transcript:
    fields = {key: value for key, value in normalize_fields(raw).items() if key not in _SDK_KEYS}
    candidates = enumerate(ensure_list(fields.pop("candidates", None)))
    candidates_location = join_location(location, "candidates")
    messages = [_parse_candidate(item, f"{candidates_location}[{index}]", warn) for index, item in candidates]
    primary, *alternatives = messages = messages or [Message("model")]
    model, time = parse_model_name(fields.pop("modelVersion", None)), parse_time(fields.pop("createTime", None))
    for message in alternatives:
        message.mark = "alternative"
    primary.model, primary.time = model, time
    primary.usage = parse_usage(fields.pop("usageMetadata", None))
    itemize_grounding(primary, get_field(primary.extra, "groundingMetadata"))
    error = _format_block_reason(fields.get("promptFeedback")) or format_api_error(fields.get("error"))
    primary.error = error or primary.error
    response_id = as_string(fields.pop("responseId", None))
    return Transcript(
        NAME,
        messages,
        model=model,
        status=infer_status(primary),
        error=primary.error,
        ids=[response_id] if response_id and is_unmasked_id(response_id) else [],
        metadata=drop_empty_fields(fields),
    )


def is_unmasked_id(response_id: str) -> bool:
    """Whether `response_id` has a letter or digit. Published files mask their ids as `...`."""
    return any(map(str.isalnum, response_id))


def _parse_candidate(raw: Json, location: str, warn: Warn) -> Message:
    fields = normalize_fields(raw)
    content = fields.pop("content", None) if type(raw) is dict else raw
    parts = content.get("parts") if type(content) is dict else content
    if type(content) is str:
        warn(location, "The candidate was saved as text, so its parts cannot be told apart.")
    message = Message("model", parse_parts(parts, f"{location}.content.parts", warn))
    apply_grounding(message.blocks, parts, fields)
    message.finish_reason = as_string(fields.pop("finishReason", None)) or None
    if message.finish_reason != "STOP":  # which can come with a message such as "Model generated function call(s)."
        message.error = as_string(fields.pop("finishMessage", None))
    fields.pop("index", None)
    message.extra = drop_empty_fields(fields) or None
    return message


def _format_block_reason(feedback: Json) -> str | None:
    if not (reason := get_field(feedback, "blockReason")):
        return None
    return f"The prompt was blocked ({reason}). {as_string(get_field(feedback, 'blockReasonMessage')) or ''}".strip()
