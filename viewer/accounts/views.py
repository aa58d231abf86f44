"""The login and account pages."""

from typing import Any
from urllib.parse import urlsplit

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth import views as auth_views
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.models import User
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.urls import Resolver404, ResolverMatch, resolve, reverse
from django.utils.encoding import iri_to_uri
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from transcripts.storage import locking
from viewer import access
from viewer.accounts import logins, tokens
from viewer.accounts.forms import PasswordForm, TokenForm
from viewer.http.decorators import require_form_post


class LoginView(auth_views.LoginView):
    form_class = logins.RateLimitedLoginForm
    redirect_authenticated_user = True
    template_name = "accounts/login.html"

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        return super().dispatch(request, *args, **kwargs) if access.is_team_mode(request) else redirect("library")

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(has_accounts=User.objects.exists(), **kwargs)

    def form_valid(self, form: AuthenticationForm) -> HttpResponse:
        return logins.remember_browser(super().form_valid(form), form.get_user())

    def get_success_url(self) -> str:
        """A redirect to a download would leave the browser on the login form, so go through a page."""
        url = super().get_success_url()
        return reverse("download", query={"url": url}) if _resolve_export_url(url) else url


@require_safe
def start_download(request: HttpRequest) -> HttpResponse:
    if not (match := _resolve_export_url(url := request.GET.get("url", ""))):
        raise Http404
    response = render(request, "accounts/download.html", {"url": url, "public_id": match.kwargs.get("public_id")})
    response["Refresh"] = f"0; url={iri_to_uri(url)}"
    return response


def _resolve_export_url(url: str) -> ResolverMatch | None:
    """Return the route of `url` if it is the relative URL of an export."""
    if not (url.startswith("/api/") and url_has_allowed_host_and_scheme(url, None)):
        return None
    try:
        match = resolve(urlsplit(url).path)
    except Resolver404:
        return None
    return match if "export" in match.view_name else None


@require_safe
def show_account(request: HttpRequest) -> HttpResponse:
    return _render_account_page(request)


@require_form_post("account")
def change_password(request: HttpRequest) -> HttpResponse:
    form = PasswordForm(user := _get_user_or_404(request), request.POST)
    if not form.is_valid():
        return _render_account_page(request, password_form=form)
    update_session_auth_hash(request, form.save())
    message = "Your password is changed, and your other browsers are logged out."
    if "revoke_tokens" in request.POST:
        user.api_tokens.all().delete()
        message += " Your API tokens are revoked."
    elif count := user.api_tokens.count():
        message += f" {count} API token{pluralize(count, ' still works,s still work')}."
    messages.success(request, message)
    return logins.remember_browser(redirect("account"), user)


@require_form_post("account")
@never_cache
def create_token(request: HttpRequest) -> HttpResponse:
    """Render the page instead of redirecting, because a redirect would require storing the plaintext token."""
    user, form = _get_user_or_404(request), TokenForm(request.POST)
    if not form.is_valid():
        return _render_account_page(request, token_form=form)
    submission_id = form.cleaned_data["submission_id"]
    with locking.acquire_write_lock():
        if submission_id and user.api_tokens.filter(submission_id=submission_id).exists():
            messages.info(request, "That token is already made, and is shown only once. If you lost it, revoke it.")
            return redirect("account")
        token = tokens.create_token(user, form.cleaned_data["name"], submission_id)
    return _render_account_page(request, new_token=token)


@require_POST
def revoke_token(request: HttpRequest, pk: int) -> HttpResponse:
    deleted_count, _ = _get_user_or_404(request).api_tokens.filter(pk=pk).delete()
    messages.success(request, "The token is revoked." if deleted_count else "You no longer have that token.")
    return redirect("account")


@require_POST
def revoke_all_tokens(request: HttpRequest) -> HttpResponse:
    _get_user_or_404(request).api_tokens.all().delete()
    messages.success(request, "All your tokens are revoked.")
    return redirect("account")


def _get_user_or_404(request: HttpRequest) -> User:
    if user := access.get_owner(request):
        return user
    raise Http404


def _render_account_page(request: HttpRequest, **context: Any) -> HttpResponse:
    user = _get_user_or_404(request)
    defaults = {"tokens": user.api_tokens.all(), "token_form": TokenForm(), "password_form": PasswordForm(user)}
    return render(request, "accounts/account.html", defaults | context)
