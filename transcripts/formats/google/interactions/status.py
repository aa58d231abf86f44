"""Parses an interaction's status, errors and usage."""

from transcripts.content.types import Json, JsonObject
from transcripts.content.usage import Usage
from transcripts.formats.common.errors import format_api_error
from transcripts.formats.common.fields import (
    as_count,
    as_list,
    as_object,
    as_objects,
    as_string,
    expand_key_variants,
    get_field,
    get_unknown_fields,
)
from transcripts.formats.google.billing import itemize_modalities, itemize_searches, set_service_tier

STATUSES = frozenset(
    {"in_progress", "requires_action", "completed", "incomplete", "failed", "cancelled"}
    | {"budget_exceeded", "queued", "idle", "requires_continuation"}
)
_TOKEN_CATEGORIES = ("Input", "Output", "Thought", "Reasoning", "ToolUse", "Cached")
_TOTAL_KEYS = expand_key_variants("totalTokens", *(f"total{name}Tokens" for name in _TOKEN_CATEGORIES))


def parse_status(raw: JsonObject) -> str | None:
    status = (as_string(raw.get("status")) or "").lower()
    return None if status.endswith("unspecified") else status or None


def parse_error(raw: JsonObject) -> str | None:
    return "\n".join(filter(None, map(format_api_error, [raw.get("error"), *as_list(raw.get("errors"))]))) or None


def parse_usage(raw: Json) -> Usage | None:
    if _TOTAL_KEYS.isdisjoint(as_object(raw)):
        return None
    counts = {name: as_count(get_field(raw, f"total{name}Tokens")) or 0 for name in _TOKEN_CATEGORIES}
    thought_tokens = counts["Thought"] or counts["Reasoning"]
    return Usage(counts["Input"], counts["Output"], thought_tokens, counts["ToolUse"], counts["Cached"])


def itemize_usage(usage: Usage, interaction: JsonObject, model: str | None) -> None:
    """Add the details of `interaction` that affect its price to its `usage`."""
    raw = interaction["usage"]
    prompt, cached, output = (get_field(raw, f"{name}TokensByModality") for name in ("input", "cached", "output"))
    itemize_modalities(usage, prompt=prompt, cached=cached, output=output)
    entries = as_objects(get_field(raw, "groundingToolCount"))
    counts = {(as_string(entry.get("type")) or "").lower(): as_count(entry.get("count")) or 0 for entry in entries}
    itemize_searches(usage, model, counts.get("google_search", 0))
    usage.add_unpriced_fee("maps_grounding", counts.get("google_maps", 0))
    set_service_tier(usage, get_field(interaction, "serviceTier"))


def get_usage_details(raw: Json) -> JsonObject | None:
    """Return the usage fields that `Usage` does not model, such as tokens by modality."""
    return get_unknown_fields(as_object(raw), _TOTAL_KEYS)
