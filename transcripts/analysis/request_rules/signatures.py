"""Supplies the thought signature that Gemini 3 requires on the first call of each batch in the current turn."""

import re

from transcripts.analysis.request_rules.calls import RawCall
from transcripts.analysis.request_rules.editor import RequestEditor

SKIP_SIGNATURE = "skip_thought_signature_validator"

_GEMINI_VERSION = re.compile(r"gemini-(\d{1,2})\b")


def parse_gemini_version(model: str) -> int | None:
    """Return the major version: 0 for a non-Gemini `model`, None if its name does not specify one."""
    if match := _GEMINI_VERSION.search(model):
        return int(match[1])
    return None if not model or "gemini" in model else 0


def requires_signatures(model: str) -> bool:
    return (parse_gemini_version(model) or 0) >= 3 and "pro-image" not in model


def supply_signature(editor: RequestEditor, call: RawCall, path: str, original: str | None) -> str | None:
    """Report that `call` is unsigned and return `original` or the placeholder, or None if it needs no signature."""
    if original:
        remedy = "Restore it from the response that had it."
    elif requires_signatures(editor.model) or "signature" in editor.error.lower():
        remedy = (
            f"No earlier response is known to have it, so send Google's placeholder `{SKIP_SIGNATURE}`. "
            "The model loses its earlier reasoning."
        )
    else:
        return None
    problem = f"The call to {call.label} has no thought signature."
    editor.report("missing-signature", path, problem, remedy, call_id=call.sent_id)
    return original or SKIP_SIGNATURE
