"""Checks of tool-call chains. They prefer a false negative to a false positive."""

from transcripts.analysis.checks.findings import CheckReport, CheckTotals, Finding, Severity, SkippedCheck
from transcripts.analysis.checks.registry import CHECKS, check_part, run_checks

__all__ = ["CHECKS", "CheckReport", "CheckTotals", "Finding", "Severity", "SkippedCheck", "check_part", "run_checks"]
