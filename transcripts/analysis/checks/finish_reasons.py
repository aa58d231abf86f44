"""Checks on how the model's responses ended."""

from collections.abc import Iterator

from transcripts.analysis.checks.context import CheckContext, MessageSpan, has_visible_content
from transcripts.analysis.checks.findings import CheckResults, Severity, Violation, format_excerpt, quote_name
from transcripts.analysis.pairing import WAITING_STATUSES
from transcripts.content.types import Message, Request
from transcripts.content.usage import Usage
from transcripts.formats.rules import ApiRules

_TRUNCATED_REASONS = {"max_tokens", "max_output_tokens", "length", "incomplete", "model_context_window_exceeded"}
_FINISHED_REASONS = {"stop", "completed", "end_turn", "stop_sequence", "tool_calls", "tool_use", "function_call"}
_INTERRUPTED_REASONS = {"cancelled", "aborted", "interrupted"}
_UNFINISHED_REASONS = {"", "finish_reason_unspecified", "continuation", "requires_continuation", "pause_turn", "idle"}
_MAX_ERROR_LENGTH = 4000
_FILTER_ADVICE = "The provider's filters stopped it. Reword the request, or review the safety settings."
_ADVICE_BY_REASON = {
    "failed": "Fix the cause and send the request again.",
    "error": "Fix the cause and send the request again.",
    "budget_exceeded": "Raise the budget, or split the task.",
    "malformed_function_call": "The model wrote a call that could not be parsed. Retry, or simplify the tool's schema.",
    "unexpected_tool_call": "The model called a tool that the request did not enable. Declare the tool.",
    "too_many_tool_calls": "The model made too many calls in a row. Split the task.",
    "missing_thought_signature": "Send the model's responses back with their signatures.",
    "schema_enforcement_failed": "The output did not match the required schema. Retry, or simplify the schema.",
    "server_timeout": "The provider stopped the response at its time limit. Retry, or ask for less at a time.",
    "recitation": "The answer repeated a source too closely. Ask for it in the model's own words.",
    **dict.fromkeys(("safety", "image_safety", "blocklist", "prohibited_content", "spii"), _FILTER_ADVICE),
    **dict.fromkeys(("content_filter", "refusal"), _FILTER_ADVICE),
}
_PAIRING_CHECKS = (
    "unanswered-call",
    "orphan-result",
    "extra-result",
    "missing-result",
    "result-mismatch",
    "duplicate-id",
)


def _get_finish_reason(message: Message) -> str:
    return (message.finish_reason or "").lower()


def check_abnormal_ends(context: CheckContext) -> CheckResults:
    transcript = context.transcript
    failures = [span for span in context.responses if _has_response_failed(context, span.message)]
    last_success = _find_last_success(context) if failures else None
    for span in failures:
        error = span.message.error or (transcript.error if span is context.responses[-1] else None)
        text = _describe_failure(span.message.finish_reason, error)
        if last_success and last_success.index > span.index:
            severity: Severity = "note" if last_success.turn == span.turn or context.format.is_agent_run else "warning"
            yield Violation(severity, span.position, f"{text} A later response succeeded.", span.positions)
        else:
            yield Violation("error", span.position, text, span.positions)
    if _has_transcript_failed(context) and not (failures and failures[-1] is context.responses[-1]):
        position = context.spans[-1].position if context.spans else None
        yield Violation("error", position, _describe_failure(transcript.status, transcript.error))


def _has_transcript_failed(context: CheckContext) -> bool:
    status, error = context.transcript.status or "", context.transcript.error
    return status in _ADVICE_BY_REASON or bool(error and status not in _TRUNCATED_REASONS | _INTERRUPTED_REASONS)


def _has_response_failed(context: CheckContext, message: Message) -> bool:
    if not (message.finish_reason or message.error):
        return False
    reason = _get_finish_reason(message)
    if reason in _TRUNCATED_REASONS or reason in _INTERRUPTED_REASONS:
        return False
    if message.error or reason in _ADVICE_BY_REASON:
        return True
    # Gemini keeps adding failure reasons. In other formats an unknown reason is usually a gateway's success value.
    is_gemini = ApiRules.GEMINI_FINISH_REASONS in context.rules
    return is_gemini and reason not in _FINISHED_REASONS | _UNFINISHED_REASONS | WAITING_STATUSES


def _find_last_success(context: CheckContext) -> MessageSpan | None:
    visible = (span for span in reversed(context.responses) if has_visible_content(span.message))
    return next((span for span in visible if not _has_response_failed(context, span.message)), None)


