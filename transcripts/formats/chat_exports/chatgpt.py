"""The conversations in a ChatGPT data export."""

import base64
import re
from collections.abc import Iterator, Mapping

from transcripts.content.serialization.values import Warn
from transcripts.content.timestamps import parse_time
from transcripts.content.types import Json, JsonObject, Mark, Message, Text, ToolCall, ToolResult, Transcript
from transcripts.formats.base import Format, ParsedFragment, Record
from transcripts.formats.chat_exports.branches import iter_nodes, label_inferred_branch
from transcripts.formats.chat_exports.chatgpt_content import parse_content
from transcripts.formats.common.archive_members import decode_member
from transcripts.formats.common.fields import (
    as_list,
    as_object,
    as_objects,
    as_string,
    get_unknown_fields,
    join_location,
    parse_arguments,
)
from transcripts.formats.common.series import build_document_parser

NAME = "chatgpt"

_TOOL_KIND = "server_tool"  # ChatGPT runs every tool on its servers
_CONVERSATIONS_PATH = re.compile(r"conversations(?:-\d+)?\.json")
_FILE_ID = re.compile(r"file[-_][A-Za-z0-9]+")
_CONTEXT_TYPES = ("user_editable_context", "model_editable_context")


def matches_record(raw: Json) -> bool:
    if type(raw) is not dict or type(raw.get("mapping")) is not dict:
        return False
    return "current_node" in raw or "message" in as_object(next(iter(raw["mapping"].values()), None))


def decode_archive(members: Mapping[str, bytes]) -> list[Record]:
    """Return the conversations of an export's zip, with the files that they refer to embedded."""
    if "chat.html" not in members:
        return []
    lists = [decode_member(data) for path, data in members.items() if _CONVERSATIONS_PATH.fullmatch(path)]
    conversations = [raw for items in lists for raw in as_list(items)]
    if not all(type(items) is list for items in lists) or not any(map(matches_record, conversations)):
        return []  # the members are then parsed as separate files, which reports the syntax error
    _embed_files(conversations, members)
    return [Record(conversations)]


def _embed_files(conversations: list[Json], members: Mapping[str, bytes]) -> None:
    """Embed each file at its first reference only, so that the result is not larger than the archive's contents."""
    files = {match[0]: data for path, data in members.items() if (match := _FILE_ID.match(path.rpartition("/")[2]))}
    for part in _iter_parts(conversations) if files else ():
        file_id = (as_string(part.get("asset_pointer")) or "").rpartition("/")[2]
        if data := files.pop(file_id, None):
            part["data"] = base64.b64encode(data).decode()


def _iter_parts(conversations: list[Json]) -> Iterator[JsonObject]:
    for conversation in filter(matches_record, conversations):
        for node in conversation["mapping"].values():
            content = as_object(as_object(node).get("message")).get("content")
            yield from as_objects(as_object(content).get("parts"))


def _parse_conversation(record: Record, warn: Warn) -> ParsedFragment:
    raw, prefix = record.value, join_location(record.location, "mapping")
    nodes = {id: as_object(node) for id, node in raw["mapping"].items()}
    leaf_id, messages = as_string(raw.get("current_node")), list[Message]()
    ordered_ids = nodes if leaf_id in nodes else sorted(nodes, key=lambda id: _get_creation_time(nodes[id]))
    for id, mark in iter_nodes({id: as_string(nodes[id].get("parent")) for id in ordered_ids}, leaf_id):
        if message := as_object(nodes[id].get("message")):
            _add_message(messages, message, mark, f"{prefix}.{id}.message", warn)
    if leaf_id not in nodes:
        label_inferred_branch(messages)
    conversation_id = as_string(raw.get("conversation_id") or raw.get("id"))
    transcript = Transcript(NAME, messages, as_string(raw.get("title")) or "")
    transcript.model = next((item.model for item in reversed(messages) if item.model and not item.mark), None)
    transcript.ids = [conversation_id] if conversation_id else []
    transcript.metadata = get_unknown_fields(raw, {"mapping", "title", "current_node"}) or {}
    return ParsedFragment(transcript)


def _get_creation_time(node: JsonObject) -> float:
    time = parse_time(as_object(node.get("message")).get("create_time"))
    return time.timestamp() if time else 0


def _add_message(messages: list[Message], raw: JsonObject, mark: Mark | None, location: str, warn: Warn) -> None:
    author, content = as_object(raw.get("author")), as_object(raw.get("content"))
    metadata = as_object(raw.get("metadata"))
    blocks = parse_content(content, metadata, f"{location}.content", warn)
    message = Message("user", blocks, time=parse_time(raw.get("create_time")), mark=mark)
    if author.get("role") == "tool":
        _add_result(messages, message, as_string(author.get("name")), _has_failed(content, metadata))
        return
    if content.get("content_type") in _CONTEXT_TYPES or author.get("role") == "system":
        message.role, message.mark = "system", mark or "context"
    elif author.get("role") == "assistant":
        _convert_to_response(message, as_string(raw.get("recipient")) or "all", metadata)
    elif metadata.get("is_visually_hidden_from_conversation"):
        message.mark = mark or "context"
    if message.blocks:  # exports contain empty placeholders
        messages.append(message)


def _convert_to_response(message: Message, recipient: str, metadata: JsonObject) -> None:
    message.role, message.model = "model", as_string(metadata.get("model_slug"))
    if recipient != "all":
        text = "\n".join(block.text for block in message.blocks if type(block) is Text)
        call = ToolCall(None, parse_arguments(text), tool=_TOOL_KIND, name=recipient)
        message.blocks = [call, *(block for block in message.blocks if type(block) is not Text)]
    elif (reason := as_object(metadata.get("finish_details")).get("type")) in ("max_tokens", "interrupted"):
        message.finish_reason = "cancelled" if reason == "interrupted" else reason


def _has_failed(content: JsonObject, metadata: JsonObject) -> bool:
    status = as_string(as_object(metadata.get("aggregate_result")).get("status")) or ""
    return content.get("content_type") == "system_error" or status.startswith("failed")


def _add_result(messages: list[Message], message: Message, name: str | None, has_failed: bool) -> None:
    """A tool can answer one call with several messages, which become the parts of one result."""
    previous = messages[-1].blocks[-1] if messages and messages[-1].mark == message.mark else None
    if type(previous) is ToolResult and previous.name == name:
        previous.parts = previous.parts or []
        previous.parts += message.blocks
        previous.is_error = has_failed or previous.is_error
        return
    result = ToolResult(parts=message.blocks, is_error=has_failed or None, tool=_TOOL_KIND, name=name)
    if type(previous) is ToolCall:  # `web` is answered by `web.run`, for example
        result.name = previous.name if (name or "").partition(".")[0] == previous.label.partition(".")[0] else name
    message.role, message.blocks = "tool", [result]
    messages.append(message)


FORMAT = Format(
    NAME,
    "ChatGPT export",
    matches_record,
    build_document_parser(matches_record, _parse_conversation),
    is_self_contained=True,
    decode_archive=decode_archive,
)
