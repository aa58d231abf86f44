"""Pairing of tool results with their calls, and the status of each call."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from operator import attrgetter
from typing import Literal, get_args

from msgspec import Struct

from transcripts.analysis.failures import FailureEvidence, detect_failure
from transcripts.content.turns import is_turn_start
from transcripts.content.types import Block, Message, Text, ToolCall, ToolResult, Transcript
from transcripts.formats.registry import get_format

type CallStatus = Literal["ok", "error", "pending", "unanswered"]

CALL_STATUSES = get_args(CallStatus.__value__)
WAITING_STATUSES = frozenset({"requires_action", "in_progress", "queued", "cancelled"})
_ENDED_STATUSES = frozenset({"completed", "failed", "incomplete"})


class CallLink(Struct, gc=False):
    """The result positions and status of one call."""

    results: list[int] = []
    status: CallStatus = "pending"
    batch: int = 0  # shared by calls made in parallel
    is_inferred: bool = False  # paired by name and order, because the call or the result has no id
    duration_seconds: float | None = None
    is_failure_inferred: bool = False  # `status` is `error` because of the result's payload, not an explicit flag


class Pairing(Struct):
    calls: dict[int, CallLink] = {}  # by position, in order
    call_by_result: dict[int, int] = {}  # result position to call position; excludes orphan results
    failed_results: dict[int, FailureEvidence] = {}  # by the position of each result that is an error


class _CallEntry(Struct, gc=False):
    position: int
    call: ToolCall
    message: Message
    link: CallLink


class _CallIndex:
    """Calls indexed by `key`. Built lazily, since a transcript with unique ids needs no index."""

    def __init__(self, entries: list[_CallEntry], key: Callable[[ToolCall], Hashable]) -> None:
        self._entries, self._key, self._indexed_count = entries, key, 0
        self._stacks: defaultdict[Hashable, list[_CallEntry]] = defaultdict(list)
        self._latest: dict[Hashable, _CallEntry] = {}

    def pop_open_call(self, key: Hashable) -> _CallEntry | None:
        """Remove and return the most recent call with `key` that has no result."""
        if self._indexed_count < len(self._entries):
            self._index_new_entries()
        stack = self._stacks.get(key)
        while stack:
            if not (entry := stack.pop()).link.results:
                return entry
        return None

    def get_latest_call(self, key: Hashable) -> _CallEntry | None:
        self._index_new_entries()
        return self._latest.get(key)

    def _index_new_entries(self) -> None:
        for entry in self._entries[self._indexed_count :]:
            key = self._key(entry.call)
            self._stacks[key].append(entry)
            self._latest[key] = entry
        self._indexed_count = len(self._entries)


class _CallMatcher:
    """Matches each result to one of the calls added so far."""

    def __init__(self) -> None:
        self._pending: list[_CallEntry] = []  # calls since the last result or prompt
        self._by_unique_id: dict[str | None, _CallEntry | None] = {}  # by id; None once the id is reused
        self._turn_start = 0
        self._entries: list[_CallEntry] = []
        self._by_id_kind_and_name = _CallIndex(self._entries, attrgetter("id", "tool", "name"))
        self._by_id_and_kind = _CallIndex(self._entries, attrgetter("id", "tool"))
        self._by_id = _CallIndex(self._entries, attrgetter("id"))
        self._by_name = _CallIndex(self._entries, attrgetter("tool", "name"))
        self._by_kind = _CallIndex(self._entries, attrgetter("tool"))
        self._without_id_by_name = _CallIndex(self._entries, lambda call: None if call.id else (call.tool, call.name))
        self._without_id_by_kind = _CallIndex(self._entries, lambda call: None if call.id else call.tool)

    def add_call(self, entry: _CallEntry) -> None:
        self._pending.append(entry)
        if id := entry.call.id:
            self._by_unique_id[id] = None if id in self._by_unique_id else entry

    def start_turn(self, position: int) -> None:
        self._turn_start = position
        self._flush_pending()

    def match_result(self, result: ToolResult) -> _CallEntry | None:
        if self._pending:
            self._flush_pending()
        if result.call_id:
            return self._by_unique_id.get(result.call_id) or self._match_by_id(result)
        return self._match_by_name(result)

    def _flush_pending(self) -> None:
        # Parallel calls are equally recent: push them reversed, so that they are popped in their original order.
        self._entries += self._pending[::-1]
        self._pending.clear()

    def _match_by_id(self, result: ToolResult) -> _CallEntry | None:
        id, tool, name = result.call_id, result.tool, result.name
        if id not in self._by_unique_id:
            index, key = (self._without_id_by_name, (tool, name)) if name else (self._without_id_by_kind, tool)
            return index.pop_open_call(key)
        return (
            (self._by_id_kind_and_name.pop_open_call((id, tool, name)) if name else None)
            or self._by_id_and_kind.pop_open_call((id, tool))
            or self._by_id.pop_open_call(id)
            or self._by_id_and_kind.get_latest_call((id, tool))
            or self._by_id.get_latest_call(id)
        )

    def _match_by_name(self, result: ToolResult) -> _CallEntry | None:
        tool, name = result.tool, result.name
        index, key = (self._by_name, (tool, name)) if name else (self._by_kind, tool)
        if entry := index.pop_open_call(key) or self._by_name.pop_open_call((tool, None)):
            return entry
        entry = index.get_latest_call(key)
        return entry if entry and entry.position >= self._turn_start else None


def pair_calls(transcript: Transcript) -> Pairing:
    pairing, matcher = Pairing(), _CallMatcher()
    entries: list[_CallEntry] = []
    early_results: list[tuple[int, ToolResult, Message]] = []
    position = batch = -1
    for message in transcript.messages:
        if is_turn_start(message):
            matcher.start_turn(position + 1)
        in_batch = False
        for block in message.blocks:
            position += 1
            if type(block) is ToolCall:
                batch += not in_batch
                in_batch = True
                link = pairing.calls[position] = CallLink([], "pending", batch)
                entries.append(_CallEntry(position, block, message, link))
                if message.mark != "alternative" or block.is_builtin:  # a client never runs an alternative's calls
                    matcher.add_call(entries[-1])
            elif type(block) is ToolResult:
                in_batch = False
                if evidence := detect_failure(block):
                    pairing.failed_results[position] = evidence
                if entry := matcher.match_result(block):
                    _attach_result(pairing, entry, position, block, message)
                elif block.is_builtin:
                    early_results.append((position, block, message))
    unanswered = [entry for entry in entries if not entry.link.results]
    _attach_early_results(pairing, early_results, unanswered)
    _set_unanswered_statuses(transcript, [entry for entry in unanswered if not entry.link.results])
    return pairing


def _attach_result(pairing: Pairing, entry: _CallEntry, position: int, result: ToolResult, message: Message) -> None:
    link = entry.link
    pairing.call_by_result[position] = entry.position
    link.results.append(position)
    evidence = pairing.failed_results.get(position)
    link.status = "error" if evidence else "pending" if is_progress_update(result) else "ok"
    link.is_failure_inferred = evidence == "inferred"
    if not (result.call_id and entry.call.id):
        link.is_inferred = True
    # Equal times are one timestamp copied to both messages, not a measured duration.
    if message.time and entry.message.time and message.time > entry.message.time:
        link.duration_seconds = (message.time - entry.message.time).total_seconds()


def is_progress_update(result: ToolResult) -> bool:
    """Return whether `result` leaves its call open, as Gemini's `willContinue` and Anthropic's `running` do."""
    if not (result.extra or result.details):
        return False
    fields = (result.extra or {}) | (result.details or {})
    return bool(fields.get("willContinue") or fields.get("will_continue"))


def has_only_responses(transcript: Transcript) -> bool:
    """Return whether `transcript` was joined from responses whose requests, and so results, were not logged."""
    return transcript.is_fragment and all(message.role in ("model", "system") for message in transcript.messages)


def _attach_early_results(
    pairing: Pairing, early_results: list[tuple[int, ToolResult, Message]], unanswered: list[_CallEntry]
) -> None:
    """Pair built-in results that precede their calls: providers do not always list them in causal order."""
    matcher = _CallMatcher()
    for entry in unanswered:
        if entry.call.is_builtin:
            matcher.add_call(entry)
    for position, result, message in early_results:
        if (call_entry := matcher.match_result(result)) and (result.call_id or call_entry.message is message):
            _attach_result(pairing, call_entry, position, result, message)


def _set_unanswered_statuses(transcript: Transcript, entries: list[_CallEntry]) -> None:
    if not entries:
        return
    is_waiting = transcript.status in WAITING_STATUSES
    prompts_only = is_waiting or _is_live_log(transcript)
    deadline = max(_iter_result_deadlines(transcript.messages, prompts_only=prompts_only), default=0)
    is_partial_run = transcript.is_fragment and get_format(transcript.format).is_agent_run  # such as an eval set
    are_results_logged = not (is_partial_run or has_only_responses(transcript))
    last_progress = _find_last_progress_position(transcript.blocks)
    for entry in entries:
        if entry.call.is_builtin:
            is_finished = not is_waiting and (entry.message.finish_reason or transcript.status == "completed")
            if is_finished or entry.position < max(deadline, last_progress):
                entry.link.status = "ok"
        elif entry.position < deadline and are_results_logged and _is_result_required(entry):
            entry.link.status = "unanswered"


def _is_live_log(transcript: Transcript) -> bool:
    """Return whether `transcript` is a log that stops in mid-turn, so that the turn's calls may still be running."""
    if not get_format(transcript.format).is_log or transcript.status in _ENDED_STATUSES:
        return False
    last = next((message for message in reversed(transcript.messages) if not message.mark), None)
    return not (last and last.finish_reason not in (None, "tool_use") and _is_text_response(last))


