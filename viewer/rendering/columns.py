"""The library's columns: how each renders a cell, and which suit the listed transcripts."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from django.template.defaultfilters import truncatechars
from django.utils.html import format_html

from transcripts.models import Transcript
from transcripts.queries.attribute_profiles import AttributeProfile
from viewer.templatetags import display

_MAX_SUGGESTED_ATTRIBUTES, _MAX_AVAILABLE_ATTRIBUTES = 4, 40
_MAX_CELL_LENGTH = 24


@dataclass(frozen=True)
class Column:
    ordering: str
    label: str
    render_cell: Callable[[Transcript], str] = field(compare=False)  # "" if the transcript has no value
    css_class: str = "figure wide-only"
    is_ascending_first: bool = False

    @property
    def first_ordering(self) -> str:
        return self.ordering if self.is_ascending_first else f"-{self.ordering}"


def _render_text(text: str) -> str:
    if len(text) <= _MAX_CELL_LENGTH:
        return text
    return format_html('<span title="{}">{}</span>', text, truncatechars(text, _MAX_CELL_LENGTH))


def _render_count(transcript: Transcript, count: int, path: str, css_class: str = "") -> str:
    url = transcript.get_absolute_url() + path
    return format_html('<a class="{}" href="{}">{}</a>', css_class, url, f"{count:,}") if count else ""


def _render_findings(row: Transcript) -> str:
    return _render_count(row, row.finding_count, "findings/", "badge error" if row.error_count else "badge warning")


def _render_duration(transcript: Transcript) -> str:
    milliseconds = transcript.summary.get("duration_ms")
    return display.format_duration(milliseconds / 1000) if milliseconds else ""


def _render_attribute(profile: AttributeProfile, transcript: Transcript) -> str:
    if not (attribute := next((row for row in transcript.attributes.all() if row.key == profile.key), None)):
        return ""
    text = _render_text(f"{attribute.value:.6g}" if type(attribute.value) is float else attribute.text)
    if profile.is_pass_fail and attribute.number is not None:
        return format_html('<span class="badge {}">{}</span>', "ok" if attribute.number >= 1 else "error", text)
    return text


_TEXT_CLASS = "soft wide-only"
_FORMAT = Column("source_format", "Format", lambda row: display.get_format_label(row.source_format), _TEXT_CLASS, True)
_BUILT_IN_COLUMNS = (
    Column("model", "Model", lambda row: _render_text(row.model), _TEXT_CLASS, True),
    _FORMAT,
    Column("calls", "Calls", lambda row: _render_count(row, row.call_count, "chain/")),
    Column(
        "errors", "Failed", lambda row: _render_count(row, row.failure_count, "chain/?status=error", "bad"), "figure"
    ),
    Column("findings", "Findings", _render_findings),
    Column("tokens", "Tokens", lambda row: display.format_compact(row.tokens) if row.tokens else ""),
    Column("cost", "Est. cost", lambda row: display.format_cost(row) if row.cost else ""),
    Column("duration", "Duration", _render_duration),
    Column("date", "Date", lambda row: display.format_datetime(row.date)[:-3]),
)


def _build_attribute_column(profile: AttributeProfile) -> Column:
    css_class = "figure" if profile.is_score else "figure wide-only" if profile.is_numeric else _TEXT_CLASS
    return Column(f"attributes.{profile.key}", profile.key, partial(_render_attribute, profile), css_class, True)


def choose_columns(
    rows: list[Transcript], profiles: list[AttributeProfile], pinned_keys: set[str], choices: dict[str, bool]
) -> tuple[list[Column], list[Column]]:
    """Return the columns to show, and all that have a value in `rows`.

    The attributes in `pinned_keys` are shown by default. `choices`, by ordering, override the defaults.
    """
    suggested = _suggest_attributes(profiles)
    shown = list(dict.fromkeys([*suggested, *(profile for profile in profiles if profile.key in pinned_keys)]))
    columns = [*map(_build_attribute_column, shown), *_BUILT_IN_COLUMNS]
    defaults = [column for column in columns if column != _FORMAT or not suggested]  # an eval has one format
    columns += [_build_attribute_column(item) for item in profiles[:_MAX_AVAILABLE_ATTRIBUTES] if item not in shown]
    available = [column for column in columns if any(map(column.render_cell, rows))]
    return [column for column in available if choices.get(column.ordering, column in defaults)], available


def _suggest_attributes(profiles: list[AttributeProfile]) -> list[AttributeProfile]:
    """Return the main score and what tells the trials apart. Without a score, metadata is rarely worth a column."""
    if not (scores := [profile for profile in profiles if profile.is_score]):
        return []
    scores = [score for score in scores if score.key.count(".") == scores[0].key.count(".")][:2]
    top_level = [profile for profile in profiles if "." not in profile.key and not profile.is_score]
    varying = [item for item in top_level if item.distinct_count > 1 and item.max_length <= _MAX_CELL_LENGTH]
    tasks = [profile for profile in profiles if profile.is_task][:1]
    return list(dict.fromkeys([*scores, *tasks, *varying]))[:_MAX_SUGGESTED_ATTRIBUTES]
