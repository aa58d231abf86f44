"""Gemini CLI: sessions, as one document or as a change log, and checkpoints."""

from collections.abc import Hashable, Iterator
from itertools import groupby

from msgspec import Struct

from transcripts.content.log_parts import CheckpointError
from transcripts.content.serialization.values import Warn
from transcripts.content.timestamps import parse_time
from transcripts.content.types import (
    Block,
    Json,
    JsonObject,
    Media,
    Message,
    Text,
    Thought,
    ToolCall,
    ToolResult,
    Transcript,
)
from transcripts.formats.base import Format, LogPart, ParsedFragment, Record
from transcripts.formats.common.agent_logs import build_notice
from transcripts.formats.common.errors import format_api_error
from transcripts.formats.common.fields import (
    as_list,
    as_object,
    as_objects,
    as_string,
    build_user_messages,
    get_field,
    get_unknown_fields,
    join_location,
)
from transcripts.formats.google.cli_replay import ReplayEntry, SessionReplay
from transcripts.formats.google.cli_tools import add_calls, parse_tool_result
from transcripts.formats.google.parts import is_content, parse_contents, parse_parts
from transcripts.formats.google.responses import parse_usage

NAME = "gemini-cli"

_USAGE_KEYS = ("input", "output", "thoughts", "tool", "cached")
_MESSAGE_KEYS = frozenset(
    {"id", "timestamp", "type", "content", "displayContent", "model", "tokens", "thoughts", "toolCalls"}
)
_INJECTED_PREFIXES = (
    "<session_context>",
    "<hook_context>",
    "This is the Gemini CLI. We are setting up the context",
    "I ran the following shell command:",
)
_SUBAGENT_STATUSES = {"GOAL": "completed", "ABORTED": "cancelled"}  # any other `terminateReason` is a failure
_SYNTHETIC_REPLIES = ("Got it. Thanks for the context!", "Got it. Thanks for the additional context!")


def matches_record(value: Json) -> bool:
    return type(value) is dict and (("sessionId" in value and "projectHash" in value) or bool(_find_history_key(value)))


def _find_history_key(value: Json) -> str | None:
    """Return the key of a checkpoint's Contents, or None. In a restore point, `history` is UI state."""
    if type(value) is not dict or not ("history" in value or "clientHistory" in value):
        return None
    return next((key for key in ("clientHistory", "history") if any(map(is_content, as_list(value.get(key))))), None)


def parse_records(records: list[Record], warn: Warn) -> Iterator[ParsedFragment]:
    sessions = [SessionReplay()]
    for record in records:
        if key := _find_history_key(record.value):
            yield ParsedFragment(_parse_checkpoint(record, key, warn), location=record.location)
            continue
        if _is_another_document(record.value, sessions[-1]):
            sessions.append(SessionReplay())
        sessions[-1].apply_record(record)
    for session in sessions:
        if session.fields or session.entries:
            yield ParsedFragment(_parse_session(session, _CliMessageParser(warn)))


class _SessionState(Struct, frozen=True):
    """What the closed turns of a session pass on to the later ones."""

    fields: JsonObject | None = None
    model: str | None = None
    error: str | None = None
    emitted_keys: set[Hashable] = set()


def parse_part(records: list[Record], warn: Warn, earlier: _SessionState | None, is_closed: bool) -> LogPart:
    earlier = earlier or _SessionState()
    session, parser = SessionReplay(earlier.fields), _CliMessageParser(warn)
    parser.error, parser.emitted_keys = earlier.error, earlier.emitted_keys.copy()
    for record in records:
        if _find_history_key(record.value) or _is_another_document(record.value, session):
            raise CheckpointError("A record is another conversation.")
        session.apply_record(record)
    transcript = _parse_session(session, parser)
    transcript.model = transcript.model or earlier.model
    state = _SessionState(session.fields, transcript.model, parser.error, parser.emitted_keys)
    return LogPart(transcript, state, session.get_keys())


def _is_another_document(value: Json, session: SessionReplay) -> bool:
    """Whether `value` is a whole document with another session id. A header in mid-file starts no session."""
    is_document = type(value) is dict and "projectHash" in value and "messages" in value
    return is_document and value.get("sessionId") != session.fields.get("sessionId", value.get("sessionId"))


def _parse_checkpoint(record: Record, key: str, warn: Warn) -> Transcript:
    messages = parse_contents(record.value[key], join_location(record.location, key), warn)
    for message in messages:
        if _is_synthetic_reply(message.blocks) or (message.role == "user" and all(map(_is_injected, message.blocks))):
            message.mark = "context"
    return Transcript(NAME, messages, metadata=get_unknown_fields(record.value, ("history", key)) or {})


def _parse_session(session: SessionReplay, parser: _CliMessageParser) -> Transcript:
    fields = dict(session.fields)
    transcript = Transcript(NAME, title=as_string(fields.pop("summary", None)) or "", metadata=fields)
    if session_id := as_string(fields.pop("sessionId", None)):
        transcript.ids = [session_id]
    for entry in session.entries:
        for message in parser.parse_entry(entry):
            if not entry.is_active and not message.mark:
                message.mark = "superseded"
            transcript.messages.append(message)
            transcript.model = message.model or transcript.model
    if parser.error:
        transcript.status, transcript.error = "failed", parser.error
    _apply_subagent_metadata(transcript, as_object(fields.get("subagentMetadata")))
    return transcript


def _apply_subagent_metadata(transcript: Transcript, metadata: JsonObject) -> None:
    transcript.parent_id = as_string(metadata.get("parentSessionId"))
    reason, error = as_string(metadata.get("terminateReason")), format_api_error(metadata.get("error"))
    if reason or error:
        transcript.status = _SUBAGENT_STATUSES.get(reason or "", "failed")
        error = error or transcript.error or f"The sub-agent stopped with {reason}."
        transcript.error = error if transcript.status == "failed" else None


