"""The library's filters and orderings, which the pages and the API share."""

from datetime import UTC, date, datetime, time
from typing import Any

import django_filters as filters
from django import forms
from django.db.models import Count, F, FloatField, Func, Q, QuerySet
from django.db.models.fields.json import KT
from django.db.models.functions import Cast, Lower
from django.utils import timezone
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema_field

from transcripts.content.attributes import InvalidAttributeError
from transcripts.content.types import ROLES
from transcripts.models import FailedCall, Finding, Tag, ToolUse, Transcript
from transcripts.queries.attributes import order_by_attribute
from transcripts.queries.conditions import Condition, parse_condition, parse_key
from transcripts.search import hits
from transcripts.search.query import MAX_QUERY_LENGTH
from transcripts.services.annotations import normalize_tag

type TranscriptQuery = QuerySet[Transcript]

ORDERINGS: dict[str, F | Func] = {
    "imported": F("pk"),
    "date": F("date"),
    "title": Lower("title"),
    "model": F("model"),
    "source_format": F("source_format"),
    "blocks": F("block_count"),
    "calls": F("call_count"),
    "errors": F("failure_count"),
    "findings": F("finding_count"),
    "tokens": F("tokens"),
    "cost": F("cost"),
    "duration": Cast(KT("summary__duration_ms"), FloatField()),
    "updated": F("updated_at"),
}
_NULLABLE_ORDERINGS = ("cost", "duration")
# An empty parameter means no filter, so these stand for the empty name.
UNNAMED_TOOL, NO_MODEL = "(unnamed)", "(none)"
MAX_CONDITIONS = 20
HAS_ERRORS = Q(failure_count__gt=0) | Q(error_count__gt=0)


def parse_tool_name(value: str) -> str:
    return "" if value == UNNAMED_TOOL else value


def filter_by_tags(transcripts: TranscriptQuery, tags: list[str]) -> TranscriptQuery:
    """Return the `transcripts` that have all of `tags`."""
    if not (names := {normalize_tag(tag) for tag in tags}):
        return transcripts
    tagged_keys = Tag.objects.filter(name__in=names).values("transcript")
    if len(names) > 1:
        tagged_keys = tagged_keys.annotate(count=Count("*")).filter(count=len(names)).values("transcript")
    return transcripts.filter(pk__in=tagged_keys)


