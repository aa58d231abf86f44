"""Checks of calls against the declared tools."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cache

lazy from rapidfuzz import fuzz, process

from transcripts.analysis.checks.context import CallStep, CheckContext
from transcripts.analysis.checks.findings import (
    MAX_FINDINGS_PER_CHECK,
    CheckResults,
    Severity,
    SkipReason,
    Violation,
    quote_name,
)
from transcripts.analysis.checks.schemas import ArgumentSchema
from transcripts.content.types import Json, Request, ToolCall
from transcripts.formats.common.fields import parse_arguments

_OBJECT_PREFIX = re.compile(r"""\s*+\{\s*+["'}]""")
_NO_TOOLS_REASON = "The file does not declare its tools."
# Tools of these kinds provide functions that the request does not list.
_DYNAMIC_TOOL_KINDS = ("computer", "tool_search", "namespace", "toolset")


def check_unknown_tools(context: CheckContext) -> CheckResults:
    tools = context.transcript.tools
    if not context.function_steps:
        return
    has_dynamic_tools = any(kind in tool.kind for tool in tools for kind in _DYNAMIC_TOOL_KINDS)
    if has_dynamic_tools or any(request.is_agent for _, request in context.requests):
        yield SkipReason("An agent or a built-in tool brings functions that the file does not list.")
    elif context.requests:
        yield from _check_request_tools(context)
    elif declared := {tool.name for tool in tools if tool.name}:
        yield from _check_undeclared_calls(context.function_steps, declared, "error")
    else:
        yield SkipReason(_NO_TOOLS_REASON)


def _check_request_tools(context: CheckContext) -> CheckResults:
    tools = context.transcript.tools
    persistent = (tool for tool in tools if tool.kind != "function" or (tool.extra or {}).get("addedInHistory"))
    persistent_names = {tool.name for tool in persistent if tool.name}
    for request, steps, is_reply in _iter_calls_by_request(context):
        if request.tool_names is None:
            yield SkipReason("Some requests do not declare their tools." if tools else _NO_TOOLS_REASON)
            continue
        declared = persistent_names.union(request.tool_names)
        # A call in the history may have been made when other tools were declared.
        yield from _check_undeclared_calls(steps, declared, "error" if is_reply else "warning")
        if is_reply and request.allowed_tools:
            forbidden = declared.difference(request.allowed_tools)
            yield from (_build_forbidden_violation(step) for step in steps if step.call.name in forbidden)


def _iter_calls_by_request(context: CheckContext) -> Iterator[tuple[Request, list[CallStep], bool]]:
    """Yield (request, steps, is_reply): first the new calls of the request's own turn, then the calls in its reply."""
    steps_by_span = {steps[0].span.index: steps for steps in context.steps_by_message}
    start = 0
    for end, request in context.requests:
        history = [span for span in context.spans[start : end.index + 1] if span.turn == end.turn]
        if steps := [step for span in history for step in steps_by_span.get(span.index, ())]:
            yield request, steps, False
        steps, start, span = [], end.index + 1, context.get_next_span(end)
        while span and span.message.role == "model" and not span.message.request:
            steps += steps_by_span.get(span.index, ())
            start, span = span.index + 1, context.get_next_span(span)
        if steps:
            yield request, steps, True


def _check_undeclared_calls(steps: list[CallStep], declared: Collection[str], severity: Severity) -> CheckResults:
    by_name: defaultdict[str, list[int]] = defaultdict(list)
    for step in steps:
        if step.call.name and step.call.name not in declared and not _is_mcp(step.call):
            by_name[step.call.name].append(step.position)
    for index, (name, positions) in enumerate(by_name.items()):
        count_text = f" {len(positions):,} times" if len(positions) > 1 else ""
        summary = f"The model called {quote_name(name)}{count_text}, but no such tool is declared."
        nearest = _find_nearest_name(name, declared) if index <= MAX_FINDINGS_PER_CHECK else None
        advice = f"The nearest is {quote_name(nearest)}. " if nearest else ""
        message = f"{summary} {advice}Declare it, or answer with an error that lists the real tools."
        yield Violation(severity, positions[0], message, positions)


def _is_mcp(call: ToolCall) -> bool:
    return bool(call.server) or (call.name or "").startswith("mcp_")


def _find_nearest_name(name: str, declared: Collection[str]) -> str | None:
    match = process.extractOne(name[:100], sorted(declared), scorer=fuzz.ratio, score_cutoff=60)
    return match[0] if match else None


def _build_forbidden_violation(step: CallStep) -> Violation:
    summary = f"The model called {quote_name(step.call.name)}, which is outside the request's allowed tools."
    return Violation("error", step.position, f"{summary} Allow it, or answer with an error instead of running it.")


def check_argument_syntax(context: CheckContext) -> CheckResults:
    """Report text that starts as a JSON object but is not one. Other text is the input of a free-form tool."""
    free_form = {tool.name for tool in context.transcript.tools if "format" in (tool.extra or {})}
    for step in context.function_steps:
        text = step.call.arguments
        if type(text) is not str or step.call.name in free_form or _is_streaming(context, step):
            continue
        if _OBJECT_PREFIX.match(text) and type(parse_arguments(text)) is str:
            summary = f"The arguments of {quote_name(step.call.name)} are not valid JSON."
            advice = "Answer with this error so that the model can correct it."
            if "}{" in text:
                advice = "They look like several calls joined together: accumulate streamed deltas by their `index`."
            yield Violation("error", step.position, f"{summary} {advice}")


def _is_streaming(context: CheckContext, step: CallStep) -> bool:
    return context.transcript.status == "in_progress" and any(span is step.span for span in context.responses[-1:])


def check_arguments(context: CheckContext) -> CheckResults:
    declared: defaultdict[str | None, list[Json]] = defaultdict(list)
    for tool in context.transcript.tools:
        if tool.kind == "function" and tool.name and tool.parameters is not None:
            declared[tool.name].append(tool.parameters)

    @cache
    def get_schemas(name: str | None) -> list[ArgumentSchema | None]:
        return [ArgumentSchema.from_parameters(parameters) for parameters in declared.get(name, ())]

    if context.function_steps and not declared:
        yield SkipReason("The file gives no schemas for its tools.")
        return
    for step in context.function_steps:
        if not _is_streaming(context, step) and (versions := get_schemas(step.call.name)):
            # A redeclared tool may have changed, so accept arguments valid under its latest or its first schema.
            outcome = _validate_arguments(step, versions[-1])
            if outcome and (len(versions) == 1 or _validate_arguments(step, versions[0])):
                yield outcome


def _validate_arguments(step: CallStep, schema: ArgumentSchema | None) -> Violation | SkipReason | None:
    name, arguments = step.call.name, step.call.arguments
    if schema is None:
        return SkipReason(f"The schema of {quote_name(name)} is not one that can be checked.")
    if arguments is None or arguments == "":
        arguments = {}
    if error := schema.find_error(arguments):
        advice = "Answer with this error so that the model can correct it, or describe the parameter better."
        return Violation("error", step.position, f"In the call to {quote_name(name)}, {error}. {advice}")
    if key := schema.find_undeclared_key(arguments):
        message = f"The call to {quote_name(name)} passes {quote_name(key)}, which is not declared."
        return Violation("note", step.position, message)
    return None


def check_resent_settings(context: CheckContext) -> CheckResults:
    if context.requests and not context.requests[0][1].stateless:
        yield SkipReason("The request that this one continues is not part of the transcript.")
    had_tools = had_system = False
    turn = 0
    for span, request in context.requests:
        has_tools, is_new_turn, turn = request.tool_names is not None, span.turn > turn, span.turn
        if is_new_turn and not request.stateless and not request.is_agent:
            losses = {"tools": had_tools and not has_tools, "system instruction": had_system and not request.has_system}
            if lost := " and ".join(setting for setting, is_lost in losses.items() if is_lost):
                summary = f"This request lacks the {lost} that the one before it had."
                advice = "Settings are not inherited: send them with each request."
                yield Violation("note", span.position, f"{summary} {advice}")
        had_tools = has_tools or (had_tools and not is_new_turn)
        had_system = request.has_system or (had_system and not is_new_turn)
