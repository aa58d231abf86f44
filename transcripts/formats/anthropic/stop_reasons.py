"""What Anthropic's stop reasons say about a response."""

from transcripts.content.types import JsonObject
from transcripts.formats.common.fields import as_object, as_string

STATUSES = {
    "max_tokens": "incomplete",
    "model_context_window_exceeded": "incomplete",
    "pause_turn": "in_progress",
    "compaction": "in_progress",
}
_ERRORS: dict[str | None, str] = {
    "refusal": "The model refused the request.",
    "schema_enforcement_failed": "The output did not match the schema of the output format or of a strict tool.",
    "server_timeout": "The server timed out before the response was complete.",
}


def get_stop_error(response: JsonObject) -> str | None:
    """Return the error message if the `stop_reason` of `response` is a failure."""
    error = _ERRORS.get(as_string(response.get("stop_reason")))
    return error and (as_string(as_object(response.get("stop_details")).get("explanation")) or error)
