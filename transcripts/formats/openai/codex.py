"""Codex rollouts. Items hold the conversation; events repeat it, and add only usage and completion status."""

from collections import Counter
from collections.abc import Hashable, Iterator
from datetime import datetime

from transcripts.content.log_parts import CheckpointError
from transcripts.content.serialization.values import Warn
from transcripts.content.timestamps import parse_time
from transcripts.content.types import Block, Json, JsonObject, Message, Text, ToolCall, ToolResult, Transcript
from transcripts.formats.base import Format, LogPart, ParsedFragment, Record
from transcripts.formats.common.agent_logs import InjectedTextSplitter, apply_final_status, build_notice
from transcripts.formats.common.api_bodies import get_body_ids
from transcripts.formats.common.errors import format_api_error
from transcripts.formats.common.fields import (
    as_count,
    as_object,
    as_string,
    get_unknown_fields,
    join_location,
)
from transcripts.formats.common.message_lists import MessageListParser
from transcripts.formats.common.typed_parts import get_type_name, parse_typed_content
from transcripts.formats.openai.codex_forks import count_copied_lines, is_fork
from transcripts.formats.openai.codex_results import get_spawned_agent_id, normalize_result
from transcripts.formats.openai.codex_usage import UsageTracker
from transcripts.formats.openai.context_items import CONTEXT_ITEM_PARSERS, parse_agent_message
from transcripts.formats.openai.items import is_item
from transcripts.formats.openai.parts import PART_PARSERS

NAME = "codex"

_INJECTIONS = InjectedTextSplitter(
    {
        "<environment_context>": "context",
        "<user_instructions>": "context",
        "# AGENTS.md instructions": "context",
        "<skill>": "context",
        "<recommended_plugins>": "context",
        "<codex_internal_context": "context",
        "<goal_context>": "context",
        "<hook_prompt": "context",
        "<external_": "context",
        "<turn_aborted>": "notice",
        "<user_shell_command>": "notice",
        "<user_action>": "notice",
        "<subagent_notification>": "notice",
    }
)
_BOOKKEEPING_TYPES = frozenset(
    {"world_state", "ghost_snapshot", "session_meta", "token_usage_record", "state", "retained_context"}
    | {"security_risk_score", "inter_agent_communication_metadata"}
)
_META_KEYS = frozenset({"id", "instructions", "base_instructions"})
_OLD_HEADER_KEYS = frozenset({"id", "timestamp", "instructions", "git", "cwd"})


def matches_record(raw: Json) -> bool:
    if get_type_name(raw) in ("session_meta", "response_item"):
        return type(raw.get("payload")) is dict
    return _is_old_header(raw) or as_object(raw).get("record_type") == "state"


def _is_old_header(raw: Json) -> bool:
    return type(raw) is dict and {"id", "timestamp", "instructions"} <= raw.keys() <= _OLD_HEADER_KEYS


def parse_records(records: list[Record], warn: Warn) -> Iterator[ParsedFragment]:
    parser = _RolloutParser(warn)
    copied_count = count_copied_lines([record.value for record in records])
    for record in records[:copied_count]:
        parser.add_line(record.value, record.location)
    parser.mark_as_copied()
    for record in records[copied_count:]:
        parser.add_line(record.value, record.location)
    yield ParsedFragment(parser.build_transcript())


def parse_part(records: list[Record], warn: Warn, earlier: _RolloutParser | None, is_closed: bool) -> LogPart:
    if not earlier and is_fork([record.value for record in records[:2]]):
        raise CheckpointError("Later lines can move the end of the history that a fork copied.")
    parser = earlier.resume(warn) if earlier else _RolloutParser(warn)
    for record in records:
        parser.add_line(record.value, record.location)
    return LogPart(parser.build_transcript(), parser.resume(warn) if is_closed else None, parser.get_keys())


