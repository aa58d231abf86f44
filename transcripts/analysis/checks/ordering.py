"""Checks on the order of contents, which generateContent enforces."""

from itertools import pairwise

from transcripts.analysis.checks.context import CallStep, CheckContext
from transcripts.analysis.checks.findings import CheckResults, SkipReason, Violation, quote_name
from transcripts.analysis.checks.signatures import is_signature_required, is_signed
from transcripts.content.types import ToolCall

_BATCH_ADVICE = "Send the model's response back as one content, followed by one content with all the results."


def check_split_batches(context: CheckContext) -> CheckResults:
    follows_signed = False
    for earlier, steps in pairwise(context.steps_by_message):
        previous, step, span = earlier[0], steps[0], steps[0].span
        follows_signed = is_signed(previous.call) or (follows_signed and _has_only_calls(previous))
        follows_signed &= previous.span.turn == span.turn
        if is_signed(step.call) or not context.is_sent(span):
            continue
        if span.index == previous.span.index + 1 and not previous.span.message.finish_reason:
            summary = f"The call to {quote_name(step.call.name)} is in a separate content from the calls made with it."
            results = [position for member in earlier + steps for position in member.link.results]
            yield Violation("error", step.position, f"{summary} {_BATCH_ADVICE}", results)
        elif follows_signed and _has_only_calls(step) and span.first_request and is_signature_required(context, span):
            # Sequential calls that lost a signature look the same, so missing-signature reports the error.
            summary = "Only the first of parallel calls is signed, so this is probably a batch split up by its results."
            yield Violation("note", step.position, f"{summary} {_BATCH_ADVICE}")


def _has_only_calls(step: CallStep) -> bool:
    return all(type(block) is ToolCall for block in step.span.message.blocks)


def check_content_order(context: CheckContext) -> CheckResults:
    if context.function_steps and not context.requests:
        yield SkipReason("The order of contents can be judged only in a request as it was sent.")
    for steps in context.steps_by_message:
        if context.is_sent(steps[0].span):
            yield from _check_call_order(context, steps[0])
            yield from _check_result_order(context, steps)


def _check_call_order(context: CheckContext, step: CallStep) -> CheckResults:
    before = context.get_previous_span(step.span)
    if step.span.message.role != "model":
        summary = f"The call to {quote_name(step.call.name)} is not in a model content."
        yield Violation("error", step.position, f"{summary} Give its content the role `model`.")
    elif not before or (before.message.role == "system" and not before.index):
        if not (context.is_continuation or context.transcript.is_fragment):
            summary = f"The request opens with a call to {quote_name(step.call.name)}."
            yield Violation("error", step.position, f"{summary} When trimming history, cut just before a user message.")
    elif before.message.role == "model" and not before.message.finish_reason:
        summary = f"The call to {quote_name(step.call.name)} follows another model content, not a user message"
        yield Violation("error", step.position, f"{summary} or a result. Merge the two contents.")


def _check_result_order(context: CheckContext, steps: list[CallStep]) -> CheckResults:
    answered = [step for step in steps if step.link.results]
    if not answered:
        return
    position = min(step.link.results[0] for step in answered)
    span = context.block_spans[position]
    if span and context.is_sent(span) and span.index != steps[0].span.index + 1:
        summary = f"The result of {quote_name(answered[0].call.name)} is not in the content right after its call."
        yield Violation("error", position, f"{summary} Move it there.", [step.position for step in answered])
