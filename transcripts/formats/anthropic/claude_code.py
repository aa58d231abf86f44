"""Claude Code's session logs, with their sub-agents."""

from collections import Counter
from collections.abc import Hashable, Iterator
from datetime import datetime
from itertools import islice

from msgspec import Struct, field

from transcripts.content.log_parts import CheckpointError
from transcripts.content.serialization.values import Warn
from transcripts.content.timestamps import parse_time
from transcripts.content.types import Block, Json, JsonObject, Mark, Message, Text, ToolCall, ToolResult, Transcript
from transcripts.content.usage import Usage
from transcripts.formats.anthropic.blocks import PART_PARSERS, merge_cited_text
from transcripts.formats.anthropic.prompt_queue import PromptQueue
from transcripts.formats.anthropic.stop_reasons import get_stop_error
from transcripts.formats.anthropic.usage import parse_usage
from transcripts.formats.base import Format, LogPart, ParsedFragment, Record
from transcripts.formats.common.agent_logs import InjectedTextSplitter, apply_final_status, build_notice
from transcripts.formats.common.fields import (
    as_list,
    as_object,
    as_string,
    get_field,
    get_unknown_fields,
    join_location,
)
from transcripts.formats.common.typed_parts import get_type_name, parse_typed_content

NAME = "claude-code"

_INTERRUPTION_PREFIX = "[Request interrupted by user"
_INJECTIONS = InjectedTextSplitter(
    {
        "<system-reminder>": "context",
        "<ide_": "context",
        "<local-command-caveat>": "context",
        "<user-prompt-submit-hook>": "context",
        "<command-": "notice",
        "<local-command-": "notice",
        "<bash-": "notice",
        "<task-notification>": "notice",
        _INTERRUPTION_PREFIX: "notice",
    }
)
_TITLE_KEYS = {"custom-title": "customTitle", "ai-title": "aiTitle", "summary": "summary"}  # highest priority first
_BOOKKEEPING_TYPES = frozenset(
    {"progress", "file-history-snapshot", "file-history-delta", "last-prompt", "permission-mode"}
    | {"mode", "agent-name", "agent-color", "agent-setting", "attribution-snapshot", "tag", "worktree-state"}
    | {"turn_duration", "stop_hook_summary", "hook_success", "task_reminder", "todo_reminder", "stream_event"}
)
_PAYLOAD_KEYS = ("content", "hookErrors")  # a bookkeeping record with one of these is shown as a notice
_SETTING_KEYS = ("cwd", "version", "gitBranch")
_ENVELOPE_KEYS = frozenset({"content", "uuid", "parentUuid", "sessionId", "timestamp", "isSidechain", *_SETTING_KEYS})


def matches_record(raw: Json) -> bool:
    """`--output-format stream-json` writes `session_id` instead of `sessionId`."""
    if (name := get_type_name(raw)) == "result":  # a run can fail before its first message
        return raw.get("is_error") is True and "session_id" in raw and "num_turns" in raw
    is_line = name in ("user", "assistant") and ("sessionId" in raw or "session_id" in raw)
    return is_line and "content" in as_object(raw.get("message"))


def parse_records(records: list[Record], warn: Warn) -> Iterator[ParsedFragment]:
    sessions = [_SessionParser(agent, warn).parse_records(lines) for agent, lines in _group_by_agent(records).items()]
    _link_by_prompt(sessions)
    return map(ParsedFragment, sessions)


def parse_part(records: list[Record], warn: Warn, earlier: _SessionState | None, is_closed: bool) -> LogPart:
    records_by_agent = _group_by_agent(records)
    if records_by_agent.keys() != {None}:
        raise CheckpointError("The records include a sub-agent's.")
    parser = _SessionParser(None, warn, earlier)
    transcript = parser.parse_records(records_by_agent[None], is_closed=is_closed)
    uuids = filter(None, (as_string(as_object(record.value).get("uuid")) for record in records))
    return LogPart(transcript, parser.get_state(), {*uuids, *parser.get_keys()})