class _RolloutParser:
    def __init__(self, warn: Warn) -> None:
        self._warn, self._list_parser = warn, MessageListParser(warn)
        self._messages = self._list_parser.messages
        self._transcript = Transcript(NAME, self._messages)
        self._meta: JsonObject | None = None
        self._response: Message | None = None  # the latest response of the current turn
        self._usage = UsageTracker()
        self._failed_call_ids: set[str | None] = set()
        self._child_ids: dict[str | None, str | None] = {}  # by call id
        self._turns: list[list[Message]] = []  # excludes rolled-back turns
        self._skipped_counts: Counter[str] = Counter()
        self._is_resumed = self._shows_instructions = False

    def resume(self, warn: Warn) -> _RolloutParser:
        """Return a parser for the turns that follow, which has no messages yet. Call `build_transcript` first."""
        if self._meta is None:
            raise CheckpointError("A later line may be the header.")
        parser = _RolloutParser(warn)
        parser._list_parser, parser._usage = self._list_parser.resume(warn), self._usage.resume()
        parser._messages = parser._list_parser.messages
        parser._transcript = Transcript(NAME, parser._messages, self._transcript.title, self._transcript.model)
        parser._meta, parser._skipped_counts = self._meta, self._skipped_counts.copy()
        parser._is_resumed, parser._shows_instructions = True, self._shows_instructions
        return parser

    def get_keys(self) -> set[Hashable]:
        return {*self._failed_call_ids, *self._child_ids}

    def add_line(self, line: Json, location: str) -> None:
        fields = as_object(line)
        name = as_string(fields.get("type") or fields.get("record_type"))
        payload, time = as_object(fields.get("payload")), parse_time(fields.get("timestamp"))
        message_count = len(self._messages)
        if name == "response_item":
            self._add_item(payload, join_location(location, "payload"), time)
        elif name == "event_msg":
            self._add_event(payload, time)
        elif name == "turn_context":
            self._transcript.model = as_string(payload.get("model")) or self._transcript.model
            self._usage.service_tier = payload.get("service_tier")
        elif name == "inter_agent_communication":
            self._messages.append(parse_agent_message(payload, join_location(location, "payload"), self._warn))
            self._messages[-1].time = time
        elif name == "compacted":  # its `replacement_history` repeats earlier messages
            self._messages.append(build_notice(as_string(payload.get("message")) or "The history was compacted.", time))
        elif self._meta is None and (name == "session_meta" or _is_old_header(line)):
            self._meta = payload or line  # a fork's second header belongs to its parent
        elif name in _BOOKKEEPING_TYPES:
            self._skipped_counts[name] += 1
            if name == "token_usage_record":
                self._usage.add_record(payload)
        elif "role" in fields or is_item(line):  # the old layout has no envelope
            self._add_item(line, location, None)
        else:
            self._messages.append(build_notice(line, time))
        for message in self._messages[message_count:]:
            self._track_message(message)

    def mark_as_copied(self) -> None:
        """Mark the messages parsed so far as context and clear their usage, which the parent session counts."""
        for message in self._messages:
            message.mark = message.mark or "context"
        self._response = None
        self._usage.discard_usage()

    def _track_message(self, message: Message) -> None:
        if message.role == "model":
            message.model, self._response = self._transcript.model, message
            self._usage.start_response(message)
        elif message.role == "user" and not message.mark:
            self._response = None
            self._usage.start_turn()
            self._turns.append([])
        if self._turns:
            self._turns[-1].append(message)

    def _add_item(self, item: JsonObject, location: str, time: datetime | None) -> None:
        name, role = get_type_name(item), item.get("role")
        if name in _BOOKKEEPING_TYPES:
            self._skipped_counts[name] += 1
        elif role in ("user", "developer") and name not in CONTEXT_ITEM_PARSERS:
            blocks = parse_typed_content(
                item.get("content"), PART_PARSERS, join_location(location, "content"), self._warn
            )
            if role == "user":
                blocks = [block for block in blocks if not _is_image_tag(block)]
                self._messages += _INJECTIONS.split_message(blocks, time)
            else:
                self._messages.append(Message("system", blocks, time=time, mark="context"))
        else:
            self._list_parser.add_entry(item, location, time)
            if name.endswith("_call") and time:  # tool duration is measured from the call
                self._messages[-1].time = time

    def _add_event(self, event: JsonObject, time: datetime | None) -> None:
        match name := get_type_name(event):
            case "token_count":
                self._usage.add_event(as_object(event.get("info")))
            case "exec_command_end" | "patch_apply_end" | "item_completed":
                self._record_tool_failure(as_object(event.get("item")) or event)
                self._skipped_counts[name] += 1
            case "collab_agent_spawn_end":
                self._child_ids[as_string(event.get("call_id"))] = as_string(event.get("new_thread_id"))
            case "thread_name_updated":
                self._transcript.title = as_string(event.get("thread_name")) or self._transcript.title
            case "turn_aborted":
                if self._response:
                    self._response.finish_reason = "cancelled"
            case "thread_rolled_back":
                self._roll_back_turns(as_count(event.get("num_turns")) or 0)
            case "error":
                self._add_error(as_string(event.get("message")) or name, time)
            case "task_complete" | "turn_complete" if error := format_api_error(event.get("error")):
                self._add_error(error, time)
            case _:
                self._skipped_counts[name or "event_msg"] += 1

    def _record_tool_failure(self, tool: JsonObject) -> None:
        if tool.get("exit_code") or tool.get("success") is False or tool.get("status") == "failed":
            self._failed_call_ids.add(as_string(tool.get("call_id") or tool.get("id")) or "")

    def _add_error(self, error: str, time: datetime | None) -> None:
        """Add a failed response, unless the turn's previous event has reported the same `error`."""
        if not (self._response and self._response.error == error):
            self._messages.append(Message("model", time=time, error=error))

    def _roll_back_turns(self, turn_count: int) -> None:
        if self._is_resumed and turn_count > len(self._turns):
            raise CheckpointError("A rollback includes a closed turn.")
        for _ in range(min(turn_count, len(self._turns))):
            for message in self._turns.pop():
                message.mark = "superseded"

    def build_transcript(self) -> Transcript:
        transcript, meta = self._transcript, self._meta or {}
        self._finalize_calls(transcript.blocks)
        self._add_instructions(_parse_instructions(meta, self._messages))
        transcript.usage = self._usage.assign_usage()
        apply_final_status(transcript)
        transcript.ids = get_body_ids(meta)
        transcript.parent_id = _get_parent_id(meta)
        transcript.metadata = get_unknown_fields(meta, _META_KEYS) or {}
        if self._skipped_counts:
            transcript.metadata["bookkeeping"] = dict(self._skipped_counts)
        return transcript

    def _add_instructions(self, instructions: list[Message]) -> None:
        if not self._is_resumed:
            self._messages[:0], self._shows_instructions = instructions, bool(instructions)
        elif self._shows_instructions and not instructions:
            raise CheckpointError("An injected message replaces the system message.")

    def _finalize_calls(self, blocks: list[Block]) -> None:
        spawns: dict[str | None, ToolCall] = {}
        for block in blocks:
            if type(block) is ToolCall and block.name == "spawn_agent":
                spawns[block.id], block.child_id = block, self._child_ids.get(block.id)
            elif type(block) is ToolResult:
                normalize_result(block)
                if block.call_id in self._failed_call_ids:
                    block.is_error = True
                if call := spawns.get(block.call_id):
                    call.child_id = call.child_id or get_spawned_agent_id(block)


def _is_image_tag(block: Block) -> bool:
    """Codex puts a pair of tags around each pasted image."""
    if type(block) is not Text:
        return False
    return block.text in ("<image>", "</image>") or (block.text.startswith("<image name=") and block.text[-1] == ">")


def _parse_instructions(meta: JsonObject, messages: list[Message]) -> list[Message]:
    """Return the system message, unless an injected message repeats it (AGENTS.md, in older versions)."""
    instructions = meta.get("base_instructions") or meta.get("instructions")
    text = as_string(instructions) or as_string(as_object(instructions).get("text"))
    injected = (block for message in messages if message.mark == "context" for block in message.blocks)
    if not text or any(type(block) is Text and text in block.text for block in injected):
        return []
    return [Message("system", [Text(text)], time=parse_time(meta.get("timestamp")))]


def _get_parent_id(meta: JsonObject) -> str | None:
    spawn = as_object(as_object(as_object(meta.get("source")).get("subagent")).get("thread_spawn"))
    return as_string(spawn.get("parent_thread_id") or meta.get("parent_thread_id") or meta.get("forked_from_id"))


FORMAT = Format(NAME, "Codex", matches_record, parse_records, is_log=True, parse_part=parse_part)
