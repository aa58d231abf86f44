"""Reassembles the text that a response stream delivers in deltas, since a secret can span several of them."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from transcripts.content.nesting import is_too_deep
from transcripts.content.types import Json

_EVENT_LINE = re.compile(r"^(?:data: ?)?(\{[^\r\n]*\})[ \t]*+(?=\r?$)", re.MULTILINE)
_TEXT_KEYS = frozenset(
    """text content delta arguments partial_json thinking reasoning reasoning_content refusal transcript response
    stringValue code input""".split()  # noqa: SIM905
)
_INDEX_KEYS = ("index", "output_index", "content_index", "summary_index", "contentBlockIndex", "jsonPath", "thought")


class Delta(NamedTuple):
    """The location of one fragment of streamed text."""

    container: dict[str, Any]
    key: str

    @property
    def text(self) -> str:
        return str(self.container[self.key])


class EventStream(NamedTuple):
    """A stream's text, split into its JSON events and the text between them."""

    separators: list[str]
    literals: list[str]
    events: list[Json]

    def serialize(self, events: list[Json]) -> str:
        """Return the stream's text with `events` in place of its own. An unchanged event keeps its formatting."""
        literals = [
            literal if event == json.loads(literal) else json.dumps(event, separators=(",", ":"))
            for literal, event in zip(self.literals, events, strict=True)
        ]
        return "".join(separator + literal for separator, literal in zip(self.separators, [*literals, ""], strict=True))


def parse_event_stream(text: str) -> EventStream:
    """Parse server-sent events, JSON Lines or one JSON array of events. Other text has no events."""
    if text.lstrip().startswith("[") and (events := parse_json(text)) is not None:
        return EventStream(["", ""], [text], [events])
    stream, end = EventStream([], [], []), 0
    for match in _EVENT_LINE.finditer(text):
        if (event := parse_json(match[1])) is not None:
            stream.separators.append(text[end : match.start(1)])
            stream.literals.append(match[1])
            stream.events.append(event)
            end = match.end(1)
    stream.separators.append(text[end:])
    return stream


def parse_json(text: str) -> Json:
    """Return the object or array that `text` encodes, or None if it is invalid or too deep to traverse."""
    try:
        value = json.loads(text)
    except ValueError, RecursionError:
        return None
    return value if type(value) in (dict, list) and not is_too_deep(value, limit=64) else None


def group_deltas(events: list[Json]) -> list[list[Delta]]:
    """Return the deltas of each text that `events` deliver in more than one fragment, in order."""
    channels: defaultdict[tuple[str, ...], list[Delta]] = defaultdict(list)
    for channel, delta in _iter_deltas(events, ()):
        channels[channel].append(delta)
    return [deltas for deltas in channels.values() if len(deltas) > 1]


def _iter_deltas(value: Json, channel: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Delta]]:
    if type(value) is list:
        for item in value:
            yield from _iter_deltas(item, channel)
    elif type(value) is dict:
        channel += tuple(f"{key}={value[key]}" for key in _INDEX_KEYS if value.get(key))
        for key, item in value.items():
            if type(item) is not str:
                yield from _iter_deltas(item, (*channel, key))
            elif key in _TEXT_KEYS:
                yield (*channel, key), Delta(value, key)
