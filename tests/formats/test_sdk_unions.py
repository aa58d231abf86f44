"""Walks the vendors' SDK types. After an SDK upgrade, a failure here names a type to read or to list as unknown."""

import types
import typing

import pytest
from anthropic.types import beta as anthropic
from google.genai import interactions
from google.genai import types as gemini
from openai.types import chat, responses
from pydantic import BaseModel
from typing_extensions import is_typeddict

from transcripts.content.serialization.values import ignore_warning
from transcripts.content.types import Unknown, walk_blocks
from transcripts.exports.interaction_enums import ENUM_NAMES
from transcripts.formats.anthropic import stop_reasons
from transcripts.formats.common.api_bodies import parse_tool_definitions
from transcripts.formats.common.message_lists import is_message, parse_message_list
from transcripts.formats.google.interactions.messages import InteractionMessageBuilder
from transcripts.formats.google.interactions.status import STATUSES
from transcripts.formats.google.parts import is_part_list, parse_parts
from transcripts.formats.openai.items import is_item

# Shown as JSON on purpose: opaque state, references and protocol records.
UNKNOWN_OPENAI_ITEMS = {"compaction", "compaction_trigger", "item_reference"}
UNKNOWN_OPENAI_ITEMS |= {"mcp_list_tools", "mcp_approval_request", "mcp_approval_response"}
UNKNOWN_ANTHROPIC_BLOCKS = {"fallback", "mcp_tool_listing"}
# Kept in the `extra` of the part's block.
GEMINI_PART_ATTRIBUTES = {"thought", "thought_signature", "media_resolution", "media_processing"}
GEMINI_PART_ATTRIBUTES |= {
    f"{name}_metadata" for name in ("part", "video", "speech", "document", "spreadsheet", "audio", "image")
}
# Optional in the SDKs, although a block has no content without one of them.
PAYLOADS = {
    "input_image": {"file_id": "f"},
    "input_file": {"file_id": "f"},
    "file": {"file": {"file_id": "f"}},
    "computer_call_output": {"output": {"type": "computer_screenshot", "file_id": "f"}},
    "compaction": {"content": "Summary"},
}


def get_members(annotation):
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if hasattr(annotation, "__value__"):
        return get_members(annotation.__value__)
    if origin in (typing.Annotated, typing.Required):
        return get_members(arguments[0])
    if origin is typing.Union:
        return [member for argument in arguments for member in get_members(argument)]
    return [] if annotation is types.NoneType else [annotation]


def get_field_types(model):
    if is_typeddict(model):
        hints = typing.get_type_hints(model, include_extras=True)
        return hints, {name for name, hint in hints.items() if typing.get_origin(hint) is typing.Required}
    model.model_rebuild()
    fields = model.model_fields
    required_names = {name for name, field in fields.items() if field.is_required()}
    return {name: field.annotation for name, field in fields.items()}, required_names


def build_sample(annotation):
    """Return the smallest JSON value of a type: its required fields and its tag."""
    member = get_members(annotation)[0]
    if typing.get_origin(member) is typing.Literal:
        return typing.get_args(member)[0]
    if is_typeddict(member) or (isinstance(member, type) and issubclass(member, BaseModel)):
        hints, required_names = get_field_types(member)
        return {name: build_sample(hint) for name, hint in hints.items() if name in required_names or name == "type"}
    is_object = member is object or typing.get_origin(member) is dict
    return {str: "AAAA", int: 0, float: 0.0, bool: False}.get(member, {} if is_object else [])


def build_samples(*unions):
    samples = [build_sample(member) for union in unions for member in get_members(union)]
    return [sample | PAYLOADS.get(sample["type"], {}) for sample in samples if sample["type"] != "UNKNOWN"]


def get_literals(annotation):
    return {value for member in get_members(annotation) for value in typing.get_args(member)}


def find_unknown_types(samples, parse_sample):
    def is_unknown(sample):
        blocks = walk_blocks(block for message in parse_sample(sample) for block in message.blocks)
        return Unknown in map(type, blocks)

    assert len(samples) > 3
    return {sample["type"] for sample in samples if is_unknown(sample)}


def parse_as_part(part):
    return parse_message_list([{"role": "user", "content": [part]}], "", ignore_warning)


def test_every_openai_item_is_read_or_listed():
    samples = build_samples(responses.ResponseInputItem, responses.ResponseOutputItem)
    assert find_unknown_types(samples, lambda item: parse_message_list([item], "", ignore_warning)) == (
        UNKNOWN_OPENAI_ITEMS
    )
    assert {item["type"] for item in samples if not (is_item(item) or is_message(item))} <= UNKNOWN_OPENAI_ITEMS


def test_every_openai_part_is_read():
    unions = (responses.ResponseInputContent, responses.response_output_message.Content)
    assert find_unknown_types(build_samples(*unions, chat.ChatCompletionContentPartParam), parse_as_part) == set()


def test_every_anthropic_block_is_read_or_listed():
    samples = build_samples(anthropic.BetaContentBlockParam, anthropic.BetaContentBlock)
    assert find_unknown_types(samples, parse_as_part) == UNKNOWN_ANTHROPIC_BLOCKS


def test_every_anthropic_stop_reason_has_a_meaning():
    reasons = get_literals(anthropic.BetaStopReason) - stop_reasons.STATUSES.keys()
    successes = {reason for reason in reasons if not stop_reasons.get_stop_error({"stop_reason": reason})}
    assert successes == {"end_turn", "stop_sequence", "tool_use"}


def test_every_tool_declaration_is_a_named_function_or_a_listed_kind():
    tools = parse_tool_definitions(build_samples(responses.Tool, anthropic.BetaToolUnionParam))
    assert all(tool.name for tool in tools if tool.kind == "function")
    assert {tool.kind for tool in tools} == {
        *("function", "code_execution", "mcp_server_tool", "web_search", "web_fetch", "file_search", "advisor"),
        *("tool_search", "tool_search_tool_bm25", "tool_search_tool_regex", "browser_toolset", "computer_toolset"),
        *("clock", "programmatic_tool_calling", "image_generation"),
    }


def test_every_interactions_step_and_content_is_read():
    def parse_step(step):
        builder = InteractionMessageBuilder("model", ignore_warning)
        builder.add_item(step, "")
        return builder.messages

    contents = [content | {"uri": "u"} for content in build_samples(interactions.Content)]
    assert find_unknown_types(build_samples(interactions.Step) + contents, parse_step) == set()


def test_every_interactions_status_is_known():
    assert get_literals(get_field_types(interactions.Interaction)[0]["status"]) <= STATUSES


@pytest.mark.parametrize(
    ("model", "field"),
    [
        (interactions.CodeExecutionCallArguments, "language"),
        (interactions.URLContextResult, "status"),
        (interactions.GoogleSearchCallStep, "search_type"),
        (interactions.RetrievalCallStep, "retrieval_type"),
        (interactions.ImageContent, "resolution"),
    ],
)
def test_the_export_uses_the_enum_names_of_the_sdk(model, field):
    assert get_literals(get_field_types(model)[0][field]) == set(ENUM_NAMES[field])


@pytest.mark.parametrize("field", sorted(gemini.Part.model_fields.keys() - GEMINI_PART_ATTRIBUTES))
def test_every_gemini_payload_is_read(field):
    (block,) = parse_parts([{field: "a" if field == "text" else {"text": "a"}}], "", ignore_warning)
    assert type(block) is not Unknown


def test_a_dumped_gemini_part_is_detected():
    assert is_part_list([gemini.Part(text="a").model_dump(mode="json")])
