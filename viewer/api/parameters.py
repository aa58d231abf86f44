"""Serializers that validate each endpoint's query parameters."""

from collections.abc import Callable, Collection, Iterable
from functools import cache
from typing import Any

from rest_framework import serializers
from rest_framework.request import Request

from transcripts.analysis.pairing import CALL_STATUSES
from transcripts.content.attributes import MAX_ATTRIBUTES, InvalidAttributeError, parse_assignment
from transcripts.content.text import truncate_line
from transcripts.content.types import BLOCK_KINDS, ROLES
from transcripts.models import MAX_TAG_LENGTH, Finding
from transcripts.queries.conditions import parse_condition, parse_key
from transcripts.search.query import MAX_QUERY_LENGTH
from transcripts.storage.keys import ROWS_PER_TRANSCRIPT
from viewer.http.downloads import MAX_TERM_LENGTH, MAX_TERMS, ExportOptions

MAX_SEARCH_TAGS = 100


class QueryParameters(serializers.Serializer[None]):
    @classmethod
    def parse_request(cls, request: Request) -> dict[str, Any]:
        return dict(cls._get_instance().run_validation(request.query_params))

    @classmethod
    def get_names(cls) -> list[str]:
        return list(cls._get_instance().fields)

    @classmethod
    @cache
    def _get_instance(cls) -> QueryParameters:
        """Validation is stateless, so one cached instance avoids copying the fields for each request."""
        return cls()


def reject_unknown_names(names: Iterable[str], allowed_names: Collection[str]) -> None:
    """Raise ValidationError for `names` outside `allowed_names`. Ignoring a misspelled option could leak secrets."""
    if unknown := [name for name in names if name not in allowed_names]:
        hint = f"It takes {', '.join(allowed_names)}." if allowed_names else "It takes no query parameters."
        raise serializers.ValidationError(f"This request does not take `{truncate_line(unknown[0])}`. {hint}")


class FlagField(serializers.BooleanField):
    """A boolean that defaults to False, and is True when given with no value, as in `?redact`."""

    def __init__(self, help_text: str) -> None:
        super().__init__(default=False, help_text=help_text)

    def get_value(self, dictionary: Any) -> Any:
        return dictionary.get(self.field_name) == "" or super().get_value(dictionary)


class TermsField(serializers.ListField):
    child = serializers.CharField(allow_blank=True, max_length=MAX_TERM_LENGTH)

    def __init__(self, **options: Any) -> None:
        super().__init__(default=list, max_length=MAX_TERMS, help_text="More to redact. Implies `redact`.", **options)

    def to_internal_value(self, data: Any) -> list[str]:
        return [term for term in super().to_internal_value(data) if term]


class ParsedField(serializers.CharField):
    """Text that `parse` converts. `parse` raises `InvalidAttributeError` for text that it rejects."""

    def __init__(self, parse: Callable[[str], Any], **options: Any) -> None:
        super().__init__(**options)
        self.parse = parse

    def run_validation(self, data: Any = serializers.empty) -> Any:
        try:
            return self.parse(super().run_validation(data))
        except InvalidAttributeError as error:
            raise serializers.ValidationError(str(error)) from None


class UploadParameters(QueryParameters):
    join = FlagField("Make all the files one conversation.")
    strict = FlagField("Refuse a file that has any warning.")
    name = serializers.CharField(default="upload", max_length=1000, help_text="Of a file sent as the body.")
    tag = serializers.ListField(child=serializers.CharField(max_length=MAX_TAG_LENGTH, allow_blank=True), default=list)
    attribute = serializers.ListField(
        child=ParsedField(parse_assignment), default=list, max_length=MAX_ATTRIBUTES, help_text="`KEY=VALUE`."
    )


class BlockParameters(QueryParameters):
    kind = serializers.ChoiceField(BLOCK_KINDS, required=False)
    role = serializers.ChoiceField(ROLES, required=False)
    start = serializers.IntegerField(default=0, min_value=0, max_value=ROWS_PER_TRANSCRIPT, help_text="A position.")


class CallParameters(QueryParameters):
    name = serializers.CharField(required=False)
    status = serializers.ChoiceField(CALL_STATUSES, required=False)


class FindingParameters(QueryParameters):
    severity = serializers.ChoiceField(Finding.Severity.values, required=False)


def _validate_key(text: str) -> str:
    parse_key(text)
    return text  # with its prefix, which distinguishes `attributes.model` from `model`


class GroupParameters(QueryParameters):
    by = ParsedField(_validate_key, help_text="`model`, `tag`, `day` or an attribute key.")
    metric = ParsedField(_validate_key, required=False, help_text="The key of the attribute to average.")


class ContrastParameters(QueryParameters):
    split = ParsedField(parse_condition, help_text="The condition of the selected side, such as `reward<1`.")


class SearchParameters(QueryParameters):
    q = serializers.CharField(max_length=MAX_QUERY_LENGTH, trim_whitespace=False, help_text="Words and quoted phrases.")
    transcript = serializers.CharField(required=False, help_text="Look in this one only, for any substring.")
    tag = serializers.ListField(
        child=serializers.CharField(max_length=MAX_TAG_LENGTH), max_length=MAX_SEARCH_TAGS, required=False
    )
    kind = serializers.ChoiceField(BLOCK_KINDS, required=False)
    role = serializers.ChoiceField(ROLES, required=False)
    tool = serializers.CharField(max_length=MAX_QUERY_LENGTH, required=False)


class CompareParameters(QueryParameters):
    a = serializers.CharField(help_text="A transcript's id.")
    b = serializers.CharField(help_text="Another's.")


class ExportParameters(QueryParameters):
    redact = FlagField("Replace secrets and personal details.")
    term = TermsField()
    media = serializers.BooleanField(default=True, help_text="`false` leaves media out, and implies `redact`.")
    struct = serializers.ChoiceField(["plain", "fields"], default="plain", help_text="How `content` spells a Struct.")

    @classmethod
    def parse_options(cls, request: Request) -> ExportOptions:
        values = cls.parse_request(request)
        return ExportOptions(values["redact"], values["term"], values["media"], values["struct"] == "fields")
