"""Checks for repeated calls and repeated tool errors."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import attrgetter, eq

from transcripts.analysis.checks.context import CallStep, CheckContext
from transcripts.analysis.checks.findings import CheckResults, FailureGroup, Violation, format_excerpt, quote_name
from transcripts.analysis.failure_patterns import PATTERN_LENGTH, get_failure_pattern
from transcripts.content.types import Text

MAX_CYCLE_LENGTH = 5
MIN_REPETITIONS = 3
MIN_CONSECUTIVE_FAILURES = 3
ARGUMENT_CAUSES = ("abnormal-end", "truncated", "unknown-tool", "bad-arguments")

_ACKNOWLEDGEMENT = re.compile(
    r"(?:(?<!no )(?<!without )(?:error|issue|problem)|fail|unable|unfortunately|sorry|apolog|can(?:no|['’])t"
    r"|could(?: no|n['’])t|insufficient|unavailable"
    r"|n[o'’]t (?:\w+ )?(?:able|available|enough|found|sufficient|possible))",
    re.IGNORECASE,
)


def check_loops(context: CheckContext) -> CheckResults:
    steps = context.steps
    arguments = [step.call.arguments for step in steps]
    reported = bytearray(len(steps))
    for length in range(1, MAX_CYCLE_LENGTH + 1):
        # Comparing arguments first is cheap, and eliminates nearly all candidates.
        for start, end in _iter_cycle_ranges(map(eq, arguments, arguments[length:], strict=False), length):
            if reported.count(0, start, end) < length:
                continue
            repeats = (_is_repeat(context, steps[index], steps[index + length]) for index in range(start, end - length))
            for first, last in _iter_cycle_ranges(repeats, length, start):
                if reported.count(0, first, last) >= length:
                    reported[first:last] = b"\1" * (last - first)
                    yield _build_loop_violation(steps[first:last], length)


def _iter_cycle_ranges(repeats: Iterable[bool], length: int, offset: int = 0) -> Iterator[tuple[int, int]]:
    """Yield ranges of at least `MIN_REPETITIONS` cycles. `repeats[i]` is whether call i recurs at i + `length`."""
    for match in re.finditer(b"\1{%d,}" % (length * (MIN_REPETITIONS - 1)), bytes(repeats)):
        yield offset + match.start(), offset + match.end() + length


def _is_repeat(context: CheckContext, step: CallStep, later: CallStep) -> bool:
    """Given equal arguments, return whether `later` repeats `step` and its result in another batch of the same turn."""
    if step.call.name != later.call.name or step.call.tool != later.call.tool or step.span.turn != later.span.turn:
        return False
    if step.link.batch == later.link.batch or not (step.link.results and later.link.results):
        return False
    result, later_result = context.get_result(step.link.results[-1]), context.get_result(later.link.results[-1])
    is_recorded = result.value is not None or result.parts is not None
    return is_recorded and result.value == later_result.value and result.parts == later_result.parts


def _build_loop_violation(steps: list[CallStep], length: int) -> Violation:
    names = ", then ".join(quote_name(step.call.label) for step in steps[:length])
    summary = f"The model called {names} {len(steps) // length:,} times over, with the same arguments and results."
    advice = "Make the result say what to do next, or cap repeated calls in the client."
    return Violation("warning", steps[0].position, f"{summary} {advice}", [step.position for step in steps])


def check_tool_errors(context: CheckContext) -> CheckResults:
    error_turns = {step.span.turn for step in context.steps if step.link.status == "error"}
    if not error_turns:
        return
    last_responses = {span.turn: span for span in context.responses}
    for turn, group in groupby(context.steps, attrgetter("span.turn")):
        if turn not in error_turns:
            continue
        steps = list(group)
        last, response = steps[-1], last_responses.get(turn)
        end = response.start + len(response.message.blocks) if response else 0
        # In a log, errors that never reached the model are calls that the user canceled.
        sequences = list(_iter_failure_sequences(steps))
        if context.format.is_agent_run:
            sequences = [failures for failures in sequences if failures[-1].link.results[-1] < end]
        yield from map(_build_failure_violation, sequences)
        is_reported = sequences and sequences[-1][-1] is last
        if last.link.status == "error" and not is_reported and (answer := _get_text_after_result(context, last, end)):
            summary = (
                f"The last call, to {quote_name(last.call.label)}, {_describe_failure(last.link.is_failure_inferred)}"
            )
            if _ACKNOWLEDGEMENT.search(answer):
                yield Violation("note", last.position, f"{summary}, and the model's answer appears to say so.")
            else:
                advice = "Check that the answer does not claim it worked."
                yield Violation("warning", last.position, f"{summary} and the model answered anyway. {advice}")


def _is_failure_inferred(steps: list[CallStep]) -> bool:
    return any(step.link.is_failure_inferred for step in steps)


def _describe_failure(is_inferred: bool) -> str:
    return "failed (inferred from the output)" if is_inferred else "failed"


def _iter_failure_sequences(steps: list[CallStep]) -> Iterator[list[CallStep]]:
    """Yield consecutive failures that no successful call to the last one's tool follows."""
    last_success = {step.call.label: step.position for step in steps if step.link.status == "ok"}
    for status, group in groupby(steps, attrgetter("link.status")):
        if status == "error" and len(failures := list(group)) >= MIN_CONSECUTIVE_FAILURES:
            last = failures[-1]
            if last_success.get(last.call.label, -1) < last.position:
                yield failures


