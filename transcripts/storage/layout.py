"""Builds the turn, message and block rows of a transcript, with each block's category and links."""

from collections import Counter
from collections.abc import Iterator
from functools import cache

from msgspec import Struct

from transcripts.analysis.pairing import CallLink, Pairing
from transcripts.analysis.timing import RunTiming
from transcripts.content.log_parts import Offsets
from transcripts.content.serialization.headers import serialize_message_header
from transcripts.content.summaries import get_result_size, summarize_block
from transcripts.content.text import truncate_line
from transcripts.content.turns import get_turn_indexes, is_turn_start
from transcripts.content.types import Block, JsonObject, Media, Message, Text, Thought, ToolCall, ToolResult, Transcript
from transcripts.content.usage import Usage
from transcripts.models import Category
from transcripts.storage import bodies
from transcripts.storage.bulk import Row

MAX_RESULTS_PER_CARD = 8  # further results are standalone blocks, to bound the size of a card

# Plain strings, which the database driver binds fastest.
PROMPT, ANSWER, THOUGHT, CALL, ERROR, MEDIA, OTHER, IN_CARD, MOVED = Category.values
_BLOCK_DEFAULTS: Row = {"size": 0, "name": "", "status": "", "batch": 0, "summary": "", "outcome": "", "links": "{}"}


class CallLayout(Struct, gc=False):
    call: ToolCall
    link: CallLink
    name: str
    turn_number: int
    time: float | None  # the start time, set only if the duration is known too
    result_size: int = 0