def _is_result_required(entry: _CallEntry) -> bool:
    """Return False for asynchronous calls, and for those of an alternative candidate or a cancelled response."""
    if (entry.call.details or {}).get("async"):
        return False
    return entry.message.mark != "alternative" and entry.message.finish_reason != "cancelled"


def _find_last_progress_position(blocks: list[Block]) -> int:
    """Return the position of the last block that is not a built-in call, since those may still run concurrently."""
    indexes = range(len(blocks) - 1, 0, -1)
    return next((index for index in indexes if not (type(block := blocks[index]) is ToolCall and block.is_builtin)), 0)


def _iter_result_deadlines(messages: list[Message], *, prompts_only: bool) -> Iterator[int]:
    """Yield the positions before which every earlier call should have a result."""
    position, follows_result = 0, False
    for message in messages:
        if is_turn_start(message):
            yield position
        if not prompts_only and not message.mark:
            if message.role == "model" and _is_text_response(message):
                yield position
            for offset, block in enumerate(message.blocks):
                if message.role == "model" and follows_result and type(block) is not ToolResult:
                    yield position + offset
                follows_result = type(block) is ToolResult and not block.is_builtin
            if message.request and follows_result:
                yield position + len(message.blocks)
        position += len(message.blocks)


def _is_text_response(message: Message) -> bool:
    """Return whether `message` has text and no calls, and so is not another chunk of a streamed batch."""
    blocks = message.blocks
    return any(type(block) is Text and block.text for block in blocks) and ToolCall not in map(type, blocks)
