"""Helpers that run the checks on a list of messages."""

from tests.builders import build_transcript
from transcripts.analysis.checks import run_checks
from transcripts.analysis.pairing import pair_calls

GEMINI_3 = {"format": "generate-content", "model": "gemini-3-pro-preview"}
SIGNED = {"signature": "c2lnbmVk"}


def build_report(*messages, **fields):
    content = build_transcript(*messages, **fields)
    return run_checks(content, pair_calls(content))


def get_findings(*messages, **fields):
    return [
        (finding.check, finding.severity, finding.position) for finding in build_report(*messages, **fields).findings
    ]


def get_errors_and_warnings(*messages, **fields):
    return [finding for finding in get_findings(*messages, **fields) if finding[1] != "note"]


def get_finding_message(*messages, **fields):
    [finding] = build_report(*messages, **fields).findings
    return finding.message


def get_skipped_checks(*messages, **fields):
    return {item.check for item in build_report(*messages, **fields).not_checked}
