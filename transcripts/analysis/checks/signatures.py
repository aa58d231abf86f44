"""Checks on Gemini's thought signatures. A well-formed signature cannot be verified offline."""

import re
from base64 import b64encode
from collections.abc import Iterator

from transcripts.analysis.checks.context import CallStep, CheckContext, MessageSpan
from transcripts.analysis.checks.findings import CheckResults, Severity, SkipReason, Violation, format_count, quote_name
from transcripts.analysis.request_rules.signatures import SKIP_SIGNATURE, requires_signatures
from transcripts.content.types import BaseBlock, Block, Thought, ToolCall, ToolResult, Unknown
from transcripts.formats.rules import ApiRules

_BASE64 = re.compile(r"([A-Za-z0-9+/_-]*+)={0,2}")
_PLACEHOLDERS = frozenset(
    variant.rstrip("=")
    for value in (SKIP_SIGNATURE, "context_engineering_is_the_way_to_go")
    for variant in (value, b64encode(value.encode()).decode())
)
_SIGNATURE_KEYS = ("thoughtSignature", "thought_signature")
_RESEND_ADVICE = "Send the model's response back exactly as it came, signatures included."


def is_signed(block: Block) -> bool:
    return isinstance(block, BaseBlock) and bool(block.signature)


def is_signature_required(context: CheckContext, span: MessageSpan) -> bool:
    return requires_signatures(context.get_model_name(span))


def check_missing_signatures(context: CheckContext) -> CheckResults:
    yield from _check_dropped_signatures(context)
    context.totals.has_signatures = context.totals.has_signatures or any(map(is_signed, context.blocks))
    is_interaction = ApiRules.GEMINI_STEPS in context.rules
    unsigned = list((_iter_unsigned_interaction_calls if is_interaction else _iter_unsigned_first_calls)(context))
    if any(context.get_gemini_version(step.span) is None for step in unsigned):
        yield SkipReason("The file does not say which version of Gemini it is for.")
    unsigned = [step for step in unsigned if is_signature_required(context, step.span)]
    if unsigned and not context.requests and not context.totals.has_signatures:
        message = "This file keeps no thought signatures, so its last turn would fail if replayed to Gemini 3."
        yield Violation("note", unsigned[0].position, message)
    else:
        yield from (_build_unsigned_violation(context, step) for step in unsigned)


def _iter_unsigned_first_calls(context: CheckContext) -> Iterator[CallStep]:
    """Yield each unsigned first call that was sent in its turn, or would be if the history were replayed."""
    for step in (steps[0] for steps in context.steps_by_message):
        span, before = step.span, context.get_previous_span(step.span)
        if step.call.signature or span.message.role != "model":
            continue
        if ApiRules.GEMINI_CHAT in context.rules and _is_signed_by_gateway(step):
            continue
        is_chunk = before and before.message.role == "model"
        if span.first_request or (not context.requests and not is_chunk and span.turn == context.spans[-1].turn):
            yield step


def _is_signed_by_gateway(step: CallStep) -> bool:
    """Gateways carry the signature in the reasoning, in the call's id, or in a field of their own."""
    call, message = step.call, step.span.message
    has_field = "provider_specific_fields" in (call.extra or {}) | (message.extra or {})
    return has_field or any(map(is_signed, message.blocks)) or "__thought__" in (call.id or "")


def _iter_unsigned_interaction_calls(context: CheckContext) -> Iterator[CallStep]:
    for step in context.function_steps:
        request = step.span.first_request
        if request and request.stateless and not step.call.signature and _is_missing_signed_thought(context, step):
            yield step


def _is_missing_signed_thought(context: CheckContext, step: CallStep) -> bool:
    for position in range(step.position - 1, -1, -1):
        block, span = context.blocks[position], context.block_spans[position]
        if type(block) is ToolCall and not block.is_builtin:
            return False  # the batch began earlier, and is checked at its first call
        if not span or span.message.role != "model" or (type(block) is ToolResult and not block.is_builtin):
            break
        if type(block) is Thought and block.signature:
            return False
    return True


