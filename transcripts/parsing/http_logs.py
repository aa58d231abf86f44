"""Reads what is logged beside a request or response body: its URL, status, times and request id."""

import re
from urllib.parse import unquote

from transcripts.content.exchanges import Exchange
from transcripts.content.serialization.exchanges import parse_duration, parse_status_code
from transcripts.content.timestamps import parse_time
from transcripts.content.types import Json, JsonObject
from transcripts.formats.common.fields import as_object, as_string

DETAIL_KEYS = ("url", "status_code", "started_at", "duration_ms", "first_token_ms")
REQUEST_ID_KEYS = ("request_id", "requestId", "req_id", "reqId", "correlation_id", "correlationId", "exchange_id")
_MODEL_IN_URL = re.compile(r"/models/([^/:?#$]+)(?::|%3[Aa])\w|/model/([^?#]+)/(?:invoke|converse)")
# Their bodies look like model calls, but nothing is generated from them.
_OTHER_ENDPOINT = re.compile(
    r"""[/:](?:count[_-]?tokens|computeTokens|input_tokens|tokenize|embed\w*|batchEmbedContents|moderations|rerank
    |cachedContents|audio/\w+|images/\w+|v1/traces|runs/(?:batch|multipart)|ingestion)/?\Z""",
    re.IGNORECASE | re.VERBOSE,
)
_MAX_QUOTED_LENGTH = 200


def parse_details(value: JsonObject) -> Exchange:
    return Exchange(
        url=as_string(value.get("url")),
        status_code=parse_status_code(value.get("status_code")),
        started_at=parse_time(value.get("started_at")),
        duration_ms=parse_duration(value.get("duration_ms")),
        first_token_ms=parse_duration(value.get("first_token_ms")),
    )


def get_parsed_keys(details: Exchange) -> list[str]:
    return [key for key in DETAIL_KEYS if getattr(details, key) is not None]


def add_missing_details(details: Exchange, others: Exchange | None) -> Exchange:
    for key in get_parsed_keys(others) if others else ():
        if getattr(details, key) is None:
            setattr(details, key, getattr(others, key))
    return details


def get_request_id(value: JsonObject, keys: tuple[str, ...] = REQUEST_ID_KEYS) -> str | None:
    return next((str(value[key]) for key in keys if type(value.get(key)) in (str, int)), None)


def get_url(value: JsonObject) -> str | None:
    return as_string(value.get("url")) or as_string(as_object(value.get("request")).get("url"))


def extract_model(url: str | None) -> str | None:
    """Return the model in a Gemini, Vertex AI or Bedrock URL."""
    match = _MODEL_IN_URL.search(url or "")
    return unquote(match[1] or match[2]) if match else None


def is_other_endpoint(url: str | None) -> bool:
    return bool(url and _OTHER_ENDPOINT.search(url.partition("?")[0][-100:]))


def describe_failure(status_code: int | None, body: Json) -> str | None:
    """Return the error of a failed request whose response is no API error, such as a gateway's HTML page."""
    if (status_code or 0) < 400:
        return None
    text = as_string(body) or as_string(as_object(body).get("message") or as_object(body).get("detail")) or ""
    summary = " ".join(text[:_MAX_QUOTED_LENGTH].split())
    return f"HTTP {status_code}: {summary}" if summary else f"HTTP {status_code}"
