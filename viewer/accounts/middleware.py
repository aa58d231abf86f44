"""Enforces login in team mode. As middleware, it covers every view by default."""

from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from django.contrib.auth import get_user
from django.contrib.auth.models import AnonymousUser
from django.contrib.auth.views import redirect_to_login
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.deprecation import MiddlewareMixin
from django.utils.http import url_has_allowed_host_and_scheme

from viewer import access
from viewer.accounts import tokens
from viewer.http.errors import build_error_response, expects_json, handle_not_found, is_api_request
from viewer.middleware.security import SAFE_METHODS
from viewer.models import Link

PUBLIC_VIEWS = ("login", "link")
READ_ONLY_POST_VIEWS = ("redaction",)  # accept POST but modify nothing
LINK_TOKENS_SESSION_KEY = "links"
REVOKED_LINK_MESSAGE = "A link that you opened has been revoked, or its transcript has been deleted."


def get_bearer_token(request: HttpRequest) -> str | None:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


class TeamMiddleware(MiddlewareMixin):
    def process_request(self, request: HttpRequest) -> None:
        if not access.is_team_mode(request):
            return
        if (token := get_bearer_token(request)) is None:
            # Load the user eagerly: flushing a stale session is a write, which is not allowed inside a read snapshot.
            request.user, link_tokens = get_user(request), request.session.get(LINK_TOKENS_SESSION_KEY, [])
        elif user := tokens.find_user(token):
            request.user, link_tokens = user, []
        else:
            request.user, link_tokens = AnonymousUser(), [token] if token.isprintable() else []
        if link_tokens:
            links = Link.objects.filter_active(link_tokens).select_related("shown", "transcript")
            unused_columns = [f"{row}__{name}" for row in ("shown", "transcript") for name in ("header", "overview")]
            request.META[access.LINKS_KEY] = list(links.defer(*unused_columns))

    def process_view(
        self, request: HttpRequest, view: Callable[..., Any], args: Any, kwargs: dict[str, Any]
    ) -> HttpResponse | None:
        view_name = request.resolver_match and request.resolver_match.view_name
        if not access.is_team_mode(request) or view_name in PUBLIC_VIEWS:
            return None
        link = _resolve_link(request, kwargs)
        if request.user.is_authenticated:
            return None
        if not link and "public_id" in kwargs and _has_revoked_link(request):
            return _build_revoked_link_response(request)
        if access.get_links(request) and (is_api_request(request) or "public_id" in kwargs):
            is_read_only = request.method in SAFE_METHODS or view_name in READ_ONLY_POST_VIEWS
            return None if is_read_only else build_error_response(request, 403, "This link is read-only.")
        return _build_login_response(request)

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        """Show a page when the API refuses a browser's navigation, such as an export that is no longer shared."""
        data = getattr(response, "data", None)
        if response.status_code >= 400 and not expects_json(request) and isinstance(data, dict) and "detail" in data:
            if response.status_code == 404:
                return handle_not_found(request, Http404())
            return build_error_response(request, response.status_code, data["detail"])
        return response


def _resolve_link(request: HttpRequest, view_kwargs: dict[str, Any]) -> Link | None:
    """Return the link that grants the requested transcript, and point the request at the id that the link shows."""
    if link := access.find_link(request, request.GET.get("transcript", "")):
        query = request.GET.copy()
        query["transcript"] = link.shown.public_id
        request.GET = query  # type: ignore[assignment]
    if link := access.find_link(request, view_kwargs.get("public_id", "")):
        view_kwargs["public_id"] = link.shown.public_id
        request.META[access.CURRENT_LINK_KEY] = link
    return link


def _has_revoked_link(request: HttpRequest) -> bool:
    link_tokens = request.session.get(LINK_TOKENS_SESSION_KEY, []) if get_bearer_token(request) is None else []
    return len(link_tokens) > len(access.get_links(request))


def _build_revoked_link_response(request: HttpRequest) -> HttpResponse:
    if expects_json(request) or "X-Partial" in request.headers or request.headers.get("Sec-Fetch-Dest") == "empty":
        return JsonResponse({"detail": REVOKED_LINK_MESSAGE}, status=404)
    context = {"message": REVOKED_LINK_MESSAGE, "next": _get_return_url(request)}
    return render(request, "accounts/revoked_link.html", context, status=404)


def _build_login_response(request: HttpRequest) -> HttpResponse:
    if get_bearer_token(request) is not None:
        message = "This token is unknown or has been revoked."
    elif expects_json(request):
        message = "Log in, or send `Authorization: Bearer TOKEN` with a token from the account page."
    else:
        return redirect_to_login(_get_return_url(request))
    response = build_error_response(request, 401, message)
    response["WWW-Authenticate"] = "Bearer"
    return response


def _get_return_url(request: HttpRequest) -> str:
    """Return the URL to open after logging in. A form submission cannot be replayed, so it is the form's page."""
    if request.method in SAFE_METHODS:
        return request.get_full_path()
    referrer = request.headers.get("Referer", "")
    if not url_has_allowed_host_and_scheme(referrer, {request.get_host()}):
        return reverse("library")
    return urlsplit(referrer)._replace(scheme="", netloc="").geturl()
