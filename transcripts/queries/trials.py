"""The scores of individual transcripts, for pass counts and for the trials of a group."""

from collections import defaultdict
from typing import NamedTuple

from django.db.models import Count, F, Q, QuerySet

from transcripts.models import Attribute, Transcript
from transcripts.queries.attributes import join_attribute
from transcripts.queries.conditions import parse_key
from transcripts.queries.groups import BUILT_IN_GROUPINGS


class Trial(NamedTuple):
    public_id: str
    score: float

    @property
    def is_pass(self) -> bool:
        return self.score >= 1


def count_outcomes(transcripts: QuerySet[Transcript], score_key: str) -> tuple[int, int]:
    """Return how many of `transcripts` score below 1, and how many at least 1."""
    scores = Attribute.objects.filter(key=score_key, transcript__in=transcripts.order_by())
    counts = scores.aggregate(failed=Count("pk", filter=Q(number__lt=1)), scored=Count("number"))
    return counts["failed"], counts["scored"] - counts["failed"]


def group_trials(transcripts: QuerySet[Transcript], by: str, score_key: str) -> dict[str, list[Trial]]:
    """Map the `Group.text` of each value of `by` to its transcripts that have a score, in import order."""
    rows = join_attribute(transcripts, "score", score_key)
    if by not in BUILT_IN_GROUPINGS:
        rows = join_attribute(rows, "grouping", parse_key(by))
    grouping = BUILT_IN_GROUPINGS.get(by, F("grouping__text"))
    groups = defaultdict(list)
    for value, public_id, score in rows.order_by("pk").values_list(grouping, "public_id", F("score__number")):
        if score is not None:
            groups[str(value or "")].append(Trial(public_id, score))
    return groups
