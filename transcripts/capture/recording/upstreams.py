"""Which base URL variables the recorder replaces, and where each request then goes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import SplitResult, urlsplit

VERTEX_VARIABLE = "GOOGLE_VERTEX_BASE_URL"
DEFAULT_BASE_URLS = {
    "GOOGLE_GEMINI_BASE_URL": "https://generativelanguage.googleapis.com",
    VERTEX_VARIABLE: "https://aiplatform.googleapis.com",
    "OPENAI_BASE_URL": "https://api.openai.com/v1",
    "ANTHROPIC_BASE_URL": "https://api.anthropic.com",
}
_GOOGLE_SUFFIX = ".googleapis.com"
_VERTEX_LOCATION = re.compile(r"/\w+/projects/[^/?]+/locations/([a-z][a-z0-9-]{0,40})(?:[/:?]|\Z)")
_MODEL_CALL = re.compile(
    r"""(?:(?::|%3A)(?:stream)?generateContent|(?<!count-tokens):(?:stream)?rawPredict
    |/interactions|/chat/completions|/responses|/v1/messages)/?\Z""",
    re.IGNORECASE | re.VERBOSE,
)
_RESULT_RETRIEVAL = re.compile(r"/(?:interactions|responses)/([^/]+)\Z")


@dataclass(frozen=True)
class Upstream:
    variable: str
    configured_url: str = ""  # the variable's value before recording

    @property
    def route(self) -> str:
        """The last segment of the base URL that the command receives."""
        name = self.variable.removesuffix("_BASE_URL").lower().replace("_", "-")
        # google-genai treats a Vertex base URL without this suffix as a gateway: unless they are arguments of the
        # client, it then drops the project, the location, the request path and the credentials.
        is_google = self.variable == VERTEX_VARIABLE and self.get_base_url("").endswith(_GOOGLE_SUFFIX)
        return name + _GOOGLE_SUFFIX if is_google else name

    def get_base_url(self, target: str) -> str:
        if not self.configured_url and self.variable == VERTEX_VARIABLE and (match := _VERTEX_LOCATION.match(target)):
            return _get_vertex_base_url(match[1])
        return self.configured_url or DEFAULT_BASE_URLS[self.variable]

    def build_url(self, target: str) -> SplitResult:
        """Return the upstream URL of `target`, the percent-encoded path and query that follow `route`."""
        base, (path, _, query) = urlsplit(self.get_base_url(target)), target.partition("?")
        path = base.path.rstrip("/") + path if path else base.path
        return base._replace(path=path, query="&".join(filter(None, (base.query, query))), fragment="")


def read_upstreams(environment: Mapping[str, str]) -> list[Upstream]:
    """Raise ValueError if a variable is set to anything but an HTTP URL."""
    upstreams = [Upstream(variable, environment.get(variable, "").strip()) for variable in DEFAULT_BASE_URLS]
    for upstream in upstreams:
        if not _is_http_url(upstream.get_base_url("")):
            raise ValueError(f"{upstream.variable} must be unset, or an http:// or https:// URL.")
    return upstreams


def is_model_call(method: str, path: str) -> bool:
    return method == "POST" and bool(_MODEL_CALL.search(path))


def get_retrieved_id(method: str, path: str) -> str | None:
    """Return the id of the interaction or response that the request retrieves, if it does."""
    return match[1] if method == "GET" and (match := _RESULT_RETRIEVAL.search(path)) else None


def _get_vertex_base_url(location: str) -> str:
    if location == "global":
        return DEFAULT_BASE_URLS[VERTEX_VARIABLE]
    if location in ("us", "eu"):
        return f"https://aiplatform.{location}.rep.googleapis.com"
    return f"https://{location}-aiplatform.googleapis.com"


def _is_http_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
