"""Describes the attributes of a sample of transcripts, so that pages can choose columns, scores and groups."""

import re
from dataclasses import dataclass

from django.db.models import Count, Max, Min
from django.db.models.functions import Length

from transcripts.models import Attribute

_SAMPLE_SIZE = 300
_SCORE_KEY = re.compile(
    r"^scores\.|(?:^|[._])(?:reward|score|passed|resolved|success|correct|accuracy|verdict)$", re.IGNORECASE
)
_TASK_KEY = re.compile(r"(?:^|\.)(?:task|sample|case|instance|problem|eval)(?:_?(?:id|name))?$", re.IGNORECASE)


@dataclass(frozen=True)
class AttributeProfile:
    key: str
    count: int
    distinct_count: int
    max_length: int
    number_count: int
    minimum: float | None
    maximum: float | None

    @property
    def is_numeric(self) -> bool:
        return self.number_count > self.count / 2

    @property
    def is_score(self) -> bool:
        return self.is_numeric and is_score_key(self.key)

    @property
    def is_pass_fail(self) -> bool:
        """Whether it is a score from 0 to 1, of which 1 is a pass."""
        return self.is_score and (self.minimum or 0) >= 0 and (self.maximum or 0) <= 1

    @property
    def is_task(self) -> bool:
        return bool(_TASK_KEY.search(self.key))

    @property
    def fail_condition(self) -> str:
        return f"{self.key}<1"

    @property
    def pass_condition(self) -> str:
        return f"{self.key}>=1"


def is_score_key(key: str) -> bool:
    return bool(_SCORE_KEY.search(key))


def profile_attributes(transcript_keys: list[int]) -> list[AttributeProfile]:
    """Describe the attributes of the first `_SAMPLE_SIZE` of `transcript_keys`, the least nested first."""
    rows = (
        Attribute.objects.filter(transcript__in=transcript_keys[:_SAMPLE_SIZE])
        .values_list("key")
        .annotate(Count("pk"), Count("text", distinct=True), max_length=Max(Length("text")))
        .annotate(Count("number"), Min("number"), Max("number"))
    )
    profiles = [AttributeProfile(*row) for row in rows.order_by()]
    return sorted(profiles, key=lambda item: (item.key.removeprefix("scores.").count("."), -item.count, item.key))
