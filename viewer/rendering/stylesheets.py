"""Concatenates the files of static/css/ into one stylesheet for each kind of page, with no build step.

Each further stylesheet request would delay the first paint by 10 to 20 ms.
"""

from collections.abc import Callable
from functools import cache
from hashlib import sha256

from django.conf import settings
from django.http import HttpRequest, HttpResponse

STYLESHEETS = {
    "library.css": ("base", "library", "live"),
    "accounts.css": ("base", "accounts"),
    "transcript.css": ("base", "blocks", "transcript", "review", "live"),
    "inspector.css": ("base", "blocks", "transcript", "review", "inspector"),
    "chain.css": ("base", "blocks", "transcript", "review", "chain", "live"),
    "share.css": ("base", "blocks", "transcript", "review", "accounts"),
    "compare.css": ("base", "blocks", "compare"),
    "export.css": ("base", "blocks"),
}
_NAMES_BY_PATH = {f"/bundles/{name}": name for name in STYLESHEETS}


@cache
def read_stylesheet(name: str) -> str:
    directory = settings.ASSETS_DIR / "static" / "css"
    return "".join((directory / f"{part}.css").read_text("utf-8") for part in STYLESHEETS[name])


@cache
def get_stylesheet_url(name: str) -> str:
    """The URL includes a hash of the content, so that browsers can cache it indefinitely."""
    return f"/bundles/{name}?v={sha256(read_stylesheet(name).encode()).hexdigest()[:12]}"


def serve_stylesheets(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    def middleware(request: HttpRequest) -> HttpResponse:
        if not (name := _NAMES_BY_PATH.get(request.path)):
            return get_response(request)
        # During a rolling upgrade, a page from one server may request a version that this server does not have.
        is_current = request.get_full_path() == get_stylesheet_url(name)
        body = read_stylesheet(name).encode()
        cache_control = "max-age=31536000, immutable" if is_current else "no-cache"
        headers = {"Cache-Control": cache_control, "Content-Length": len(body)}
        return HttpResponse(body, "text/css; charset=utf-8", headers=headers)

    return middleware
