"""Splits a run's time between the model, tools and waiting."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

from msgspec import Struct

from transcripts.analysis.pairing import Pairing
from transcripts.content.exchanges import Exchange
from transcripts.content.types import JsonObject, Message, ToolCall, Transcript

_MAX_DURATION_MS = 10**12  # a larger value is not a measurement, and could overflow a sum


class Interval(NamedTuple):
    start: float  # both in Unix time
    end: float


class _IntervalUnion(Struct, frozen=True):
    """The time that at least one interval covers. Integers make the sum independent of the order of additions."""

    ranges: list[tuple[int, int]] = []  # sorted and disjoint, in microseconds
    microseconds: int = 0

    @property
    def milliseconds(self) -> int:
        return round(self.microseconds / 1000)

    def add_intervals(self, intervals: list[Interval]) -> _IntervalUnion:
        if not (added := [(round(start * 1e6), round(end * 1e6)) for start, end in intervals]):
            return self
        index = bisect_left(self.ranges, min(added)[0], key=itemgetter(1))
        merged = _merge_ranges(self.ranges[index:] + added)
        growth = sum(end - start for start, end in merged) - sum(end - start for start, end in self.ranges[index:])
        return _IntervalUnion(self.ranges[:index] + merged, self.microseconds + growth)


def _merge_ranges(ranges: list[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for start, end in sorted(ranges):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], end)
        else:
            merged.append((start, end))
    return merged


class TimeTotals(Struct, frozen=True):
    bounds: tuple[float, ...] = ()  # the first and last time, if there is any
    model: _IntervalUnion = _IntervalUnion()
    model_and_tools: _IntervalUnion = _IntervalUnion()
    has_tool_times: bool = False
    is_model_time_inferred: bool = False
    unplaced_count: int = 0  # exchanges without an interval
    unplaced_durations: tuple[float, ...] = ()

    def summarize_times(self) -> JsonObject:
        """Concurrent work counts once, so the parts never exceed `duration_ms`. What is unknown is None."""
        model_ms, has_model_times, unplaced = self.model.milliseconds, self.model.ranges, self.unplaced_durations
        return {
            "duration_ms": round((self.bounds[1] - self.bounds[0]) * 1000) or None if self.bounds else None,
            "model_ms": model_ms if has_model_times else round(sum(unplaced)) if unplaced else None,
            "tool_ms": self.model_and_tools.milliseconds - model_ms if self.has_tool_times else None,
            "is_model_time_inferred": self.is_model_time_inferred,
            "untimed_exchanges": self.unplaced_count - (0 if has_model_times else len(unplaced)),
        }


def get_response_ranges(transcript: Transcript) -> list[range]:
    """Return, for each exchange, the indexes of its response's messages. No two ranges overlap."""
    messages, ranges = transcript.messages, []
    starts = {exchange.message_index: index for index, exchange in enumerate(transcript.exchanges)}
    for index, exchange in enumerate(transcript.exchanges):
        start = exchange.message_index
        if start is None or starts[start] != index or not 0 <= start < len(messages):
            ranges.append(range(0))
            continue
        stop = start + 1
        while stop < len(messages) and stop not in starts and _continues_response(messages[stop], exchange):
            stop += 1
        ranges.append(range(start, stop))
    return ranges


def _continues_response(message: Message, exchange: Exchange) -> bool:
    """A recorded response can include the results of tools that the provider ran."""
    is_builtin_result = message.role == "tool" and all(getattr(block, "is_builtin", False) for block in message.blocks)
    return message.role == "model" or (is_builtin_result and exchange.response is not None)


def get_duration_ms(exchange: Exchange) -> float | None:
    """Return the recorded duration of `exchange`, or None if it is missing or implausible."""
    duration = exchange.duration_ms
    return duration if duration is not None and 0 <= duration < _MAX_DURATION_MS else None


class RunTiming:
    """`intervals` has the time span of each exchange. If none was recorded, it is inferred from message times."""

    def __init__(self, transcript: Transcript, pairing: Pairing) -> None:
        self.transcript, self.pairing = transcript, pairing
        self.response_ranges = get_response_ranges(transcript)
        self.intervals = list(map(self._get_interval, transcript.exchanges, self.response_ranges, strict=True))

    def _get_interval(self, exchange: Exchange, indexes: range) -> Interval | None:
        messages, duration = self.transcript.messages, get_duration_ms(exchange)
        if exchange.started_at and duration is not None:
            return Interval(start := exchange.started_at.timestamp(), start + duration / 1000)
        if exchange.started_at or not (indexes and (end := messages[indexes[-1]].time)):
            return None
        if duration is not None:
            return Interval(end.timestamp() - duration / 1000, end.timestamp())
        previous = messages[indexes[0] - 1].time if indexes[0] else None
        return Interval(previous.timestamp(), end.timestamp()) if previous and previous < end else None

    def add_times(self, earlier: TimeTotals) -> TimeTotals:
        model = [interval for interval in self.intervals if interval]
        tools = [*self._iter_call_intervals(), *self._iter_tool_gaps()]
        times = [message.time.timestamp() for message in self.transcript.messages if message.time]
        times += [exchange.started_at.timestamp() for exchange in self.transcript.exchanges if exchange.started_at]
        times += [*earlier.bounds, *(time for interval in model for time in interval)]
        pairs = list(zip(map(get_duration_ms, self.transcript.exchanges), self.intervals, strict=True))
        return TimeTotals(
            bounds=(min(times), max(times)) if times else (),
            model=earlier.model.add_intervals(model),
            model_and_tools=earlier.model_and_tools.add_intervals(model + tools),
            has_tool_times=earlier.has_tool_times or bool(tools),
            is_model_time_inferred=earlier.is_model_time_inferred or any(ms is None and span for ms, span in pairs),
            unplaced_count=earlier.unplaced_count + self.intervals.count(None),
            unplaced_durations=(*earlier.unplaced_durations, *(ms for ms, span in pairs if ms and not span)),
        )

    def _iter_call_intervals(self) -> Iterator[Interval]:
        position, calls = 0, self.pairing.calls
        for message in self.transcript.messages:
            if message.time and message.role == "model":
                for call_position in range(position, position + len(message.blocks)):
                    if (link := calls.get(call_position)) and link.duration_seconds:
                        yield Interval(start := message.time.timestamp(), start + link.duration_seconds)
            position += len(message.blocks)

    def _iter_tool_gaps(self) -> Iterator[Interval]:
        """Yield the time between a response that made calls and the request that sent their results."""
        messages = self.transcript.messages
        timed = zip(self.transcript.exchanges, self.response_ranges, self.intervals, strict=True)
        for (_, indexes, interval), (following, next_indexes, _) in pairwise(timed):
            if not (interval and indexes and following.started_at):
                continue
            has_calls = any(type(block) is ToolCall for index in indexes for block in messages[index].blocks)
            between = messages[indexes.stop : next_indexes.start if next_indexes else indexes.stop + 1]
            if has_calls and between and not any(message.is_prompt for message in between):
                yield Interval(interval.end, max(following.started_at.timestamp(), interval.end))
