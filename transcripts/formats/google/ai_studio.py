"""Prompts that AI Studio saves to Drive. Consecutive chunks with the same role form one message."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from urllib.parse import quote

from transcripts.content.serialization.values import Warn
from transcripts.content.timestamps import parse_time
from transcripts.content.types import (
    Annotation,
    Block,
    Json,
    JsonObject,
    Media,
    MediaKind,
    Message,
    Text,
    Thought,
    Transcript,
    Unknown,
)
from transcripts.formats.base import Format, ParsedFragment, Record
from transcripts.formats.common.fields import (
    as_count,
    as_list,
    as_objects,
    as_string,
    compute_byte_offsets,
    encode_utf8,
    get_field,
    get_unknown_fields,
    join_location,
)
from transcripts.formats.common.series import build_document_parser
from transcripts.formats.google.grounding import MAX_CITATIONS_PER_SOURCE
from transcripts.formats.google.keys import drop_empty_fields, normalize_fields
from transcripts.formats.google.parts import (
    has_only_function_results,
    parse_media,
    parse_part,
    parse_parts,
    parse_system_instruction,
)
from transcripts.formats.google.responses import infer_status, parse_model_name
from transcripts.formats.google.streams import accumulate_parts

NAME = "ai-studio"

_DRIVE_URL = "https://drive.google.com/open?id="
_MEDIA_REFERENCES: dict[str, tuple[MediaKind, str]] = {
    "driveDocument": ("document", _DRIVE_URL),
    "driveImage": ("image", _DRIVE_URL),
    "driveAudio": ("audio", _DRIVE_URL),
    "driveVideo": ("video", _DRIVE_URL),
    "youtubeVideo": ("video", "https://www.youtube.com/watch?v="),
}
_PART_PAYLOAD_KEYS = ("executableCode", "codeExecutionResult", "functionCall", "functionResponse")
_PAYLOAD_KEYS = frozenset(
    {*_MEDIA_REFERENCES, *_PART_PAYLOAD_KEYS, "inlineImage", "inlineFile", "inlineAudio", "inlineData"}
)
# `tokenCount` is the size of a chunk, not the usage of a request.
_IGNORED_KEYS = frozenset({"role", "tokenCount", "thinkingBudget"})
_CHUNK_METADATA_KEYS = frozenset({"safetyRatings", "isEdited", "branchParent", "branchChildren", "grounding"})


def matches_record(value: Json) -> bool:
    return type(value) is dict and ("chunkedPrompt" in value or ("runSettings" in value and "dataPrompt" in value))


def _parse_prompt(record: Record, warn: Warn) -> ParsedFragment:
    fields, location = normalize_fields(record.value), record.location
    prompt = normalize_fields(fields.pop("chunkedPrompt", None))
    instruction = fields.pop("systemInstruction", None)
    messages = parse_system_instruction(instruction, join_location(location, "systemInstruction"), warn)
    if structured := {key: fields.pop(key) for key in ("dataPrompt", "testExamples") if key in fields}:
        messages.append(Message("user", [Unknown(structured)]))
    model = parse_model_name(get_field(fields.get("runSettings"), "model"))
    chunks = as_list(prompt.pop("chunks", None))
    messages += _parse_chunks(chunks, join_location(location, "chunkedPrompt", "chunks"), warn)
    fields |= prompt
    fields["pendingInputs"] = [item for item in as_list(fields.get("pendingInputs")) if get_field(item, "text")]
    last_message = messages[-1] if messages else Message("user")
    status, error, metadata = infer_status(last_message), last_message.error, drop_empty_fields(fields)
    return ParsedFragment(Transcript(NAME, messages, model=model, status=status, error=error, metadata=metadata))


def _parse_chunks(chunks: list[Json], location: str, warn: Warn) -> Iterator[Message]:
    for is_model, group in groupby(enumerate(chunks), lambda chunk: get_field(chunk[1], "role") == "model"):
        message = Message("model" if is_model else "user")
        for index, chunk in group:
            if type(chunk) is dict:
                _add_chunk(message, normalize_fields(chunk), f"{location}[{index}]", warn)
            else:
                message.blocks.append(parse_part(chunk, f"{location}[{index}]", warn))
        if has_only_function_results(message.blocks):
            message.role = "tool"
        yield message


def _add_chunk(message: Message, fields: JsonObject, location: str, warn: Warn) -> None:
    blocks = _pop_blocks(fields, location, warn)
    # A thought chunk has its prompt's timestamp, so the message takes the last chunk's.
    message.time = parse_time(fields.pop("createTime", None)) or message.time
    message.finish_reason = as_string(fields.pop("finishReason", None)) or message.finish_reason
    message.error = as_string(fields.pop("errorMessage", None)) or message.error
    if extra := drop_empty_fields(get_unknown_fields(fields, _IGNORED_KEYS) or {}):
        if blocks and not isinstance(blocks[0], Unknown):
            blocks[0].extra = (blocks[0].extra or {}) | extra
        elif extra.keys() <= _CHUNK_METADATA_KEYS:
            message.extra = (message.extra or {}) | extra
        else:
            blocks.append(Unknown(extra))
    message.blocks += blocks


def _pop_blocks(fields: JsonObject, location: str, warn: Warn) -> list[Block]:
    """Pop a chunk's blocks. `parts` duplicates them but misses later edits, so it only adds missing blocks."""
    text = fields.pop("text") if type(fields.get("text")) is str else ""
    blocks: list[Block] = [Text(text)] if text else []
    blocks += [_parse_payload(key, fields.pop(key), location, warn) for key in list(fields) if key in _PAYLOAD_KEYS]
    signatures = as_list(fields.pop("thoughtSignatures", None))
    if parts := as_list(fields.pop("parts", None)):
        signatures = [get_field(part, "thoughtSignature") for part in parts] + signatures
        if text:
            parts = [part for part in parts if type(get_field(part, "text")) is not str]
    if parts:
        unmatched_counts = Counter(block.kind for block in blocks)
        for block in parse_parts(accumulate_parts(parts), f"{location}.parts", warn):
            unmatched_counts[block.kind] -= 1
            if unmatched_counts[block.kind] < 0:
                blocks.append(block)
    if "grounding" in fields and blocks and type(blocks[0]) is Text:
        fields["grounding"] = _add_footnotes(blocks[0], normalize_fields(fields["grounding"]))
    if fields.pop("isThought", None) and blocks and type(blocks[0]) is not Thought:
        blocks = [Thought(blocks)] if all(isinstance(block, Text | Media) for block in blocks) else blocks
    if signatures and blocks and not isinstance(blocks[-1], Unknown):
        blocks[-1].signature = blocks[-1].signature or next(filter(None, map(as_string, signatures)), None)
    return blocks


