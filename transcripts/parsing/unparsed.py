"""Finds the messages, calls and results that no parser understood, so that no transcript wrongly looks whole."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from transcripts.content.serialization.values import ignore_warning
from transcripts.content.text import extract_text
from transcripts.content.types import Block, Json, JsonObject, Message, ParseWarning, Text, ToolResult, Unknown
from transcripts.formats.base import ParsedFragment
from transcripts.formats.common.fields import as_object, as_string
from transcripts.parsing.files import NotATranscriptError
from transcripts.parsing.foreign_formats import describe_foreign_format
from transcripts.parsing.records import parse_embedded_values

_SPEAKER_KEYS = ("role", "type", "from", "sender", "speaker", "author", "source", "actor", "kind", "who", "_type")
_USER_NAMES = frozenset({"user", "human", "customer", "usermessage", "humanmessage", "user_message", "user.message"})
_MODEL_NAMES = frozenset(
    {"assistant", "ai", "bot", "chatbot", "gpt", "model", "agent", "aimessage", "assistantmessage"}
    | {"assistant_message", "agent_message", "assistant.message"}
)
_SPEAKER_NAMES = _USER_NAMES | _MODEL_NAMES | {"tool", "toolresult", "toolmessage", "observation"}
_TEXT_KEYS = ("content", "text", "value", "message", "parts", "body", "msg", "utterance", "data", "blocks", "contents")
_CALL_LIST_KEYS = frozenset(
    {"tool_calls", "toolCalls", "toolInvocations", "function_calls", "functionCalls", "tool_uses", "toolUses"}
    | {"tool_results", "toolResults", "tool_call", "toolCall", "toolUse", "toolResult", "functionCall"}
    | {"functionResponse", "function_call", "tool_responses", "toolRequest", "toolResponse"}
)
_CALL_ID_KEYS = frozenset({"tool_call_id", "toolCallId", "tool_use_id", "toolUseId", "call_id", "callId", "callID"})
_TOOL_NAME_KEYS = frozenset({"tool", "tool_name", "toolName", "function_name"})
_ARGUMENT_KEYS = frozenset({"arguments", "args", "input", "tool_input", "parameters", "params"})
_RESULT_KEYS = frozenset({"result", "output", "content", "response"})
_CALL_TYPES = frozenset(
    {"toolcall", "tooluse", "toolresult", "functioncall", "toolinvocation", "toolrequest", "toolresponse"}
)
# Roles of other applications that are not the user's, without their separators.
_NON_USER_ROLES = _CALL_TYPES | {
    "bot",
    "chatbot",
    "gpt",
    "observation",
    "computer",
    "ipython",
    "toolcalls",
    "functionresponse",
}
_QUESTION_ANSWER_KEYS = (("prompt", "completion"), ("user", "assistant"), ("human", "assistant"), ("human", "ai"))
_ANSWER_KEYS = ("response", "completion", "reply", "assistant", "model_response", "generation")
_MAX_SEARCH_DEPTH = 8
_PROBE_LENGTH = 60
_MAX_PROBES = 200  # each one searches all of the parsed text


def report_unparsed_records(fragments: list[ParsedFragment], file_name: str, values: list[Json]) -> None:
    """Warn about what `fragments` left unparsed, or raise if that is most of the file, whose records are `values`."""
    parsed_text = _ParsedText(fragments)
    unparsed_count = 0
    for fragment in fragments:
        if fragment.is_export or not (records := list(_iter_unparsed_records(fragment))):
            continue
        if count := sum(not parsed_text.contains_copy(record) for record in records):
            fragment.transcript.has_unparsed_records = True
            message = f"{_describe_count(count)} not understood, so the tool chain is not checked."
            warning = ParseWarning(file_name, fragment.location, f"{message} {describe_foreign_format(values)}")
            fragment.transcript.warnings.append(warning)
            unparsed_count += count
    if unparsed_count and unparsed_count > sum(_count_parsed_messages(item.transcript.messages) for item in fragments):
        raise NotATranscriptError(
            f"{_describe_count(unparsed_count)} not understood, which is most of the file. "
            + describe_foreign_format(values)
        )


def contains_messages(value: Json) -> bool:
    return any(_find_message_like(value, _MAX_SEARCH_DEPTH))


def get_speaker(value: JsonObject) -> str | None:
    """Return the lower-case name of a record's author if it is a usual one, such as `human` or `bot`."""
    for key in _SPEAKER_KEYS:
        if key in value:
            name = as_string(as_object(value[key]).get("role", value[key]))
            if name and (name := name.lower()) in _SPEAKER_NAMES:
                return name
    return None


def _describe_count(count: int) -> str:
    if count == 1:
        return "1 record that looks like a message, call or result was"
    return f"{count:,} records that look like messages, calls or results were"


def _count_parsed_messages(messages: list[Message]) -> int:
    return sum(
        any(type(block) is not Unknown for block in message.blocks)
        and not any(_is_mislabeled(block, message) for block in message.blocks)
        for message in messages
    )


def _iter_unparsed_records(fragment: ParsedFragment) -> Iterator[JsonObject]:
    metadata = fragment.transcript.metadata
    # The parser of a whole conversation decides itself what is metadata, such as a task's expected calls.
    leftovers = [metadata.get("unrecognised")] if fragment.is_self_contained else list(metadata.values())
    yield from _find_message_like(leftovers, _MAX_SEARCH_DEPTH)
    if not fragment.is_self_contained and fragment.side != "response":
        keys = (*_ANSWER_KEYS, "output") if fragment.side == "request" else _ANSWER_KEYS
        answers = filter(None, (as_string(metadata.get(key)) for key in keys))
        yield from ({"text": answer} for answer in answers if not contains_messages([answer]))
    for message in fragment.transcript.messages:
        if (message.extra or message.author) and not fragment.is_self_contained and _is_misread(message):
            yield message.extra or {}
        for block in message.blocks:
            if type(block) is Unknown:
                yield from _find_in_unknown_block(block.raw, fragment.is_self_contained)
            elif type(block) is Text and block.extra and _is_mislabeled(block, message):
                yield block.extra
            elif type(block) is ToolResult and not fragment.is_self_contained and _is_foreign_result(block, message):
                yield {}


