"""View decorators."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect
from django.views.decorators.http import require_http_methods

type View = Callable[..., HttpResponseBase]


def require_form_post(page_name: str) -> Callable[[View], View]:
    """Like `require_POST`, but redirect a GET to the route `page_name`, which holds the form.

    A view that answers a POST with a page leaves its URL in the address bar, from where a login may return to it.
    """

    def decorate_view(view: View) -> View:
        @wraps(view)
        @require_http_methods(["GET", "HEAD", "POST"])
        def dispatch_request(request: HttpRequest, **kwargs: Any) -> HttpResponseBase:
            return view(request, **kwargs) if request.method == "POST" else redirect(page_name, **kwargs)

        return dispatch_request

    return decorate_view
