"""Masks the credentials that a logger recorded beside a conversation: headers, cookies and keys in URLs.

Unlike redaction, this runs on every import and never changes the conversation's own text. It masks any value of a name
that always identifies a credential, and an opaque value of a name that may.
"""

import json
import re
from functools import lru_cache
from urllib.parse import unquote

from transcripts.content.types import Json, JsonObject, Message, Transcript, Unknown, walk_blocks
from transcripts.redaction.credentials import classify_name, is_secret_like

MASK = "[MASKED]"

_CREDENTIAL = (
    r"authori[sz]ation(?:[_-]?token)?|cookies?|(?:api|subscription|secret|access|private|master|functions)[_-]?key"
    r"|(?:access|auth|api|bearer|id|refresh|session|security|private|oauth|ad|csrf|xsrf)[_-]?token"
    r"|(?:client|api)[_-]?secret|password|connection[_-]?string"
)
_CREDENTIAL_NAME = re.compile(rf"(?:{_CREDENTIAL})$", re.IGNORECASE)
# Gateways define their own header and parameter names, so a wider range of names applies to those.
_TRANSPORT_NAME = re.compile(
    r"(?:(?<!idempotency.)key|(?<!page)(?<!page.)token|secret|auth|authentication|credentials?|signature|assertion"
    r"|jwt|passwd|pwd|session|^sig)\d?$",
    re.IGNORECASE,
)
_TRANSPORT_CONTAINER = re.compile(r"(?:headers?|query(?:_?(?:string|params))?)(?:$|\.)", re.IGNORECASE)
# The values of these keys are conversation content or schemas, in a request, a response or an agent's log.
_CONTENT_KEYS = frozenset(
    """messages contents input prompt system instructions systemInstruction system_instruction choices candidates
    output outputs steps content content_block parts part delta item text arguments args parameters input_schema
    parametersJsonSchema properties schema toolUseResult resultDisplay completion thinking reasoning_content
    logprobs""".split()  # noqa: SIM905
)
_SCHEME = re.compile(r"(?:Bearer|Basic|Token|Digest|Negotiate) ", re.IGNORECASE)
_URL_PARAMETER = re.compile(r"""([?&#][\w.%-]{1,64}+=)([^\s&#"'<>\\]++)""")
_URL_USER = re.compile(r"""(://)(?:([^\s/:@"'\[]{0,128}+:)[^\s/"?#]{1,512}|[\w-]{20,512}+)@""")
_AUTHENTICATION_KEYS = frozenset({"auth", "authentication", "credentials"})
_OPAQUE = r"(?=[\w+/=.~-]{0,64}?\d)[\w+/=.~-]{12,}+"
_OPAQUE_VALUE = re.compile(rf"(?:{_SCHEME.pattern})?{_OPAQUE}", re.IGNORECASE)
_NAME_HINT = re.compile(r"auth|cookie|key|token|secret|password")
_OPAQUE_ASSIGNMENT = re.compile(
    rf"""(?<![\w-])(?P<name>(?P<option>--)?[\w-]{{1,64}}+)(?:(?<=key)|(?<=auth)|(?<=token)|(?<=secret)|(?<=password))
    (?P<operator>\\?["']?(?:[ ]?[:,=][ ]?|(?(option)[ ]|(?!)))(?:\[?b?\\?["'])?)
    (?P<value>(?:(?:Bearer|Basic)[ ])?{_OPAQUE})""",
    re.IGNORECASE | re.VERBOSE,
)
_CURL_CREDENTIAL = re.compile(
    r"""( (?:-u|--user) ["']?[^\s:]{1,128}+:| (?:-b|--cookie) ["']?)(?:(?<=["'])[^"'\n]++|[^\s"']++)"""
)
_HEADER_TEXT = re.compile(
    rf"""(?P<name>(?:{_CREDENTIAL})(?:\\?["'][ ]?[:,=][ ]?\[?b?\\?["']|:[ ]?|=["']))
    (?P<value>(?!\[MASKED\])[^\s"'\\{{\[][^\r\n"'\\]{{3,}}+)""",
    re.IGNORECASE | re.VERBOSE,
)