class _DateOrTimeField(forms.DateTimeField):
    """Accepts a datetime, or a date that is combined with `time_of_day` in the active time zone."""

    def __init__(self, *, time_of_day: time, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.time_of_day = time_of_day

    def to_python(self, value: Any) -> datetime | None:
        try:
            timestamp: datetime | None = timezone.make_aware(
                datetime.combine(date.fromisoformat(value), self.time_of_day)
            )
        except TypeError, ValueError:
            timestamp = super().to_python(value)
        if timestamp and not 1 < timestamp.year < 9999:
            raise forms.ValidationError("Enter a year between 2 and 9998.")
        return timestamp and timestamp.astimezone(UTC)  # PostgreSQL rejects an offset over 16 hours


@extend_schema_field(OpenApiTypes.STR)
class _DateOrTimeFilter(filters.DateTimeFilter):  # type: ignore[misc]
    field_class = _DateOrTimeField


class _StrictBooleanField(forms.NullBooleanField):
    """Rejects unrecognized values. NullBooleanField maps them to None, which would leave the list unfiltered."""

    widget = forms.TextInput

    def to_python(self, value: Any) -> Any:
        flag = super().to_python(value)
        if value and flag is None:
            raise forms.ValidationError("Enter true or false.")
        return flag


class _StrictBooleanFilter(filters.BooleanFilter):  # type: ignore[misc]
    field_class = _StrictBooleanField


class _RepeatedField(forms.MultipleChoiceField):
    """A repeatable parameter that accepts any values."""

    def to_python(self, value: Any) -> list[str]:
        return [forms.CharField().clean(item) for item in super().to_python(value) or [] if item.strip()]

    def valid_value(self, value: str) -> bool:
        return True


@extend_schema_field(OpenApiTypes.STR)
class _RepeatedFilter(filters.MultipleChoiceFilter):  # type: ignore[misc]
    field_class = _RepeatedField


def _build_validation_error(error: InvalidAttributeError) -> forms.ValidationError:
    """django-filter applies `%` formatting to the message, so text that quotes the input must be a parameter."""
    return forms.ValidationError("%(reason)s", params={"reason": str(error)})


class _ConditionsField(_RepeatedField):
    def clean(self, value: Any) -> list[Condition]:
        if len(texts := super().clean(value)) > MAX_CONDITIONS:
            raise forms.ValidationError(f"Give at most {MAX_CONDITIONS} conditions.")
        try:
            return [parse_condition(text) for text in texts]
        except InvalidAttributeError as error:
            raise _build_validation_error(error) from None


@extend_schema_field(OpenApiTypes.STR)
class _ConditionsFilter(filters.MultipleChoiceFilter):  # type: ignore[misc]
    field_class = _ConditionsField


def _validate_ordering(ordering: str) -> None:
    if (name := ordering.removeprefix("-")) in ORDERINGS:
        return
    if not name.startswith("attributes."):
        raise forms.ValidationError(f"Order by {', '.join(ORDERINGS)} or attributes.KEY, with - to reverse.")
    try:
        parse_key(name)
    except InvalidAttributeError as error:
        raise _build_validation_error(error) from None


class TranscriptFilter(filters.FilterSet):  # type: ignore[misc]
    q = filters.CharFilter(
        method="filter_query", max_length=MAX_QUERY_LENGTH, help_text="Words in a block, a note or the title."
    )
    role = filters.ChoiceFilter(
        method=lambda transcripts, name, role: transcripts,  # `filter_query` reads it
        choices=[(role, role) for role in ROLES],
        help_text="With `q`, look only in this role's blocks.",
    )
    id = _RepeatedFilter(method="filter_id", help_text="Repeat it to name several.")
    tag = _RepeatedFilter(method="filter_tag", help_text="Repeat it to ask for all of several.")
    where = _ConditionsFilter(
        method="filter_where",
        help_text="A condition on an attribute, such as `reward<1`. Repeat it for all of several.",
    )
    model = filters.CharFilter(method="filter_model", help_text=f"`{NO_MODEL}` for those that name no model.")
    status = filters.CharFilter(help_text="The run's status, such as `completed` or `failed`.")
    source_format = filters.CharFilter()
    tool = filters.CharFilter(method="filter_tool")
    failed_tool = filters.CharFilter(method="filter_tool", help_text="A tool that failed in it.")
    error = filters.CharFilter(
        method="filter_error", help_text="A `pattern` of `errors/`. With `failed_tool`, one call must have both."
    )
    finding = filters.CharFilter(method="filter_finding", help_text="A check that reported on it, at any severity.")
    has_errors = _StrictBooleanFilter(method="filter_flag", help_text="A failed call, or an error finding.")
    has_findings = _StrictBooleanFilter(method="filter_flag", help_text="An error or warning finding.")
    since = _DateOrTimeFilter("date", "gte", time_of_day=time.min, help_text="A date or an ISO time.")
    until = _DateOrTimeFilter("date", "lte", time_of_day=time.max, help_text="A date, inclusive, or an ISO time.")
    ordering = filters.CharFilter(
        method="apply_ordering",
        validators=[_validate_ordering],
        help_text=f"One of {', '.join(ORDERINGS)} or `attributes.KEY`. A leading `-` reverses it.",
    )

    def filter_query(self, transcripts: TranscriptQuery, name: str, query: str) -> TranscriptQuery:
        return hits.LibrarySearch(transcripts, query, role=self.form.cleaned_data["role"]).filter_transcripts()

    def filter_id(self, transcripts: TranscriptQuery, name: str, ids: list[str]) -> TranscriptQuery:
        return transcripts.filter(public_id__in=ids)

    def filter_tag(self, transcripts: TranscriptQuery, name: str, tags: list[str]) -> TranscriptQuery:
        return filter_by_tags(transcripts, tags)

    def filter_where(self, transcripts: TranscriptQuery, name: str, conditions: list[Condition]) -> TranscriptQuery:
        return transcripts.filter(*(condition.build_filter() for condition in conditions))

    def filter_model(self, transcripts: TranscriptQuery, name: str, model: str) -> TranscriptQuery:
        return transcripts.filter(model="" if model == NO_MODEL else model)

    def filter_error(self, transcripts: TranscriptQuery, name: str, pattern: str) -> TranscriptQuery:
        calls = FailedCall.objects.filter(pattern=pattern)
        if tool := self.form.cleaned_data.get("failed_tool"):
            calls = calls.filter(tool=parse_tool_name(tool))
        return transcripts.filter(pk__in=calls.values("transcript"))

    def filter_finding(self, transcripts: TranscriptQuery, name: str, check: str) -> TranscriptQuery:
        return transcripts.filter(pk__in=Finding.objects.filter(check_name=check).values("transcript"))

    def filter_tool(self, transcripts: TranscriptQuery, name: str, tool: str) -> TranscriptQuery:
        uses = ToolUse.objects.filter(name=parse_tool_name(tool), errors__gte=int(name == "failed_tool"))
        return transcripts.filter(pk__in=uses.values("transcript"))

    def filter_flag(self, transcripts: TranscriptQuery, name: str, expected: bool) -> TranscriptQuery:
        condition = HAS_ERRORS if name == "has_errors" else Q(finding_count__gt=0)
        return transcripts.filter(condition if expected else ~condition)

    def apply_ordering(self, transcripts: TranscriptQuery, name: str, ordering: str) -> TranscriptQuery:
        column, descending = ordering.removeprefix("-"), ordering.startswith("-")
        if column not in ORDERINGS:
            return order_by_attribute(transcripts, parse_key(column), descending=descending)
        # `QuerySet.reverse` would also reverse any ordering applied later. NULLS LAST would prevent an index scan.
        key, nulls_last = ORDERINGS[column], column in _NULLABLE_ORDERINGS or None
        direction = key.desc if descending else key.asc
        return transcripts.order_by(direction(nulls_last=nulls_last), "-pk" if descending else "pk")
