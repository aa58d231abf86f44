"""The input of every check: a transcript's unmarked messages, with their turns and requests precomputed."""

from collections import defaultdict
from functools import cached_property
from itertools import groupby, zip_longest
from operator import attrgetter

from msgspec import Struct

from transcripts.analysis.checks.findings import CheckTotals, SkipReason, Violation
from transcripts.analysis.pairing import CallLink, Pairing
from transcripts.analysis.request_rules.signatures import parse_gemini_version
from transcripts.content.turns import is_turn_start
from transcripts.content.types import Message, Request, Text, Thought, ToolCall, ToolResult, Transcript
from transcripts.formats.registry import get_format
from transcripts.formats.rules import ApiRules


class MessageSpan(Struct, gc=False):
    """An unmarked message with its index, block positions and turn."""

    message: Message
    index: int  # in CheckContext.spans
    start: int  # the position of its first block
    turn: int  # the number of prompts up to and including this message
    first_request: Request | None = None  # the first request of its turn that contains it

    @property
    def position(self) -> int | None:
        """The position for a finding on the whole message: its last block, or the previous block if it is empty."""
        return self.positions.stop - 1 if self.positions.stop else None

    @property
    def positions(self) -> range:
        return range(self.start, self.start + len(self.message.blocks))


class CallStep(Struct, gc=False):
    """A call in an unmarked message."""

    position: int
    call: ToolCall
    link: CallLink
    span: MessageSpan


def has_visible_content(message: Message) -> bool:
    for block in message.blocks:
        if type(block) is not Thought and (type(block) is not Text or (block.text and not block.text.isspace())):
            return True
    return False


def _is_successful_response(message: Message) -> bool:
    """Unlike a response that is known only from a later request's history, it has a finish reason or usage."""
    is_received = message.role == "model" and bool(message.finish_reason or message.usage)
    return is_received and not message.error and has_visible_content(message)


class CheckContext:
    """`transcript` may be the part of a log from position `offset` on. Positions here are relative to the part."""

    def __init__(self, transcript: Transcript, pairing: Pairing, totals: CheckTotals, offset: int) -> None:
        self.transcript, self.pairing, self.offset = transcript, pairing, offset
        self.totals = totals  # a check replaces its fields, and never modifies their values
        self.blocks = transcript.blocks
        self.format = get_format(transcript.format)
        self.reported_positions: defaultdict[str, set[int]] = defaultdict(set)  # by check name
        self.request_outcomes: list[tuple[str, Violation | SkipReason]] | None = None  # set on first use
        self.spans: list[MessageSpan] = []
        self.block_spans: list[MessageSpan | None] = []  # None in a marked message
        self._build_spans()
        self.requests = [(span, request) for span in self.spans if (request := span.message.request)]
        self._assign_requests()
        self.steps = [
            CallStep(position, call, link, span)
            for position, link in pairing.calls.items()
            if (span := self.block_spans[position]) and type(call := self.blocks[position]) is ToolCall
        ]
        self.function_steps = [step for step in self.steps if step.call.tool == "function"]

    def _build_spans(self) -> None:
        turn = 0
        for message in self.transcript.messages:
            span = None
            if not message.mark:
                turn += is_turn_start(message, strict=True)
                self.spans.append(span := MessageSpan(message, len(self.spans), len(self.block_spans), turn))
            self.block_spans += [span] * len(message.blocks)

    def _assign_requests(self) -> None:
        start = 0
        for end, request in self.requests:
            for span in self.spans[start : end.index + 1]:
                if span.turn == end.turn:
                    span.first_request = request
            start = end.index + 1

    @cached_property
    def has_signed_calls(self) -> bool:
        return any(step.call.signature for step in self.function_steps)

    @cached_property
    def rules(self) -> ApiRules:
        """The format's rules, without `GEMINI_CHAT` unless the model name or a signed call indicates Gemini."""
        is_gemini = "gemini" in (self.transcript.model or "").lower() or self.has_signed_calls
        return self.format.rules if is_gemini else self.format.rules & ~ApiRules.GEMINI_CHAT

    @cached_property
    def text_blocks(self) -> list[tuple[int, Text]]:
        blocks = enumerate(self.blocks)
        return [(index, block) for index, block in blocks if type(block) is Text and self.block_spans[index]]

    @cached_property
    def responses(self) -> list[MessageSpan]:
        return [span for span in self.spans if span.message.role == "model"]

    @cached_property
    def steps_by_batch(self) -> list[list[CallStep]]:
        return [list(batch) for _, batch in groupby(self.function_steps, attrgetter("link.batch"))]

    @cached_property
    def steps_by_message(self) -> list[list[CallStep]]:
        return [list(steps) for _, steps in groupby(self.function_steps, attrgetter("span.index"))]

    @cached_property
    def interrupted_indexes(self) -> set[int]:
        """The indexes of user and model spans whose next such span is the user's, or absent."""
        spans = [span for span in self.spans if span.message.role in ("user", "model")]
        pairs = zip_longest(spans, spans[1:])
        return {span.index for span, next_span in pairs if not next_span or next_span.message.role == "user"}

    @property
    def omits_results(self) -> bool:
        """Whether the file deliberately omits results, as an eval set does, rather than only its earlier history."""
        return self.transcript.is_fragment and (self.format.is_agent_run or not self.is_continuation)

    @property
    def is_continuation(self) -> bool:
        return bool(self.transcript.parent_id or (self.requests and not self.requests[0][1].stateless))

    def is_sent(self, span: MessageSpan) -> bool:
        return bool(self.requests) and span.index <= self.requests[-1][0].index

    @cached_property
    def accepted_range(self) -> range:
        """The positions that were sent only in requests that the provider answered with content."""
        start = stop = 0
        for span, _ in self.requests:
            stop, reply = span.positions.stop, self.get_next_span(span)
            if not (reply and _is_successful_response(reply.message)):
                start = stop
        return range(start, stop)

    def get_previous_span(self, span: MessageSpan) -> MessageSpan | None:
        return self.spans[span.index - 1] if span.index else None

    def get_next_span(self, span: MessageSpan) -> MessageSpan | None:
        return self.spans[span.index + 1] if span.index + 1 < len(self.spans) else None

    def get_result(self, position: int) -> ToolResult:
        result = self.blocks[position]
        assert type(result) is ToolResult
        return result

    def get_model_name(self, span: MessageSpan) -> str:
        return (span.message.model or self.transcript.model or "").lower()

    def get_gemini_version(self, span: MessageSpan) -> int | None:
        return parse_gemini_version(self.get_model_name(span))