def _build_failure_violation(steps: list[CallStep]) -> Violation:
    summary = f"{len(steps):,} calls in a row {_describe_failure(_is_failure_inferred(steps))}"
    summary += f", starting with this one to {quote_name(steps[0].call.label)}."
    advice = "Fix the first error, or make it tell the model what to change."
    return Violation("warning", steps[0].position, f"{summary} {advice}")


def _get_text_after_result(context: CheckContext, step: CallStep, end: int) -> str:
    positions = range(step.link.results[-1] + 1, end)
    own = (index for index in positions if (span := context.block_spans[index]) and span.message.role == "model")
    return "".join(block.text for index in own if type(block := context.blocks[index]) is Text)


def check_repeated_failures(context: CheckContext) -> CheckResults:
    """Unlike other checks, this also yields the violations of earlier parts, at negative positions."""
    totals, offset = context.totals, context.offset
    totals.failure_groups = totals.failure_groups | dict(_iter_failure_groups(context))
    successes = {step.call.label: offset + step.position for step in context.steps if step.link.status == "ok"}
    totals.last_successes = totals.last_successes | successes
    for (name, pattern), group in totals.failure_groups.items():
        if group.turn_count > 1 and pattern and not group.is_explained:
            has_recovered = totals.last_successes.get(name, -1) > group.last_position
            yield _build_repetition_violation(name, pattern, group, group.last_position - offset, has_recovered)


def _iter_failure_groups(context: CheckContext) -> Iterator[tuple[tuple[str, str], FailureGroup]]:
    """Yield each group with a failure in `context`, including its failures in earlier parts."""
    failures: defaultdict[tuple[str, str], list[CallStep]] = defaultdict(list)
    for step in context.steps:
        if step.link.status == "error":
            failures[step.call.label, get_failure_pattern(context.get_result(step.link.results[-1]))].append(step)
    for key, steps in failures.items():
        earlier, position = context.totals.failure_groups.get(key, FailureGroup()), steps[-1].position
        group = FailureGroup(
            call_count=earlier.call_count + len(steps),
            turn_count=earlier.turn_count + len({step.span.turn for step in steps}),
            is_inferred=earlier.is_inferred or _is_failure_inferred(steps),
            last_position=context.offset + position,
            is_explained=any(position in context.reported_positions[name] for name in ARGUMENT_CAUSES),
        )
        yield key, group


def _build_repetition_violation(
    name: str, pattern: str, group: FailureGroup, position: int, has_recovered: bool
) -> Violation:
    summary = (
        f"{quote_name(name)} {_describe_failure(group.is_inferred)} {group.call_count:,} times "
        f"in {group.turn_count:,} turns with the same error: `{format_excerpt(pattern, PATTERN_LENGTH)}`."
    )
    if has_recovered and group.call_count < MIN_REPETITIONS:
        return Violation("note", position, f"{summary} A later call succeeded.")
    advice = "Make the error tell the model what to change, or state the constraint in the tool's description."
    return Violation("warning", position, f"{summary} {advice}")
