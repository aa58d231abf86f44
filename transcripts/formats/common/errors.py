"""Formats the error objects of every API as text."""

from transcripts.content.text import format_json
from transcripts.content.types import Json
from transcripts.formats.common.fields import as_object, as_string


def format_api_error(error: Json) -> str | None:
    """Return the message and code of `error`, unwrapping any nested `error` keys."""
    while as_object(error).get("error") and "message" not in error:
        error = error["error"]
    if not error or type(error) is str:
        return error or None
    if not (message := as_string(as_object(error).get("message"))):
        return format_json(error)
    code = as_string(error.get("status")) or error.get("code") or error.get("type")
    return f"{message} ({code})" if type(code) in (str, int) else message