def _is_foreign_result(result: ToolResult, message: Message) -> bool:
    """Whether `result` is in a message that no API allows, or has its call's id under another application's key."""
    if message.role == "system":
        return True
    keys = () if result.call_id else (*(result.extra or ()), *(message.extra or ()))
    return any(_normalize_name(key) in ("toolcallid", "tooluseid", "callid") for key in keys)


def _normalize_name(name: Json) -> str:
    return (as_string(name) or "").lower().replace("_", "").replace("-", "")


def _is_mislabeled(block: Block, message: Message) -> bool:
    """Whether a block that names the user as its author was given to the model."""
    return type(block) is Text and message.role == "model" and get_speaker(block.extra or {}) in _USER_NAMES


def _find_in_unknown_block(raw: Json, is_log: bool) -> Iterable[JsonObject]:
    if (as_string(as_object(raw).get("type")) or "").endswith("_approval_request"):
        return ()
    # An agent's bookkeeping records quote messages and calls further down.
    return _find_message_like(raw, 2 if is_log else _MAX_SEARCH_DEPTH)


def _is_misread(message: Message) -> bool:
    """Whether the text, the calls or the true role of `message` ended up in its `extra` or `author`."""
    if message.role == "user" and _normalize_name(message.author) in _NON_USER_ROLES:
        return True
    extra = message.extra or {}
    if message.role == "model" and get_speaker(extra) in _USER_NAMES:
        return True
    fields = as_object(extra.get("additional_kwargs")) | extra  # LlamaIndex nests the provider's fields
    has_calls = any(fields[key] for key in _CALL_LIST_KEYS.intersection(fields))
    return has_calls or (not message.blocks and any(map(extra.get, _TEXT_KEYS)))


def _find_message_like(value: Json, depth: int) -> Iterator[JsonObject]:
    if type(value) is dict and _is_message_like(value):
        yield value
    elif depth > 1:
        for item in value.values() if type(value) is dict else value if type(value) is list else ():
            if type(item) is dict or type(item) is list:
                yield from _find_message_like(item, depth - 1)
            elif type(item) is str and item.startswith(('{"', '[{"')):  # tracing tools save messages as strings
                yield from _find_message_like(parse_embedded_values(item, ignore_warning), depth - 1)


def _is_message_like(value: JsonObject) -> bool:
    keys = value.keys()
    if get_speaker(value) and (any(map(value.get, _TEXT_KEYS)) or not keys.isdisjoint(_CALL_LIST_KEYS)):
        return True
    has_payload = not (keys.isdisjoint(_ARGUMENT_KEYS) and keys.isdisjoint(_RESULT_KEYS))
    type_name = _normalize_name(value.get("type") or value.get("kind") or value.get("event"))
    if (has_payload and not keys.isdisjoint(_CALL_ID_KEYS)) or (type_name in _CALL_TYPES and len(value) > 1):
        return True
    if _is_named_call(value):
        return True
    if any(as_object(value.get(key)).keys() & {"name", "toolUseId"} for key in _CALL_LIST_KEYS.intersection(keys)):
        return True
    return any(all(as_string(value.get(key)) for key in pair) for pair in _QUESTION_ANSWER_KEYS)


def _is_named_call(value: JsonObject) -> bool:
    """A `name` with `args` or `input` alone is as likely a setting, such as a scorer or a test case."""
    keys = value.keys()
    if not keys.isdisjoint(_TOOL_NAME_KEYS):
        return not keys.isdisjoint(_ARGUMENT_KEYS | _RESULT_KEYS)
    is_call = not keys.isdisjoint(("result", "output", "id"))
    return "name" in keys and ("arguments" in keys or (is_call and "args" in keys))


class _ParsedText:
    """Tells whether a record only repeats something that the transcript shows."""

    def __init__(self, fragments: list[ParsedFragment]) -> None:
        self._fragments, self._probe_count = fragments, 0
        self._is_last_a_copy = False

    @cached_property
    def _text(self) -> str:
        messages = {id(item): item for fragment in self._fragments for item in fragment.transcript.messages}
        blocks = (block for message in messages.values() for block in message.blocks if type(block) is not Unknown)
        return "\n".join(map(extract_text, blocks))

    def contains_copy(self, record: JsonObject) -> bool:
        """Past `_MAX_PROBES`, assume that the remaining records are like the last one."""
        self._probe_count += 1
        if self._probe_count <= _MAX_PROBES:
            probe = max(_iter_content_strings(record), key=len, default="").strip()[:_PROBE_LENGTH]
            self._is_last_a_copy = bool(probe) and self._contains_text(probe)
        return self._is_last_a_copy

    def _contains_text(self, probe: str) -> bool:
        # A short text occurs inside others by chance, so it must be a whole line.
        return probe in self._text if len(probe) >= _PROBE_LENGTH // 2 else f"\n{probe}\n" in f"\n{self._text}\n"


def _iter_content_strings(value: Json) -> Iterator[str]:
    if type(value) is str:
        yield value
    elif type(value) is list:
        yield from (text for item in value for text in _iter_content_strings(item))
    elif type(value) is dict:
        yield from _iter_content_strings([value[key] for key in (*_TEXT_KEYS, *_RESULT_KEYS) if key in value])
