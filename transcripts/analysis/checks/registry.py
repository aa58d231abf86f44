"""The registry of checks, and the function that runs them."""

from collections.abc import Callable
from functools import partial
from math import inf

from msgspec import Struct
from msgspec.structs import replace

from transcripts.analysis.checks import (
    declarations,
    finish_reasons,
    ordering,
    payloads,
    repetition,
    requests,
    results,
    signatures,
)
from transcripts.analysis.checks.context import CheckContext
from transcripts.analysis.checks.findings import (
    MAX_FINDINGS_PER_CHECK,
    SEVERITIES,
    CheckOutcome,
    CheckReport,
    CheckResults,
    CheckTotals,
    Finding,
    SkippedCheck,
    SkipReason,
    Violation,
    format_count,
)
from transcripts.analysis.checks.repetition import ARGUMENT_CAUSES
from transcripts.analysis.pairing import Pairing
from transcripts.content.log_parts import CheckpointError
from transcripts.content.types import Transcript
from transcripts.formats.rules import ApiRules

_NATIVE_RULES = ApiRules.GEMINI_STEPS | ApiRules.GEMINI_PARTS
_SIGNATURE_RULES = _NATIVE_RULES | ApiRules.GEMINI_CHAT
_BODY_RULES = ApiRules.OPENAI_MESSAGES | ApiRules.OPENAI_ITEMS | ApiRules.ANTHROPIC_MESSAGES
_BODY_CHECKS = (
    *("invalid-id", "duplicate-id", "bad-order", "empty-content"),
    *("missing-signature", "unpaired-reasoning", "bad-arguments", "result-shape"),
)
# An error from one of these claims that the provider refuses the history.
_REFUSAL_CHECKS = frozenset(
    {"duplicate-id", "orphan-result", "result-mismatch", "extra-result", "missing-result", "unanswered-call"}
    | {"split-batch", "missing-signature", "bad-order"}
)
# Messages that were not parsed cannot invalidate what these report.
_LOCAL_CHECKS = frozenset({"abnormal-end", "truncated"})
_UNPARSED_REASON = "Some records of the file were not understood, so the chain may be incomplete."


class Check(Struct, frozen=True):
    name: str
    function: Callable[[CheckContext], CheckResults]
    rules: ApiRules | None = None  # the check runs if any of these apply; None for every format
    suppressed_by: tuple[str, ...] = ()  # earlier checks whose reported positions this one skips
    is_cumulative: bool = False  # for a part of a log, it also yields the violations of the earlier parts
    has_counting_notes: bool = False  # a note counts the occurrences in the whole transcript


CHECKS = (
    Check("abnormal-end", finish_reasons.check_abnormal_ends),
    Check("truncated", finish_reasons.check_truncation),
    *(Check(name, partial(requests.check_request_rule, name), _BODY_RULES) for name in _BODY_CHECKS),
    Check("duplicate-id", results.check_duplicate_ids, suppressed_by=("duplicate-id",), has_counting_notes=True),
    Check("orphan-result", results.check_orphan_results, suppressed_by=("bad-order",)),
    Check("result-mismatch", results.check_result_mismatches),
    Check("damaged-signature", signatures.check_damaged_signatures, _SIGNATURE_RULES, has_counting_notes=True),
    Check("split-batch", ordering.check_split_batches, ApiRules.GEMINI_CONTENTS, suppressed_by=("damaged-signature",)),
    Check(
        "missing-signature",
        signatures.check_missing_signatures,
        _SIGNATURE_RULES,
        suppressed_by=("damaged-signature", "split-batch", "missing-signature"),
    ),
    Check("bad-order", ordering.check_content_order, ApiRules.GEMINI_CONTENTS, suppressed_by=("split-batch",)),
    Check(
        "extra-result",
        results.check_extra_results,
        suppressed_by=("duplicate-id", "orphan-result", "split-batch", "bad-order"),
    ),
    Check(
        "missing-result",
        results.check_missing_results,
        ApiRules.GEMINI_CONTENTS,
        suppressed_by=("duplicate-id", "orphan-result", "split-batch", "bad-order"),
    ),
    Check(
        "unanswered-call",
        results.check_unanswered_calls,
        suppressed_by=("abnormal-end", "truncated", "duplicate-id", "orphan-result", "bad-order", "missing-result"),
    ),
    Check("unknown-tool", declarations.check_unknown_tools),
    Check("bad-arguments", declarations.check_argument_syntax, suppressed_by=ARGUMENT_CAUSES),
    Check("bad-arguments", declarations.check_arguments, suppressed_by=ARGUMENT_CAUSES),
    Check("empty-answer", finish_reasons.check_empty_answers),
    Check("loop", repetition.check_loops),
    Check("tool-errors", repetition.check_tool_errors, suppressed_by=("unknown-tool", "bad-arguments", "loop")),
    Check("repeated-failure", repetition.check_repeated_failures, is_cumulative=True),
    Check("settings-not-resent", declarations.check_resent_settings, ApiRules.GEMINI_STEPS),
    Check("ref-in-result", payloads.check_result_references, ApiRules.GEMINI_PARTS),
    Check("result-shape", payloads.check_result_shapes, ApiRules.GEMINI_CONTENTS),
    Check("call-as-text", payloads.check_calls_as_text, _NATIVE_RULES, suppressed_by=("abnormal-end",)),
    Check("bad-citation", payloads.check_citations),
)