class _CliMessageParser:
    def __init__(self, warn: Warn) -> None:
        self.error: str | None = None  # the last API error, until a model message follows it
        self._warn = warn
        self.emitted_keys: set[Hashable] = set()  # results from tool records; user messages may repeat them

    def parse_entry(self, entry: ReplayEntry) -> list[Message]:
        kind = get_field(entry.raw, "type")
        if kind not in ("user", "gemini", "info", "warning", "error"):
            return [build_notice(entry.raw)]
        raw, location = entry.raw, join_location(entry.location, "content")
        if kind == "user" and self._has_only_emitted_results(raw.get("content")):
            return []
        blocks = parse_parts(raw.get("content"), location, self._warn)
        extra = None if raw.keys() <= _MESSAGE_KEYS else get_unknown_fields(raw, _MESSAGE_KEYS)
        message = Message("model", blocks, time=parse_time(raw.get("timestamp")), extra=extra)
        if kind == "user":
            display_content = raw.get("displayContent")
            display_blocks = parse_parts(display_content, location, self._warn) if display_content else []
            return self._split_user_message(message, display_blocks)
        if kind == "gemini":
            self.error = None
            return [self._build_model_message(message, raw), *self._parse_tool_results(entry)]
        if kind == "error":
            self.error = "\n".join(block.text for block in blocks if type(block) is Text)
        message.role, message.author, message.mark = "system", kind, "notice"
        return [message] if blocks else []

    def _has_only_emitted_results(self, parts: Json) -> bool:
        """Whether every part is a result that was already emitted. This fast path avoids parsing them again."""
        for part in as_list(parts):
            if as_string(get_field(get_field(part, "functionResponse"), "id")) not in self.emitted_keys:
                return False
        return bool(as_list(parts))

    def _build_model_message(self, message: Message, raw: JsonObject) -> Message:
        blocks = message.blocks
        if _is_synthetic_reply(blocks) and not raw.get("tokens"):
            message.mark = "context"
        if (thoughts := as_objects(raw.get("thoughts"))) and Thought not in map(type, blocks):
            blocks[:0] = map(_parse_thought, thoughts)
        if records := as_objects(raw.get("toolCalls")):
            add_calls(blocks, records)
            if any(record.get("status") == "cancelled" for record in records):
                message.finish_reason = "cancelled"
        self.emitted_keys.difference_update(block.id or block.name for block in blocks if type(block) is ToolCall)
        message.model, message.usage = as_string(raw.get("model")), parse_usage(raw.get("tokens"), _USAGE_KEYS)
        return message

    def _parse_tool_results(self, entry: ReplayEntry) -> list[Message]:
        if not (records := as_objects(entry.raw.get("toolCalls"))):
            return []
        message = Message("tool", time=parse_time(records[-1].get("timestamp")))
        location = join_location(entry.location, "toolCalls")
        for index, record in enumerate(records):
            if result := parse_tool_result(record, f"{location}[{index}].result", self._warn):
                message.blocks.append(result)
                self.emitted_keys.update(filter(None, map(_get_block_key, [result, *(result.parts or ())])))
        return [message] if message.blocks else []

    def _split_user_message(self, message: Message, display_blocks: list[Block]) -> list[Message]:
        """Split `message` into the user's input, tool results, and context that the CLI injected."""
        blocks, time = message.blocks, message.time
        if ToolResult in map(type, blocks):
            blocks = [block for block in blocks if _get_block_key(block) not in self.emitted_keys]
        elif len(blocks) == 1 and not display_blocks:
            message.role, message.mark = "user", "context" if _is_injected(blocks[0]) else None
            return [message]
        messages = build_user_messages(display_blocks, time=time) if display_blocks else []
        if display_blocks:
            display_keys = set(map(_get_block_key, display_blocks)) - {None}
            blocks = [block for block in blocks if _get_block_key(block) not in display_keys]
        for is_context, group in groupby(blocks, lambda block: _is_injected(block, has_display=bool(display_blocks))):
            if is_context:
                messages.append(Message("user", list(group), time=time, mark="context"))
            else:
                messages += build_user_messages(list(group), time=time)
        if messages:
            messages[0].extra = message.extra
        return messages


def _get_block_key(block: Block) -> Hashable:
    if type(block) is ToolResult:
        return block.call_id or block.name
    if type(block) is Media:
        return "media", block.blob.digest if block.blob else block.uri
    return ("text", block.text) if type(block) is Text else None


def _is_injected(block: Block, *, has_display: bool = False) -> bool:
    if type(block) is not Text:
        return False
    text = block.text
    return has_display or text.startswith(_INJECTED_PREFIXES) or "</state_snapshot>" in text[-200:]


def _is_synthetic_reply(blocks: list[Block]) -> bool:
    """Whether `blocks` is a model message that the CLI generated itself."""
    if len(blocks) != 1:
        return False
    [block] = blocks
    if type(block) is Thought:
        return block.signature == "skip_thought_signature_validator"
    return type(block) is Text and block.text in _SYNTHETIC_REPLIES


def _parse_thought(raw: JsonObject) -> Thought:
    subject, description = as_string(raw.get("subject")), as_string(raw.get("description")) or ""
    text = f"**{subject}**\n\n{description}".rstrip() if subject else description
    return Thought([Text(text)] if text else [])


FORMAT = Format(NAME, "Gemini CLI", matches_record, parse_records, is_log=True, parse_part=parse_part)