def mask_credentials(transcript: Transcript) -> None:
    """Replace the logged credentials in `transcript` with `MASK`, in place. A second call changes nothing."""
    masker = _JsonMasker(_CONTENT_KEYS)
    transcript.metadata = _JsonMasker(frozenset()).mask_value(transcript.metadata)
    transcript.error = masker.mask_value(transcript.error)
    for warning in transcript.warnings:
        warning.message = _mask_text(warning.message)
    for tool in transcript.tools:
        tool.extra = masker.mask_value(tool.extra)
    for message in transcript.messages:
        _mask_message(message, masker)
    for exchange in transcript.exchanges:
        exchange.url = exchange.url and mask_url(exchange.url)
        exchange.error = masker.mask_value(exchange.error)
        exchange.request = masker.mask_body(exchange.request)
        exchange.response = masker.mask_body(exchange.response)


def mask_url(url: str) -> str:
    """Return `url` with its password and its credential parameters replaced by `MASK`."""
    if "@" in url:
        url = _URL_USER.sub(lambda match: f"{match[1]}{match[2] or ''}{MASK}@", url)
    return _URL_PARAMETER.sub(_mask_parameter, url) if "=" in url else url


def _mask_parameter(match: re.Match[str]) -> str:
    name = unquote(match[1][1:-1])
    is_function_key = name == "code" and _is_opaque(match[2])  # Azure Functions, and OAuth
    return match[1] + MASK if is_function_key or _is_credential_name(name, is_transport=True) else match[0]


def _mask_message(message: Message, masker: _JsonMasker) -> None:
    if message.extra or message.error:
        message.extra, message.error = masker.mask_value(message.extra), masker.mask_value(message.error)
    for block in walk_blocks(message.blocks):
        if isinstance(block, Unknown):
            block.raw = masker.mask_value(block.raw) if type(block.raw) is not str else block.raw
        elif block.extra or block.outer:
            block.extra, block.outer = masker.mask_value(block.extra), masker.mask_value(block.outer)


@lru_cache(maxsize=4096)
def _is_credential_name(name: str, *, is_transport: bool) -> bool:
    suffix = name[-64:]
    return bool(_CREDENTIAL_NAME.search(suffix) or (is_transport and _TRANSPORT_NAME.search(suffix)))


def _is_opaque(value: str) -> bool:
    return bool(_OPAQUE_VALUE.fullmatch(value)) and is_secret_like(value)


def _is_opaque_credential(name: str, value: str) -> bool:
    """Return whether `name` may identify a credential, as `HF_TOKEN` and `X-Team-Key` do, and `value` is opaque."""
    is_header = "-" in name and _is_credential_name(name, is_transport=True)
    return (is_header or classify_name(name) in ("password", "token", "ambiguous", "qualified")) and _is_opaque(value)


@lru_cache(maxsize=4096)
def _is_transport_container(name: str) -> bool:
    return bool(_TRANSPORT_CONTAINER.search(name))


def _mask_text(text: str) -> str:
    """Mask URLs, and headers written as text: a header block, a curl command, serialized JSON or a Python repr."""
    if ":" not in text and "=" not in text and " " not in text:
        return text
    text = mask_url(text)
    if "curl " in text:
        text = _CURL_CREDENTIAL.sub(rf"\1{MASK}", text)
    if not _NAME_HINT.search(text.lower()):
        return text
    text = _HEADER_TEXT.sub(lambda match: match["name"] + _mask_credential(match["value"]), text)
    return _OPAQUE_ASSIGNMENT.sub(_mask_assignment, text)


def _mask_assignment(match: re.Match[str]) -> str:
    name, operator, value = match.group("name", "operator", "value")
    return f"{name}{operator}{_mask_credential(value)}" if _is_opaque_credential(name, value) else match[0]


