"""Builds the table that summarizes two runs: their totals, and whatever differs besides their blocks."""

from dataclasses import dataclass

from transcripts.analysis.diffs import DiffLine, diff_words
from transcripts.analysis.run_facts import FactDifference
from transcripts.models import Transcript
from transcripts.queries.attribute_profiles import profile_attributes
from viewer.templatetags.display import format_cost

_MAX_ROWS_PER_GROUP = 300
_VISIBLE_ROW_COUNT = 10
_MAX_SCORES = 4  # any others that differ are listed with the metadata
_MAX_UNMARKED_LENGTH = 40  # a short value is read whole, and a number must not be split


@dataclass
class SummaryRow:
    name: str
    a: str | None
    b: str | None

    @property
    def cells(self) -> list[DiffLine | None]:
        a, b = self.a or "", self.b or ""
        is_short = max(len(a), len(b)) <= _MAX_UNMARKED_LENGTH
        old, new = (DiffLine("removed", a), DiffLine("added", b)) if is_short else diff_words(a, b)
        return [None if self.a is None else old, None if self.b is None else new]


@dataclass
class SummaryGroup:
    title: str
    all_rows: list[SummaryRow]

    @property
    def rows(self) -> list[SummaryRow]:
        return self.all_rows[:_VISIBLE_ROW_COUNT]

    @property
    def collapsed_rows(self) -> list[SummaryRow]:
        return self.all_rows[_VISIBLE_ROW_COUNT:_MAX_ROWS_PER_GROUP]

    @property
    def omitted_count(self) -> int:
        return max(len(self.all_rows) - _MAX_ROWS_PER_GROUP, 0)


def build_summary_groups(a: Transcript, b: Transcript, facts: list[FactDifference]) -> list[SummaryGroup]:
    score_rows = _build_rows(_get_scores(a), _get_scores(b))
    groups = {"Outcome": score_rows + _build_rows(_get_totals(a), _get_totals(b))}
    tool_rows = _build_rows(_describe_tool_uses(a), _describe_tool_uses(b))
    groups["Tools called differently"] = [row for row in tool_rows if row.a != row.b]
    score_names = {row.name for row in score_rows}
    for fact in (fact for fact in facts if fact.name not in score_names):
        if (row := SummaryRow(fact.name, fact.a, fact.b)) not in groups.setdefault(fact.group, []):
            groups[fact.group].append(row)
    return [SummaryGroup(title, rows) for title, rows in groups.items() if rows]


def _build_rows(a: dict[str, str], b: dict[str, str]) -> list[SummaryRow]:
    return [SummaryRow(name, a.get(name), b.get(name)) for name in a | b]


def _get_scores(transcript: Transcript) -> dict[str, str]:
    keys = [profile.key for profile in profile_attributes([transcript.pk]) if profile.is_score][:_MAX_SCORES]
    return dict(transcript.attributes.filter(key__in=keys).values_list("key", "text"))


def _get_totals(transcript: Transcript) -> dict[str, str]:
    totals = {
        "Status": transcript.status,
        "Calls": _describe_calls(transcript.call_count, transcript.failure_count),
        "Findings": f"{transcript.finding_count:,}",
        "Tokens": f"{transcript.tokens:,}" if transcript.tokens else "",
        "Estimated cost": format_cost(transcript) if transcript.cost else "",
    }
    return {name: value for name, value in totals.items() if value}


def _describe_tool_uses(transcript: Transcript) -> dict[str, str]:
    uses = transcript.tool_uses.order_by("-errors", "-calls", "name")
    return {use.name or "Unnamed tool": _describe_calls(use.calls, use.errors) for use in uses}


def _describe_calls(call_count: int, failure_count: int) -> str:
    return f"{call_count:,} ({failure_count:,} failed)" if failure_count else f"{call_count:,}"
