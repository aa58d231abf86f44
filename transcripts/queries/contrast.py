"""The tools, errors and findings that differ between the two sides of a condition. A difference is not a cause."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet, StringAgg, TextField, Value
from django.db.models.functions import Cast

from transcripts.analysis.proportions import Proportion, compute_supported_difference
from transcripts.models import Attribute, FailedCall, Finding, ToolUse, Transcript
from transcripts.queries.conditions import Condition

# Each kind is also the name of the filter that selects the transcripts with it.
_FEATURES: dict[str, tuple[Any, str]] = {
    "tool": (ToolUse, "name"),
    "error": (FailedCall, "pattern"),
    "finding": (Finding, "check_name"),
}
CONTRAST_KINDS = tuple(_FEATURES)
_MAX_LISTED_KEYS = 2000  # beyond this, a scan of the index is faster than a lookup for each key


@dataclass(frozen=True)
class Difference:
    kind: str
    name: str
    selected: int
    selected_total: int
    others: int
    others_total: int
    support: float  # the smallest difference between the two rates that the counts support, at 95% confidence

    @property
    def is_supported(self) -> bool:
        return self.support > 0

    def get_sort_key(self) -> tuple[bool, float, str, str]:
        """Equal rates come last: on a large sample their `support` is only just below 0."""
        is_equal = self.selected * self.others_total == self.others * self.selected_total
        return is_equal, -self.support, self.kind, self.name


@dataclass(frozen=True)
class Contrast:
    selected_total: int
    others_total: int
    excluded_total: int  # on neither side, because the condition compares a number that they lack
    differences: list[Difference]  # the best supported first


def get_contrast(transcripts: QuerySet[Transcript], split: Condition) -> Contrast:
    """The sides are intersected as sets: counting them in SQL took three times as long on 20,000 transcripts."""
    all_keys = set(_load_keys(transcripts, "pk"))
    selected, others = _split_sides(all_keys, split)
    differences = []
    for kind in _FEATURES:
        for name, keys in _iter_feature_keys(kind, all_keys):
            sides = [Proportion(len(side.intersection(keys)), len(side)) for side in (selected, others)]
            if sides[0].hits or sides[1].hits:
                differences.append(Difference(kind, name, *sides[0], *sides[1], compute_supported_difference(*sides)))
    differences.sort(key=Difference.get_sort_key)
    return Contrast(len(selected), len(others), len(all_keys) - len(selected) - len(others), differences)


def _split_sides(keys: set[str], split: Condition) -> tuple[set[str], set[str]]:
    """Return the selected and the other `keys`. An unscored run neither passed nor failed, so it is in neither."""
    if split.is_numeric:
        numbers = Attribute.objects.filter(key=split.key, number__isnull=False)
        keys = keys.intersection(_load_keys(numbers, "transcript"))
    matching_keys = keys.intersection(_load_keys(split.find_attributes(), "transcript"))
    return (keys - matching_keys, matching_keys) if split.requires_absence else (matching_keys, keys - matching_keys)


def _load_keys(rows: QuerySet[Any], column: str) -> list[str]:
    joined: str | None = rows.aggregate(keys=_join_keys(column))["keys"]
    return joined.split() if joined else []


def _iter_feature_keys(kind: str, keys: set[str]) -> Iterator[tuple[str, list[str]]]:
    """Yield each name of `kind`, with the keys of the transcripts that have it. Those may be outside `keys`."""
    model, column = _FEATURES[kind]
    rows = model.objects.filter(transcript__in=keys) if len(keys) <= _MAX_LISTED_KEYS else model.objects.all()
    for name, joined in rows.order_by().values_list(column).annotate(keys=_join_keys("transcript")):
        yield name, joined.split()


def _join_keys(column: str) -> StringAgg:
    """One string is much faster to fetch than a row for each key."""
    return StringAgg(Cast(column, TextField()), Value(" "))
