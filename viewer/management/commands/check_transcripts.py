import json
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser
from msgspec import Struct, to_builtins

from transcripts.analysis.checks import CHECKS, Finding, Severity, SkippedCheck, run_checks
from transcripts.analysis.checks.findings import SEVERITIES
from transcripts.analysis.pairing import pair_calls
from transcripts.content.formatting import format_count
from transcripts.content.types import ParseWarning
from transcripts.parsing.pipeline import Conversation, FileError, parse_files
from viewer.management.base import LibraryCommand
from viewer.management.imports import add_parsing_options
from viewer.management.input_files import InputBatches
from viewer.management.junit import JUnitCase, write_junit_report
from viewer.management.terminal import escape_unprintable


class TranscriptReport(Struct):
    files: list[str]
    title: str
    warnings: list[ParseWarning]
    findings: list[Finding]
    not_checked: list[SkippedCheck]


class Command(LibraryCommand):
    help = (
        "Check files' tool-call chains, storing nothing. "
        "Exits with 1 if a finding reaches --fail-on, a file could not be read, or there was no transcript."
    )
    needs_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("paths", nargs="+", metavar="FILE", help="a file, a directory, or - for standard input")
        parser.add_argument("--json", action="store_true", help="print one JSON object")
        add_parsing_options(parser)
        parser.add_argument("--model", metavar="NAME", help="the model of transcripts that do not name one")
        parser.add_argument(
            "--fail-on", choices=SEVERITIES, default="error", help="the lowest severity that fails (default: error)"
        )
        parser.add_argument(
            "--ignore",
            action="append",
            default=[],
            choices=sorted({check.name for check in CHECKS}),
            metavar="CHECK",
            help="omit the findings of this check; repeatable",
        )
        parser.add_argument("--junit", type=Path, metavar="FILE", help="also write a JUnit XML report")

    def handle(self, *, paths: list[str], join: bool, strict: bool, fail_on: Severity, **options: Any) -> None:
        batches = InputBatches(paths, join)
        reports: list[TranscriptReport] = []
        for files in batches:
            result = parse_files(files, join=join, strict=strict, max_bytes=settings.MAX_UPLOAD_BYTES)
            reports += (_build_report(item, options["model"], options["ignore"]) for item in result.conversations)
            batches.errors += result.errors
        if options["json"]:
            errors = [{"file": error.file, "message": error.message} for error in batches.errors]
            self.stdout.write(json.dumps({"transcripts": to_builtins(reports), "errors": errors}, indent=2))
        else:
            self._print_reports(reports, batches.errors)
        cases = [_build_junit_case(report, fail_on) for report in reports]
        cases += [JUnitCase(error.file, "read", errors=[error.message]) for error in batches.errors]
        if options["junit"]:
            write_junit_report(options["junit"], cases)
        if not reports or any(case.failures or case.errors for case in cases):
            sys.exit(1)

    def _print_reports(self, reports: list[TranscriptReport], errors: list[FileError]) -> None:
        for report in reports:
            if lines := [*map(_format_warning, report.warnings), *map(_format_finding, report.findings)]:
                lines = [f"{', '.join(report.files)}: {report.title}", *(f"  {line}" for line in lines)]
                self.stdout.write("\n".join(map(escape_unprintable, lines)))
        for error in errors:
            self.stderr.write(escape_unprintable(f"error: {error.file}: {error.message}"))
        for line, count in Counter(line for report in reports for line in _format_skipped_checks(report)).items():
            self.stdout.write(escape_unprintable(f"{line} ({format_count(count, 'transcript')})"))
        severities = Counter(finding.severity for report in reports for finding in report.findings)
        totals = ", ".join(format_count(severities[name], name) for name in SEVERITIES)
        self.stdout.write(f"Checked {format_count(len(reports), 'transcript')}: {totals}.")


def _build_report(conversation: Conversation, model: str | None, ignored: list[str]) -> TranscriptReport:
    transcript = conversation.transcript
    report = run_checks(transcript, pair_calls(transcript), model)
    return TranscriptReport(
        [file.name for file in conversation.files],
        transcript.title,
        transcript.warnings,
        [finding for finding in report.findings if finding.check not in ignored],
        [skipped for skipped in report.not_checked if skipped.check not in ignored],
    )


def _build_junit_case(report: TranscriptReport, fail_on: Severity) -> JUnitCase:
    failing = SEVERITIES[: SEVERITIES.index(fail_on) + 1]
    failures = [_format_finding(finding) for finding in report.findings if finding.severity in failing]
    others = [_format_finding(finding) for finding in report.findings if finding.severity not in failing]
    output = [*map(_format_warning, report.warnings), *others, *_format_skipped_checks(report)]
    return JUnitCase(", ".join(report.files), report.title, failures, output)


def _format_warning(warning: ParseWarning) -> str:
    return f"damage at {warning.where or 'the top'}: {warning.message}"


def _format_finding(finding: Finding) -> str:
    location = "" if finding.position is None else f" at block {finding.position}"
    return f"{finding.severity} {finding.check}{location}: {finding.message}"


def _format_skipped_checks(report: TranscriptReport) -> list[str]:
    names_by_reason: defaultdict[str, list[str]] = defaultdict(list)
    for skipped in report.not_checked:
        names_by_reason[skipped.reason].append(skipped.check)
    return [f"Not checked: {', '.join(names)}. {reason}" for reason, names in names_by_reason.items()]