def _parse_payload(key: str, raw: Json, location: str, warn: Warn) -> Block:
    if key in _PART_PAYLOAD_KEYS:
        return parse_part({key: raw}, location, warn)
    if key not in _MEDIA_REFERENCES and type(raw) is dict:
        return parse_media(normalize_fields(raw), location, warn) or Unknown({key: raw})
    if key in _MEDIA_REFERENCES and (media_id := as_string(get_field(raw, "id"))):
        kind, url_prefix = _MEDIA_REFERENCES[key]
        return Media(kind, uri=url_prefix + quote(encode_utf8(media_id), safe=""))
    return Unknown({key: raw})


def _add_footnotes(text: Text, grounding: JsonObject) -> JsonObject:
    """Add a URL annotation to `text` for each footnote, and return the unused fields of `grounding`."""
    sources = as_objects(grounding.get("groundingSources"))
    sources_by_number = {as_count(source.get("referenceNumber")): source for source in sources}
    footnotes = as_objects(grounding.pop("corroborationSegments", None))
    offsets = _resolve_footnote_offsets(text.text, [as_count(footnote.get("index")) or 0 for footnote in footnotes])
    citation_counts: Counter[int | None] = Counter()
    for footnote, offset in zip(footnotes, offsets, strict=True):
        number = as_count(footnote.get("footnoteNumber"))
        citation_counts[number] += 1
        source = sources_by_number.get(number, {}) if citation_counts[number] <= MAX_CITATIONS_PER_SOURCE else {}
        url, title = footnote.get("uri") or source.get("uri"), as_string(source.get("title"))
        text.annotations.append(Annotation("url", offset, offset, drop_empty_fields({"url": url, "title": title})))
    uncited_sources = [source for source in sources if as_count(source.get("referenceNumber")) not in citation_counts]
    return drop_empty_fields(grounding | {"groundingSources": uncited_sources})


def _resolve_footnote_offsets(text: str, indices: list[int]) -> list[int]:
    """Convert `indices` to byte offsets. Their unit is undocumented: pick the one that hits more word ends."""
    encoded, offsets_by_index = encode_utf8(text), compute_byte_offsets(text, indices)

    def count_word_ends(offsets: list[int]) -> int:
        return sum(offset == len(encoded) or encoded[offset : offset + 1].isspace() for offset in offsets)

    converted = [offsets_by_index[index] or 0 for index in indices]
    return indices if max(indices, default=0) > len(text) else max(converted, indices, key=count_word_ends)


FORMAT = Format(
    NAME, "AI Studio", matches_record, build_document_parser(matches_record, _parse_prompt), is_self_contained=True
)
