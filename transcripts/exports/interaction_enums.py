"""Converts enum values to the names in the `google-genai` SDK's Interactions types."""

from transcripts.content.types import JsonObject
from transcripts.media import mime_types

# Longer names come first, because a name is matched as a suffix of another dialect's.
ENUM_NAMES = {
    "language": ("python", "bash"),
    "status": ("success", "error", "paywall", "unsafe"),
    "search_type": ("enterprise_web_search", "web_search", "image_search"),
    "retrieval_type": ("vertex_ai_search", "rag_store", "exa_ai_search", "parallel_ai_search"),
    "resolution": ("ultra_high", "high", "medium", "low"),
}
_MIME_ALIASES = {"image/jpg": "image/jpeg", "audio/x-wav": "audio/wav", "audio/pcm": "audio/l16"}


def normalize_enum_fields(fields: JsonObject) -> JsonObject:
    """Return `fields` with values such as `RETRIEVAL_TYPE_RAG_STORE` renamed, and without those that have no name."""
    normalized = dict(fields)
    for key in ENUM_NAMES.keys() & fields.keys():
        value = f"_{fields[key]}".lower()
        if name := next((name for name in ENUM_NAMES[key] if value.endswith(f"_{name}")), None):
            normalized[key] = name
        else:
            del normalized[key]
    return normalized


def convert_mime_type(mime_type: str) -> str:
    """Return `mime_type` without parameters. An audio block has fields for its rate and channels."""
    normalized = mime_types.normalize_mime_type(mime_type)
    return _MIME_ALIASES.get(normalized, normalized)
