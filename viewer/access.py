"""Authorization: which transcripts a request may read or change. Every view, search and media request uses it."""

from typing import Any, NamedTuple

from django.conf import settings
from django.contrib.auth.models import User
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from transcripts.models import Transcript
from viewer.models import Link

# Per-request state is stored in META, which a Django request shares with the DRF request that wraps it.
TEAM_MODE_KEY, LINKS_KEY, CURRENT_LINK_KEY = "turnview.team", "turnview.links", "turnview.current_link"


class Principal(NamedTuple):
    """The identity and mode that determine which transcripts a library contains."""

    user_id: int | None
    is_team_mode: bool

    @property
    def owned_condition(self) -> Q:
        return Q(owner=self.user_id, copy_of=None) if self.user_id or not self.is_team_mode else Q(pk__in=[])

    @property
    def listed_condition(self) -> Q:
        return self.owned_condition | Q(is_shared=True, copy_of=None) if self.user_id else self.owned_condition

    def get_library(self) -> QuerySet[Transcript]:
        """Return the principal's own transcripts and those shared with the team."""
        return Transcript.objects.filter(self.listed_condition)


def is_login_required() -> bool:
    return settings.ALWAYS_LOGIN or User.objects.exists()


def is_team_mode(request: HttpRequest) -> bool:
    """Cached per request only, because another process may create the first account at any time."""
    if TEAM_MODE_KEY not in request.META:
        request.META[TEAM_MODE_KEY] = is_login_required()
    return bool(request.META[TEAM_MODE_KEY])


def get_owner(request: HttpRequest) -> User | None:
    """Return the user who owns this request's uploads, or None in local mode."""
    return request.user if isinstance(request.user, User) else None


def get_principal(request: HttpRequest) -> Principal:
    user = get_owner(request)
    return Principal(user.pk if user else None, is_team_mode(request))


def get_links(request: HttpRequest) -> list[Link]:
    """Return the active links whose tokens the request has, newest first."""
    return list(request.META.get(LINKS_KEY, ()))


def find_link(request: HttpRequest, public_id: str) -> Link | None:
    """Return the link through which the request reads `public_id`, or None if its library has that transcript."""
    for link in get_links(request):
        if public_id == link.shown.public_id or (link.accepts_original_id and public_id == link.transcript.public_id):
            return None if get_listed_transcripts(request).filter(public_id=public_id).exists() else link
    return None


def get_linked_keys(request: HttpRequest) -> list[int]:
    """Return the primary keys of the transcripts for which the request has an active link token."""
    return [link.shown_id for link in get_links(request)]


def get_editable_transcripts(request: HttpRequest) -> QuerySet[Transcript]:
    """Return the transcripts that the request may modify, share, delete, or download the original of."""
    return Transcript.objects.filter(get_principal(request).owned_condition)


def get_listed_transcripts(request: HttpRequest) -> QuerySet[Transcript]:
    return get_principal(request).get_library()


def get_visible_transcripts(request: HttpRequest) -> QuerySet[Transcript]:
    """Return the transcripts that the request may read: its library and the targets of its links."""
    return Transcript.objects.filter(get_principal(request).listed_condition | Q(pk__in=get_linked_keys(request)))


def can_edit(request: HttpRequest, transcript: Transcript) -> bool:
    return get_editable_transcripts(request).filter(pk=transcript.pk).exists()


def get_transcript(request: HttpRequest, public_id: str) -> Transcript:
    return get_object_or_404(get_visible_transcripts(request), public_id=public_id)


def get_editable_transcript(request: HttpRequest, public_id: str) -> Transcript:
    return get_object_or_404(get_editable_transcripts(request), public_id=public_id)


def get_template_context(request: HttpRequest) -> dict[str, Any]:
    return {"team_mode": is_team_mode(request), "current_link": request.META.get(CURRENT_LINK_KEY)}
