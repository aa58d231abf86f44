"""Builds the conversation's entries: blocks labeled by speaker, with each call and its results in one card."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product

from django.utils.safestring import SafeString

from transcripts.analysis.diffs import count_common_prefix
from transcripts.content import types as content
from transcripts.models import Block, Category, Finding, Message, Note, Transcript
from transcripts.queries.argument_sources import ArgumentSource
from transcripts.search.documents import get_error_position
from transcripts.search.query import Snippet
from transcripts.storage import bodies
from transcripts.storage.layout import MAX_RESULTS_PER_CARD
from viewer.rendering import tools
from viewer.rendering.context import PREVIEW_LIMITS, RenderLimits
from viewer.rendering.exchanges import ExchangeViewModel

_MAX_QUOTE_LENGTH = 4000
MARK_LABELS = {
    "context": "Injected context",
    "notice": "Notice",
    "superseded": "Superseded",
    "alternative": "Alternative answer",
}


@dataclass
class BlockViewModel:
    """One top-level block."""

    row: Block
    full_block: content.Block | None = None  # if None, only the row's preview is rendered
    limits: RenderLimits = PREVIEW_LIMITS
    hit: Snippet | None = None
    source_links: dict[str, SafeString] = field(default_factory=dict)  # by path; rendering an argument removes its link
    ended_message: content.Message | None = None  # set if this is the last block of its message

    @cached_property
    def block(self) -> content.Block:
        return self.full_block or bodies.decode_block(self.row.start, self.row.blobs)

    @property
    def is_clipped(self) -> bool:
        return not self.full_block and self.row.is_clipped

    @property
    def has_message_details(self) -> bool:
        message = self.ended_message
        return bool(message and (message.usage or message.finish_reason or message.extra))


@dataclass
class ConversationEntry:
    message: content.Message
    message_row: Message
    view_model: BlockViewModel | None = None  # None for a message with no blocks
    results: list[BlockViewModel] = field(default_factory=list)
    speaker: str = ""  # set where the speaker changes
    findings: list[Finding] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    sources: list[ArgumentSource] = field(default_factory=list)
    exchanges: list[ExchangeViewModel] = field(default_factory=list)  # those whose response starts with this entry
    child: Transcript | None = None
    later_errors: list[str] = field(default_factory=list)  # of the failed responses that follow a single card
    error_position: int = 0  # the block whose search document has `error`
    is_result_first: bool = False
    is_open: bool = False
    continues_batch: bool = False  # a call made in parallel with that of the previous entry

    @property
    def css_classes(self) -> str:
        if not self.view_model:
            return "entry"
        row = self.view_model.row
        aside = f" aside is-{self.message.mark}" if self.message.mark else ""
        parallel = " parallel" * ("parallel" in row.links) + " alongside" * self.continues_batch
        return f"entry {row.category}{aside}{parallel}"

    @property
    def starts_message(self) -> bool:
        return not self.view_model or self.view_model.row.position == self.message_row.start

    @property
    def error(self) -> str | None:
        """The message's error, if this is the message's last entry."""
        return self.message.error if not self.view_model or self.view_model.ended_message else None

    @property
    def has_footer(self) -> bool:
        """Most entries have none, and one test is faster than the template's five."""
        return bool(self.child or self.error or self.later_errors or self.findings or self.notes)

    @property
    def unmarked_sources(self) -> list[ArgumentSource]:
        """The `sources` of arguments that are not shown as JSON, such as a command. Valid after rendering the call."""
        return [source for source in self.sources if source.argument in self.parts[0].source_links]

    @property
    def result_positions(self) -> str:
        """The positions of `results`, separated by spaces."""
        return " ".join([str(result.row.position) for result in self.results])

    @property
    def parts(self) -> list[BlockViewModel]:
        return [self.view_model, *self.results] if self.view_model else []

    @property
    def mark_label(self) -> str:
        return MARK_LABELS.get(self.message.mark or "", "")

    @property
    def is_collapsed(self) -> bool:
        """Whether this is a long system or marked message, which takes one line until it is expanded."""
        if not self.view_model or self.view_model.row.kind not in ("text", "unknown"):
            return False
        is_short = self.view_model.row.kind == "text" and not self.view_model.row.summary.endswith("…")
        return bool(self.message.mark or self.message.role == "system") and not is_short

    @cached_property
    def icon(self) -> str:
        block = self.view_model and self.view_model.block
        return tools.get_tool_style(block).icon if isinstance(block, content.ToolBlock) else ""

    @property
    def overflow_positions(self) -> list[int]:
        return self.view_model.row.results[MAX_RESULTS_PER_CARD:] if self.view_model else []


def get_card_result_positions(row: Block) -> list[int]:
    """Return the positions of the results that are rendered in the card of the call `row`."""
    return row.results[:MAX_RESULTS_PER_CARD]


def build_entries(
    rows: Sequence[Block], models: Mapping[int, BlockViewModel], messages: Mapping[int, Message], *, open_cards: bool
) -> list[ConversationEntry]:
    """Build an entry per row and per empty message. `models` has `rows` and their results, by position."""
    details = {number: message.parsed_details for number, message in messages.items()}
    for position, part in models.items():
        message = messages[part.row.message_number]
        if position == message.start + message.length - 1:
            part.ended_message = details[message.number]
    numbered = [
        (number, ConversationEntry(details[number], message, error_position=get_error_position(message.start)))
        for number, message in messages.items()
        if not message.length
    ]
    for previous, row in zip([None, *rows], rows, strict=False):
        results = [models[position] for position in get_card_result_positions(row)]
        number = row.message_number
        entry = ConversationEntry(details[number], messages[number], models[row.position], results)
        entry.error_position = row.position
        if previous and previous.kind == row.kind == "toolCall":
            entry.continues_batch = previous.batch == row.batch
        has_media = any(result.row.blobs for result in entry.results)
        entry.is_open = row.category == Category.ERROR or has_media or (open_cards and row.kind.startswith("tool"))
        numbered.append((row.message_number, entry))
    return list(_assign_speakers(entry for _, entry in sorted(numbered, key=lambda pair: pair[0])))


def attach_annotations(entries: list[ConversationEntry], findings: Iterable[Finding], notes: Iterable[Note]) -> None:
    """Append each finding and note to the entry that renders its block."""
    by_position = {
        part.row.position: entry
        for entry in entries
        for part in entry.parts
        if part is not entry.view_model or part.row.category != Category.MOVED
    }
    for finding in findings:
        if finding.position in by_position:
            by_position[finding.position].findings.append(finding)
    for note in notes:
        if note.position in by_position:
            by_position[note.position].notes.append(note)


def omit_quoted_errors(findings: Iterable[Finding], errors: Iterable[str | None]) -> None:
    """Shorten the message of each of `findings` that quotes one of `errors`, which the page shows whole beside it."""
    texts = {" ".join(error[:_MAX_QUOTE_LENGTH].split()) for error in errors if error}
    for finding, text in product(findings, texts):
        before, separator, after = finding.message.partition(f": {text[:20].rstrip('.')}")
        if separator:
            quote = separator[2:] + after
            finding.message = f"{before}. {quote[count_common_prefix(quote, text) :].lstrip('…. ')}".rstrip()


def _assign_speakers(entries: Iterable[ConversationEntry]) -> Iterator[ConversationEntry]:
    previous_key: object = None
    for entry in entries:
        message, model = entry.message, entry.view_model
        is_aside = message.mark in ("context", "notice") or (model and model.row.kind == "toolResult")
        if not is_aside and (key := (message.role, message.author, message.mark)) != previous_key:
            entry.speaker, previous_key = message.role, key
        yield entry
