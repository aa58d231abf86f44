"""Accumulates streamed chunks into the equivalent non-streaming response."""

import re
from collections.abc import Iterable
from itertools import groupby

from transcripts.content.serialization.values import join_base64
from transcripts.content.types import Json, JsonObject
from transcripts.formats.base import Record
from transcripts.formats.common.fields import as_count, as_list, as_objects, as_string, get_field
from transcripts.formats.common.file_chunks import is_continuation, join_file_chunks
from transcripts.formats.google.keys import normalize_fields
from transcripts.formats.google.parts import ensure_list
from transcripts.formats.google.responses import is_unmasked_id

_ACCUMULATED_KEYS = ("groundingMetadata", "citationMetadata", "urlContextMetadata")
_TEXT_KEYS = frozenset({"text", "thought", "thoughtSignature"})
_PATH_STEP = re.compile(r"""\[(\d{1,9})\]|\['([^'\[]*)'\]|\["([^"\[]*)"\]|\.([^.\[]+)""")
_MAX_CHARACTERS_PER_TOKEN = 10  # averaged over a chunk; four is usual
MAX_PATH_STEPS = 100


def split_responses(records: list[Record]) -> list[list[Record]]:
    """Group `records` into one list of chunks per response."""
    responses: list[list[Record]] = []
    previous = None
    for record in records:
        if previous is None or not _is_same_stream(previous, record.value):
            responses.append([])
        responses[-1].append(record)
        if not _is_usage_only(record.value):
            previous = record.value
    return responses


def _is_same_stream(previous: JsonObject, chunk: JsonObject) -> bool:
    """Whether `chunk` continues the stream that `previous` belongs to."""
    previous_id, chunk_id = get_field(previous, "responseId"), get_field(chunk, "responseId")
    if previous_id and chunk_id and previous_id != chunk_id:
        return False
    if _is_usage_only(chunk) or not _is_final_chunk(previous):
        return True
    if chunk == previous:
        return False
    # Candidates can finish at different times, and early models set `finishReason` on every chunk.
    return is_unmasked_id(chunk_id) if type(chunk_id) is str and previous_id else _has_cumulative_usage(previous, chunk)


def _is_final_chunk(chunk: JsonObject) -> bool:
    if chunk.get("error") or get_field(get_field(chunk, "promptFeedback"), "blockReason"):
        return True
    return any(get_field(candidate, "finishReason") for candidate in as_list(chunk.get("candidates")))


def _is_usage_only(chunk: JsonObject) -> bool:
    return not (chunk.get("candidates") or chunk.get("error") or get_field(chunk, "promptFeedback"))


def _has_cumulative_usage(previous: JsonObject, chunk: JsonObject) -> bool:
    """Whether the usage of `chunk` continues that of `previous`, rather than counting another response."""
    previous_usage, usage = get_field(previous, "usageMetadata"), get_field(chunk, "usageMetadata")
    prompt_tokens = get_field(previous_usage, "promptTokenCount")
    previous_total, total = (as_count(get_field(item, "totalTokenCount")) or 0 for item in (previous_usage, usage))
    contents = (get_field(candidate, "content") for candidate in as_list(chunk.get("candidates")))
    parts = (part for content in contents for part in ensure_list(get_field(content, "parts")))
    text_length = sum(len(as_string(get_field(part, "text")) or "") for part in parts)
    has_same_prompt = bool(prompt_tokens) and prompt_tokens == get_field(usage, "promptTokenCount")
    return has_same_prompt and (total - previous_total) * _MAX_CHARACTERS_PER_TOKEN > text_length


def accumulate_response(chunks: list[JsonObject]) -> JsonObject:
    response: JsonObject = {}
    usage: JsonObject = {}
    candidates: dict[int, list[JsonObject]] = {}
    for chunk in chunks:
        fields = normalize_fields(chunk)
        for default_index, candidate in enumerate(as_objects(fields.pop("candidates", None))):
            candidates.setdefault(as_count(candidate.get("index", default_index)) or 0, []).append(candidate)
        usage |= normalize_fields(fields.get("usageMetadata"))  # cumulative, so a later counter replaces an earlier one
        response |= fields
    accumulated = [accumulate_candidate(candidates[index]) for index in sorted(candidates)]
    return response | {"candidates": accumulated, "usageMetadata": usage}


def accumulate_candidate(chunks: list[JsonObject]) -> JsonObject:
    candidate: JsonObject = {}
    parts: list[Json] = []
    for chunk in chunks:
        parts += ensure_list(get_field(chunk.get("content"), "parts"))
        if len(chunk) == 1 and "content" in chunk:
            continue
        fields = normalize_fields(chunk)
        for key in _ACCUMULATED_KEYS:
            if key in fields:
                _merge_metadata(candidate.setdefault(key, {}), normalize_fields(fields.pop(key)))
        candidate |= fields
    return candidate | {"content": {"role": "model", "parts": accumulate_parts(parts)}}


def _merge_metadata(metadata: JsonObject, update: JsonObject) -> None:
    """Merge `update` into `metadata`. A list replaces an existing list that is its prefix, and extends any other."""
    for key, value in update.items():
        existing = metadata.get(key)
        if type(value) is list and type(existing) is list and value[: len(existing)] != existing:
            existing += value
        else:
            metadata[key] = value.copy() if type(value) is list else value


