"""The attribute keys and values of a set of transcripts."""

from dataclasses import dataclass

from django.db.models import Count, F, FilteredRelation, Q, QuerySet

from transcripts.models import Attribute, Transcript


@dataclass(frozen=True)
class AttributeKey:
    key: str
    transcripts: int
    is_numeric: bool  # every value is a number or a verdict, so it can be a metric


def get_attribute_keys(transcripts: QuerySet[Transcript]) -> list[AttributeKey]:
    """Return every key, the most common first."""
    rows = Attribute.objects.filter(transcript__in=transcripts.order_by().values("pk")).values_list("key")
    counts = rows.annotate(count=Count("*"), number_count=Count("number")).order_by("-count", "key")
    return [AttributeKey(key, count, number_count == count) for key, count, number_count in counts]


def get_attribute_values(transcripts: QuerySet[Transcript], key: str, limit: int) -> list[tuple[str, int]]:
    """Return the most common values of `key`, as a condition spells them, with their transcript counts."""
    rows = Attribute.objects.filter(key=key, transcript__in=transcripts.order_by().values("pk"))
    return list(rows.values_list("text").annotate(count=Count("*")).order_by("-count", "text")[:limit])


def join_attribute(transcripts: QuerySet[Transcript], alias: str, key: str) -> QuerySet[Transcript]:
    """Make the `Attribute` with `key` available as the relation `alias`, which is null where there is none."""
    return transcripts.alias(**{alias: FilteredRelation("attributes", condition=Q(attributes__key=key))})


def order_by_attribute(transcripts: QuerySet[Transcript], key: str, *, descending: bool) -> QuerySet[Transcript]:
    """Order numbers first, then text, then the transcripts without `key`, in either direction."""
    columns = F("sort_key__number"), F("sort_key__text")
    ordering = [(column.desc if descending else column.asc)(nulls_last=True) for column in columns]
    return join_attribute(transcripts, "sort_key", key).order_by(*ordering, "-pk" if descending else "pk")