def _group_by_agent(records: list[Record]) -> dict[str | None, list[Record]]:
    """Group `records` by agent id, in file order and deduplicated. Following `parentUuid` would drop content."""
    records_by_agent: dict[str | None, list[Record]] = {None: []}
    agent_by_uuid: dict[str | None, str | None] = {}
    for record in records:
        line = as_object(record.value)
        uuid, agent = as_string(line.get("uuid")), None
        if uuid and uuid in agent_by_uuid:
            continue
        if line.get("isSidechain") is True:
            # Old versions have no `agentId`, so the `uuid` of a sub-agent's first line is its id.
            agent = as_string(line.get("agentId")) or agent_by_uuid.get(as_string(line.get("parentUuid"))) or uuid
        elif "parent_tool_use_id" in line:
            agent = as_string(line["parent_tool_use_id"])
        if uuid:
            agent_by_uuid[uuid] = agent
        records_by_agent.setdefault(agent, []).append(record)
    if len(records_by_agent) > 1 and not any(matches_record(record.value) for record in records_by_agent[None]):
        unassigned_records = records_by_agent.pop(None)
        next(iter(records_by_agent.values())).extend(unassigned_records)
    return records_by_agent


def _link_by_prompt(sessions: list[Transcript]) -> None:
    """Set each missing `ToolCall.child_id` to the sub-agent whose first message equals the call's `prompt`."""
    ids_by_prompt: dict[str | None, list[str]] = {}
    for child in reversed(sessions[1:]):
        if child.messages and child.messages[0].blocks and type(prompt := child.messages[0].blocks[0]) is Text:
            ids_by_prompt.setdefault(prompt.text, []).extend(child.ids)
    for block in sessions[0].blocks if ids_by_prompt else ():
        if type(block) is ToolCall and (ids := ids_by_prompt.get(as_string(as_object(block.arguments).get("prompt")))):
            block.child_id = block.child_id or ids.pop()


class _SessionState(Struct, frozen=True):
    """What the closed turns of a session pass on to the later ones."""

    session_ids: list[str] = []
    settings: JsonObject | None = None
    model: str | None = None
    titles: dict[str, str] = {}
    skipped_counts: Counter[str] = field(default_factory=Counter)
    queue: PromptQueue = field(default_factory=PromptQueue)
    has_active_reply: bool = False
    has_unreconciled_replies: bool = False


