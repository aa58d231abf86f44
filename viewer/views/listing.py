"""The filtered library, which all of its pages share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import Any, ClassVar

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from transcripts.models import Attribute, Transcript
from transcripts.queries.attribute_profiles import AttributeProfile, profile_attributes
from viewer import access
from viewer.http.decorators import View
from viewer.http.filters import TranscriptFilter
from viewer.rendering.filter_terms import extract_filters, format_term
from viewer.views.context import get_text_parameter

_REPEATABLE_PARAMETERS = ("where", "tag", "id")
_VIEW_OPTIONS = ("ordering", "by", "metric", "split", "measure")


@dataclass
class FilterChip:
    name: str
    value: str
    other_parameters: QueryDict  # the query without this filter

    @property
    def text(self) -> str:
        return format_term(self.name, self.value)


class Listing:
    """The transcripts that `request` may list and that match `query`. An invalid filter matches nothing."""

    views: ClassVar = {
        "library": "Transcripts",
        "groups": "Groups",
        "errors": "Errors",
        "contrast": "Contrast",
        "tools": "Tools",
        "usage": "Usage",
    }

    def __init__(self, request: HttpRequest, query: QueryDict) -> None:
        self.query, self.library = query, access.get_listed_transcripts(request)
        self.list_parameters = _select_parameters(query, set(TranscriptFilter.base_filters))
        self.parameters = _select_parameters(query, set(TranscriptFilter.base_filters) - {"ordering"})
        self.q, self.is_filtered = self.parameters.get("q", ""), bool(self.parameters)
        self.view_options = {name: query[name] for name in _VIEW_OPTIONS if query.get(name)}
        filters = TranscriptFilter(self.list_parameters, self.library.order_by("-updated_at", "-pk"))
        self.errors = filters.errors
        self.transcripts: QuerySet[Transcript] = Transcript.objects.none() if self.errors else filters.qs

    @cached_property
    def keys(self) -> list[int]:
        return list(self.transcripts.values_list("pk", flat=True))

    @property
    def count(self) -> int:
        return len(self.keys)

    @property
    def is_library_empty(self) -> bool:
        return not self.keys and not self.library.exists()

    @property
    def review_query(self) -> str:
        return self.list_parameters.urlencode()

    @cached_property
    def profiles(self) -> list[AttributeProfile]:
        return profile_attributes(self.keys)

    @property
    def pass_fail_score(self) -> AttributeProfile | None:
        return next((profile for profile in self.profiles if profile.is_pass_fail), None)

    @property
    def chips(self) -> list[FilterChip]:
        filters = [(name, value) for name in self.parameters if name != "q" for value in self.parameters.getlist(name)]
        return [FilterChip(name, value, remove_filter(self.query, name, value)) for name, value in filters]

    def add_filters(self, **filters: object) -> QueryDict:
        """Return the parameters of this listing, narrowed by `filters`."""
        return _add_filters(self.parameters, [(name, str(value)) for name, value in filters.items()])

    def get_page(self, rows: list[Any] | QuerySet[Any], page_size: int) -> Page[Any]:
        """A page number past the end gives the last page."""
        return Paginator(rows, page_size).get_page(self.query.get("page"))

    def has_attribute(self, key: str) -> bool:
        return Attribute.objects.filter(key=key, transcript__in=self.library.order_by()).exists()


def library_page(view: Callable[[HttpRequest, Listing], HttpResponse]) -> View:
    """Pass the request's `Listing` to `view`. Filters that were typed into `q` redirect to their own parameters."""

    @wraps(view)
    @require_safe
    @never_cache  # so that Back shows the current list
    def dispatch_request(request: HttpRequest) -> HttpResponse:
        listing = Listing(request, request.GET)
        words, filters = extract_filters(get_text_parameter(request, "q"), listing.has_attribute)
        if not filters:
            return view(request, listing)
        query = _add_filters(request.GET, [*filters, ("q", words)])
        return redirect_with_query(request, _select_parameters(query, set(query)))

    return dispatch_request


def redirect_with_query(request: HttpRequest, query: QueryDict) -> HttpResponse:
    return redirect(f"{request.path}?{query.urlencode()}")


def remove_filter(query: QueryDict, name: str, value: str) -> QueryDict:
    remaining = _select_parameters(query, set(query) - {"page"})
    remaining.setlist(name, [other for other in query.getlist(name) if other != value])
    return remaining


def _add_filters(query: QueryDict, filters: list[tuple[str, str]]) -> QueryDict:
    combined = query.copy()
    for name, value in filters:
        earlier = combined.getlist(name) if name in _REPEATABLE_PARAMETERS else []
        combined.setlist(name, list(dict.fromkeys([*earlier, value])))
    return combined


def _select_parameters(query: QueryDict, names: set[str]) -> QueryDict:
    """Keep the non-blank values of `names` that take effect: only the last, unless the parameter is repeatable."""
    selected = QueryDict(mutable=True)
    for name, values in query.lists():
        if name in names and (values := [value for value in values if value.strip()]):
            selected.setlist(name, values if name in _REPEATABLE_PARAMETERS else values[-1:])
    return selected