def _build_unsigned_violation(context: CheckContext, step: CallStep) -> Violation:
    is_error = bool(step.span.first_request)
    if ApiRules.GEMINI_STEPS in context.rules:
        is_error, detail = False, ", on itself or on a thought before it, so Gemini 3 may refuse the request."
    elif ApiRules.GEMINI_CHAT in context.rules:
        # A gateway may add its own signatures, so this is an error only if other calls use Google's field.
        is_error &= context.has_signed_calls
        detail = " under `extra_content.google`, which Gemini 3 requires in the current turn."
    elif is_error:
        detail = ", which Gemini 3 requires in the current turn."
    else:
        detail = ", so this history would fail if replayed to Gemini 3."
    message = f"The call to {quote_name(step.call.name)} has no thought signature{detail} {_RESEND_ADVICE}"
    return Violation("error" if is_error else "warning", step.position, message)


def _check_dropped_signatures(context: CheckContext) -> Iterator[Violation]:
    is_interaction = ApiRules.GEMINI_STEPS in context.rules
    first_calls = () if is_interaction else {steps[0].position for steps in context.steps_by_message}
    seen: set[int] = set()
    for end, request in context.requests:
        for position, span in _iter_unseen_positions(context, request.dropped_signatures, seen):
            severity: Severity = "note"
            if span.turn == end.turn and is_signature_required(context, span):
                severity = "error" if position in first_calls else "warning"
            message = f"The model signed this block, but a later request left the signature out. {_RESEND_ADVICE}"
            yield Violation(severity, position, message)


def _iter_unseen_positions(
    context: CheckContext, positions: list[int], seen: set[int]
) -> Iterator[tuple[int, MessageSpan]]:
    """Yield the `positions` in unmarked messages that are not in `seen`, and add them to `seen`."""
    for position in positions:
        if position not in seen and 0 <= position < len(context.blocks) and (span := context.block_spans[position]):
            seen.add(position)
            yield position, span


def check_damaged_signatures(context: CheckContext) -> CheckResults:
    seen: set[int] = set()
    for _, request in context.requests:
        for position, _span in _iter_unseen_positions(context, request.changed_signatures, seen):
            message = f"A later request resent this block with another signature. {_RESEND_ADVICE}"
            yield Violation("warning", position, message)
    for step in context.function_steps:
        if (details := step.call.details) and not step.call.signature and any(map(details.get, _SIGNATURE_KEYS)):
            message = "The signature is inside the call object, where Gemini ignores it. Put it beside `functionCall`."
            yield Violation("warning", step.position, message)
    yield from (violation for violation in _check_malformed_signatures(context) if violation.position not in seen)


def _check_malformed_signatures(context: CheckContext) -> Iterator[Violation]:
    placeholders, shortened = [], []
    for position, block in enumerate(context.blocks):
        span = context.block_spans[position]
        if not span or isinstance(block, Unknown) or not (signature := block.signature):
            continue
        if signature.rstrip("=") in _PLACEHOLDERS:
            placeholders.append(position)
        elif span.message.role == "user" and type(block) is not ToolResult:
            message = f"This signature is on a user's part, but only the model signs. {_RESEND_ADVICE}"
            yield Violation("warning", position, message)
        elif _is_base64(signature) or "redacted" in signature.lower():
            continue
        elif ".." in signature or "…" in signature:
            shortened.append(position)
        else:
            message = f"This signature is not base64, so it was cut or re-encoded. {_RESEND_ADVICE}"
            yield Violation("warning", position, message)
    if placeholders:
        summary = f"A placeholder stands in for {format_count(len(placeholders), 'signature')}."
        yield Violation("note", placeholders[0], f"{summary} Gemini accepts it, but loses its earlier reasoning.")
    if shortened:
        summary = f"The file shortens {format_count(len(shortened), 'signature')} with an ellipsis"
        yield Violation("note", shortened[0], f"{summary}, so it would fail if replayed.")


def _is_base64(text: str) -> bool:
    match = _BASE64.fullmatch(text)
    return match is not None and match.end(1) % 4 != 1
