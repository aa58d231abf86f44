"""The pages that summarize the filtered library: groups, errors and contrast."""

from dataclasses import dataclass

from django.db.models import F
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import reverse

from transcripts.content.attributes import InvalidAttributeError
from transcripts.queries import errors, groups
from transcripts.queries.conditions import parse_condition
from transcripts.queries.contrast import get_contrast
from transcripts.queries.trials import Trial, group_trials
from viewer.http.filters import NO_MODEL, UNNAMED_TOOL
from viewer.views.context import get_text_parameter
from viewer.views.listing import Listing, library_page, redirect_with_query, remove_filter

_PAGE_SIZE, _MAX_TRIALS = 100, 12


@dataclass
class GroupRow:
    group: groups.Group
    parameters: QueryDict | None  # the filters that list its transcripts, if any can
    trials: list[Trial]

    @property
    def visible_trials(self) -> list[Trial]:
        return self.trials[:_MAX_TRIALS]

    @property
    def omitted_count(self) -> int:
        return len(self.trials) - len(self.visible_trials)

    @property
    def compare_url(self) -> str:
        """The comparison of a failing trial with a passing one, or "" if the group lacks either."""
        by_outcome = {trial.is_pass: trial.public_id for trial in reversed(self.trials)}
        return reverse("compare", query={"a": by_outcome[False], "b": by_outcome[True]}) if len(by_outcome) == 2 else ""


@library_page
def show_groups(request: HttpRequest, listing: Listing) -> HttpResponse:
    by_choices, metric_choices = _list_groupings(listing), [item.key for item in listing.profiles if item.is_numeric]
    by = get_text_parameter(request, "by") or by_choices[0]
    scores = [profile.key for profile in listing.profiles if profile.is_score]
    metric = get_text_parameter(request, "metric") or next(iter(scores), "")
    context = {"listing": listing, "by": by, "metric": metric}
    context["by_choices"], context["metric_choices"] = (
        dict.fromkeys([by, *by_choices]),
        dict.fromkeys([metric, *metric_choices]),
    )
    try:
        context |= _load_group_page(listing, by, metric)
    except InvalidAttributeError as error:
        context["error"] = str(error)
    return render(request, "library/groups.html", context)


def _list_groupings(listing: Listing) -> list[str]:
    """Return the values of `by`, with the default first: a task that has several trials, or else the model."""
    tasks = [item.key for item in listing.profiles if item.is_task and item.distinct_count < item.count]
    keys = [item.key for item in listing.profiles]
    attributes = [f"attributes.{key}" if key in groups.BUILT_IN_GROUPINGS else key for key in keys]
    return [*tasks[:1], *groups.BUILT_IN_GROUPINGS, *attributes]


def _load_group_page(listing: Listing, by: str, metric: str) -> dict[str, object]:
    profile = next((profile for profile in listing.profiles if profile.key == metric), None)
    is_pass_fail = bool(profile and profile.is_pass_fail)
    rows = groups.get_groups(listing.transcripts, by, metric)
    if is_pass_fail and by != "day":
        rows = rows.order_by(F("mean").asc(nulls_last=True), *rows.query.order_by)
    page = listing.get_page(rows, _PAGE_SIZE)
    trials = group_trials(listing.transcripts, by, metric) if is_pass_fail else {}
    items = [
        GroupRow(group, _build_group_filters(listing, by, group.text), trials.get(group.text, []))
        for group in groups.load_groups(page)
    ]
    totals = {name: any(getattr(item.group, name) for item in items) for name in ("calls", "tokens", "cost")}
    is_binary = is_pass_fail and all(item.group.passed is not None for item in items if item.group.measured)
    return {"page": page, "rows": items, "is_pass_fail": is_pass_fail, "is_binary": is_binary, "has": totals}


def _build_group_filters(listing: Listing, by: str, text: str) -> QueryDict | None:
    match by:
        case "model":
            return listing.add_filters(model=text or NO_MODEL)
        case "tag":
            return listing.add_filters(tag=text) if text else None
        case "day":
            return listing.add_filters(since=text, until=text)
    return listing.add_filters(where=f"{by}={text}")


@library_page
def show_errors(request: HttpRequest, listing: Listing) -> HttpResponse:
    calls = errors.find_failed_calls(listing.transcripts)
    page = listing.get_page(errors.get_error_groups(calls), _PAGE_SIZE)
    rows = [
        (group, listing.add_filters(failed_tool=group.tool or UNNAMED_TOOL, error=group.pattern))
        for group in errors.load_error_groups(page)
    ]
    context = {"listing": listing, "page": page, "rows": rows, "call_count": calls.count()}
    return render(request, "library/errors.html", context)


@library_page
def show_contrast(request: HttpRequest, listing: Listing) -> HttpResponse:
    score, split = listing.pass_fail_score, get_text_parameter(request, "split").strip()
    outcomes = [score.fail_condition, score.pass_condition] if score else []
    if filtered := [item for item in listing.parameters.getlist("where") if item in ([split] if split else outcomes)]:
        # As a filter, the condition would leave one side empty.
        query = remove_filter(request.GET, "where", filtered[0])
        query["split"] = filtered[0]
        return redirect_with_query(request, query)
    context: dict[str, object] = {"listing": listing, "split": (split := split or next(iter(outcomes), ""))}
    try:
        context |= _load_contrast_page(listing, split) if split else {}
    except InvalidAttributeError as error:
        context["error"] = str(error)
    return render(request, "library/contrast.html", context)


def _load_contrast_page(listing: Listing, split: str) -> dict[str, object]:
    contrast = get_contrast(listing.transcripts, parse_condition(split))
    page = listing.get_page(contrast.differences, _PAGE_SIZE)
    rows = []
    for difference in page:
        feature = {difference.kind: difference.name or UNNAMED_TOOL}
        rows.append((difference, listing.add_filters(**feature), listing.add_filters(**feature, where=split)))
    return {"contrast": contrast, "page": page, "rows": rows}
