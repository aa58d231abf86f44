"""The details of Gemini's usage that affect its price: modalities, service tiers and searches."""

from collections import Counter

from transcripts.content.types import Json, Message
from transcripts.content.usage import Usage
from transcripts.formats.common.fields import as_count, as_list, as_string, get_field

_MEDIA_MODALITIES = {"audio": "audio", "image": "image", "video": "video", "document": "image"}
_SERVICE_TIERS = ("flex", "priority")
_PER_PROMPT_SEARCH_MODELS = ("gemini-1", "gemini-2")  # later models are billed for each query


def itemize_modalities(usage: Usage, *, prompt: Json, cached: Json, output: Json) -> None:
    """Itemize the media tokens of `usage`, given its lists of counts by modality. `prompt` includes `cached`."""
    if not (prompt or output):
        return
    cached_counts = _count_media_tokens(cached)
    uncached_counts = _count_media_tokens(prompt) - cached_counts
    counts_by_unit = {"input": uncached_counts, "cache_read": cached_counts, "output": _count_media_tokens(output)}
    for unit, counts in counts_by_unit.items():
        usage.itemize_units({f"{unit}_{modality}": count for modality, count in counts.items()})


def _count_media_tokens(details: Json) -> Counter[str]:
    counts: Counter[str] = Counter()
    for detail in as_list(details):
        if modality := _MEDIA_MODALITIES.get((as_string(get_field(detail, "modality")) or "").lower()):
            counts[modality] += as_count(get_field(detail, "tokenCount") or detail.get("tokens")) or 0
    return counts


def set_service_tier(usage: Usage, *names: Json) -> None:
    """Set the tier from any of `names`, such as `flex`, `SERVICE_TIER_FLEX` or Vertex's `ON_DEMAND_FLEX`."""
    for name in names:
        if type(name) is str and (tier := name.lower().rpartition("_")[2]) in _SERVICE_TIERS:
            usage.set_price_context(service_tier=tier)


def itemize_searches(usage: Usage, model: str | None, query_count: int) -> None:
    is_per_prompt = any(prefix in (model or "") for prefix in _PER_PROMPT_SEARCH_MODELS)
    usage.itemize_units({"web_search": min(query_count, 1) if is_per_prompt else query_count})


def itemize_grounding(message: Message, grounding_metadata: Json) -> None:
    if message.usage and (queries := as_list(get_field(grounding_metadata, "webSearchQueries"))):
        itemize_searches(message.usage, message.model, len({query for query in queries if as_string(query)}))
    chunks = as_list(get_field(grounding_metadata, "groundingChunks"))
    if message.usage and any(get_field(chunk, "maps") for chunk in chunks):
        message.usage.add_unpriced_fee("maps_grounding", 1)
