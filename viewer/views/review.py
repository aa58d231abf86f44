"""The review bar: a transcript's neighbours in a filtered list, and its label."""

from django.db.models import Count
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, render
from django.utils.http import urlencode
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from transcripts.models import Attribute, Transcript
from viewer import access
from viewer.views.listing import Listing

_LABEL_KEY = "label"  # the attribute that `review.js` sets
_DEFAULT_LABELS = ("good", "bad", "unsure")
_MAX_LABELS = 9  # one for each digit key


@require_safe
@never_cache
def show_review_bar(request: HttpRequest, public_id: str) -> HttpResponse:
    """`list` is the query string of the list, and each `label` a label whose key must not change."""
    transcript = get_object_or_404(access.get_listed_transcripts(request), public_id=public_id)
    listing = Listing(request, QueryDict(request.GET.get("list", "")))
    is_listed = transcript.pk in listing.keys
    keys = listing.keys if is_listed else _insert_transcript(request, listing, transcript)
    index = keys.index(transcript.pk)
    neighbours = listing.library.only("public_id", "title")
    context = {
        "previous": neighbours.filter(pk__in=keys[:index][-1:]).first(),
        "next": neighbours.filter(pk__in=keys[index + 1 :][:1]).first(),
        "number": index + 1 if is_listed else None,
        "total": listing.count,
        "list_query": listing.review_query,
    }
    return render(request, "library/review.html", context | _build_label_context(request, transcript))


def _insert_transcript(request: HttpRequest, listing: Listing, transcript: Transcript) -> list[int]:
    """Return the listing's keys, with `transcript` where it would sort. A new label may have filtered it out."""
    included_keys = {*listing.keys, transcript.pk}
    unfiltered = Listing(request, QueryDict(urlencode({"ordering": listing.query.get("ordering", "")})))
    return [key for key in unfiltered.keys if key in included_keys] or [transcript.pk]


def _build_label_context(request: HttpRequest, transcript: Transcript) -> dict[str, object]:
    if not access.can_edit(request, transcript):
        return {}
    rows = Attribute.objects.filter(key=_LABEL_KEY, transcript__in=access.get_editable_transcripts(request).order_by())
    used = rows.values_list("text", flat=True).annotate(count=Count("pk")).order_by("-count", "text")[:_MAX_LABELS]
    labels = list(dict.fromkeys([*(request.GET.getlist("label") or _DEFAULT_LABELS), *used]))[:_MAX_LABELS]
    label = rows.filter(transcript=transcript).values_list("text", flat=True).first()
    return {"labels": labels if label in (None, *labels) else [*labels, label], "label": label}
