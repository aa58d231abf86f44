"""The suggestions of the library's search box."""

from collections.abc import Iterable
from datetime import timedelta

from django.db.models import QuerySet
from django.http import HttpRequest, JsonResponse
from django.utils import timezone
from django.views.decorators.http import require_safe

from transcripts.content.types import ROLES
from transcripts.models import Transcript
from transcripts.queries import statistics
from transcripts.queries.attribute_profiles import AttributeProfile
from transcripts.queries.attributes import get_attribute_values
from viewer.rendering.filter_terms import format_term, quote_value
from viewer.views.listing import Listing

_MAX_ATTRIBUTES, _MAX_VALUES = 20, 100


@require_safe
def list_facets(request: HttpRequest) -> JsonResponse:
    """Return each filter's prefix, with its terms and their counts. That needs a scan, so pages load it on demand."""
    listing = Listing(request, request.GET)
    transcripts, score = listing.transcripts.order_by(), listing.pass_fail_score
    facets = statistics.get_facets(transcripts)
    dates = [(str(timezone.localdate() - timedelta(days)), hint) for days, hint in ((0, "today"), (7, "a week ago"))]
    fields = [_build_field(score.fail_condition, "did not pass")] if score and (score.maximum or 0) >= 1 else []
    fields += [
        _build_field("has:errors", "a failed call or an error finding"),
        _build_filter_field("tool", "called this tool", facets["tool"]),
        _build_filter_field("failed_tool", "this tool failed", facets["failed_tool"]),
        _build_filter_field("finding", "this check reported", facets["finding"]),
        _build_filter_field("tag", "has this tag", facets["tag"]),
        _build_filter_field("model", "used this model", facets["model"]),
        _build_filter_field("since", "from this date", dates),
        *(_build_attribute_field(transcripts, profile) for profile in listing.profiles[:_MAX_ATTRIBUTES]),
        _build_field("has:findings", "an error or warning finding"),
        _build_filter_field("until", "up to this date", dates),
        _build_filter_field("status", "ended this way", facets["status"]),
        _build_filter_field("source_format", "came in this format", facets["source_format"]),
        _build_filter_field("role", "search only this role", [(role, "") for role in ROLES]),
    ]
    return JsonResponse({"fields": [field for field in fields if field]})


def _build_field(prefix: str, hint: str, values: Iterable[tuple[str, object]] = ()) -> dict[str, object]:
    return {"prefix": prefix, "hint": hint, "values": [[term, str(term_hint)] for term, term_hint in values]}


def _build_filter_field(parameter: str, hint: str, counts: Iterable[tuple[str, object]]) -> dict[str, object]:
    """Return an empty dictionary if the filter has no values."""
    values = [(format_term(parameter, value), count) for value, count in counts]
    return _build_field(format_term(parameter, "").removesuffix('""'), hint, values) if values else {}


def _build_attribute_field(transcripts: QuerySet[Transcript], profile: AttributeProfile) -> dict[str, object]:
    prefix, counts = f"{quote_value(profile.key)}=", get_attribute_values(transcripts, profile.key, _MAX_VALUES)
    hint = "attribute; also < and >" if profile.is_numeric else "attribute"
    return _build_field(prefix, hint, [(prefix + quote_value(text), count) for text, count in counts])
