"""Summarizes a run at import, as JSON of bounded size: times, context sizes, cost by model and changed files."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from math import ceil
from typing import NamedTuple

from msgspec import Struct

from transcripts.analysis.file_changes import find_changed_files
from transcripts.analysis.pricing import CostEstimate
from transcripts.analysis.timing import RunTiming, TimeTotals
from transcripts.content.exchanges import Exchange
from transcripts.content.log_parts import Offsets
from transcripts.content.text import sanitize_text, truncate_line
from transcripts.content.types import Block, JsonObject
from transcripts.content.usage import Usage

MAX_FILES, MAX_CHANGES_PER_FILE = 200, 50
MAX_LISTED_ITEMS = 20  # models, cache losses and unaccepted requests
_MAX_CONTEXT_COLUMNS = 160
_MAX_PATH_LENGTH = 500
_MAX_TOKEN_COUNT = 2**53
_MIN_LOST_TOKENS = 1024  # providers cache in steps of up to this size, so a smaller drop is rounding


def get_exchange_costs(timing: RunTiming, cost: CostEstimate) -> list[float | None]:
    """Return each exchange's share of `cost`, or None where a part of its response has no price."""
    if len(timing.response_ranges) == 1 and not cost.totals.has_charges:
        return [cost.total if timing.transcript.exchanges[0].usage else None]
    known = cost.message_costs
    shares = ([known[index] for index in indexes if index in known] for indexes in timing.response_ranges)
    return [sum(filter(None, share), 0.0) if share and None not in share else None for share in shares]


class _ContextSize(NamedTuple):
    """The order of the fields ranks the requests of a group: a cache loss, then the largest, then the earliest."""

    is_loss: bool
    input: int
    negated_index: int
    cached: int


class _ContextTotals(Struct, frozen=True):
    sizes: list[_ContextSize] = []
    losses: list[JsonObject] = []  # only the largest
    loss_count: int = 0
    cached_by_model: dict[str | None, int] = {}


class _ModelTotals(Struct, frozen=True):
    exchange_count: int = 0
    usage: Usage | None = None
    costs: list[float] = []


class RunTotals(Struct, frozen=True):
    """The data behind a summary, which the later turns of a log extend."""

    times: TimeTotals = TimeTotals()
    context: _ContextTotals = _ContextTotals()
    models: dict[str, _ModelTotals] = {}
    files: dict[str, list[int]] = {}
    unaccepted: list[list[int]] = []

    def add_part(
        self, timing: RunTiming, blocks: Sequence[Block], costs: Sequence[float | None], offsets: Offsets
    ) -> RunTotals:
        exchanges = timing.transcript.exchanges
        files = {
            path: [*self.files.get(path, ()), *(offsets.block + position for position in positions)]
            for path, positions in find_changed_files(blocks, timing.pairing).items()
        }
        return RunTotals(
            timing.add_times(self.times),
            _add_context_sizes(self.context, exchanges, offsets.exchange),
            _add_models(self.models, exchanges, costs),
            self.files | files,
            _list_unaccepted_requests(timing, len(blocks)),  # a log that is derived in parts has no request bodies
        )

    def summarize_run(self) -> JsonObject:
        models = [_summarize_model(*item) for item in self.models.items()]
        return {
            **self.times.summarize_times(),
            "context": _sample_context_sizes(self.context.sizes),
            "counted_exchanges": len(self.context.sizes),
            "cache_losses": self.context.losses,
            "cache_loss_count": self.context.loss_count,
            "models": sorted(models, key=lambda item: (-(item["cost"] or 0), -item["input"]))[:MAX_LISTED_ITEMS],
            "model_count": len(models),
            "files": [_serialize_file(*item) for item in islice(self.files.items(), MAX_FILES)],
            "file_count": len(self.files),
            "unaccepted": self.unaccepted,
        }


def _clamp_count(count: int) -> int:
    return min(max(count, 0), _MAX_TOKEN_COUNT)


