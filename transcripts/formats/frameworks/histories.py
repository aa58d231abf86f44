"""Builds the format of a message history, saved as a list, as an object with `messages`, or one message per line."""

from collections.abc import Callable, Iterator
from itertools import groupby

from transcripts.content.serialization.values import Warn
from transcripts.content.types import Json, Message, Transcript
from transcripts.formats.base import Format, ParsedFragment, Record
from transcripts.formats.common.agent_logs import apply_final_status, build_notice
from transcripts.formats.common.fields import as_object, as_string, get_unknown_fields, join_location

type HistoryMatcher = Callable[[list[Json]], bool]
type HistoryParser = Callable[[Transcript, list[Record], Warn], None]
"""Adds the messages in the records to a transcript, whose metadata has the fields that were saved beside them."""
type UpdateExtractor = Callable[[Json], list[Json] | None]
"""Returns the messages that one step of a run adds to its history, or None if the value is not a step."""
type History = tuple[str, Json, list[Record]]  # the location, metadata and entries
type HistoryJoiner = Callable[[Iterator[History]], list[History]]

_STATE_KEYS = ("values", "channel_values")  # of a LangGraph snapshot and checkpoint


def build_history_format(
    name: str,
    label: str,
    matches_history: HistoryMatcher,
    parse: HistoryParser,
    extract_update: UpdateExtractor = lambda _: None,
    join_histories: HistoryJoiner = list,
) -> Format:
    def matches_record(raw: Json) -> bool:
        history = _find_history(raw)[1]
        return matches_history([raw] if history is None else history) or matches_history(extract_update(raw) or [])

    def parse_records(records: list[Record], warn: Warn) -> Iterator[ParsedFragment]:
        histories = join_histories(_iter_histories(records, matches_history, extract_update))
        for index, (location, metadata, entries) in enumerate(histories):
            transcript = Transcript(name, title=as_string(metadata.get("title")) or "", metadata=metadata)
            parse(transcript, entries, warn)
            neighbors = histories[max(index - 1, 0) : index + 2]  # `get_state_history` lists the newest state first
            if transcript.ids and any(_is_earlier_state(entries, other) for _, _, other in neighbors):
                continue
            transcript.model = next((item.model for item in reversed(transcript.messages) if item.model), None)
            apply_final_status(transcript)
            yield ParsedFragment(transcript, location=location)

    return Format(name, label, matches_record, parse_records, is_self_contained=True)


def _find_history(raw: Json) -> tuple[tuple[str, ...], list[Json] | None]:
    """Return the path to the message list in `raw`, and that list or None."""
    if type(raw) is not dict:
        return (), raw if type(raw) is list else None
    if type(raw.get("messages")) is list:
        return ("messages",), raw["messages"]
    for key in _STATE_KEYS:
        if key in raw and type(messages := as_object(raw[key]).get("messages")) is list:
            return (key, "messages"), messages
    return (), None


def _iter_histories(
    records: list[Record], matches: HistoryMatcher, extract_update: UpdateExtractor
) -> Iterator[History]:
    """Yield the location, metadata and entries of each history. Adjacent messages and steps are one history."""
    for is_history, group in groupby(records, lambda record: matches(_find_history(record.value)[1] or [])):
        run = list(group)
        if not is_history:
            if entries := [entry for record in run for entry in _expand_update(record, extract_update)]:
                yield run[0].location, {}, entries
            continue
        for record in run:
            path, history = _find_history(record.value)
            prefix = join_location(record.location, *path, 0).removesuffix("[0]")
            entries = [Record(raw, f"{prefix}[{index}]") for index, raw in enumerate(history or ())]
            yield record.location, _omit_path(record.value, path), entries


def _expand_update(record: Record, extract_update: UpdateExtractor) -> list[Record]:
    if (messages := extract_update(record.value)) is not None:
        return [Record(message, record.location) for message in messages]
    return [] if _find_history(record.value)[1] == [] else [record]  # a graph's state before its first message


def _is_earlier_state(entries: list[Record], later: list[Record]) -> bool:
    """Whether `later` extends `entries`, as when a graph's state is saved after each step."""
    return len(entries) < len(later) and all(a.value == b.value for a, b in zip(entries, later, strict=False))


def _omit_path(raw: Json, path: tuple[str, ...]) -> Json:
    if not path:
        return {}
    nested = _omit_path(raw[path[0]], path[1:])
    return (get_unknown_fields(raw, path[:1]) or {}) | ({path[0]: nested} if nested else {})


def report_unparsed_entry(transcript: Transcript, entry: Record, warn: Warn) -> Message:
    """Warn about an `entry` that is not a message of the format, and return a notice that contains it."""
    warn(entry.location, "The entry is not a message of this format, so it is shown as JSON.")
    transcript.has_unparsed_records = True
    return build_notice(entry.value)