def _mask_header_line(line: str) -> str:
    name, separator, value = line.partition(": ")
    if value and _is_credential_name(name, is_transport=True):
        return f"{name}{separator}{_mask_credential(value)}"
    return line


def _mask_credential(value: Json) -> Json:
    """Mask every string in `value`, except a cookie's name and an authentication scheme."""
    if type(value) is str and value:
        return (scheme[0] if (scheme := _SCHEME.match(value)) else "") + MASK
    if type(value) is list:
        return [_mask_credential(item) for item in value]
    if type(value) is dict and value.get("type") != "string":  # a JSON Schema only describes a credential
        return {key: item if key in ("name", "type") else _mask_credential(item) for key, item in value.items()}
    return value


class _JsonMasker:
    """Copies on write and memoizes by identity, so objects that requests share stay shared and are visited once."""

    def __init__(self, skipped_keys: frozenset[str]) -> None:
        self._skipped_keys = skipped_keys
        # Each entry keeps its source alive, so that the `id` cannot be reused.
        self._results: dict[tuple[int, bool], tuple[Json, Json]] = {}

    def mask_body(self, body: Json) -> Json:
        if type(body) is not str or not body.lstrip().startswith(("data:", "event:", ":", "{", "[")):
            return self.mask_value(body)
        if '"headers"' not in body and '"authorization' not in body and '"error"' not in body:
            return body
        return "\n".join(map(self._mask_stream_line, body.split("\n")))

    def mask_value(self, value: Json, *, is_transport: bool = False) -> Json:
        if type(value) is str:
            if is_transport:
                value = "".join(map(_mask_header_line, re.split(r"([\r\n]+)", value)))
                value = mask_url(f"?{value}")[1:]  # it may be a query string
            return _mask_text(value)
        if type(value) not in (dict, list):
            return value
        if (key := (id(value), is_transport)) not in self._results:
            masked = (self._mask_object if type(value) is dict else self._mask_list)(value, is_transport)
            self._results[key] = value, value if masked == value else masked
        return self._results[key][1]

    def _mask_stream_line(self, line: str) -> str:
        start, end = line.find("{"), line.rfind("}") + 1
        try:
            event = json.loads(line[start:end])
            masked = self.mask_value(event)
        except ValueError, RecursionError:
            return line
        return line if masked is event else line[:start] + json.dumps(masked) + line[end:]

    def _mask_object(self, value: JsonObject, is_transport: bool) -> JsonObject:
        label = value.get("name", value.get("key")) if "value" in value else None
        return {
            key: self._mask_member(label if key == "value" and type(label) is str else key, item, is_transport)
            if label is None or key not in ("name", "key")
            else item
            for key, item in value.items()
        }

    def _mask_member(self, name: str, value: Json, is_transport: bool) -> Json:
        if type(value) not in (str, dict, list) or name in self._skipped_keys:
            return value
        if name == "data_sources":  # Azure OpenAI's, whose `parameters` are connection settings rather than content
            return _JsonMasker(frozenset()).mask_value(value)
        is_transport = is_transport or _is_transport_container(name)
        is_credential = _is_opaque_credential(name, value) if type(value) is str else name in _AUTHENTICATION_KEYS
        if is_credential or _is_credential_name(name, is_transport=is_transport):
            return _mask_credential(value)
        return self.mask_value(value, is_transport=is_transport)

    def _mask_list(self, items: list[Json], is_transport: bool) -> list[Json]:
        masked = [self.mask_value(item, is_transport=is_transport) for item in items]
        if is_transport or len(items) == 2:  # a name and value pair, or the flat list of Node's `rawHeaders`
            for index in range(1, len(items), 2):
                name = items[index - 1]
                if type(name) is str and ":" not in name and _is_credential_name(name, is_transport=is_transport):
                    masked[index] = _mask_credential(items[index])
        return masked
