"""Parses content given as a string or as parts tagged by `type`, as in OpenAI, Anthropic and ATIF."""

from collections.abc import Callable, Mapping

from transcripts.content.serialization.values import Warn
from transcripts.content.types import Block, Json, JsonObject, Text, Thought, ToolCall, ToolResult, Unknown
from transcripts.formats.common.fields import as_string, get_unknown_fields

type PartParser = Callable[[JsonObject, str, Warn], Block | None]
"""Parses one part, given its location. Returns None if a required field is missing."""
type PartParsers = Mapping[str, PartParser]
"""Parsers by part type. The key `*_tool_result` matches the result type of every built-in tool."""

_TEXT_KEYS = frozenset({"type", "text"})


def get_type_name(raw: Json) -> str:
    """Return the `type` of an object, or an empty string."""
    name = raw.get("type") if type(raw) is dict else None
    return name if type(name) is str else ""


def parse_typed_content(content: Json, parsers: PartParsers, location: str, warn: Warn) -> list[Block]:
    if type(content) is list:
        return [parse_typed_part(part, parsers, f"{location}[{index}]", warn) for index, part in enumerate(content)]
    return [] if content is None or content == "" else [parse_typed_part(content, parsers, location, warn)]


def parse_typed_part(part: Json, parsers: PartParsers, location: str, warn: Warn) -> Block:
    if type(part) is str:
        return Text(part)
    name = get_type_name(part)
    parser = parsers.get(name) or (parsers.get("*_tool_result") if name.endswith("_tool_result") else None)
    if parser is None:
        return Unknown(part)
    return parser(part, location, warn) or report_malformed_part(part, location, warn)


def report_malformed_part(raw: Json, location: str, warn: Warn) -> Unknown:
    warn(location, "A required field is missing or has the wrong type, so this is shown as JSON.")
    return Unknown(raw)


def parse_text_part(part: JsonObject, location: str, warn: Warn) -> Text | None:
    text = part.get("text")
    if type(text) is not str:
        return None
    return Text(text) if len(part) == 2 else Text(text, extra=get_unknown_fields(part, _TEXT_KEYS))


def parse_result_content(call_id: Json, content: Json, parsers: PartParsers, location: str, warn: Warn) -> ToolResult:
    """Parse a list as parts only if an item's type is in `parsers`, since a tool may also return a list of data."""
    if type(content) is list and any(get_type_name(part) in parsers for part in content):
        return ToolResult(call_id=as_string(call_id), parts=parse_typed_content(content, parsers, location, warn))
    return ToolResult(call_id=as_string(call_id), value=content)


def build_thought(text: Json, signature: Json = None) -> Thought:
    return Thought([Text(text)] if text and type(text) is str else [], signature=as_string(signature) or None)


def infer_response_status(blocks: list[Block]) -> str:
    """Return the status of a response that ended normally."""
    is_waiting = any(type(block) is ToolCall and not block.is_builtin for block in blocks)
    return "requires_action" if is_waiting else "completed"
