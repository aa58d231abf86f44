"""Checks that every call has one result, and every result one call."""

from transcripts.analysis.checks.context import CallStep, CheckContext
from transcripts.analysis.checks.findings import CheckResults, SkipReason, Violation, format_count, quote_name
from transcripts.analysis.pairing import has_only_responses, is_progress_update
from transcripts.content.types import ToolResult, Unknown
from transcripts.formats.common.typed_parts import get_type_name
from transcripts.formats.rules import ApiRules

_LONG_RUNNING_KEYS = ("longRunningToolIds", "long_running_tool_ids")


def check_unanswered_calls(context: CheckContext) -> CheckResults:
    for step in context.function_steps:
        span = context.block_spans[step.link.results[0]] if step.link.results else None
        if span and span.turn > step.span.turn:
            message = f"The result of {quote_name(step.call.name)} came only in a later turn."
            yield Violation("note", step.position, message)
    if has_only_responses(context.transcript) and len(context.responses) > 1 and context.function_steps:
        reason = "The file has the model's responses but no tool results, which are sent in requests."
        yield SkipReason(reason)
        yield Violation("note", context.function_steps[0].position, f"{reason} Log the requests too.")
    elif context.omits_results and not all(step.link.results for step in context.function_steps):
        yield SkipReason("The file is a fragment that leaves results out.")
    if context.omits_results or "unanswered" not in {step.link.status for step in context.function_steps}:
        return
    for batch in context.steps_by_batch:
        if steps := _filter_unanswered(batch):
            yield _build_unanswered_violation(context, steps)


def _filter_unanswered(steps: list[CallStep]) -> list[CallStep]:
    return [step for step in steps if step.link.status == "unanswered" and not step.call.child_id]


def _build_unanswered_violation(context: CheckContext, steps: list[CallStep]) -> Violation:
    first, others = steps[0], [step.position for step in steps[1:]]
    summary = f"The call to {quote_name(first.call.name)} has no result"
    if others:
        summary += f" (like {format_count(len(others), 'other call')} in its batch)"
    if any(map((first.span.message.extra or {}).get, _LONG_RUNNING_KEYS)):
        return Violation("note", first.position, f"{summary} yet. It is a long-running tool.")
    if context.format.is_agent_run and first.span.index in context.interrupted_indexes:
        return Violation("note", first.position, f"{summary}: the run was interrupted here.")
    advice = "Send a result for every call, even one that failed or was cancelled, before anything else."
    return Violation("error", first.position, f"{summary}, yet the conversation went on. {advice}", others)


def check_orphan_results(context: CheckContext) -> CheckResults:
    paired = context.pairing.call_by_result
    orphans = [index for index, block in enumerate(context.blocks) if type(block) is ToolResult and index not in paired]
    if not orphans:
        return
    open_calls = _find_open_calls(context)
    first_response = context.responses[0].start if context.responses else len(context.blocks)
    first_reference = _find_first_reference(context)
    for position in orphans:
        result, span = context.get_result(position), context.block_spans[position]
        if not span or (context.format.is_trajectory and not result.call_id):  # an observation needs no call
            continue
        if (
            context.omits_results
            or (context.is_continuation and position <= first_response)
            or position > first_reference
        ):
            yield SkipReason("Some results answer calls in earlier history that is not part of this transcript.")
        else:
            candidates = None if result.is_builtin else open_calls.get(span.index)
            yield _build_orphan_violation(position, result, candidates.pop() if candidates else None)


def _find_first_reference(context: CheckContext) -> int:
    """Return the position of the first `item_reference`, which can name a call that the server stores."""
    references = (
        position
        for position, block in enumerate(context.blocks)
        if type(block) is Unknown and get_type_name(block.raw) == "item_reference"
    )
    return next(references, len(context.blocks))


def _find_open_calls(context: CheckContext) -> dict[int, list[CallStep]]:
    """Map each span index to the calls without results in the latest message with calls, in reverse order."""
    by_message = {steps[0].span.index: steps for steps in context.steps_by_message}
    open_calls: dict[int, list[CallStep]] = {}
    for span in context.spans:
        if steps := by_message.get(span.index):
            open_calls[span.index] = [step for step in reversed(steps) if not step.link.results]
        elif span.message.role != "model" and not span.message.is_prompt:
            open_calls[span.index] = open_calls.get(span.index - 1, [])
    return open_calls


