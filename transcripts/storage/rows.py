"""Analyzes a transcript at import, and builds its derived database rows."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from copy import replace
from datetime import datetime

import msgspec
from django.utils import timezone
from msgspec import Struct, field
from msgspec.structs import asdict

from transcripts.analysis import pricing
from transcripts.analysis.checks import CheckTotals, check_part
from transcripts.analysis.failure_patterns import NO_MESSAGE, get_failure_pattern
from transcripts.analysis.pairing import pair_calls
from transcripts.analysis.summary import RunTotals, get_exchange_costs
from transcripts.content import types as content
from transcripts.content.log_parts import Offsets
from transcripts.content.serialization.headers import serialize_transcript_header
from transcripts.content.text import sanitize_text, truncate_line
from transcripts.content.types import Media, Text, ToolResult, walk_blocks
from transcripts.content.usage import Usage
from transcripts.media.probe import probe_media
from transcripts.models import Reference, Transcript
from transcripts.redaction import RULES_VERSION
from transcripts.storage import bodies, exchanges
from transcripts.storage.bulk import Row
from transcripts.storage.layout import CallLayout, TranscriptLayout
from transcripts.storage.overview import OverviewTotals, build_overview

# Increment this when parsing or analysis changes what is stored, so that existing libraries are rebuilt.
DERIVATION_VERSION = 1
CURRENT_VERSIONS = {"version": DERIVATION_VERSION, "rules_version": RULES_VERSION}
MAX_LISTED_WARNINGS = 200  # `Transcript.header`, and so the `content` export, has all of them
_MAX_TOKEN_COUNT = 2**53


class TranscriptTotals(Struct, frozen=True):
    """The aggregates of a transcript, or of a log's closed turns. Adding a part never modifies them."""

    offsets: Offsets = Offsets()
    checks: CheckTotals = field(default_factory=CheckTotals)
    cost: pricing.CostTotals = pricing.CostTotals()
    overview: OverviewTotals = field(default_factory=OverviewTotals)
    run: RunTotals = field(default_factory=RunTotals)
    counts: dict[str, int] = {}  # by column
    tool_uses: dict[str, Row] = {}  # by name
    child_references: list[Row] = []
    usage: Usage | None = None
    warnings: list[content.ParseWarning] = []
    start_time: datetime | None = None