def _describe_failure(reason: str | None, error: str | None) -> str:
    normalized = (reason or "").lower()
    is_abnormal = normalized and normalized not in _FINISHED_REASONS
    summary = f"The response ended with {quote_name(reason)}" if is_abnormal else "The response failed"
    if error:
        summary += f": {format_excerpt(error, _MAX_ERROR_LENGTH)}"
    separator = " " if summary.endswith((".", "…", "!", "?")) else ". "
    return f"{summary}{separator}{_ADVICE_BY_REASON.get(normalized, _ADVICE_BY_REASON['failed'])}"


def check_truncation(context: CheckContext) -> CheckResults:
    request = None
    for span in context.spans:
        message = span.message
        if message.finish_reason and _get_finish_reason(message) in _TRUNCATED_REASONS:
            text = _describe_truncation(message.finish_reason, message.usage, request)
            yield Violation("warning", span.position, text, span.positions)
        request = message.request or request
    last = context.responses[-1] if context.responses else None
    is_reported = last and _get_finish_reason(last.message) in _TRUNCATED_REASONS | _ADVICE_BY_REASON.keys()
    if context.transcript.status == "incomplete" and not is_reported:
        text = _describe_truncation("incomplete", last.message.usage if last else None, request)
        yield Violation("warning", last.position, text, last.positions) if last else Violation("warning", None, text)


def _describe_truncation(reason: str, usage: Usage | None, request: Request | None) -> str:
    summary = f"The response was cut short ({quote_name(reason)})."
    limit = request.max_output_tokens if request else None
    if usage and limit and usage.thought > usage.output and (usage.thought + usage.output) * 100 >= limit * 95:
        cause = f"Thinking used {usage.thought:,} of the {limit:,} output tokens allowed."
        return f"{summary} {cause} Raise the limit, or lower the thinking level."
    return f"{summary} Raise the token limit, or ask for less at a time."


def check_empty_answers(context: CheckContext) -> CheckResults:
    for first, end in _iter_empty_responses(context):
        if _is_finished(context, end):
            yield _build_empty_violation(context, context.get_previous_span(first), end)
    last = context.spans[-1] if context.spans else None
    is_completed = ApiRules.GEMINI_STEPS in context.rules and context.transcript.status == "completed"
    ends_with_prompt = last and last.message.is_prompt and not last.message.request
    if is_completed and last and ends_with_prompt and not _has_transcript_failed(context):
        yield _build_empty_violation(context, None, last)


def _iter_empty_responses(context: CheckContext) -> Iterator[tuple[MessageSpan, MessageSpan]]:
    """Yield the first and last span of each response (possibly several chunks) that has no visible content."""
    first = None
    for span in context.responses:
        if has_visible_content(span.message):
            first = None
            continue
        before, after = context.get_previous_span(span), context.get_next_span(span)
        if not before or before.message.role != "model" or before.message.finish_reason:
            first = span
        if first and (span.message.finish_reason or not after or after.message.role != "model"):
            yield first, span


def _is_finished(context: CheckContext, span: MessageSpan) -> bool:
    after = context.get_next_span(span)
    is_incomplete = context.transcript.status in WAITING_STATUSES | _TRUNCATED_REASONS
    if span.message.error or (not after and (is_incomplete or _has_transcript_failed(context))):
        return False
    if span.message.finish_reason:
        return _get_finish_reason(span.message) in _FINISHED_REASONS - {"tool_use", "tool_calls"}
    if context.format.is_agent_run:  # in a log, a response without a finish reason was interrupted
        return False
    return after.message.is_prompt if after else context.transcript.status == "completed"


def _build_empty_violation(context: CheckContext, before: MessageSpan | None, span: MessageSpan) -> Violation:
    summary = "The model finished without any text, media or call."
    if before and before.message.role == "tool":
        results = before.positions
        related = {*results, *(context.pairing.call_by_result.get(index, index) for index in results)}
        related.update((context.get_previous_span(before) or before).positions)
        for name in _PAIRING_CHECKS:
            if not related.isdisjoint(context.reported_positions[name]):
                message = f"{summary} The likely cause is the `{name}` just before: fix that."
                return Violation("warning", span.position, message)
        if context.pairing.failed_results.keys().isdisjoint(results):
            return Violation("note", span.position, f"{summary} It may have had nothing to add to the tool's result.")
    return Violation("warning", span.position, f"{summary} Retry, or ask for an answer in so many words.")
