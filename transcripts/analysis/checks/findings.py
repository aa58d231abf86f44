"""The result types of checks, and formatting helpers for their messages."""

from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct, field

from transcripts.content.text import truncate_line

type Severity = Literal["error", "warning", "note"]

SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")
MAX_FINDINGS_PER_CHECK = 25


class Finding(Struct, gc=False):
    check: str
    severity: Severity
    position: int | None
    message: str  # plain text, with `backticks` around names


class SkippedCheck(Struct, gc=False):
    check: str
    reason: str


class CheckOutcome(Struct, frozen=True):
    findings: list[Finding] = []  # the most severe and earliest, one more than are listed
    finding_count: int = 0
    skip_reasons: list[str] = []


class FailureGroup(Struct, frozen=True):
    """The calls to one tool that failed with one error pattern."""

    call_count: int = 0
    turn_count: int = 0
    is_inferred: bool = False
    last_position: int = 0
    is_explained: bool = False  # another check reports the cause of the last failure


class CheckTotals(Struct):
    """What the checks of a log's closed turns pass on to those of the later turns. Positions are absolute."""

    outcomes: dict[int, CheckOutcome] = {}  # by index in `CHECKS`
    failure_groups: dict[tuple[str, str], FailureGroup] = {}  # by tool and pattern
    last_successes: dict[str, int] = {}  # by tool
    has_signatures: bool = False
    has_quoted_call_syntax: bool = False


class CheckReport(Struct):
    findings: list[Finding] = []  # in the transcript's order
    not_checked: list[SkippedCheck] = []
    totals: CheckTotals = field(default_factory=CheckTotals)


class Violation(Struct, gc=False):
    """A check's output, which becomes a `Finding` unless an earlier check suppresses it."""

    severity: Severity
    position: int | None
    message: str
    related_positions: Sequence[int] = ()  # other positions whose violations this one causes


class SkipReason(Struct, gc=False):
    """Yielded when the transcript lacks the data that a check needs."""

    reason: str


type CheckResults = Iterator[Violation | SkipReason]


def format_excerpt(text: str, length: int = 120) -> str:
    return truncate_line(text, length).replace("`", "'")


def quote_name(name: str | None) -> str:
    return f"`{format_excerpt(name, 60)}`" if name else "an unnamed tool"


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
