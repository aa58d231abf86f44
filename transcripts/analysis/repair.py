"""Corrects a request, in its provider's own format, with the smallest edits that satisfy the provider's rules."""

from collections.abc import Sequence

from msgspec import Struct

from transcripts.analysis.checks import run_checks
from transcripts.analysis.pairing import pair_calls
from transcripts.analysis.request_rules.editor import RequestEditor, TooManyDefectsError
from transcripts.analysis.request_rules.originals import parse_body
from transcripts.analysis.request_rules.registry import apply_request_rules
from transcripts.content.exchanges import Exchange
from transcripts.content.types import JsonObject
from transcripts.formats.registry import get_format


class Change(Struct, gc=False):
    check: str
    path: str  # a JSON Pointer into the request as it was sent
    description: str


class UnresolvedFinding(Struct, gc=False):
    check: str
    message: str


class Repair(Struct):
    request: JsonObject
    changes: list[Change]
    unresolved: list[UnresolvedFinding]


class UnrepairableRequestError(ValueError):
    """An exchange has no supported request body, or one with too many defects. The message is shown to the user."""


def repair_request(exchanges: Sequence[Exchange], index: int, model: str | None = None) -> Repair:
    """Return a corrected copy of the request of `exchanges[index]`.

    Of the earlier exchanges only `response` is read. `model` is used if the exchange names no model.
    """
    exchange = exchanges[index]
    transcript = parse_body([exchange.request]) if type(exchange.request) is dict else None
    if transcript is None:
        raise UnrepairableRequestError(f"Exchange {index} has no request body for Gemini, OpenAI or Anthropic.")
    editor = RequestEditor(exchanges, index, model)
    try:
        apply_request_rules(editor, get_format(transcript.format).rules)
    except TooManyDefectsError as error:
        raise UnrepairableRequestError(str(error)) from error
    fixed = (defect for defect in editor.defects if defect.is_fixed)
    changes = [Change(defect.check, defect.path, f"{defect.problem} {defect.remedy}") for defect in fixed]
    unresolved = _find_unresolved(editor)
    if exchange.error and not (changes or unresolved):
        unresolved.append(UnresolvedFinding("abnormal-end", f"No known rule explains the error: {exchange.error}"))
    return Repair(editor.body, changes, unresolved)


def _find_unresolved(editor: RequestEditor) -> list[UnresolvedFinding]:
    """Return the defects that were not fixed, and the other errors that the checks find in the corrected request."""
    unfixed = (defect for defect in editor.defects if not defect.is_fixed)
    unresolved = [UnresolvedFinding(defect.check, defect.message) for defect in unfixed]
    if transcript := parse_body([editor.body]):
        reported = {finding.check for finding in unresolved}
        for finding in run_checks(transcript, pair_calls(transcript), editor.model).findings:
            if finding.severity == "error" and finding.check not in reported:
                unresolved.append(UnresolvedFinding(finding.check, finding.message))
    return unresolved
