"""Builds a format's `parse_records` from parsers of one document, one stream or one history."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping

from transcripts.content.serialization.values import Warn
from transcripts.content.types import Json
from transcripts.formats.base import ParsedFragment, Record, RecordParser


def build_document_parser(
    matches_record: Callable[[Json], bool], parse_record: Callable[[Record, Warn], ParsedFragment]
) -> RecordParser:
    """Build the parser of a format in which every record is a separate document."""
    return build_shape_parser(
        lambda raw: "document" if matches_record(raw) else None, {"document": build_per_record_parser(parse_record)}
    )


def build_per_record_parser(parse_record: Callable[[Record, Warn], ParsedFragment]) -> RecordParser:
    def parse_records(records: list[Record], warn: Warn) -> Iterator[ParsedFragment]:
        for record in records:
            fragment = parse_record(record, warn)
            fragment.location, fragment.body = record.location, record.value
            yield fragment

    return parse_records


def build_shape_matcher(detect_shape: Callable[[Json], str | None]) -> Callable[[Json], bool]:
    return lambda raw: detect_shape(raw) is not None


def build_shape_parser(
    detect_shape: Callable[[Json], str | None], parsers: Mapping[str, RecordParser], history_shapes: Container[str] = ()
) -> RecordParser:
    """Build the parser of a format with several record shapes. Adjacent records of one shape are parsed together.

    An `error` after a `stream` belongs to that stream. A record with no shape stays in a run of `history_shapes`,
    and otherwise goes to the first fragment's metadata.
    """

    def parse_records(records: list[Record], warn: Warn) -> Iterator[ParsedFragment]:
        shapes = [detect_shape(record.value) for record in records]
        runs, unrecognized = _group_by_shape(records, shapes, history_shapes)
        for shape, run in runs:
            for fragment in parsers[shape](run, warn):
                fragment.location = fragment.location or run[0].location
                if unrecognized:
                    fragment.transcript.metadata["unrecognised"], unrecognized = unrecognized, []
                yield fragment

    return parse_records


def _group_by_shape(
    records: list[Record], shapes: list[str | None], history_shapes: Container[str]
) -> tuple[list[tuple[str, list[Record]]], list[Json]]:
    current = previous = next(filter(None, shapes), "")
    runs: list[tuple[str, list[Record]]] = [(current, [])]
    unrecognized = []
    for shape, record in zip(shapes, records, strict=True):
        if shape and shape != current and (previous, shape) != ("stream", "error"):
            runs.append((current := shape, []))
        if shape or current in history_shapes:
            runs[-1][1].append(record)
        else:
            unrecognized.append(record.value)
        previous = shape or previous
    return runs if current else [], unrecognized


def split_into_streams(records: Iterable[Record], is_stream_start: Callable[[Json, Json], bool]) -> list[list[Record]]:
    """Group `records` by stream. `is_stream_start` receives the previous value and the current value."""
    streams: list[list[Record]] = []
    for record in records:
        if not streams or is_stream_start(streams[-1][-1].value, record.value):
            streams.append([])
        streams[-1].append(record)
    return streams
