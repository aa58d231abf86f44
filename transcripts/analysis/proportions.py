"""Compares two proportions in a way that accounts for their sample sizes."""

from functools import lru_cache
from math import hypot, sqrt
from typing import NamedTuple

_Z = 1.96  # 95% confidence


class Proportion(NamedTuple):
    hits: int
    total: int

    @property
    def rate(self) -> float:
        return self.hits / self.total if self.total else 0.0

    def compute_interval(self) -> tuple[float, float]:
        """Return the Wilson score interval with continuity correction, which is wide for a small `total`."""
        low = _compute_lower_bound(self.hits, self.total)
        return low, 1 - _compute_lower_bound(self.total - self.hits, self.total)


@lru_cache(maxsize=256)  # rare features have equal counts
def compute_supported_difference(first: Proportion, second: Proportion) -> float:
    """Return the lower bound of Newcombe's interval for the difference of the higher and the lower rate.

    It is positive only if the samples support a difference at all.
    """
    lower, higher = sorted((first, second), key=lambda proportion: proportion.rate)
    margin = hypot(higher.rate - higher.compute_interval()[0], lower.compute_interval()[1] - lower.rate)
    return higher.rate - lower.rate - margin


def _compute_lower_bound(hits: int, total: int) -> float:
    if not hits:
        return 0.0
    spread = _Z * sqrt(_Z**2 - 2 - 1 / total + 4 * hits * (total - hits + 1) / total)
    return (2 * hits + _Z**2 - 1 - spread) / (2 * (total + _Z**2))
