"""Passes each record to its format's parser, unwrapping lists, wrappers and envelopes where necessary."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Literal

from transcripts.content.exchanges import Exchange
from transcripts.content.types import Json, JsonObject, ParseWarning, Transcript
from transcripts.formats.base import Format, ParsedFragment, Record
from transcripts.formats.common.errors import format_api_error
from transcripts.formats.common.fields import as_string, join_location
from transcripts.formats.registry import ERROR_BODY_FORMAT, detect_batch_format
from transcripts.parsing import envelopes, http_logs, logged_fields
from transcripts.parsing.detection import detect_formats, is_history_message
from transcripts.parsing.known_conversations import join_parts
from transcripts.parsing.records import is_event_stream, parse_embedded_values
from transcripts.parsing.sharing import JsonSharer, MessageSharer

# The deepest supported nesting: a list, its envelopes, a wrapper in each, and the list in that wrapper.
_MAX_UNWRAP_DEPTH = 4
_EXCHANGE_KEYS = frozenset({"request", "response", "interaction"})
type _RecordKind = Format | Literal["envelope", "list", "wrapper", "error"]


def parse_fragments(records: list[Record], file_name: str) -> list[ParsedFragment]:
    """Return the fragments in `records`, each with its warnings. The list may be empty."""
    return RecordDispatcher(file_name, MessageSharer()).parse_records(records)


class RecordDispatcher:
    def __init__(self, file_name: str, message_sharer: MessageSharer) -> None:
        self.file_name, self.message_sharer = file_name, message_sharer
        self.json_sharer = JsonSharer()
        self.skipped_request_count = 0  # logged HTTP requests that are not model calls

    def parse_records(self, records: list[Record]) -> list[ParsedFragment]:
        fragments = list(self.parse_series(records, _MAX_UNWRAP_DEPTH))
        if fragments and self.skipped_request_count:
            fragments[0].transcript.metadata["skipped_http_requests"] = self.skipped_request_count
        return fragments

    def parse_series(self, records: list[Record], depth: int, may_unwrap: bool = True) -> Iterator[ParsedFragment]:
        if not records or not depth:
            return
        for record in records:
            if type(value := record.value) is dict:
                record.value = envelopes.split_combined_exchange(value)
            elif type(value) is list and len(value) == 1 and envelopes.is_error_body(value[0]):
                record.value = value[0]  # as Google's streams report a failure
        fragments: list[ParsedFragment] = []
        unrecognized: list[Record] = []
        for kind, run in _group_by_kind(records):
            if isinstance(kind, Format):
                fragments += self.parse_with_format(kind, run)
            elif kind == "wrapper":
                fragments += self.parse_wrappers(run, depth - 1, unrecognized, may_unwrap)
            else:
                for record in run:
                    skipped_count = self.skipped_request_count
                    parsed = list(self.parse_unmatched_record(kind, record, depth - 1, may_unwrap))
                    fragments += parsed
                    unrecognized += () if parsed or self.skipped_request_count > skipped_count else [record]
        if fragments and unrecognized:
            _add_metadata(fragments[0], {"unrecognised": [record.value for record in unrecognized]})
        yield from fragments

    def parse_with_format(self, format: Format, records: list[Record]) -> list[ParsedFragment]:
        warnings: list[ParseWarning] = []
        fragments = []
        for fragment in format.parse_records(
            records, lambda location, message: warnings.append(ParseWarning(self.file_name, location, message))
        ):
            if fragment.parts:
                fragment.transcript = join_parts(fragment.transcript, fragment.parts, self.file_name)
                fragment.parts = []
            fragment.transcript.warnings = [*fragment.transcript.warnings, *warnings]
            fragment.is_self_contained = format.is_log or format.is_self_contained
            fragment.location = fragment.location or records[0].location
            if fragment.side == "request":
                self.message_sharer.share_messages(fragment.transcript.messages)
            fragments.append(fragment)
            warnings.clear()
        if fragments:
            fragments[-1].transcript.warnings += warnings
        if not (format.is_log or format.is_self_contained):
            logged_fields.assign_bodies(fragments, records)
        return fragments

    def parse_unmatched_record(
        self, kind: str, record: Record, depth: int, may_unwrap: bool
    ) -> Iterator[ParsedFragment]:
        if kind == "list":
            prefix = join_location(record.location, 0).removesuffix("[0]")  # computed once, for speed
            items = [Record(item, f"{prefix}[{index}]") for index, item in enumerate(record.value)]
            yield from self.parse_series(items, depth, may_unwrap)
        elif kind == "envelope":
            yield from self.parse_envelope(record, depth)
        else:
            error = format_api_error(record.value)
            failure = Transcript(ERROR_BODY_FORMAT.name, status="failed", error=error, metadata=record.value)
            yield ParsedFragment(failure, "response", location=record.location, body=record.value)

    def parse_field(self, record: Record, key: str | None, depth: int, may_unwrap: bool) -> list[ParsedFragment]:
        if key is None:
            return []
        value, location = record.value[key], join_location(record.location, key)
        if type(value) is str:
            return self.parse_text_body(value, location, depth, may_unwrap)
        fragments = list(self.parse_series([Record(value, location)], depth, may_unwrap))
        if type(value) is list and len(fragments) == 1 and fragments[0].side == "response":
            fragments[0].body = value
        return fragments

    def parse_text_body(self, text: str, location: str, depth: int, may_unwrap: bool) -> list[ParsedFragment]:
        warnings: list[ParseWarning] = []
        values = parse_embedded_values(
            text, lambda line, message: warnings.append(ParseWarning(self.file_name, f"{location}, {line}", message))
        )
        for value in values:
            self.json_sharer.share_history(value)
        fragments = list(self.parse_series([Record(value, location) for value in values], depth, may_unwrap))
        if fragments:
            fragments[-1].transcript.warnings += warnings
            if len(values) > 1 or is_event_stream(text):
                fragments[-1].body = text
            elif type(values[0]) is list:
                fragments[-1].body = values[0]
        return fragments

    def parse_envelope(self, record: Record, depth: int) -> list[ParsedFragment]:
        envelope, url = envelopes.parse_envelope(record.value), http_logs.get_url(record.value)
        if http_logs.is_other_endpoint(url):
            self.skipped_request_count += 1
            return []
        requests = self.parse_field(record, envelope.request_key, depth, may_unwrap=True)
        responses = self.parse_field(record, envelope.response_key, depth, may_unwrap=True)
        if url is not None and not requests and logged_fields.is_other_traffic(record.value, envelope, responses):
            self.skipped_request_count += 1
            return []
        by_key = {envelope.request_key: requests, envelope.response_key: responses}
        parsed_keys = [key for key, parsed in by_key.items() if key and parsed]
        details = http_logs.parse_details(record.value)
        for fragment in requests + responses:
            http_logs.add_missing_details(details, fragment.exchange)
        if requests or not envelope.request_key or envelope.batch_key is not None:
            responses = self.complete_responses(record, envelope, details, responses)
        for fragment in requests:
            fragment.side = "request"
        for fragment in responses:
            fragment.side = "request" if fragment.side == "request" else "response"
        for fragment in (fragments := requests + responses):
            logged_fields.apply_envelope(fragment, envelope, details)
            fragment.request_id = http_logs.get_request_id(record.value)
        if fragments:
            parsed_keys += (
                [envelope.response_key] if responses and envelope.response_key and not envelope.status else []
            )
            parsed_keys += http_logs.get_parsed_keys(details)
            _add_metadata(fragments[0], envelopes.get_wrapper_metadata(record.value, parsed_keys))
        return fragments

    def complete_responses(
        self, record: Record, envelope: envelopes.Envelope, details: Exchange, responses: list[ParsedFragment]
    ) -> list[ParsedFragment]:
        """Add the failure that only the envelope reports, and keep the body of a response that was not understood."""
        body = record.value.get(envelope.response_key)
        error = envelope.error or http_logs.describe_failure(details.status_code, body)
        status = envelope.status or ("failed" if error else None)
        if responses:
            if error and not (last := responses[-1].transcript).error:
                last.status, last.error = status, error
            return responses
        if not (status or (body and envelope.request_key)):
            return []
        transcript = Transcript(detect_batch_format(record.value).name, status=status, error=error)
        if not status:
            message = "The response is not in a format that Turnview reads, or is cut short. The exchange shows it."
            transcript.warnings.append(ParseWarning(self.file_name, record.location, message))
            transcript.has_unparsed_records = True
        return [ParsedFragment(transcript, location=record.location, body=body)]

    def parse_wrappers(
        self, records: list[Record], depth: int, unrecognized: list[Record], may_unwrap: bool
    ) -> Iterator[ParsedFragment]:
        keyed_records = [
            (envelopes.find_transcript_keys(item.value) if may_unwrap or _get_container_type(item.value) else [], item)
            for item in records
        ]
        unrecognized += [record for keys, record in keyed_records if not keys]
        for keys, group in groupby(filter(itemgetter(0), keyed_records), itemgetter(0)):
            run = [record for _, record in group]
            if len(keys) == 1 and all(type(record.value[keys[0]]) is dict for record in run):
                # Wrapped events or messages, one per line, must be parsed together.
                for series in _split_by_request_id(run, keys[0]):
                    inner = [Record(item.value[keys[0]], join_location(item.location, keys[0])) for item in series]
                    fragments = list(self.parse_series(inner, depth, may_unwrap=False))
                    yield from _add_wrapper_metadata(fragments, series, keys)
            else:
                for record in run:
                    fragments = [
                        fragment for key in keys for fragment in self.parse_field(record, key, depth, may_unwrap=False)
                    ]
                    yield from _add_wrapper_metadata(fragments, [record], keys)


def _split_by_request_id(wrappers: list[Record], key: str) -> list[list[Record]]:
    """Separate the interleaved events of concurrent requests. The messages of a history stay together."""
    if any(is_history_message(wrapper.value[key]) for wrapper in wrappers):
        return [wrappers]
    series = defaultdict(list)
    for wrapper in wrappers:
        series[http_logs.get_request_id(wrapper.value)].append(wrapper)
    return list(series.values())


def _group_by_kind(records: list[Record]) -> Iterator[tuple[_RecordKind, list[Record]]]:
    """Yield runs of adjacent records of one kind. An unmatched record takes the format of its neighbors."""
    values = [record.value for record in records]
    formats = detect_formats(values)
    first = formats[0]
    if first and first.is_log:
        yield first, records
        return
    containers = list(map(_get_container_type, values))
    if first and formats.count(first) == len(values) and not any(containers):
        yield first, records
        return
    # An error body or a container does not indicate the format of its neighbors.
    context_formats = [
        None if container or envelopes.is_error_body(value) else format
        for format, container, value in zip(formats, containers, values, strict=True)
    ]
    neighbor = next(filter(None, context_formats), None)
    kinds: list[_RecordKind] = []
    for record, format, container, context_format in zip(records, formats, containers, context_formats, strict=True):
        neighbor = context_format or neighbor
        kinds.append(container or format or _classify_unmatched_record(record, neighbor))
    for kind, run in groupby(zip(kinds, records, strict=True), itemgetter(0)):
        yield kind, [record for _, record in run]


def _get_container_type(value: Json) -> _RecordKind | None:
    """Return `envelope` or `wrapper` if `value` must be unwrapped even when a format matches it, else None."""
    if envelopes.is_envelope(value):
        return "envelope"
    return "wrapper" if envelopes.has_gemini_content(value) else None


def _classify_unmatched_record(record: Record, neighbor: Format | None) -> _RecordKind:
    value = record.value
    if envelopes.is_error_body(value):
        return "error"
    if type(value) is list and not (neighbor and record.location.endswith("]")):
        return "list"
    has_exchange = type(value) is dict and "type" not in value and not _EXCHANGE_KEYS.isdisjoint(value)
    return neighbor if neighbor and not (has_exchange and envelopes.find_transcript_keys(value)) else "wrapper"


def _add_wrapper_metadata(
    fragments: list[ParsedFragment], wrappers: list[Record], keys: list[str]
) -> list[ParsedFragment]:
    """Copy the title and other fields of `wrappers`, except `keys`, to `fragments`, and return `fragments`."""
    if len(wrappers) == len(fragments) or len({http_logs.get_request_id(item.value) for item in wrappers}) == 1:
        for index, fragment in enumerate(fragments):
            logged_fields.apply_wrapper(fragment, wrappers[index if len(wrappers) == len(fragments) else 0].value)
    wrapper_metadata = [envelopes.get_wrapper_metadata(wrapper.value, keys) for wrapper in wrappers]
    if len(wrapper_metadata) not in (1, len(fragments)):
        wrapper_metadata = [{"wrappers": wrapper_metadata} if any(wrapper_metadata) else {}]
    for fragment, metadata in zip(fragments, wrapper_metadata, strict=False):
        _add_metadata(fragment, metadata)
    return fragments


def _add_metadata(fragment: ParsedFragment, metadata: JsonObject) -> None:
    transcript = fragment.transcript
    if not transcript.title and as_string(metadata.get("title")):
        transcript.title = metadata.pop("title")
    existing = transcript.metadata
    conflicts = {key: value for key, value in metadata.items() if existing.get(key, value) != value}
    transcript.metadata = metadata | existing | ({"wrapper": conflicts} if conflicts else {})
