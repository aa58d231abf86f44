"""Cost estimates at the list prices bundled with genai-prices, for each request and at its date."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache

import msgspec
lazy import genai_prices  # takes most of a second
lazy from genai_prices.types import ModelInfo, ModelPrice, StartDateConstraint, calc_unit_price

from transcripts.content.types import Media, Message, ToolResult, Transcript
from transcripts.content.usage import Charge, Usage

_MODALITIES = ("audio", "image", "video")
# A unit of a `Charge` -> the genai-prices counts that include it.
_LIBRARY_KEYS: dict[str, tuple[str, ...]] = {
    "input": ("input_tokens",),
    "cache_read": ("input_tokens", "cache_read_tokens"),
    "cache_write": ("input_tokens", "cache_write_tokens"),
    "cache_write_1h": ("input_tokens", "cache_write_tokens", "cache_write_1h_tokens"),
    "output": ("output_tokens",),
    "thought": ("output_tokens", "output_reasoning_tokens"),
    "web_search": ("web_searches",),
    "file_search": ("storage_searches",),
    **{f"input_{kind}": ("input_tokens", f"input_{kind}_tokens") for kind in _MODALITIES},
    **{f"output_{kind}": ("output_tokens", f"output_{kind}_tokens") for kind in _MODALITIES},
    **{
        f"cache_read_{kind}": ("input_tokens", "cache_read_tokens", f"input_{kind}_tokens", f"cache_{kind}_read_tokens")
        for kind in _MODALITIES
    },
}
_PROMPT_UNITS = frozenset(unit for unit, keys in _LIBRARY_KEYS.items() if "input_tokens" in keys)
_MEDIA_OUTPUT_UNITS = frozenset(f"output_{kind}" for kind in _MODALITIES)
_FEE_KEYS = {"web_search": "web_searches_kcount", "file_search": "storage_searches_kcount"}
_DISCOUNTS = frozenset({"batch", "flex"})
_BEDROCK_MODEL = re.compile(r"(?:[a-z-]+\.)?(?:amazon|anthropic|cohere|deepseek|meta|mistral|openai|qwen)\.")

type _Prices = tuple[tuple[str, Decimal], ...]


@dataclass(frozen=True)
class CostTotals:
    known_cost: Decimal | None = None
    has_charges: bool = False
    has_gaps: bool = False


@dataclass(frozen=True)
class CostEstimate:
    total: float | None  # in dollars; None if no request could be priced
    is_partial: bool = False  # `total` omits a response that has no token counts or no known price
    # By the index of each message with token counts. None if part of it has no price.
    message_costs: dict[int, float | None] = field(default_factory=dict, compare=False, repr=False)
    totals: CostTotals = field(default=CostTotals(), compare=False, repr=False)


def estimate_transcript_cost(transcript: Transcript, earlier: CostTotals | None = None) -> CostEstimate:
    """If `transcript` is a part of a log, `earlier` is the `totals` of the parts before it, and counts in the total."""
    by_message = dict(_iter_message_costs(transcript))
    totals = _add_costs(earlier or CostTotals(), transcript, [cost for costs in by_message.values() for cost in costs])
    if not totals.has_charges:
        return CostEstimate(_estimate_run_cost(transcript), totals=totals)
    message_costs = {index: _sum_costs(charges) for index, charges in by_message.items()}
    if totals.known_cost is None:
        return CostEstimate(None, False, message_costs, totals)
    return CostEstimate(float(totals.known_cost), totals.has_gaps, message_costs, totals)


def _add_costs(earlier: CostTotals, transcript: Transcript, costs: list[Decimal | None]) -> CostTotals:
    known_costs = [cost for cost in (earlier.known_cost, *costs) if cost is not None]
    counted_tokens = sum(message.usage.total for message in transcript.messages if message.usage)
    has_unassigned_tokens = bool(transcript.usage and transcript.usage.total > counted_tokens)
    has_unpriced_charge = any(cost is None for cost in costs)
    has_gaps = has_unpriced_charge or has_unassigned_tokens or _has_uncounted_response(transcript.messages)
    known_cost = sum(known_costs, Decimal()) if known_costs else None
    return CostTotals(known_cost, earlier.has_charges or bool(costs), earlier.has_gaps or has_gaps)


def estimate_request_cost(usage: Usage | None, model: str | None, time: datetime | None = None) -> float | None:
    """Return the cost of one exchange in dollars, or None if any part has no known price. `time` defaults to now."""
    return _sum_costs(_price_charges(usage, model, time) if usage else [])


def _sum_costs(costs: list[Decimal | None]) -> float | None:
    known_costs = [cost for cost in costs if cost is not None]
    return float(sum(known_costs)) if costs and len(known_costs) == len(costs) else None


def _iter_message_costs(transcript: Transcript) -> Iterator[tuple[int, list[Decimal | None]]]:
    time = next((message.time for message in transcript.messages if message.time), None)
    for index, message in enumerate(transcript.messages):
        time = message.time or time
        if (usage := message.usage) and (usage.total or usage.charges):
            model = message.model or transcript.model
            yield index, [None] if _has_uncounted_media(message, usage) else _price_charges(usage, model, time)


def _estimate_run_cost(transcript: Transcript) -> float | None:
    """Price a run that has only a total. The sizes of its requests are unknown, so the lowest tier applies."""
    usage, responses = transcript.usage, [message for message in transcript.messages if message.role == "model"]
    models = {message.model or transcript.model for message in responses} or {transcript.model}
    if not usage or len(models) > 1 or any(_has_uncounted_media(message, usage) for message in responses):
        return None
    time = next((message.time for message in transcript.messages if message.time), None)
    return _sum_costs(_price_charge({"units": usage.get_units()}, models.pop(), time, is_tiered=False))


def _has_uncounted_media(message: Message, usage: Usage) -> bool:
    """Whether `message` has generated media without a token count. Such tokens cost many times more than text."""
    if message.role != "model" or Media not in map(type, message.blocks):
        return False
    return all(_MEDIA_OUTPUT_UNITS.isdisjoint(charge["units"]) for charge in _validate_charges(usage))


def _has_uncounted_response(messages: Iterable[Message]) -> bool:
    """Whether a response has no usage, as in a request's history. One response can span several messages."""
    has_output = has_usage = False
    for message in messages:
        if message.role == "model":
            has_output = has_output or bool(message.blocks and not message.mark)
            has_usage = has_usage or message.usage is not None
        elif _is_client_input(message):
            if has_output and not has_usage:
                return True
            has_output = has_usage = False
    return has_output and not has_usage


