"""Conditions on an attribute, such as `reward<1`."""

import re
from dataclasses import dataclass

from django.db.models import Q, QuerySet

from transcripts.content.attributes import (
    MAX_EXACT_INTEGER,
    InvalidAttributeError,
    parse_number,
    validate_key,
)
from transcripts.content.text import sanitize_text, truncate_line
from transcripts.models import Attribute

_CONDITION = re.compile(r"([^=<>!]+)(!=|<=|>=|==?|<|>)(.*)", re.DOTALL)
_LOOKUPS = {"<": "lt", "<=": "lte", ">": "gt", ">=": "gte"}
_ISO_DATE = re.compile(r"\d{4}-\d\d(?:-\d\d.*)?")


@dataclass(frozen=True)
class Condition:
    """A transcript without `key` matches only `KEY=`, and one with `key` always matches `KEY!=`."""

    key: str
    operator: str
    value: str

    def __str__(self) -> str:
        return f"{self.key}{self.operator}{self.value}"

    @property
    def number(self) -> float | None:
        return parse_number(self.value)

    @property
    def requires_absence(self) -> bool:
        return self.operator == "=" and not self.value

    @property
    def is_numeric(self) -> bool:
        return self.number is not None or self.value in ("true", "false")

    def build_filter(self) -> Q:
        """Return a filter on `Transcript`."""
        has_attribute = Q(pk__in=self.find_attributes().values("transcript"))
        return ~has_attribute if self.requires_absence else has_attribute

    def find_attributes(self) -> QuerySet[Attribute]:
        """Return the attributes that a matching transcript has or, with `requires_absence`, lacks."""
        attributes = Attribute.objects.filter(key=self.key)
        return self._filter_by_value(attributes) if self.value else attributes

    def _filter_by_value(self, attributes: QuerySet[Attribute]) -> QuerySet[Attribute]:
        number = self.number
        if lookup := _LOOKUPS.get(self.operator):
            if number is None:
                return attributes.filter(text__regex=r"^\d{4}-\d\d", **{f"text__{lookup}": self.value})
            return attributes.filter(**{f"number__{lookup}": number})
        is_equal = Q(text=self.value)
        if number is not None and abs(number) < MAX_EXACT_INTEGER:  # larger ids would be equal as floats
            is_equal |= Q(number=number)
        return attributes.filter(is_equal) if self.operator == "=" else attributes.exclude(is_equal)


def parse_condition(text: str) -> Condition:
    """Parse `KEY<VALUE`, or raise `InvalidAttributeError`, which is a `ValueError`."""
    if not (match := _CONDITION.fullmatch(sanitize_text(text))):
        raise InvalidAttributeError(
            f"`{truncate_line(text, 40)}` is not a condition. Write a key, one of = != < <= > >=, and a value."
        )
    condition = Condition(parse_key(match[1]), match[2].replace("==", "="), match[3].strip())
    if condition.operator in _LOOKUPS and condition.number is None and not _ISO_DATE.fullmatch(condition.value):
        raise InvalidAttributeError(f"`{truncate_line(text, 40)}` needs a number or an ISO date after {match[2]}.")
    return condition


def parse_key(text: str) -> str:
    """Return the attribute key in `text`, which may have the prefix `attributes.`, as in an ordering."""
    return validate_key(text.strip().removeprefix("attributes."))
