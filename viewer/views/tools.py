"""Tool statistics, and tokens and cost, across the filtered library."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from transcripts.queries import statistics
from transcripts.queries.groups import get_daily_usage
from viewer.http.filters import NO_MODEL, UNNAMED_TOOL
from viewer.rendering.usage_chart import SERIES_COUNT, build_usage_chart
from viewer.views.listing import Listing, library_page

_PAGE_SIZE = 200


@library_page
def show_tool_statistics(request: HttpRequest, listing: Listing) -> HttpResponse:
    rows = list(statistics.get_tool_statistics(listing.transcripts))
    page = listing.get_page(rows, _PAGE_SIZE)
    for row in page:
        row["filter_value"] = row["name"] or UNNAMED_TOOL
        row["error_rate"] = 100 * row["errors"] / row["calls"]
        row["mean_result"] = round(row["result_bytes"] / row["calls"])
    context = {"listing": listing, "page": page, "max_calls": rows[0]["calls"] if rows else 0}
    return render(request, "library/tools.html", context)


@library_page
def show_usage(request: HttpRequest, listing: Listing) -> HttpResponse:
    measure = "cost" if request.GET.get("measure") == "cost" else "tokens"
    models = list(statistics.get_model_statistics(listing.transcripts))
    for index, row in enumerate(models):
        row["series"] = min(index, SERIES_COUNT)
    rows = [row for row in get_daily_usage(listing.transcripts) if getattr(row, measure)]
    chart = build_usage_chart(rows, measure, [row["model"] for row in models]) if rows else None
    context = {"listing": listing, "measure": measure, "chart": chart, "page": listing.get_page(models, _PAGE_SIZE)}
    return render(request, "library/usage.html", context | {"no_model": NO_MODEL})