class TranscriptLayout:
    """The `id` of each row is its number within the transcript, whose key is not known before it is stored.

    If `transcript` is a part of a log, rows and turn numbers include `offsets`, and the attributes' positions do not.
    """

    def __init__(self, transcript: Transcript, pairing: Pairing, offsets: Offsets) -> None:
        self.offsets = offsets
        self.messages, self.blocks, self.pairing = transcript.messages, transcript.blocks, pairing
        self.error, self.timing = transcript.error, RunTiming(transcript, pairing)
        self.categories: list[str] = []  # by position
        self.calls: dict[int, CallLayout] = {}
        self._turn_numbers = get_turn_indexes(self.messages, offsets.turn)  # by message
        self._prompts: dict[int, tuple[int, Message]] = {}  # each turn's first position and its prompt
        self._categorize_blocks()
        self._result_sizes = {
            position: get_result_size(block) for position, block in enumerate(self.blocks) if type(block) is ToolResult
        }
        for result, call in pairing.call_by_result.items():
            self.calls[call].result_size += self._result_sizes[result]

    def get_next_offsets(self) -> Offsets:
        """Return the offsets of the part that follows this one."""
        offsets, last_call = self.offsets, next(reversed(self.calls.values()), None)
        return Offsets(
            block=offsets.block + len(self.blocks),
            message=offsets.message + len(self.messages),
            exchange=offsets.exchange + len(self.timing.intervals),
            turn=offsets.turn + len(self._prompts),
            batch=offsets.batch + (last_call.link.batch + 1 if last_call else 0),
        )

    def _categorize_blocks(self) -> None:
        categories, truncate_name = self.categories, cache(truncate_line)
        last_non_tool_position = -1
        for turn, message in zip(self._turn_numbers, self.messages, strict=True):
            if is_turn_start(message):
                self._prompts[turn] = len(categories), message
            for position, block in enumerate(message.blocks, len(categories)):
                if type(block) is ToolCall:
                    link = self.pairing.calls[position]
                    time = message.time.timestamp() if link.duration_seconds is not None and message.time else None
                    self.calls[position] = CallLayout(block, link, truncate_name(block.label), turn, time)
                    categories.append(ERROR if link.status in ("error", "unanswered") else CALL)
                elif type(block) is ToolResult:
                    categories.append(self._get_result_category(position, last_non_tool_position))
                else:
                    categories.append(_get_category(block, message))
                    last_non_tool_position = position

    def _get_result_category(self, position: int, last_non_tool_position: int) -> str:
        call = self.pairing.call_by_result.get(position)
        if call is None or position not in self.pairing.calls[call].results[:MAX_RESULTS_PER_CARD]:
            return ERROR if position in self.pairing.failed_results else OTHER
        return MOVED if last_non_tool_position > call else IN_CARD

    def iter_message_rows(self) -> Iterator[Row]:
        start = self.offsets.block
        for number, message in enumerate(self.messages, self.offsets.message):
            details = bodies.encode_json(serialize_message_header(message))
            yield {"id": number, "start": start, "length": len(message.blocks), "details": details}
            start += len(message.blocks)

    def iter_turn_rows(self) -> Iterator[Row]:
        usages: dict[int, Usage] = {}
        for turn, message in zip(self._turn_numbers, self.messages, strict=True):
            if message.usage:
                usages[turn] = usages.get(turn, Usage()) + message.usage
        calls = Counter([call.turn_number for call in self.calls.values()])
        failures = Counter(
            self.calls[position].turn_number for position in self.calls if self.categories[position] == ERROR
        )
        summaries = {turn: (start, _summarize_prompt(prompt)) for turn, (start, prompt) in self._prompts.items()}
        time_ranges = self._get_time_ranges()
        for turn, (start, summary) in (summaries or {0: (0, "")}).items():
            began, ended = time_ranges.get(turn, (None, None))
            usage = bodies.encode_json(usages[turn].get_counts()) if turn in usages else None
            counts = {"call_count": calls[turn], "failure_count": failures[turn]}
            totals = {"began": began, "ended": ended, "usage": usage, **counts}
            yield {"id": turn, "start": self.offsets.block + start, "summary": summary, **totals}

    def _get_time_ranges(self) -> dict[int, tuple[float, float]]:
        """Return the earliest start and the latest end of the timed calls and responses of each turn."""
        time_ranges: dict[int, tuple[float, float]] = {}
        for turn, start, end in self._iter_intervals():
            first, last = time_ranges.get(turn, (start, end))
            time_ranges[turn] = min(first, start), max(last, end)
        return time_ranges

    def _iter_intervals(self) -> Iterator[tuple[int, float, float]]:
        for call in self.calls.values():
            if call.time is not None:
                yield call.turn_number, call.time, call.time + (call.link.duration_seconds or 0)
        for indexes, interval in zip(self.timing.response_ranges, self.timing.intervals, strict=True):
            if indexes and interval:
                yield self._turn_numbers[indexes.start], *interval

    def iter_block_rows(self) -> Iterator[Row]:
        batch_sizes = Counter([call.link.batch for call in self.calls.values()])
        position, offsets = 0, self.offsets
        for number, (turn, message) in enumerate(zip(self._turn_numbers, self.messages, strict=True), offsets.message):
            for block in message.blocks:
                row = {
                    "id": offsets.block + position,
                    "message_number": number,
                    "turn_number": turn,
                    "role": message.role,
                    "kind": block.kind,
                    "category": self.categories[position],
                    **_BLOCK_DEFAULTS,
                    **bodies.encode_block(block),
                }
                if type(block) is ToolCall:
                    row |= self._get_call_columns(self.calls[position], batch_sizes)
                elif type(block) is ToolResult:
                    row |= self._get_result_columns(position, block)
                else:
                    row["summary"] = summarize_block(block)
                yield row
                position += 1

    def _get_call_columns(self, call: CallLayout, batch_sizes: Counter[int]) -> Row:
        link, offsets = call.link, self.offsets
        links: JsonObject = {"results": [offsets.block + position for position in link.results]}
        if link.is_inferred:
            links["inferred"] = True
        if link.is_failure_inferred:
            links["failure_inferred"] = True
        if batch_sizes[link.batch] > 1:
            links["parallel"] = batch_sizes[link.batch]
        if call.time is not None:
            links |= {"seconds": link.duration_seconds, "time": call.time}
        columns = {
            "size": call.result_size,
            "name": call.name,
            "status": link.status,
            "batch": offsets.batch + link.batch,
        }
        if link.status == "error" and link.results:
            columns["outcome"] = summarize_block(self.blocks[link.results[-1]])
        return columns | {"summary": summarize_block(call.call), "links": bodies.encode_json(links)}

    def _get_result_columns(self, position: int, result: ToolResult) -> Row:
        call = self.pairing.call_by_result.get(position)
        return {
            "size": self._result_sizes[position],
            "name": truncate_line(result.label) if call is None else self.calls[call].name,
            "status": "error" if position in self.pairing.failed_results else "ok",
            "summary": "" if self.categories[position] in (IN_CARD, MOVED) else summarize_block(result),
            "links": "{}" if call is None else f'{{"call":{self.offsets.block + call}}}',
        }


def _summarize_prompt(prompt: Message) -> str:
    return summarize_block(next((block for block in prompt.blocks if type(block) is Text), prompt.blocks[0]))


def _get_category(block: Block, message: Message) -> str:
    if type(block) is Text:
        return ANSWER if message.role == "model" else PROMPT if message.role == "user" and not message.mark else OTHER
    return THOUGHT if type(block) is Thought else MEDIA if type(block) is Media else OTHER
