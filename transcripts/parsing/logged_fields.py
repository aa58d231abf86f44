"""Gives fragments their exact bodies, and the fields that an envelope or wrapper logged beside them."""

from transcripts.content.exchanges import Exchange
from transcripts.content.serialization.values import ignore_warning
from transcripts.content.types import JsonObject
from transcripts.formats.base import ParsedFragment, Record
from transcripts.parsing import envelopes, http_logs
from transcripts.parsing.records import parse_embedded_values
from transcripts.parsing.unparsed import contains_messages


def assign_bodies(fragments: list[ParsedFragment], records: list[Record]) -> None:
    """Give each fragment the records from its `location` up to the next fragment's."""
    if len(fragments) == 1:
        starts = [0]
    else:
        indexes = {record.location: index for index, record in enumerate(records)}
        if len(indexes) < len(records) or any(fragment.location not in indexes for fragment in fragments):
            return
        starts = [indexes[fragment.location] for fragment in fragments]
    for fragment, start, end in zip(fragments, starts, [*starts[1:], len(records)], strict=False):
        if fragment.body is None and start < end:
            is_series = end - start > 1 and fragment.side != "request"
            fragment.body = [record.value for record in records[start:end]] if is_series else records[start].value


def is_other_traffic(value: JsonObject, envelope: envelopes.Envelope, responses: list[ParsedFragment]) -> bool:
    """Whether a logged HTTP request that no format matches is something other than a model call."""
    if envelope.request_key:
        request = value[envelope.request_key]
        if contains_messages(parse_embedded_values(request, ignore_warning) if type(request) is str else request):
            return False
    if "request" not in value:
        return (
            not responses
            and not envelope.status
            and not http_logs.describe_failure(http_logs.parse_details(value).status_code, None)
        )
    return all(fragment.side != "response" or not fragment.transcript.messages for fragment in responses)


def apply_envelope(fragment: ParsedFragment, envelope: envelopes.Envelope, details: Exchange) -> None:
    fragment.batch_key, fragment.exchange = envelope.batch_key, details
    fragment.transcript.model = fragment.transcript.model or http_logs.extract_model(details.url)
    for message in fragment.transcript.messages if envelope.is_batch and fragment.side == "response" else ():
        if message.usage:
            message.usage.set_price_context(processing="batch")


def apply_wrapper(fragment: ParsedFragment, wrapper: JsonObject) -> None:
    request_id = http_logs.get_request_id(wrapper, (*http_logs.REQUEST_ID_KEYS, "call_id", "run_id", "trace_id", "id"))
    fragment.request_id = fragment.request_id or request_id
    if not wrapper.keys().isdisjoint(http_logs.DETAIL_KEYS):
        details = http_logs.parse_details(wrapper)
        fragment.exchange = http_logs.add_missing_details(fragment.exchange or details, details)
        fragment.transcript.model = fragment.transcript.model or http_logs.extract_model(details.url)
