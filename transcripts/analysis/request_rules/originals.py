"""The responses before a request, from which a repair restores what the client dropped."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from transcripts.content.exchanges import Exchange
from transcripts.content.serialization.values import ignore_warning
from transcripts.content.types import Block, Json, ToolCall, Transcript
from transcripts.formats.base import Record
from transcripts.formats.registry import FORMATS

type CallKey = tuple[str | None, str]
type OriginalCall = tuple[ToolCall, list[Block]]  # a call, and all the blocks of its response


class OriginalResponses:
    """Parses lazily, since most requests need nothing restored."""

    def __init__(self, exchanges: Sequence[Exchange]) -> None:
        self._exchanges = exchanges

    @cached_property
    def records(self) -> list[list[Json]]:
        """For each response, its body or its stream's events."""
        return [_decode_response(exchange.response) for exchange in self._exchanges if exchange.response]

    @cached_property
    def blocks(self) -> list[list[Block]]:
        """For each response, the model's blocks."""
        transcripts = filter(None, map(parse_body, self.records))
        return [
            [block for item in transcript.messages if item.role == "model" and not item.mark for block in item.blocks]
            for transcript in transcripts
        ]

    def match_calls(self, calls: Sequence[ToolCall]) -> list[OriginalCall | None]:
        """Return the original of each of a request's `calls`, or None if there is none or the match is ambiguous."""
        originals: defaultdict[tuple[CallKey, str | None], list[OriginalCall]] = defaultdict(list)
        for blocks in self.blocks:
            for block in blocks:
                if type(block) is ToolCall:
                    for call_id in {None, block.id}:
                        originals[_build_call_key(block), call_id].append((block, blocks))
        indexes: defaultdict[tuple[CallKey, str | None], list[int]] = defaultdict(list)
        for index, call in enumerate(calls):
            key = _build_call_key(call)
            indexes[key, call.id if (key, call.id) in originals else None].append(index)  # some clients invent ids
        matches: dict[int, OriginalCall] = {}
        for group, copies in indexes.items():
            if len(copies) == len(originals[group]):
                matches.update(zip(copies, originals[group], strict=True))
        return [matches.get(index) for index in range(len(calls))]


def parse_body(values: list[Json]) -> Transcript | None:
    """Parse one request or response, given as its body or its events. Return None if no format matches."""
    for format in FORMATS:
        if not format.is_agent_run and values and format.matches_record(values[0]):
            records = [Record(value) for value in values if format.matches_record(value)]
            return next((fragment.transcript for fragment in format.parse_records(records, ignore_warning)), None)
    return None


def _build_call_key(call: ToolCall) -> CallKey:
    return call.name, json.dumps(call.arguments or {}, sort_keys=True)


def _decode_response(response: Json) -> list[Json]:
    if type(response) is str:
        return [value for item in _iter_stream_values(response) for value in (item if type(item) is list else [item])]
    return response if type(response) is list else [response]


def _iter_stream_values(text: str) -> Iterator[Json]:
    payloads = [line.removeprefix("data:") for line in text.split("\n") if line.startswith("data:")]
    for payload in payloads or [text]:
        with suppress(ValueError, RecursionError):  # such as `[DONE]`
            yield json.loads(payload)