def _build_orphan_violation(position: int, result: ToolResult, candidate: CallStep | None) -> Violation:
    key = f"the id {quote_name(result.call_id)}" if result.call_id else f"this result of {quote_name(result.label)}"
    summary = f"No earlier call matches {key}."
    if result.is_builtin:
        cause = "The provider ran this tool, so the file was probably cut or edited."
        return Violation("warning", position, f"{summary} {cause}")
    if candidate and candidate.position < position:
        name = quote_name(candidate.call.name)
        advice = f"If it answers {name}, which has no result, copy that call's id and name exactly."
        return Violation("error", position, f"{summary} {advice}", [candidate.position])
    return Violation("error", position, f"{summary} Keep the call in the history, or drop its result with it.")


def check_extra_results(context: CheckContext) -> CheckResults:
    tools = context.transcript.tools
    non_blocking = {tool.name for tool in tools if (tool.extra or {}).get("behavior") == "NON_BLOCKING"}
    for step in context.function_steps:
        # Agents log progress and requests for approval as results.
        if len(step.link.results) > 1 and not context.format.is_agent_run and step.call.name not in non_blocking:
            unmarked = [position for position in step.link.results if context.block_spans[position]]
            final = [position for position in unmarked if not is_progress_update(context.get_result(position))]
            if len(final) > 1:
                message = f"The call to {quote_name(step.call.name)} has {len(final)} results. Send exactly one."
                yield Violation("error", final[1], message)


def check_missing_results(context: CheckContext) -> CheckResults:
    """Check that the next content has a response for every call of a batch, as generateContent requires."""
    if context.omits_results:
        return
    for steps in context.steps_by_message:
        if len(steps) == 1 or not (reply := context.get_next_span(steps[0].span)):
            continue
        is_last = reply is context.spans[-1]  # a saved history ends here, so no later content has the rest
        absent = [step for step in steps if not step.link.results] if is_last else _filter_unanswered(steps)
        late = [step for step in steps if step.link.results and context.block_spans[step.link.results[0]] is not reply]
        count = sum(type(block) is ToolResult for block in reply.message.blocks)
        if 0 < count < len(steps) and (missing := late + absent):
            caveat = "" if context.is_sent(reply) else "This would fail if replayed. "
            message = (
                f"The model made {len(steps)} calls, but the next content has {format_count(count, 'response')}: "
                f"{quote_name(missing[0].call.name)} has none there. {caveat}"
                "Put one response for each call in a single content."
            )
            yield Violation("error", reply.start, message, [step.position for step in missing])


def check_result_mismatches(context: CheckContext) -> CheckResults:
    is_gemini = context.rules & (ApiRules.GEMINI_STEPS | ApiRules.GEMINI_CONTENTS)
    for step in context.function_steps:
        call = step.call
        for position in step.link.results:
            result, name = context.get_result(position), call.name
            if result.name != name and result.name and name:
                summary = f"This result is named {quote_name(result.name)}, but it answers a call to {quote_name(name)}"
                yield Violation("error", position, f"{summary}. Give it the call's name.")
            elif not result.call_id and call.id and not context.format.is_agent_run:
                summary = f"The result of {quote_name(name)} omits its call's id."
                message = f"{summary} Send {quote_name(call.id)} back with it."
                is_optional = is_gemini and (context.get_gemini_version(step.span) or 0) < 3
                yield Violation("warning" if is_optional else "error", position, message)


def check_duplicate_ids(context: CheckContext) -> CheckResults:
    if len({step.call.id for step in context.function_steps}) == len(context.function_steps):
        return
    latest: dict[tuple[str, str | None], CallStep] = {}
    reused = []
    for step in context.function_steps:
        if not (id := step.call.id):
            continue
        key = id, step.span.message.author
        earlier, latest[key] = latest.get(key), step
        if earlier and _is_open(earlier, step):
            summary = f"The id {quote_name(id)} already belongs to a call to {quote_name(earlier.call.name)}"
            message = f"{summary} that is still open, so their results cannot be told apart. Give each call its own id."
            yield Violation("error", step.position, message, [earlier.position, *step.link.results])
        elif earlier:
            reused.append(step)
    if reused:
        count = format_count(len(reused), "call")
        summary = f"Ids are reused by {count}, starting with {quote_name(reused[0].call.id)} here."
        yield Violation("note", reused[0].position, f"{summary} Each result is paired with the nearest open call.")


def _is_open(earlier: CallStep, step: CallStep) -> bool:
    results = earlier.link.results
    return results[0] > step.position if results else earlier.link.batch == step.link.batch
