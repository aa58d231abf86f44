"""Loads a window of blocks, bounded in count and bytes, so that a page's cost is independent of transcript length."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Q

from transcripts.content.types import Media
from transcripts.models import Block, BlockQuerySet, Category, Message, Transcript
from transcripts.queries.exchanges import list_exchanges_at
from transcripts.search import hits
from transcripts.search.documents import build_search_text
from transcripts.search.query import SubstringQuery, build_snippet
from transcripts.storage.blobs import BlobStore
from viewer.rendering import entries
from viewer.rendering.context import FULL_LIMITS, PANEL_LIMITS, RenderLimits
from viewer.rendering.entries import BlockViewModel, ConversationEntry
from viewer.rendering.exchanges import ExchangeViewModel
from viewer.rendering.media_urls import build_media_url

ENTRIES_PER_WINDOW = 16
_MAX_WINDOW_BYTES = 150_000
_MAX_EXPANDED_CALLS = 12  # in a transcript with at most this many calls, every card starts expanded
_MAX_EMPTY_MESSAGES = 500


@dataclass
class Window:
    rows: list[Block]
    has_earlier: bool
    next_position: int | None  # the start of the next window
    omitted_message_count: int = 0  # empty messages beyond `_MAX_EMPTY_MESSAGES`

    @property
    def first_position(self) -> int:
        return self.rows[0].position if self.rows else 0


@dataclass
class StoredMedia:
    transcript: Transcript

    def get_url(self, position: int, media: Media, rendition: str) -> str:
        return build_media_url(self.transcript, position, media, rendition)

    def read_bytes(self, media: Media, size: int) -> bytes:
        with BlobStore().open(media.blob.digest if media.blob else "") as file:
            return bytes(file.read(size))


def get_window(
    transcript: Transcript, rows: BlockQuerySet, block_count: int, *, start_position: int = 0, before: int | None = None
) -> Window:
    """Return up to `block_count` of `rows` from `start_position`; if there are none, or with `before`, earlier ones."""
    if before is None:
        following = list(rows.for_transcript(transcript, start_position)[: block_count + 1])
        if following:
            selected = _limit_by_size(following[:block_count])
            has_earlier = start_position > 0 and rows.for_transcript(transcript, 0, start_position).exists()
            return Window(selected, has_earlier, next((row.position for row in following[len(selected) :]), None))
        before = start_position
    preceding = list(rows.for_transcript(transcript, 0, before).reverse()[: block_count + 1])
    selected = _limit_by_size(preceding[:block_count])[::-1]
    has_later = before < transcript.block_count and rows.for_transcript(transcript, before).exists()
    return Window(selected, len(selected) < len(preceding), before if has_later else None)


def _limit_by_size(rows: list[Block]) -> list[Block]:
    byte_count = 0
    for count, row in enumerate(rows, 1):
        byte_count += len(getattr(row, "start", ""))
        if byte_count > _MAX_WINDOW_BYTES:
            return rows[:count]
    return rows


def get_entry_position(transcript: Transcript, position: int) -> int:
    """Return the position of the entry that renders the block at `position`: for most results, that of the call."""
    row = Block.objects.filter(pk=transcript.get_row_key(position)).without_bodies().first()
    return row.links["call"] if row and row.category in (Category.IN_CARD, Category.MOVED) else position


def load_entries(transcript: Transcript, window: Window, *, is_filtered: bool = False) -> list[ConversationEntry]:
    """Load the entries of `window`, with their results, findings and notes, in a fixed number of queries."""
    positions = [position for row in window.rows for position in entries.get_card_result_positions(row)]
    rows = [*Block.objects.filter(pk__in=list(map(transcript.get_row_key, positions))).with_preview(), *window.rows]
    view_models = {row.position: BlockViewModel(row) for row in rows}
    messages = list(Message.objects.filter(pk__in={transcript.get_row_key(row.message_number) for row in rows}))
    if not is_filtered:
        messages += _load_empty_messages(transcript, window)
    by_number = {message.number: message for message in messages}
    open_cards = transcript.call_count <= _MAX_EXPANDED_CALLS
    loaded = entries.build_entries(window.rows, view_models, by_number, open_cards=open_cards)
    in_window = Q(position__in=list(view_models))
    entries.attach_annotations(loaded, transcript.findings.filter(in_window), transcript.notes.filter(in_window))
    return loaded


def attach_exchanges(transcript: Transcript, loaded: Sequence[ConversationEntry]) -> None:
    """Append each exchange to the first entry of its response."""
    if not transcript.exchange_count:
        return
    by_message = {entry.message_row.number: entry for entry in loaded if entry.starts_message}
    for row in list_exchanges_at(transcript, {entry.message_row.start for entry in by_message.values()}):
        if (index := (exchange := ExchangeViewModel(row)).details.message_index) in by_message:
            by_message[index or 0].exchanges.append(exchange)


def _load_empty_messages(transcript: Transcript, window: Window) -> Sequence[Message]:
    """Load the empty messages that follow the window's blocks and, in the first window, those that precede them."""
    if not transcript.overview["empty_messages"]:
        return []
    start = window.rows[0].message_number if window.has_earlier and window.rows else 0
    stop = transcript.message_count
    if window.next_position is not None:
        next_key = transcript.get_row_key(window.next_position)
        stop = Block.objects.values_list("message_number", flat=True).get(pk=next_key)
    empty = Message.objects.for_transcript(transcript, start, stop).filter(length=0)
    messages = list(empty[:_MAX_EMPTY_MESSAGES])
    window.omitted_message_count = empty.count() - len(messages) if len(messages) == _MAX_EMPTY_MESSAGES else 0
    return messages


def load_card(transcript: Transcript, position: int, limits: RenderLimits) -> ConversationEntry | None:
    """Load the entry that renders the block at `position`, expanded and subject to `limits`."""
    key = transcript.get_row_key(get_entry_position(transcript, position))
    rows = list(Block.objects.filter(pk=key).with_preview())
    for entry in load_entries(transcript, Window(rows, False, None), is_filtered=True):
        entry.is_open = True
        for part in entry.parts:
            part.limits = limits
            if part.is_clipped and limits == FULL_LIMITS:
                part.full_block = part.row.content
        return entry
    return None


def expand_matching_entries(
    transcript: Transcript, loaded: Sequence[ConversationEntry], query: SubstringQuery
) -> re.Pattern[str]:
    """Expand the entries that match `query`, and return the pattern to highlight in them."""
    parts = [(entry, part) for entry in loaded for part in entry.parts]
    matching = hits.search_transcript(transcript, query).filter(pk__in=[part.row.pk for _, part in parts])
    keys = set(matching.values_list("pk", flat=True))
    for entry, part in parts:
        if part.row.pk in keys:
            entry.is_open, part.limits = True, max(part.limits, PANEL_LIMITS)
            part.hit = build_snippet(build_search_text(part.block), query.pattern)
            if not part.hit.match:
                part.hit = build_snippet(hits.load_search_text(transcript, part.row), query.pattern)
    return query.pattern