def _add_context_sizes(earlier: _ContextTotals, exchanges: Sequence[Exchange], first_index: int) -> _ContextTotals:
    """A cache loss is a request that read less than half of what the previous one to the same model had cached."""
    sizes, losses, cached_by_model = [], [], dict(earlier.cached_by_model)
    for index, exchange in enumerate(exchanges, first_index):
        if not (usage := exchange.usage) or usage.input <= 0:
            continue
        size, cached = _clamp_count(usage.input), _clamp_count(min(usage.cached, usage.input))
        previous = cached_by_model.get(exchange.model, 0)
        reusable = min(previous, size)
        if is_loss := cached * 2 < reusable and reusable - cached > _MIN_LOST_TOKENS:
            losses.append({"index": index, "input": size, "cached": cached, "previous_cached": previous})
        sizes.append(_ContextSize(is_loss, size, -index, cached))
        cached_by_model[exchange.model] = _clamp_count(cached + usage.cache_written)
    largest = sorted(earlier.losses + losses, key=lambda loss: loss["cached"] - loss["previous_cached"])
    return _ContextTotals(
        earlier.sizes + sizes, largest[:MAX_LISTED_ITEMS], earlier.loss_count + len(losses), cached_by_model
    )


def _sample_context_sizes(sizes: list[_ContextSize]) -> list[list[int]]:
    """Return `[index, input, cached, is_loss]` per request. A group shows a cache loss, or else its largest request."""
    step = ceil(len(sizes) / _MAX_CONTEXT_COLUMNS) or 1
    samples = (max(sizes[start : start + step]) for start in range(0, len(sizes), step))
    return [[-size.negated_index, size.input, size.cached, int(size.is_loss)] for size in samples]


def _add_models(
    earlier: dict[str, _ModelTotals], exchanges: Sequence[Exchange], costs: Sequence[float | None]
) -> dict[str, _ModelTotals]:
    groups: defaultdict[str, list[tuple[Usage, float | None]]] = defaultdict(list)
    for exchange, cost in zip(exchanges, costs, strict=True):
        if exchange.usage and exchange.usage.total:
            groups[exchange.model or ""].append((exchange.usage, cost))
    return earlier | {model: _add_usage(earlier.get(model, _ModelTotals()), items) for model, items in groups.items()}


def _add_usage(earlier: _ModelTotals, items: list[tuple[Usage, float | None]]) -> _ModelTotals:
    usage = sum((usage for usage, _ in items), earlier.usage or Usage())
    costs = [cost for _, cost in items if cost is not None]
    return _ModelTotals(earlier.exchange_count + len(items), usage, earlier.costs + costs)


def _summarize_model(model: str, totals: _ModelTotals) -> JsonObject:
    usage = totals.usage or Usage()
    return {
        "model": truncate_line(model),
        "exchanges": totals.exchange_count,
        "input": _clamp_count(usage.input + usage.tool_use),
        "cached": _clamp_count(usage.cached),
        "output": _clamp_count(usage.output + usage.thought),
        "cost": sum(totals.costs) if totals.costs else None,
        "is_cost_partial": 0 < len(totals.costs) < totals.exchange_count,
    }


def _serialize_file(path: str, positions: list[int]) -> JsonObject:
    shown_path = path if len(path) <= _MAX_PATH_LENGTH else f"…{path[-_MAX_PATH_LENGTH:]}"
    return {"path": sanitize_text(shown_path), "positions": positions[:MAX_CHANGES_PER_FILE], "changes": len(positions)}


def _list_unaccepted_requests(timing: RunTiming, block_count: int) -> list[list[int]]:
    """Return `[index, block count]` for the last requests that failed or have no response, in order.

    The block count is that of the conversation when the request was sent.
    """
    messages, exchanges = timing.transcript.messages, timing.transcript.exchanges
    indexes = [index for index, item in enumerate(exchanges) if item.request is not None and _is_unaccepted(item)]
    requests = []
    for index in indexes[-MAX_LISTED_ITEMS:]:
        stop = next((item.start for item in islice(timing.response_ranges, index, None) if item), None)
        requests.append([index, block_count if stop is None else sum(len(item.blocks) for item in messages[:stop])])
    return requests


def _is_unaccepted(exchange: Exchange) -> bool:
    return exchange.response is None or bool(exchange.error) or (exchange.status_code or 0) >= 400
