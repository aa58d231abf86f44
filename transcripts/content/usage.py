"""Token counts, and the details of a request that affect its price."""

from collections.abc import Iterable, Mapping
from typing import NotRequired, Self, TypedDict

from msgspec import Struct

# A separately priced unit -> the unit whose count includes it in a provider's totals. None for a fee.
PARENT_UNITS: dict[str, str | None] = {
    "cache_write_1h": "cache_write",
    **{f"{unit}_{kind}": unit for unit in ("input", "cache_read", "output") for kind in ("audio", "image", "video")},
    "web_search": None,
    "file_search": None,
}


class Charge(TypedDict):
    """One billed model request. It is plain JSON, because it is stored and exported with its message."""

    units: dict[str, int]  # disjoint counts, by a key of `Usage.get_units` or `PARENT_UNITS`; others have no price
    context: NotRequired[dict[str, str]]  # selects a price variant: `processing`, `service_tier`, `speed`
    model: NotRequired[str]  # if it can differ from the message's


class Usage(Struct, gc=False):
    """Token counts, normalized across providers. `input` includes the cache counts; the others do not overlap."""

    input: int = 0
    output: int = 0
    thought: int = 0
    tool_use: int = 0
    cached: int = 0
    cache_written: int = 0
    charges: list[Charge] | None = None  # None if the counts alone determine the price

    @property
    def total(self) -> int:
        return self.input + self.output + self.thought + self.tool_use

    def __add__(self, other: Usage) -> Usage:
        """Add the counts and drop `charges`. Use `merge_requests` for a sum that will be priced."""
        return Usage(
            self.input + other.input,
            self.output + other.output,
            self.thought + other.thought,
            self.tool_use + other.tool_use,
            self.cached + other.cached,
            self.cache_written + other.cache_written,
        )

    def get_counts(self) -> dict[str, int]:
        """Return the token counts by field name."""
        return {name: getattr(self, name) for name in self.__struct_fields__ if name != "charges"}

    def get_units(self) -> dict[str, int]:
        """Return the counts as billing units, which do not overlap."""
        cached = min(self.cached, self.input)
        written = min(self.cache_written, self.input - cached)
        uncached = self.input + self.tool_use - cached - written
        return {
            "input": uncached,
            "cache_read": cached,
            "cache_write": written,
            "output": self.output,
            "thought": self.thought,
        }

    def get_charges(self) -> list[Charge]:
        return self.charges or [{"units": {unit: count for unit, count in self.get_units().items() if count}}]

    def itemize_units(self, counts: Mapping[str, int | None]) -> Self:
        """Move `counts`, by a key of `PARENT_UNITS`, out of their parent units in the last charge."""
        for unit, count in counts.items():
            if count:
                self.charges = self.get_charges()
                units = self.charges[-1]["units"]
                if parent := PARENT_UNITS[unit]:
                    count = min(count, units.get(parent, 0))
                    units[parent] = units.get(parent, 0) - count
                units[unit] = units.get(unit, 0) + count
        return self

    def add_unpriced_fee(self, unit: str, count: int) -> Self:
        """Add a charge that has no list price, which makes the cost partial. Call it after `itemize_units`."""
        if count:
            self.charges = [*self.get_charges(), {"units": {unit: count}}]
        return self

    def set_price_context(self, **context: object) -> Self:
        """Add `context` to every charge. A value that names the standard price, or is not a string, is ignored."""
        for key, value in context.items():
            if type(value) is str and value not in ("", "standard", "default", "auto", "unspecified", "on_demand"):
                self.charges = self.get_charges()
                for charge in self.charges:
                    charge["context"] = charge.get("context", {}) | {key: value}
        return self


def merge_requests(usages: Iterable[Usage | None]) -> Usage | None:
    """Return the sum of `usages` with a charge for each, so that a price tier applies to each request separately."""
    present = [usage for usage in usages if usage]
    if len(present) < 2:
        return present[0] if present else None
    total = sum(present, Usage())
    total.charges = [charge for usage in present for charge in usage.get_charges()]
    return total