def _is_client_input(message: Message) -> bool:
    if message.role == "tool":
        return any(type(block) is ToolResult and not block.is_builtin for block in message.blocks)
    return message.role == "user" and not message.mark


def _validate_charges(usage: Usage) -> list[Charge]:
    """Return the charges of `usage`. Those of an imported export can be malformed, and then its counts apply."""
    try:
        return msgspec.convert(usage.charges, list[Charge]) if usage.charges else usage.get_charges()
    except msgspec.ValidationError, UnicodeError:
        return [{"units": usage.get_units()}]


def _price_charges(usage: Usage, model: str | None, time: datetime | None) -> list[Decimal | None]:
    charges = _validate_charges(usage)
    return [cost for charge in charges for cost in _price_charge(charge, charge.get("model") or model, time)]


def _price_charge(
    charge: Charge, model: str | None, time: datetime | None, is_tiered: bool = True
) -> list[Decimal | None]:
    """Return the known cost of `charge`, and None for a part of it that has no list price."""
    units = charge["units"]
    # The prefix is from `models/gemini-2.5-pro`, or a gateway's `openai/gpt-5`.
    model_info = _find_model(model.rpartition("/")[2][:200]) if model else None
    if model_info is None or not all(unit in _LIBRARY_KEYS and 0 <= count < 2**63 for unit, count in units.items()):
        return [None]
    # A time near `datetime.min` or `datetime.max` would overflow in UTC.
    time = time if time and 1900 < time.year < 9000 else datetime.now(UTC)
    if context := charge.get("context", {}):
        time = _find_variant_time(model_info, context, time)
    model_price = model_info.get_prices(time, context)
    unpriced_options = _find_unpriced_options(model_info, context, time)
    if model_price.input_mtok is None or unpriced_options & _DISCOUNTS:  # the standard price would be too high
        return [None]
    prompt_tokens = sum(count for unit, count in units.items() if unit in _PROMPT_UNITS) if is_tiered else 0
    request_fee, rates = _compute_rates(_select_tier(model_price, prompt_tokens))
    cost = sum((rates[unit] * count for unit, count in units.items()), request_fee)
    has_unpriced_fee = any(units.get(unit) and getattr(model_price, key) is None for unit, key in _FEE_KEYS.items())
    return [cost, None] if unpriced_options or has_unpriced_fee else [cost]


def _find_variant_time(model_info: ModelInfo, context: dict[str, str], time: datetime) -> datetime:
    """genai-prices dates a variant from when it recorded it. An earlier request has that rate if no price changed."""
    if not _find_unpriced_options(model_info, context, time):
        return time
    variants = (variant for variant in model_info.price_variants or () if variant.when.items() <= context.items())
    dates = [variant.constraint.start_date for variant in variants if type(variant.constraint) is StartDateConstraint]
    start_time = datetime.combine(min(dates), time.timetz()).replace(tzinfo=UTC) if dates else time
    return start_time if model_info.get_prices(start_time) == model_info.get_prices(time) else time


def _find_unpriced_options(model_info: ModelInfo, context: dict[str, str], time: datetime) -> set[str]:
    """Return the values in `context` that select no price variant at `time`. genai-prices ignores them."""
    variants = (model_info.price_variants or []) if context else []
    active = (variant for variant in variants if not variant.constraint or variant.constraint.active(time))
    priced = {option for variant in active for option in variant.when.items()}
    return {value for key, value in context.items() if (key, value) not in priced}


@lru_cache(maxsize=256)
def _find_model(name: str) -> ModelInfo | None:
    provider_id = "aws" if _BEDROCK_MODEL.match(name) else None
    try:
        return genai_prices.calc_price(genai_prices.Usage(), name, provider_id=provider_id).model
    except LookupError:
        return None


def _select_tier(model_price: ModelPrice, prompt_tokens: int) -> _Prices:
    return tuple(
        (key, price if type(price) is Decimal else calc_unit_price(price, 1, prompt_tokens, 1))
        for key, price in vars(model_price).items()
        if price is not None
    )


@lru_cache(maxsize=256)
def _compute_rates(prices: _Prices) -> tuple[Decimal, dict[str, Decimal]]:
    """Return the fee for a request and the price of one of each unit.

    Within a tier, cost is linear in the counts. Calling `calc_price` for every response instead takes 0.2 ms each,
    which is seconds for a long transcript.
    """
    model_price = ModelPrice(**dict(prices))

    def price_keys(keys: tuple[str, ...]) -> Decimal:
        return model_price.calc_price(genai_prices.Usage(**dict.fromkeys(keys, 1)))["total_price"]

    request_fee = price_keys(())
    return request_fee, {unit: price_keys(keys) - request_fee for unit, keys in _LIBRARY_KEYS.items()}
