"""Every supported format, with its capabilities. If two match a record equally, the earlier row wins."""

from copy import replace

from transcripts.content.nesting import MAX_DEPTH, MAX_EXPORT_DEPTH
from transcripts.content.types import Json, JsonObject
from transcripts.formats import atif, otel, turnview
from transcripts.formats.anthropic import claude_code, messages
from transcripts.formats.base import Format
from transcripts.formats.bedrock import converse
from transcripts.formats.chat_exports import chatgpt, claude_ai
from transcripts.formats.frameworks import ai_sdk, langchain, pydantic_ai
from transcripts.formats.google import adk, ai_studio, gemini_cli, generate_content, interactions
from transcripts.formats.inspect_ai import logs as inspect_logs
from transcripts.formats.openai import chat, codex, responses
from transcripts.formats.rules import ApiRules

_PART_RULES = ApiRules.GEMINI_PARTS | ApiRules.GEMINI_FINISH_REASONS

FORMATS: list[Format] = [
    turnview.FORMAT,
    otel.FORMAT,
    otel.MESSAGES_FORMAT,
    inspect_logs.FORMAT,
    langchain.FORMAT,
    pydantic_ai.FORMAT,
    ai_sdk.FORMAT,
    converse.FORMAT,
    chatgpt.FORMAT,
    claude_ai.FORMAT,
    replace(interactions.FORMAT, rules=ApiRules.GEMINI_STEPS),
    replace(gemini_cli.FORMAT, rules=_PART_RULES),
    replace(adk.FORMAT, rules=_PART_RULES),
    replace(ai_studio.FORMAT, rules=ApiRules.GEMINI_FINISH_REASONS, is_titled_by_file_name=True),
    replace(generate_content.FORMAT, rules=_PART_RULES | ApiRules.GEMINI_CONTENTS),
    replace(atif.FORMAT, is_trajectory=True),
    codex.FORMAT,
    claude_code.FORMAT,
    replace(chat.FORMAT, rules=ApiRules.GEMINI_CHAT | ApiRules.OPENAI_MESSAGES),
    replace(responses.FORMAT, rules=ApiRules.OPENAI_ITEMS),
    replace(messages.FORMAT, rules=ApiRules.ANTHROPIC_MESSAGES),
]
ERROR_BODY_FORMAT = interactions.FORMAT  # for an error body that no format matches


def get_format(name: str) -> Format:
    """Return the row for `name`, or a row with no capabilities: an export can contain any format name."""
    row = next((row for row in FORMATS if row.name == name), None)
    return row or Format(name, name, lambda _: False, lambda *_: ())


def detect_batch_format(envelope: JsonObject) -> Format:
    """Return the format of a failed batch line, which has no payload for `matches_record` to detect."""
    if "custom_id" not in envelope:
        return generate_content.FORMAT
    return messages.FORMAT if "result" in envelope else chat.FORMAT


def get_max_depth(value: Json) -> int:
    """Return the nesting limit for a record. An export adds levels around the data that it contains."""
    return MAX_EXPORT_DEPTH if turnview.matches_record(value) else MAX_DEPTH
