"""Writes a request as a curl command or a Python script. The key is a variable, and all else is a literal."""

import json
import re
import shlex
from pprint import pformat
from typing import NamedTuple
from urllib.parse import SplitResult, quote, urlsplit, urlunsplit

from transcripts.analysis.request_rules.originals import parse_body
from transcripts.content.exchanges import Exchange
from transcripts.content.types import Json
from transcripts.formats.registry import get_format
from transcripts.formats.rules import ApiRules

_GEMINI_HOST, _OPENAI_HOST, _ANTHROPIC_HOST = "generativelanguage.googleapis.com", "api.openai.com", "api.anthropic.com"
_VERTEX_HOST = re.compile(r"(?:[a-z0-9-]+-)?aiplatform\.googleapis\.com")
_KEY_PARAMETER = re.compile(r"(?:(?:api[-_]?)?key|access_token)=", re.IGNORECASE)
_NON_ASCII = re.compile(r"[^\n -~]")


class Authorization(NamedTuple):
    header: str
    prefix: str
    variable: str = "API_KEY"


class Provider(NamedTuple):
    host: str
    path: str
    authorization: Authorization
    headers: tuple[tuple[str, str], ...] = ()


_BEARER = Authorization("Authorization", "Bearer ")
_GEMINI_KEY = Authorization("x-goog-api-key", "", "GEMINI_API_KEY")
_OPENAI_KEY = _BEARER._replace(variable="OPENAI_API_KEY")
_PROVIDERS = {
    ApiRules.GEMINI_CONTENTS: Provider(_GEMINI_HOST, "/v1beta/models/{model}:{method}", _GEMINI_KEY),
    ApiRules.GEMINI_STEPS: Provider(_GEMINI_HOST, "/v1beta/interactions", _GEMINI_KEY),
    ApiRules.OPENAI_MESSAGES: Provider(_OPENAI_HOST, "/v1/chat/completions", _OPENAI_KEY),
    ApiRules.OPENAI_ITEMS: Provider(_OPENAI_HOST, "/v1/responses", _OPENAI_KEY),
    ApiRules.ANTHROPIC_MESSAGES: Provider(
        _ANTHROPIC_HOST,
        "/v1/messages",
        Authorization("x-api-key", "", "ANTHROPIC_API_KEY"),
        (("anthropic-version", "2023-06-01"),),
    ),
}


class Endpoint(NamedTuple):
    url: str | None  # if None, the snippet reads `API_URL`
    authorization: Authorization
    headers: dict[str, str]
    comment: str


def resolve_endpoint(exchange: Exchange) -> Endpoint:
    provider = _detect_provider(exchange.request)
    headers = {"Content-Type": "application/json", **dict(provider.headers if provider else ())}
    if url := _parse_url(exchange.url):
        return Endpoint(urlunsplit(url), _choose_authorization(url, provider), headers, "")
    if provider and (exchange.model or "{model}" not in provider.path):
        comment = "The log has no usable URL, so this is the provider's default."
        return Endpoint(_build_default_url(exchange, provider), provider.authorization, headers, comment)
    return Endpoint(None, _get_generic_authorization(provider), headers, "The log has no usable URL. Set API_URL.")


def _detect_provider(request: Json) -> Provider | None:
    if not (transcript := parse_body([request]) if type(request) is dict else None):
        return None
    rules = get_format(transcript.format).rules
    return next((provider for group, provider in _PROVIDERS.items() if group in rules), None)


def _parse_url(url: str | None) -> SplitResult | None:
    """Return an HTTP URL without its credentials, which are masked and would override the header."""
    try:
        parts = urlsplit(quote(url or "", safe="%/:?&=@[]+,;#", errors="replace"))
    except ValueError:
        return None
    query = "&".join(pair for pair in parts.query.split("&") if not _KEY_PARAMETER.match(pair))
    is_http = parts.scheme in ("http", "https") and parts.hostname
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query=query, fragment="") if is_http else None


def _choose_authorization(url: SplitResult, provider: Provider | None) -> Authorization:
    """A file can name any host, so a vendor's own variable is only used for that vendor's host."""
    host = url.hostname or ""
    if _VERTEX_HOST.fullmatch(host):
        return _BEARER._replace(variable="ACCESS_TOKEN")
    if host.endswith(".openai.azure.com"):
        return Authorization("api-key", "")
    if provider and (url.scheme, host) == ("https", provider.host):
        return provider.authorization
    return _get_generic_authorization(provider)


def _get_generic_authorization(provider: Provider | None) -> Authorization:
    return provider.authorization._replace(variable="API_KEY") if provider else _BEARER


def _build_default_url(exchange: Exchange, provider: Provider) -> str:
    model = quote((exchange.model or "").removeprefix("models/"), safe="", errors="replace")
    method = "streamGenerateContent?alt=sse" if type(exchange.response) in (str, list) else "generateContent"
    return f"https://{provider.host}{provider.path.format(model=model, method=method)}"


def format_exact_json(value: Json) -> str:
    """Return indented JSON in which every invisible character, and any lone surrogate, is an escape sequence."""

    def escape_character(match: re.Match[str]) -> str:
        return match[0] if match[0].isprintable() else "\\u007f" if match[0] == "\x7f" else json.dumps(match[0])[1:-1]

    return _NON_ASCII.sub(escape_character, json.dumps(value, ensure_ascii=False, indent=2))


def build_curl_command(endpoint: Endpoint, body: Json) -> str:
    """The body is a quoted here-document, which the shell does not expand. No line of JSON equals its delimiter."""
    url, key = shlex.quote(endpoint.url) if endpoint.url else '"$API_URL"', endpoint.authorization
    arguments = [
        f"curl --globoff {url}",
        f'-H "{key.header}: {key.prefix}${key.variable}"',
        *(f"-H '{name}: {value}'" for name, value in endpoint.headers.items()),
        "--data-binary @- <<'JSON'",
    ]
    # Interactive zsh has no comments, and would run one as a command.
    comment = f': "{endpoint.comment}"\n' if endpoint.comment else ""
    return comment + " \\\n  ".join(arguments) + f"\n{format_exact_json(body)}\nJSON\n"


def build_python_script(endpoint: Endpoint, body: Json) -> str:
    key = endpoint.authorization
    key_expression = f"{key.prefix!r} + " * bool(key.prefix) + f"os.environ[{key.variable!r}]"
    lines = [
        "import json\nimport os",
        *(["from math import inf, nan"] if _has_non_finite_number(body) else []),
        "\nimport requests\n",
        *([f"# {endpoint.comment}"] if endpoint.comment else []),
        f"url = {repr(endpoint.url) if endpoint.url else "os.environ['API_URL']"}",
        f"headers = {{\n    {key.header!r}: {key_expression},",
        *(f"    {name!r}: {value!r}," for name, value in endpoint.headers.items()),
        f"}}\nbody = {pformat(body, indent=4, width=100, sort_dicts=False, expand=True)}\n",
        "response = requests.post(url, headers=headers, data=json.dumps(body), timeout=600)",
        "print(response.status_code, response.text)\n",
    ]
    return "\n".join(lines)


def _has_non_finite_number(body: Json) -> bool:
    constants: list[str] = []
    json.loads(json.dumps(body), parse_constant=constants.append)
    return bool(constants)
