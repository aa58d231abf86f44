"""The `html` export: the conversation page's templates rendered into one offline file with no scripts."""

import base64
import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import batched

from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from transcripts.content import types as content
from transcripts.content.text import sanitize_text
from transcripts.media import renditions
from transcripts.models import Block, Finding, Message, Note, Transcript
from transcripts.storage.rows import RowBuilder
from viewer.rendering import entries, stylesheets
from viewer.rendering.context import NO_LIMITS

_ENTRY_BATCH_SIZE = 200
_ENTRIES_PLACEHOLDER = "<!-- entries -->"


class InlineMedia:
    def get_url(self, position: int, media: content.Media, rendition: str) -> str:
        data, content_type = self.read_bytes(media, -1), "application/octet-stream"
        with suppress(renditions.MediaDecodeError):
            if rendition != "original":
                convert = renditions.render_preview if rendition == "preview" else renditions.convert_for_browser
                converted = convert(media, data)
                data, content_type = converted.data, converted.type
        return f"data:{content_type};base64,{base64.b64encode(data).decode()}"

    def read_bytes(self, media: content.Media, size: int) -> bytes:
        return (media.blob.data or b"") if media.blob else b""


def render_standalone_html(transcript: content.Transcript) -> Iterator[str]:
    builder = RowBuilder(transcript)
    row = builder.populate_transcript(Transcript())
    findings = [Finding(**columns) for columns in builder.iter_finding_rows()]
    notes = [Note(text=sanitize_text(note.text), position=note.position) for note in transcript.notes]
    all_entries = _build_entries(builder)
    entries.attach_annotations(all_entries, findings, notes)
    context = {
        "transcript": row,
        "header": transcript,
        "is_export": True,
        "media_source": InlineMedia(),
        "findings": [finding for finding in findings if finding.position is None],
        "notes": [note for note in notes if note.position is None],
        "styles": SafeString(stylesheets.read_stylesheet("export.css")),
    }
    top, bottom = render_to_string("transcript/standalone.html", context).split(_ENTRIES_PLACEHOLDER)
    yield top
    for batch in batched(all_entries, _ENTRY_BATCH_SIZE, strict=False):
        yield render_to_string("transcript/window.html#entries", context | {"entries": batch})
    yield bottom


def _build_entries(builder: RowBuilder) -> list[entries.ConversationEntry]:
    rows = [Block(**columns | {"links": json.loads(columns["links"])}) for columns in builder.layout.iter_block_rows()]
    models = {row.position: entries.BlockViewModel(row, builder.blocks[row.position], limits=NO_LIMITS) for row in rows}
    messages = dict(enumerate(Message(**columns) for columns in builder.layout.iter_message_rows()))
    return entries.build_entries([row for row in rows if row.is_standalone], models, messages, open_cards=False)
