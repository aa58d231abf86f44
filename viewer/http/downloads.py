"""The export kinds, each produced as a named byte stream."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from io import StringIO

from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from transcripts.content import types as content
from transcripts.exports import content as content_export
from transcripts.exports.calls import export_calls_csv
from transcripts.exports.interaction import export_interaction
from transcripts.exports.library import export_library_csv
from transcripts.exports.markdown import export_markdown
from transcripts.exports.original import export_original
from transcripts.models import Transcript
from transcripts.queries.attributes import get_attribute_keys
from transcripts.redaction import redact_transcript
from transcripts.storage import loader, locking
from transcripts.storage.blobs import BlobStore, require_media
from viewer.rendering.html_export import render_standalone_html

MAX_TERMS, MAX_TERM_LENGTH = 100, 200
_CHUNK_SIZE = 2**18


class ExportOptionsError(Exception):
    """The requested export kind does not support the given options."""


@dataclass(frozen=True)
class ExportOptions:
    redact: bool = False
    terms: Sequence[str] = ()
    media: bool = True
    struct_fields: bool = False

    @property
    def requires_redaction(self) -> bool:
        """`terms` and `media=False` imply `redact`, because ignoring either would leak data."""
        return self.redact or bool(self.terms) or not self.media

    @property
    def can_use_stored_rows(self) -> bool:
        """Whether a `content` export can stream the stored rows without loading the transcript."""
        return not (self.requires_redaction or self.struct_fields)


@dataclass(frozen=True)
class Download:
    filename: str
    content_type: str
    chunks: Iterator[bytes] = field(repr=False)

    def as_response(self) -> StreamingHttpResponse:
        headers = {"Content-Disposition": content_disposition_header(True, self.filename)}
        return StreamingHttpResponse(self.chunks, content_type=self.content_type, headers=headers)


@dataclass(frozen=True)
class ExportKind:
    label: str
    extension: str
    content_type: str
    serialize: Callable[..., Iterable[str]]
    needs_media: bool = True


GENERATED_EXPORT_KINDS = {
    "content": ExportKind("Content JSON", "json", "application/json", content_export.export_content),
    "interaction": ExportKind("Gemini Interaction", "interaction.json", "application/json", export_interaction),
    "markdown": ExportKind("Markdown", "md", "text/markdown; charset=utf-8", export_markdown, needs_media=False),
    "html": ExportKind("HTML page", "html", "text/html; charset=utf-8", render_standalone_html),
    "calls": ExportKind("Calls as CSV", "calls.csv", "text/csv; charset=utf-8", export_calls_csv, needs_media=False),
}
EXPORT_KINDS = ("original", *GENERATED_EXPORT_KINDS)


def export_transcript(transcript: Transcript, kind: str, options: ExportOptions) -> Download:
    if kind == "original":
        if options.requires_redaction:
            raise ExportOptionsError(
                "The original is the uploaded bytes, and cannot be redacted. Export `content` instead."
            )
        name, chunks = export_original(transcript)
        return Download(name, "application/octet-stream", chunks)
    export_kind = GENERATED_EXPORT_KINDS[kind]
    fragments: Iterable[str]
    if kind == "content" and options.can_use_stored_rows:
        require_media(transcript)  # an error cannot be reported once the response has started
        title, fragments = transcript.title, _iter_stored_content(transcript)
    else:
        loaded = load_for_export(transcript, options, export_kind.needs_media)
        keywords = {"struct_fields": options.struct_fields} if kind == "content" else {}
        title, fragments = loaded.title, export_kind.serialize(loaded, **keywords)
    stem = slugify(title, allow_unicode=True)[:60].strip("-") or "transcript"
    return Download(f"{stem}.{export_kind.extension}", export_kind.content_type, _iter_encoded_chunks(fragments))


def export_library(transcripts: QuerySet[Transcript], options: ExportOptions) -> Download:
    """Return JSON Lines with one `content` export per transcript, read from the database while streaming."""
    chunks = _iter_encoded_chunks(_iter_library_content(transcripts, options))
    return Download("turnview-library.jsonl", "application/jsonl", chunks)


def export_library_table(transcripts: QuerySet[Transcript], base_url: str) -> Download:
    chunks = _iter_encoded_chunks(_iter_library_table(transcripts, base_url))
    return Download("turnview-library.csv", "text/csv; charset=utf-8", chunks)


# These generators run after the request's snapshot ends, so each opens its own to isolate it from deletions.


def _iter_stored_content(transcript: Transcript) -> Iterator[str]:
    with locking.read_snapshot():
        transcript.refresh_from_db()
        yield from content_export.export_stored_content(transcript, BlobStore())


def _iter_library_content(transcripts: QuerySet[Transcript], options: ExportOptions) -> Iterator[str]:
    blob_store = BlobStore()
    with locking.read_snapshot():
        for row in (
            transcripts.only("title", "header", "attribute_overrides")
            .prefetch_related("tags", "notes")
            .iterator(chunk_size=100)
        ):
            if options.can_use_stored_rows:
                yield from content_export.export_stored_content(row, blob_store)
            else:
                loaded = load_for_export(row, options)
                yield from content_export.export_content(loaded, struct_fields=options.struct_fields)


def _iter_library_table(transcripts: QuerySet[Transcript], base_url: str) -> Iterator[str]:
    with locking.read_snapshot():
        keys = [item.key for item in get_attribute_keys(transcripts)]
        yield from export_library_csv(transcripts, keys, base_url)


def load_for_export(transcript: Transcript, options: ExportOptions, with_media: bool = True) -> content.Transcript:
    loaded = loader.load_transcript(transcript, with_media=options.media and (with_media or options.requires_redaction))
    if not options.requires_redaction:
        return loaded
    return redact_transcript(loaded, terms=options.terms, keep_media=options.media).transcript


def _iter_encoded_chunks(fragments: Iterable[str]) -> Iterator[bytes]:
    buffer = StringIO()
    for fragment in fragments:
        buffer.write(fragment)
        if buffer.tell() > _CHUNK_SIZE:
            yield buffer.getvalue().encode()
            buffer = StringIO()
    yield buffer.getvalue().encode()