class RowBuilder:
    """`transcript` may be the part of a log that follows the `earlier` totals. With `is_closed`, a prompt follows it.

    Numbered rows and failed calls are those of the part. Columns, findings and other rows also cover the earlier parts.
    """

    def __init__(
        self, transcript: content.Transcript, earlier: TranscriptTotals | None = None, *, is_closed: bool = False
    ) -> None:
        earlier = earlier or TranscriptTotals()
        self.transcript, self.blocks, self.offsets = transcript, transcript.blocks, earlier.offsets
        self.parts = list(walk_blocks(self.blocks))
        for part in self.parts:
            if type(part) is Media and part.blob and part.blob.data is not None:
                probe_media(part)
        analyzed = _append_prompt(transcript) if is_closed else transcript
        self.pairing = pair_calls(analyzed)
        self.report = check_part(analyzed, self.pairing, earlier.checks, self.offsets.block)
        self.layout = TranscriptLayout(transcript, self.pairing, self.offsets)
        self.timing = self.layout.timing
        self.cost = pricing.estimate_transcript_cost(transcript, earlier.cost)
        self.exchange_costs = get_exchange_costs(self.timing, self.cost)
        self.totals = self._add_totals(earlier)

    def _add_totals(self, earlier: TranscriptTotals) -> TranscriptTotals:
        usage = self.transcript.usage
        return TranscriptTotals(
            offsets=self.layout.get_next_offsets(),
            checks=self.report.totals,
            cost=self.cost.totals,
            overview=earlier.overview.add_part(self.layout),
            run=earlier.run.add_part(self.timing, self.blocks, self.exchange_costs, self.offsets),
            counts={name: earlier.counts.get(name, 0) + count for name, count in self._count_content().items()},
            tool_uses=earlier.tool_uses | dict(self._iter_tool_uses(earlier.tool_uses)),
            child_references=[*earlier.child_references, *self._iter_child_references()],
            usage=earlier.usage + usage if earlier.usage and usage else usage or earlier.usage,
            warnings=earlier.warnings + self.transcript.warnings,
            start_time=earlier.start_time or self._find_start_time(),
        )

    def populate_transcript(self, row: Transcript) -> Transcript:
        return populate_row(row, self.transcript.title, self.build_transcript_columns())

    def build_transcript_columns(self) -> Row:
        """Return the columns of `Transcript` that derive from the content alone."""
        totals, usage, cost = self.totals, self.totals.usage, self.cost
        transcript = replace(self.transcript, usage=usage, warnings=totals.warnings)
        severities = Counter(finding.severity for finding in self.report.findings)
        return {
            "source_format": truncate_line(transcript.format),
            "model": truncate_line(transcript.model or ""),
            "status": truncate_line(transcript.status or ""),
            "usage": usage and {**usage.get_counts(), "total": usage.total},
            "tokens": min(max(usage.total, 0), _MAX_TOKEN_COUNT) if usage else 0,
            "cost": cost.total,
            "is_cost_partial": cost.is_partial,
            "warnings": [serialize_warning(warning) for warning in transcript.warnings[:MAX_LISTED_WARNINGS]],
            "overview": build_overview(totals.overview, self.layout, self.report),
            "summary": totals.run.summarize_run(),
            "header": bodies.encode_json(serialize_transcript_header(transcript)),
            "finding_count": severities["error"] + severities["warning"],
            "error_count": severities["error"],
            **({"date": totals.start_time} if totals.start_time else {}),
            **totals.counts,
        }

    def _find_start_time(self) -> datetime | None:
        # A time near `datetime.min` or `datetime.max` would overflow in another time zone.
        times = (message.time for message in self.transcript.messages if message.time)
        return next((time for time in times if 1900 < time.year < 9000), None)

    def _count_content(self) -> dict[str, int]:
        kinds = Counter([block.kind for block in self.blocks])
        annotated = [part for part in self.parts if type(part) is Text or type(part) is Media]
        return {
            "message_count": len(self.transcript.messages),
            "block_count": len(self.blocks),
            "exchange_count": len(self.transcript.exchanges),
            "call_count": kinds["toolCall"],
            "result_count": kinds["toolResult"],
            "thought_count": kinds["thought"],
            "media_count": sum(type(part) is Media for part in annotated),
            "citation_count": sum(annotation.is_citation for part in annotated for annotation in part.annotations),
            "failure_count": sum(link.status == "error" for link in self.pairing.calls.values()),
        }

    def iter_exchange_rows(self) -> Iterator[Row]:
        rows = exchanges.iter_exchange_rows(self.transcript, self.offsets)
        for row, cost, interval in zip(rows, self.exchange_costs, self.timing.intervals, strict=True):
            began, ended = interval or (None, None)
            yield row | {"cost": cost, "began": began, "ended": ended}

    def iter_finding_rows(self) -> Iterator[Row]:
        for finding in self.report.findings:
            columns = {"check_name": finding.check, "severity": finding.severity, "position": finding.position}
            yield {"message": sanitize_text(finding.message), **columns}

    def _iter_tool_uses(self, earlier: dict[str, Row]) -> Iterator[tuple[str, Row]]:
        calls_by_name: defaultdict[str, list[CallLayout]] = defaultdict(list)
        for call in self.layout.calls.values():
            calls_by_name[call.name].append(call)
        for name, calls in calls_by_name.items():
            sizes = [call.result_size for call in calls]
            counts = {"calls": len(calls), "errors": sum(call.link.status == "error" for call in calls)}
            previous = earlier.get(name, {})
            sums = {key: previous.get(key, 0) + count for key, count in (counts | {"result_bytes": sum(sizes)}).items()}
            yield name, {"name": name, **sums, "largest_result": max(previous.get("largest_result", 0), *sizes)}

    def iter_failed_call_rows(self) -> Iterator[Row]:
        for position, call in self.layout.calls.items():
            if call.link.status == "error":
                failed = (self.blocks[index] for index in call.link.results if index in self.pairing.failed_results)
                patterns = [get_failure_pattern(result) for result in failed if type(result) is ToolResult]
                pattern = (patterns and patterns[-1]) or NO_MESSAGE
                yield {"position": self.offsets.block + position, "tool": call.name, "pattern": pattern}

    def iter_reference_rows(self) -> Iterator[Row]:
        own, parent, _ = Reference.Relation.values
        ids = [(parent, self.transcript.parent_id), *((own, id) for id in dict.fromkeys(self.transcript.ids))]
        yield from (
            {"relation": relation, "digest": compute_digest(id), "position": None} for relation, id in ids if id
        )
        yield from self.totals.child_references

    def _iter_child_references(self) -> Iterator[Row]:
        relation = Reference.Relation.CHILD.value
        for position, call in self.layout.calls.items():
            if id := call.call.child_id:
                yield {"relation": relation, "digest": compute_digest(id), "position": self.offsets.block + position}


def _append_prompt(transcript: content.Transcript) -> content.Transcript:
    """Return `transcript` as analysis must see it once the next turn has begun."""
    prompt = content.Message("user", [Text("")])
    return replace(transcript, messages=[*transcript.messages, prompt], status=None, error=None)


def populate_row(row: Transcript, title: str, columns: Row) -> Transcript:
    """Set `columns` on `row`. A title that a user set is preserved, as is the date if `columns` has none."""
    if not row.is_renamed:
        row.set_title(title)
    row.date = row.date or timezone.now()
    for name, value in columns.items():
        setattr(row, name, value)
    return row


class Fingerprint:
    """Hashes all of a transcript but the bodies of its exchanges, whose repeated history is quadratic in size."""

    def __init__(self) -> None:
        self._message_hash, self._exchange_hash = hashlib.sha256(), hashlib.sha256()

    def add_part(self, transcript: content.Transcript, offsets: Offsets) -> Fingerprint:
        added = Fingerprint()
        added._message_hash, added._exchange_hash = self._message_hash.copy(), self._exchange_hash.copy()
        for message in transcript.messages:
            added._message_hash.update(_encode_for_hash(message))
        for exchange in transcript.exchanges:
            bodiless = replace(exchanges.shift_exchange(exchange, offsets), request=None, response=None)
            added._exchange_hash.update(_encode_for_hash(bodiless))
        return added

    def compute_digest(self, header: content.Transcript) -> str:
        encoded_header = _encode_for_hash(replace(header, messages=[], exchanges=[]))
        return hashlib.sha256(self._message_hash.digest() + self._exchange_hash.digest() + encoded_header).hexdigest()


def compute_fingerprint(transcript: content.Transcript) -> str:
    return Fingerprint().add_part(transcript, Offsets()).compute_digest(transcript)


def _encode_for_hash(value: object) -> bytes:
    try:
        return msgspec.msgpack.encode(value)
    except OverflowError, UnicodeEncodeError:  # a huge integer, or a lone surrogate
        return ascii(value).encode()


def compute_digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def serialize_warning(warning: content.ParseWarning) -> dict[str, str]:
    return {key: sanitize_text(text) for key, text in asdict(warning).items()}
