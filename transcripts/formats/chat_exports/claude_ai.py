"""The conversations in a Claude.ai data export."""

from itertools import pairwise

from transcripts.content.serialization.values import Warn
from transcripts.content.timestamps import parse_time
from transcripts.content.types import (
    Blob,
    Block,
    Json,
    JsonObject,
    Mark,
    Media,
    Message,
    Text,
    Thought,
    ToolCall,
    ToolResult,
    Transcript,
)
from transcripts.formats.anthropic import blocks as anthropic
from transcripts.formats.base import Format, ParsedFragment, Record
from transcripts.formats.chat_exports.branches import iter_nodes, label_inferred_branch
from transcripts.formats.common.agent_logs import build_notice
from transcripts.formats.common.fields import as_object, as_objects, as_string, get_unknown_fields, join_location
from transcripts.formats.common.series import build_document_parser
from transcripts.formats.common.typed_parts import PartParser, build_thought, parse_text_part, parse_typed_content
from transcripts.formats.openai.parts import parse_annotations

NAME = "claude-ai"

_MESSAGE_KEYS = frozenset(
    {"uuid", "parent_message_uuid", "sender", "text", "content", "created_at", "attachments", "files", "files_v2"}
)


def matches_record(raw: Json) -> bool:
    return type(raw) is dict and type(raw.get("chat_messages")) is list and "uuid" in raw


def _parse_conversation(record: Record, warn: Warn) -> ParsedFragment:
    raw, prefix = record.value, join_location(record.location, "chat_messages")
    transcript = Transcript(NAME, title=as_string(raw.get("name")) or "", model=as_string(raw.get("model")))
    transcript.ids = [raw["uuid"]] if as_string(raw["uuid"]) else []
    transcript.metadata = get_unknown_fields(raw, {"chat_messages", "name", "model", "uuid"}) or {}
    entries = [as_object(entry) for entry in raw["chat_messages"]]
    node_ids = {as_string(entry.get("uuid")): str(index) for index, entry in enumerate(entries) if entry.get("uuid")}
    leaf_id = node_ids.get(as_string(raw.get("current_leaf_message_uuid")))
    parent_ids = _get_parent_ids(entries, node_ids)
    for id, mark in iter_nodes(parent_ids, leaf_id):
        transcript.messages.append(_parse_message(raw["chat_messages"][int(id)], mark, f"{prefix}[{id}]", warn))
    if leaf_id is None:
        label_inferred_branch(transcript.messages)
    return ParsedFragment(transcript)


def _get_parent_ids(entries: list[JsonObject], node_ids: dict[str | None, str]) -> dict[str, str | None]:
    """Nodes are identified by index. A message without `parent_message_uuid` follows the previous one."""
    return {
        id: node_ids.get(as_string(entry["parent_message_uuid"])) if "parent_message_uuid" in entry else previous_id
        for (previous_id, id), entry in zip(pairwise(map(str, range(-1, len(entries)))), entries, strict=True)
    }


def _parse_message(raw: Json, mark: Mark | None, location: str, warn: Warn) -> Message:
    if as_object(raw).get("sender") not in ("human", "assistant"):
        warn(location, "The entry has no known sender, so it is shown as JSON.")
        return build_notice(raw)
    blocks = parse_typed_content(raw.get("content") or raw.get("text"), _PART_PARSERS, f"{location}.content", warn)
    return Message(
        "user" if raw["sender"] == "human" else "model",
        _parse_files(raw) + blocks,
        time=parse_time(raw.get("created_at")),
        finish_reason=as_string(raw.get("stop_reason")),
        mark=mark,
        extra=get_unknown_fields(raw, _MESSAGE_KEYS),
    )


def _parse_files(raw: JsonObject) -> list[Block]:
    """An export has the extracted text of an attachment, and only the name of any other file."""
    attachments = [_parse_attachment(item) for item in as_objects(raw.get("attachments"))]
    names = {attachment.name for attachment in attachments}
    files = [
        Media("image" if item.get("file_kind") == "image" else "document", name=name)
        for item in as_objects(raw.get("files_v2") or raw.get("files"))
        if (name := as_string(item.get("file_name"))) not in names
    ]
    return [*attachments, *files]


def _parse_attachment(raw: JsonObject) -> Media:
    text = as_string(raw.get("extracted_content"))
    blob = Blob.from_bytes(text.encode(errors="replace")) if text else None
    return Media("document", "text/plain", blob, name=as_string(raw.get("file_name")))


def _parse_tool_part(part: JsonObject, location: str, warn: Warn) -> Block | None:
    """Claude.ai runs every tool on its servers, within one response."""
    block = anthropic.PART_PARSERS[part["type"]](part, location, warn)
    if type(block) is ToolCall or type(block) is ToolResult:
        block.tool, block.name = "server_tool", as_string(part.get("name"))
    return block


def _parse_thinking(part: JsonObject, location: str, warn: Warn) -> Thought:
    summaries = (as_string(item.get("summary")) or "" for item in as_objects(part.get("summaries")))
    return build_thought(part.get("thinking") or "\n\n".join(summaries), part.get("signature"))


def _parse_voice_note(part: JsonObject, location: str, warn: Warn) -> Text | None:
    return Text(part["text"], extra=get_unknown_fields(part, {"text"})) if type(part.get("text")) is str else None


def _parse_text(part: JsonObject, location: str, warn: Warn) -> Block | None:
    text = parse_text_part(part, location, warn)
    if text and text.extra and (citations := as_objects(text.extra.pop("citations", None))):
        items = [citation | as_object(citation.get("details")) | {"type": "url_citation"} for citation in citations]
        text.annotations = parse_annotations(text.text, items)
    return text


_PART_PARSERS: dict[str, PartParser] = anthropic.PART_PARSERS | {
    "text": _parse_text,
    "thinking": _parse_thinking,
    "voice_note": _parse_voice_note,
    "tool_use": _parse_tool_part,
    "tool_result": _parse_tool_part,
}

FORMAT = Format(
    NAME,
    "Claude.ai export",
    matches_record,
    build_document_parser(matches_record, _parse_conversation),
    is_self_contained=True,
)
