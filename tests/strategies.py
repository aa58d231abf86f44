"""Hypothesis strategies for parsed transcripts and for mutated JSON."""

from datetime import UTC, datetime

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from transcripts.content.types import (
    Annotation,
    Blob,
    Media,
    Message,
    Note,
    ParseWarning,
    Request,
    Text,
    Thought,
    Tool,
    ToolCall,
    ToolResult,
    Transcript,
    Unknown,
)
from transcripts.content.usage import Usage

quick_settings = settings(
    max_examples=60, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)

EDGE_CASE_TEXTS = [
    "",
    "a\0b",
    "\udcb2",
    "é😀 Paris",
    "日本",
    "<b>&amp;",
    "\x1b[31mred",
    "a\u2028b",
    "**bold** [x]: y",
    " \n",
]
# Keys that collide with the union's unless the serializer escapes them.
RESERVED_KEYS = [
    "text",
    "image",
    "toolCall",
    "tool_call",
    "signature",
    "id",
    "callId",
    "call_id",
    "name",
    "arguments",
    "result",
    "stringResult",
    "contentList",
    "content",
    "functionCall",
    "otherResult",
    "mime_type",
    "data",
    "startIndex",
    "source",
    "urlCitation",
    "fields",
    "value",
    "stringValue",
    "type",
    "raw",
    "turnviewExtra",
    "turnviewKind",
    "turnviewUnknown",
]
TOOL_KINDS = [
    "function",
    "mcp_server_tool",
    "code_execution",
    "url_context",
    "google_search",
    "google_maps",
    "file_search",
    "retrieval",
    "web_search",
    "local_shell",
    "computer-2",
    "HTTP_get",
]


def optional(strategy):
    return st.none() | strategy


texts = st.sampled_from(EDGE_CASE_TEXTS) | st.text(max_size=20)
names = st.sampled_from(["lookup", "book", "read_file", "<i>", "日本"])
ids = optional(st.sampled_from(["a", "b", "c", "0"]))
keys = st.sampled_from(RESERVED_KEYS) | st.sampled_from(["city", "zz", "10", "snake_key", "camelKey", "", "a\0b"])
counts = st.integers(0, 5000)
scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | texts
json_values = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3), max_leaves=6
)
json_objects = st.dictionaries(keys, json_values, max_size=3)
extras = optional(st.dictionaries(keys, json_values, min_size=1, max_size=2))
_part = {"signature": optional(st.sampled_from(["", "c2lnbmVk", "not base64"])), "extra": extras, "outer": extras}

annotations = st.builds(
    Annotation,
    kind=st.sampled_from(["url", "file", "place", "source", "word_info", "", "Odd-Kind", "url_citation"]),
    start=optional(st.integers(0, 30)),
    end=optional(st.integers(0, 30)),
    fields=st.dictionaries(st.sampled_from(["url", "title", "fileName", "source", "placeId"]), texts, max_size=2),
    extra=extras,
)
text_blocks = st.builds(Text, text=texts, annotations=st.lists(annotations, max_size=2), **_part)
_media = {
    "kind": st.sampled_from(["image", "audio", "video", "document"]),
    "mime_type": optional(st.sampled_from(["image/png", "audio/l16", "audio/mpeg", "video/mpeg", "text/csv", "x/y"])),
    "name": optional(names),
    "resolution": optional(st.sampled_from(["low", "ultra_high", "auto"])),
    "sample_rate": optional(st.sampled_from([8000, 24000])),
    "channels": optional(st.integers(1, 2)),
    "annotations": st.lists(annotations, max_size=1),
    **_part,
}
_sourceless = {"blob": st.none(), "uri": st.none(), "undecodable": st.none()}
media_blocks = st.one_of(
    st.builds(Media, **_media, **_sourceless | source)
    for source in (
        {"blob": st.binary(min_size=1, max_size=24).map(Blob.from_bytes)},
        {"uri": st.sampled_from(["gs://bucket/a.png", "https://example.com/b"])},
        {"undecodable": st.sampled_from(["", "BASE64_ENCODED_IMAGE", "AAAA… (trimmed)"])},
    )
)
unknown_blocks = st.builds(Unknown, json_values | st.just({"text": {"text": "looks known"}}))
_nested = st.lists(text_blocks | media_blocks | unknown_blocks, max_size=2)
_tool = {
    "tool": st.just("function") | st.sampled_from(TOOL_KINDS),
    "name": optional(names),
    "server": optional(names),
    "details": extras,
    **_part,
}
thoughts = st.builds(Thought, summary=_nested, **_part)
calls = st.builds(ToolCall, id=ids, arguments=json_objects | json_values, child_id=ids, **_tool)
results = st.builds(
    ToolResult, call_id=ids, value=json_values, parts=st.none(), is_error=optional(st.booleans()), **_tool
) | st.builds(ToolResult, call_id=ids, value=st.none(), parts=_nested, is_error=optional(st.booleans()), **_tool)
blocks = st.one_of(text_blocks, media_blocks, thoughts, calls, results, unknown_blocks)