def run_checks(transcript: Transcript, pairing: Pairing, model: str | None = None) -> CheckReport:
    """Run the checks that apply to `transcript`. `model` is used if the transcript names no model."""
    if model and not transcript.model:
        transcript = replace(transcript, model=model)
    return check_part(transcript, pairing, CheckTotals(), 0)


def check_part(transcript: Transcript, pairing: Pairing, earlier: CheckTotals, offset: int) -> CheckReport:
    """Check the turns of a log from position `offset` on. The report also covers the `earlier` turns."""
    report = CheckReport(totals=replace(earlier, outcomes=dict(earlier.outcomes)))
    context, outcomes = CheckContext(transcript, pairing, report.totals, offset), report.totals.outcomes
    for index, check in enumerate(CHECKS):
        if check.is_cumulative:
            outcomes.pop(index, None)
        if (check.rules is None or context.rules & check.rules) and (results := _run_check(context, check)):
            outcomes[index] = _add_results(context, check, results, outcomes.get(index, CheckOutcome()))
        if outcome := outcomes.get(index):
            skipped = [SkippedCheck(check.name, reason) for reason in outcome.skip_reasons]
            report.not_checked += [item for item in skipped if item not in report.not_checked]
            report.findings += _limit_findings(outcome)
    report.findings.sort(key=_get_sort_position)
    return report


def _add_results(
    context: CheckContext, check: Check, results: list[Violation | SkipReason], earlier: CheckOutcome
) -> CheckOutcome:
    violations = [result for result in results if type(result) is Violation]
    if check.has_counting_notes and earlier.finding_count and any(item.severity == "note" for item in violations):
        raise CheckpointError(f"A note of the check {check.name} may count blocks of closed turns.")
    added = [
        Finding(
            check.name, item.severity, None if item.position is None else context.offset + item.position, item.message
        )
        for item in _filter_root_causes(context, check, violations)
    ]
    findings = sorted(
        earlier.findings + added, key=lambda item: (SEVERITIES.index(item.severity), _get_sort_position(item))
    )
    reasons = dict.fromkeys([*earlier.skip_reasons, *(item.reason for item in results if type(item) is SkipReason)])
    return CheckOutcome(findings[: MAX_FINDINGS_PER_CHECK + 1], earlier.finding_count + len(added), list(reasons))


def _get_sort_position(finding: Finding) -> float:
    return inf if finding.position is None else finding.position


def _run_check(context: CheckContext, check: Check) -> list[Violation | SkipReason]:
    if context.transcript.has_unparsed_records and check.name not in _LOCAL_CHECKS:
        return [SkipReason(_UNPARSED_REASON)]
    outcomes = list(check.function(context))
    if check.name in _REFUSAL_CHECKS:
        for outcome in outcomes:
            if type(outcome) is Violation and outcome.severity == "error" and _is_accepted(context, outcome):
                outcome.severity = "warning"
                outcome.message += " The provider nevertheless accepted this request."
    return outcomes


def _is_accepted(context: CheckContext, violation: Violation) -> bool:
    return violation.position is not None and violation.position in context.accepted_range


def _filter_root_causes(context: CheckContext, check: Check, violations: list[Violation]) -> list[Violation]:
    """Drop violations at positions reported by `check.suppressed_by`; record errors and warnings for later checks."""
    reported = context.reported_positions
    suppressed = set().union(*(reported[name] for name in check.suppressed_by)) if violations else set()
    for violation in violations:
        if violation.severity != "note" and violation.position is not None:
            reported[check.name].update((violation.position, *violation.related_positions))
    return [violation for violation in violations if violation.position not in suppressed]


def _limit_findings(outcome: CheckOutcome) -> list[Finding]:
    if outcome.finding_count == len(outcome.findings):
        return outcome.findings
    *listed, first_unlisted = outcome.findings
    count = format_count(outcome.finding_count - len(listed), "more finding")
    message = f"This check has {count}, not listed. Fix the first ones and check again."
    return [*listed, replace(first_unlisted, position=None, message=message)]
