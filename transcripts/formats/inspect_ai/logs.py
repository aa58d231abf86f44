"""An Inspect log, as JSON or as a `.eval` archive. Each sample is a transcript."""

from collections.abc import Iterator, Mapping

from transcripts.content.serialization.values import Warn
from transcripts.content.types import Json, JsonObject, Transcript
from transcripts.content.usage import merge_requests
from transcripts.formats.base import Format, ParsedFragment, Record
from transcripts.formats.common.agent_logs import apply_final_status, build_notice
from transcripts.formats.common.archive_members import decode_member
from transcripts.formats.common.errors import format_api_error
from transcripts.formats.common.fields import as_list, as_object, as_string, get_unknown_fields, join_location
from transcripts.formats.common.series import build_shape_matcher, build_shape_parser
from transcripts.formats.inspect_ai.events import apply_events, parse_usage
from transcripts.formats.inspect_ai.messages import parse_message
from transcripts.formats.inspect_ai.references import ReferenceResolver

NAME = "inspect"

# The fields that are parsed, or that repeat the messages.
_SAMPLE_KEYS = frozenset(
    {"id", "messages", "input", "output", "events", "transcript", "timelines", "scores", "error", "error_retries"}
    | {"attachments", "events_data", "message_pool", "call_pool"}
)
_LOG_KEYS = ("task", "task_id", "run_id", "task_args")


def _detect_shape(raw: Json) -> str | None:
    if type(raw) is not dict:
        return None
    if "eval" in raw and "task" in as_object(raw["eval"]) and "version" in raw:
        return "log"
    return "sample" if "epoch" in raw and "target" in raw and type(raw.get("messages")) is list else None


def decode_archive(members: Mapping[str, bytes]) -> list[Record]:
    """Return a `.eval` archive as the equivalent JSON log. A log that is still running has no `header.json`."""
    header = decode_member(members.get("header.json")) or decode_member(members.get("_journal/start.json"))
    if _detect_shape(header) != "log":
        return []
    # A large sample can be split into a directory of chunks. It is listed once, by path, like an invalid member.
    paths = dict.fromkeys(_get_sample_path(path) for path in members if path.startswith("samples/"))
    return [Record(header | {"samples": [decode_member(members.get(path)) or path for path in paths]})]


def _get_sample_path(path: str) -> str:
    id, separator, suffix = path.rpartition("_epoch_")
    return id + separator + suffix.partition("/")[0]


def _parse_logs(records: list[Record], warn: Warn) -> Iterator[ParsedFragment]:
    for record in records:
        log, spec = record.value, record.value["eval"]
        for index, sample in enumerate(samples := as_list(log.get("samples"))):
            yield _parse_sample(sample, spec, join_location(record.location, "samples", index), warn)
        if not samples and (error := format_api_error(log.get("error"))):
            transcript = Transcript(NAME, title=as_string(spec["task"]) or "", status="failed", error=error)
            yield ParsedFragment(transcript, location=record.location)


def _parse_samples(records: list[Record], warn: Warn) -> Iterator[ParsedFragment]:
    return (_parse_sample(record.value, {}, record.location, warn) for record in records)


def _parse_sample(raw: Json, spec: JsonObject, location: str, warn: Warn) -> ParsedFragment:
    transcript = Transcript(NAME, model=as_string(spec.get("model")))
    transcript.metadata = {key: spec[key] for key in _LOG_KEYS if spec.get(key)}
    if type(raw) is dict:
        transcript.title = f"{spec.get('task', 'Inspect')}: sample {raw.get('id')}, epoch {raw.get('epoch')}"
        transcript.metadata |= _get_metadata(raw)
        _add_messages(transcript, raw, location, warn)
        _apply_outcome(transcript, raw)
    else:
        warn(location, "The sample is not one JSON object: it is invalid, or stored in chunks.")
        transcript.messages.append(build_notice(raw))
    return ParsedFragment(transcript, location=location)


def _add_messages(transcript: Transcript, sample: JsonObject, location: str, warn: Warn) -> None:
    resolver, input = ReferenceResolver(sample), sample.get("input")
    # A sample that failed during setup has only its input.
    raw = sample.get("messages") or ([{"role": "user", "content": input}] if type(input) is str else input)
    entries, prefix = as_list(resolver.resolve_attachments(raw)), join_location(location, "messages")
    transcript.messages = [parse_message(entry, f"{prefix}[{index}]", warn) for index, entry in enumerate(entries)]
    apply_events(transcript, entries, sample, resolver)
    if resolver.is_over_limit:
        warn(location, "The sample's references expand past the size limit, so some are not resolved.")


def _apply_outcome(transcript: Transcript, sample: JsonObject) -> None:
    totals = merge_requests(map(parse_usage, as_object(sample.get("model_usage")).values()))
    if totals and totals.total > sum(message.usage.total for message in transcript.messages if message.usage):
        transcript.usage = totals  # includes graders and sub-agents
    apply_final_status(transcript)
    if error := format_api_error(sample.get("error")):
        transcript.status, transcript.error = "failed", error
    elif limit := as_object(sample.get("limit")):
        transcript.status = "cancelled"
        text = f"The sample reached its {limit.get('type')} limit of {limit.get('limit')}."
        transcript.messages.append(build_notice(text))


def _get_metadata(sample: JsonObject) -> JsonObject:
    fields = get_unknown_fields(sample, _SAMPLE_KEYS) or {}
    metadata = {"sample_id": sample.get("id")} | {key: value for key, value in fields.items() if value not in ({}, [])}
    if scores := as_object(sample.get("scores")):
        metadata["scores"] = dict(pair for name, score in scores.items() for pair in _iter_scalars(name, score))
        metadata["score_details"] = [{"scorer": name, **as_object(score)} for name, score in scores.items()]
    return metadata


def _iter_scalars(name: str, score: Json) -> Iterator[tuple[str, Json]]:
    """Yield the value of `score` under `name`, or each item of a compound value under `name.key`."""
    value = as_object(score).get("value")
    items = value.items() if type(value) is dict else enumerate(value) if type(value) is list else None
    pairs = [(name, value)] if items is None else [(f"{name}.{key}", item) for key, item in items]
    # Inspect writes NaN for a sample that was not scored.
    return ((key, item) for key, item in pairs if type(item) in (str, int, float, bool) and item == item)


FORMAT = Format(
    NAME,
    "Inspect",
    build_shape_matcher(_detect_shape),
    build_shape_parser(_detect_shape, {"log": _parse_logs, "sample": _parse_samples}),
    is_self_contained=True,
    is_trajectory=True,
    decode_archive=decode_archive,
)