usages = st.builds(Usage, counts, counts, counts, counts, counts)
requests = st.builds(
    Request,
    stateless=st.booleans(),
    tool_names=optional(st.lists(names, max_size=2)),
    allowed_tools=optional(st.lists(names, max_size=2)),
    has_system=st.booleans(),
    is_agent=st.booleans(),
    max_output_tokens=optional(counts),
    dropped_signatures=st.lists(st.integers(0, 3), max_size=1),
    changed_signatures=st.lists(st.integers(0, 3), max_size=1),
)
_times = st.datetimes(datetime(2020, 1, 1), datetime(2030, 1, 1), timezones=st.just(UTC))  # noqa: DTZ001
messages = st.builds(
    Message,
    role=st.sampled_from(["user", "model", "system", "tool"]),
    blocks=st.lists(blocks, max_size=3),
    author=optional(names),
    time=optional(_times),
    model=optional(names),
    usage=optional(usages),
    finish_reason=optional(st.sampled_from(["STOP", "completed", "max_tokens"])),
    error=optional(texts),
    mark=st.none() | optional(st.sampled_from(["context", "notice", "superseded", "alternative"])),
    request=optional(requests),
    extra=extras,
)
tools = st.builds(Tool, st.sampled_from(TOOL_KINDS), optional(names), optional(texts), json_values, extras)
transcripts = st.builds(
    Transcript,
    format=st.sampled_from(["interactions", "generate-content", "anthropic"]),
    messages=st.lists(messages, max_size=4),
    title=names,
    model=optional(st.just("gemini-3-pro")),
    status=optional(st.sampled_from(["completed", "failed", "requires_action", "expired"])),
    error=optional(texts),
    usage=optional(usages),
    tools=st.lists(tools, max_size=2),
    ids=st.lists(names, max_size=2),
    parent_id=optional(names),
    is_fragment=st.booleans(),
    warnings=st.lists(st.builds(ParseWarning, names, texts, texts), max_size=1),
    metadata=json_objects,
    tags=st.lists(names, max_size=2, unique=True),
    notes=st.lists(st.builds(Note, texts, st.none()), max_size=2),
)

_replacement_values = json_values | st.sampled_from(
    [float("nan"), float("inf"), 10**400, -1, {}, [], [[]], [{}], [None]]
)


@st.composite
def mutated(draw, value):
    """Draw a copy of `value` with one to three nested values replaced or removed."""
    for _ in range(draw(st.integers(1, 3))):
        value = _replace_at_path(
            value, draw(st.sampled_from(list(_iter_paths(value)))), draw(st.just(...) | _replacement_values)
        )
    return value


def _iter_paths(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from _iter_paths(value[key], (*path, key))


def _replace_at_path(value, path, replacement):
    """Return a copy of `value` with `replacement` at `path`. A `replacement` of `...` removes the item."""
    if not path:
        return None if replacement is ... else replacement
    copy, (key, *subpath) = value.copy(), path
    if replacement is ... and not subpath:
        del copy[key]
    else:
        copy[key] = _replace_at_path(value[key], subpath, replacement)
    return copy