class _SessionParser:
    """Parses the lines of one agent."""

    def __init__(self, agent_id: str | None, warn: Warn, earlier: _SessionState | None = None) -> None:
        self._agent_id, self._warn = agent_id, warn
        earlier = earlier or _SessionState()
        self._session_ids, self._settings, self._model = earlier.session_ids, earlier.settings, earlier.model
        self._has_earlier_active_reply = earlier.has_active_reply
        self._has_earlier_unreconciled_replies = earlier.has_unreconciled_replies
        self._messages: list[Message] = []
        self._replies: dict[str, Message] = {}
        self._reconciled_count = 0  # replies already covered by a `result` line
        self._active_reply: Message | None = None  # the reply that an interruption would cancel
        self._child_ids: dict[str | None, str] = {}  # by call id
        self._queue, self._titles = earlier.queue.copy(), earlier.titles.copy()
        self._skipped_counts = earlier.skipped_counts.copy()

    def get_state(self) -> _SessionState:
        return _SessionState(
            self._session_ids,
            self._settings,
            self._model,
            self._titles,
            self._skipped_counts,
            self._queue,
            has_active_reply=bool(self._active_reply) or self._has_earlier_active_reply,
            has_unreconciled_replies=self._has_earlier_unreconciled_replies
            or self._reconciled_count < len(self._replies),
        )

    def get_keys(self) -> set[Hashable]:
        return {*self._replies, *self._child_ids}

    def parse_records(self, records: list[Record], *, is_closed: bool = False) -> Transcript:
        """With `is_closed`, queued prompts are left for the records that follow."""
        for record in records:
            self._add_line(record.value, record.location)
        if not is_closed:
            self._add_delivered_prompts()
            for prompt in self._queue.get_undelivered():
                self._messages.append(Message("user", [Text(prompt.text)], "queued", prompt.time, mark="notice"))
        for reply in self._replies.values():
            reply.blocks = merge_cited_text(reply.blocks)
        transcript = self._build_transcript([record.value for record in records if type(record.value) is dict])
        apply_final_status(transcript)
        for block in transcript.blocks if self._child_ids else ():
            if type(block) is ToolCall:
                block.child_id = self._child_ids.get(block.id)
        return transcript

    def _build_transcript(self, lines: list[JsonObject]) -> Transcript:
        line_ids = (id for line in lines if type(id := get_field(line, "sessionId")) is str)
        session_ids = self._session_ids = list(dict.fromkeys([*self._session_ids, *line_ids]))
        if self._settings is None and (first := next(filter(matches_record, lines), None)):
            self._settings = {key: first[key] for key in _SETTING_KEYS if first.get(key)}
        metadata = self._settings or {}
        self._model = next((message.model for message in reversed(self._messages) if message.model), self._model)
        return Transcript(
            NAME,
            self._messages,
            title=next((self._titles[name] for name in _TITLE_KEYS if name in self._titles), ""),
            model=self._model,
            # A sub-agent's lines have its parent's session id.
            ids=[self._agent_id] if self._agent_id else session_ids,
            parent_id=session_ids[0] if self._agent_id and session_ids else None,
            metadata=metadata | ({"bookkeeping": dict(self._skipped_counts)} if self._skipped_counts else {}),
        )

    def _add_line(self, line: Json, location: str) -> None:
        name = get_type_name(line)
        if not name:
            self._messages.append(build_notice(line))
            return
        message, time = line.get("message"), parse_time(line.get("timestamp"))
        if name == "assistant" and type(message) is dict:
            self._add_reply(line, message, join_location(location, "message", "content"), time)
        elif name == "user" and type(message) is dict:
            self._add_user_message(line, message.get("content"), join_location(location, "message", "content"), time)
        elif name in _TITLE_KEYS and (title := as_string(line.get(_TITLE_KEYS[name]))):
            self._titles[name] = title
        elif name == "attachment":
            attachment = as_object(line.get("attachment"))
            self._add_attachment(attachment, join_location(location, "attachment", "prompt"), time)
        elif name == "system":
            self._add_notice(as_string(line.get("subtype")) or name, line, time, "notice")
        elif name == "result":
            self._add_result(line, time)
        elif name == "queue-operation":
            self._queue.apply_operation(line, time)
            self._skipped_counts[name] += 1
        elif name in _BOOKKEEPING_TYPES:
            self._skipped_counts[name] += 1
            if name == "progress" and (child := as_string(as_object(line.get("data")).get("agentId"))):
                self._child_ids.setdefault(as_string(line.get("parentToolUseID")) or "", child)
        else:
            self._messages.append(build_notice(line, time))

    def _add_reply(self, line: JsonObject, raw: JsonObject, location: str, time: datetime | None) -> None:
        """A reply spans lines with the same id, each with cumulative usage. Tool results can come between them."""
        blocks = parse_typed_content(raw.get("content"), PART_PARSERS, location, self._warn)
        model, id = as_string(raw.get("model")), as_string(raw.get("id"))
        if line.get("isApiErrorMessage") or (model == "<synthetic>" and line.get("error")):
            self._messages.append(Message("model", blocks, time=time, error=_format_api_error(line, blocks)))
            return
        if model == "<synthetic>":
            self._messages.append(Message("model", blocks, time=time, mark="notice"))
            return
        reply = self._replies.get(id) if id else None
        if reply is None:
            self._add_delivered_prompts()
            reply = self._replies[id or location] = Message("model", model=model)
            self._messages.append(reply)
        if not reply.blocks or type(reply.blocks[-1]) is not ToolCall:  # tool duration is measured from the call
            reply.time = time
        reply.blocks += blocks
        reply.usage = parse_usage(raw.get("usage")) or reply.usage
        reply.finish_reason = as_string(raw.get("stop_reason")) or reply.finish_reason
        reply.error = get_stop_error(raw) or reply.error
        self._active_reply = reply if reply.finish_reason in (None, "tool_use") else None
        self._has_earlier_active_reply = False

    def _add_delivered_prompts(self) -> None:
        """Add the queued prompts that the next reply has seen. They follow any tool results of the previous one."""
        for prompt in self._queue.pop_delivered():
            self._messages += _INJECTIONS.split_message([Text(prompt.text)], prompt.time)

    def _add_result(self, line: JsonObject, time: datetime | None) -> None:
        """Add the failure, if any, from the last line of a headless run. On success it only repeats the reply."""
        self._reconcile_usage(parse_usage(line.get("usage")))
        subtype = as_string(line.get("subtype")) or ""
        has_failed = line.get("is_error") is True or subtype.startswith("error")
        errors = [error for error in as_list(line.get("errors")) if type(error) is str]
        if has_failed and (errors or not (self._messages and self._messages[-1].error)):
            error = "\n".join(errors) or as_string(line.get("result")) or f"The run failed ({subtype or 'error'})."
            reason = subtype if subtype.startswith("error") else None
            extra = get_unknown_fields(line, {*_ENVELOPE_KEYS, "type", "errors", "result"})
            self._messages.append(Message("model", time=time, finish_reason=reason, error=error, extra=extra))
        else:
            self._skipped_counts["result"] += 1

    def _reconcile_usage(self, total: Usage | None) -> None:
        """Add the uncounted output in `total` to the last reply: stream-json logs usage as each reply starts."""
        if self._has_earlier_unreconciled_replies:
            raise CheckpointError("A `result` line covers the usage of closed turns.")
        usages = [reply.usage for reply in islice(self._replies.values(), self._reconciled_count, None) if reply.usage]
        self._reconciled_count = len(self._replies)
        if total and usages:
            counted_tokens = sum(usage.output + usage.thought for usage in usages)
            uncounted_tokens = max(total.output + total.thought - counted_tokens, 0)
            usages[-1].output += uncounted_tokens
            if charges := usages[-1].charges:
                charges[-1]["units"]["output"] = charges[-1]["units"].get("output", 0) + uncounted_tokens

    def _add_user_message(self, line: JsonObject, content: Json, location: str, time: datetime | None) -> None:
        blocks = parse_typed_content(content, PART_PARSERS, location, self._warn)
        self._queue.mark_as_logged(blocks)
        child = as_string(as_object(line.get("toolUseResult")).get("agentId"))
        for block in blocks:
            if child and type(block) is ToolResult and block.call_id:
                self._child_ids[block.call_id] = child
            elif type(block) is Text and block.text.startswith(_INTERRUPTION_PREFIX):
                self._cancel_active_reply()
        is_injected = line.get("isMeta") or line.get("isCompactSummary")
        self._messages += _INJECTIONS.split_message(blocks, time, "context" if is_injected else None)

    def _cancel_active_reply(self) -> None:
        if self._has_earlier_active_reply:
            raise CheckpointError("An interruption cancels the last reply of a closed turn.")
        if self._active_reply:
            self._active_reply.finish_reason = "cancelled"

    def _add_attachment(self, raw: JsonObject, location: str, time: datetime | None) -> None:
        if get_type_name(raw) == "queued_command" and raw.get("prompt"):  # entered while the model was responding
            is_user_input = raw.get("commandMode", "prompt") == "prompt" and not raw.get("isMeta")
            blocks = parse_typed_content(raw["prompt"], PART_PARSERS, location, self._warn)
            self._queue.mark_as_logged(blocks)
            self._messages += _INJECTIONS.split_message(blocks, time, None if is_user_input else "notice")
        else:
            self._add_notice(get_type_name(raw), raw, time, "context")

    def _add_notice(self, name: str, raw: JsonObject, time: datetime | None, mark: Mark) -> None:
        if name in _BOOKKEEPING_TYPES and not any(map(raw.get, _PAYLOAD_KEYS)):
            self._skipped_counts[name] += 1
            return
        text = as_string(raw.get("content"))
        message = build_notice(text or raw, time, mark)
        message.author = name.replace("_", " ") or None
        message.extra = get_unknown_fields(raw, _ENVELOPE_KEYS) if text else None
        self._messages.append(message)


def _format_api_error(line: JsonObject, blocks: list[Block]) -> str:
    text = "\n".join(block.text for block in blocks if type(block) is Text) or "The API call failed."
    cause = as_string(line.get("error"))
    return f"{text} ({cause})" if cause and cause != "unknown" else text


FORMAT = Format(NAME, "Claude Code", matches_record, parse_records, is_log=True, parse_part=parse_part)
