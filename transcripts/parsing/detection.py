"""Detects the format of each JSON value in a series."""

from itertools import compress
from operator import not_

from transcripts.content.types import Json
from transcripts.formats.base import Format
from transcripts.formats.registry import FORMATS

_SAMPLE_SIZE = 32


def detect_format(value: Json) -> Format | None:
    # A long list whose sample matches no format is detected item by item later, which is faster than a full search.
    # A history is not sampled, since a single message can decide its format.
    is_sampled = type(value) is list and value and not is_history_message(value[0])
    sample = sample_values(value) if is_sampled else value
    return next((f for f in FORMATS if f.matches_record(sample) and (sample is value or f.matches_record(value))), None)


def detect_formats(values: list[Json]) -> list[Format | None]:
    """Return each value's format. If several match, the one with the most matches wins, then the earliest."""
    if len(values) == 1:
        return [detect_format(values[0])]
    # Testing every format on every value would cost as much as parsing. A format can outrank the sample's leader
    # only by matching a value that the leader does not, so the other formats are skipped.
    sample = sample_values(values)
    if log_format := _find_log_format(sample):
        return [log_format] * len(values)
    leader = max(FORMATS, key=lambda format: sum(map(format.matches_record, sample)))
    matches = list(map(leader.matches_record, values))
    if all(matches):
        return [leader] * len(values)
    unmatched = list(compress(values, map(not_, matches)))
    if log_format := _find_log_format(unmatched):
        return [log_format] * len(values)
    candidates = [
        (format, matches if format is leader else list(map(format.matches_record, values)))
        for format in FORMATS
        if format is leader or any(map(format.matches_record, unmatched))
    ]
    return _assign_formats(values, sorted(candidates, key=lambda candidate: -sum(candidate[1])))


def sample_values(values: list[Json]) -> list[Json]:
    return values[:: len(values) // _SAMPLE_SIZE + 1]


def _find_log_format(values: list[Json]) -> Format | None:
    return next((format for format in FORMATS if format.is_log and any(map(format.matches_record, values))), None)


def _assign_formats(values: list[Json], ranking: list[tuple[Format, list[bool]]]) -> list[Format | None]:
    formats: list[Format | None] = [None] * len(values)
    message_format = None  # the messages of one list are one conversation, so they share one format
    for format, matches in ranking:
        for index in compress(range(len(values)), matches):
            if formats[index]:
                continue
            if len(ranking) > 1 and is_history_message(values[index]):
                formats[index] = message_format = message_format or format
            else:
                formats[index] = format
    return formats


def is_history_message(value: Json) -> bool:
    """Whether a value is one message of a history. A response can have a role too."""
    return type(value) is dict and "role" in value and value.keys().isdisjoint(("model", "usage", "status"))