def accumulate_parts(parts: list[Json]) -> list[Json]:
    accumulated: list[Json] = []
    normalized = (normalize_fields(part) if type(part) is dict else part for part in parts)
    for join_key, group in groupby(normalized, _get_join_key):
        deltas = list(group)
        accumulated += _JOINERS[join_key[0]](deltas) if join_key else deltas
    return accumulated


def _get_join_key(part: Json) -> tuple[str, Json] | None:
    """Return the key that adjacent parts must share to be joined, or None if `part` is never joined."""
    if type(part) is not dict:
        return None
    if part.keys() <= _TEXT_KEYS and type(part.get("text", "")) is str:
        return "text", bool(part.get("thought"))
    if type(part.get("functionCall")) is dict:
        return "call", None
    mime_type = as_string(get_field(part.get("inlineData"), "mimeType")) or ""
    if mime_type.startswith("image/") and type(part["inlineData"].get("data")) is str:
        return "image", (mime_type, part.get("thought"))
    is_raw_audio = mime_type.lower().startswith(("audio/l16", "audio/pcm"))
    return ("samples", mime_type) if len(part) == 1 and is_raw_audio else None


def _join_texts(parts: list[JsonObject]) -> Iterable[JsonObject]:
    """Join text `parts` into one, starting another wherever a second signature would overwrite the first."""
    if len(parts) == 1:
        yield parts[0]
        return
    joined: JsonObject = {}
    texts: list[str] = []
    for part in parts:
        if "thoughtSignature" in part and "thoughtSignature" in joined:
            yield joined | {"text": "".join(texts)}
            joined, texts = {}, []
        joined |= part
        texts.append(part.get("text", ""))
    yield joined | {"text": "".join(texts)}


def _join_samples(parts: list[JsonObject]) -> Iterable[JsonObject]:
    data = join_base64([as_string(part["inlineData"].get("data")) or "" for part in parts])
    return parts if data is None else [{"inlineData": parts[0]["inlineData"] | {"data": data}}]


def _join_images(parts: list[JsonObject]) -> Iterable[JsonObject]:
    """Join the `parts` that are chunks of one image. Whole images stay separate."""
    images: list[tuple[JsonObject, list[str]]] = []
    for part in parts:
        chunk = part["inlineData"]["data"]
        if not (images and is_continuation(images[-1][1][0], chunk)):
            images.append(({}, []))
        images[-1][0].update(part)
        images[-1][1].append(chunk)
    return (part | {"inlineData": part["inlineData"] | {"data": join_file_chunks(chunks)}} for part, chunks in images)


def _join_calls(parts: list[JsonObject]) -> Iterable[JsonObject]:
    """Join streamed calls. Vertex can send a call's name first, and its arguments in later parts with no name."""
    groups: list[list[JsonObject]] = []
    for part in parts:
        part["functionCall"] = call = normalize_fields(part["functionCall"])
        if call.get("name") or not groups:
            groups.append([])
        groups[-1].append(part)
    return map(_assemble_call, groups)


def _assemble_call(parts: list[JsonObject]) -> JsonObject:
    merged_part: JsonObject = {}
    call: JsonObject = {}
    partial_arguments: list[Json] = []
    for part in parts:
        merged_part |= part
        call.pop("willContinue", None)  # remains only on a truncated call
        call |= {key: value for key, value in part["functionCall"].items() if value != ""}
        partial_arguments += as_objects(call.pop("partialArgs", None))
    if partial_arguments:
        call["args"] = _assemble_arguments(partial_arguments)
    return merged_part | {"functionCall": call}


def _assemble_arguments(partial_arguments: list[JsonObject]) -> JsonObject:
    values_by_path: dict[str, list[Json]] = {}
    for delta in map(normalize_fields, partial_arguments):
        value = delta.get("stringValue", delta.get("numberValue", delta.get("boolValue")))
        values_by_path.setdefault(as_string(delta.get("jsonPath")) or "$", []).append(value)
    arguments: JsonObject = {}
    for path, values in values_by_path.items():
        strings = [value for value in values if type(value) is str]
        value = "".join(strings) if strings else values[-1]
        if not _set_at_path(arguments, path, value):
            arguments[path] = value
    return arguments


def _set_at_path(arguments: JsonObject, path: str, value: Json) -> bool:
    """Set `value` at a `path` such as `$.stops[0].city`. Return False if `path` conflicts with `arguments`."""
    steps = [int(index) if index else "".join(names) for index, *names in _PATH_STEP.findall(path)]
    if not 0 < len(steps) <= MAX_PATH_STEPS:
        return False
    node: Json = arguments
    containers: list[Json] = [[] if type(step) is int else {} for step in steps[1:]]
    for step, child in zip(steps, [*containers, value], strict=True):
        if type(node) is dict and type(step) is str:
            node = node.setdefault(step, child)
        elif type(node) is list and type(step) is int and step <= len(node):
            if step == len(node):
                node.append(child)
            node = node[step]
        else:
            return False
    return node is value


_JOINERS = {"text": _join_texts, "samples": _join_samples, "image": _join_images, "call": _join_calls}
