"""Builds the template context of text and thought blocks. Citations become numbered markers and a source list."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from transcripts.content.embedded_json import parse_embedded_json
from transcripts.content.summaries import summarize_block
from transcripts.content.text import extract_text, format_json, truncate_line
from transcripts.content.types import Annotation, JsonObject, Text, Thought
from viewer.rendering.context import RenderContext
from viewer.rendering.links import sanitize_url
from viewer.rendering.markdown import CitationSpan, render_markdown

_CITATIONS_PER_NODE = 5  # a grounded answer cites the same few sources hundreds of times
_TITLE_KEYS = ("title", "name", "fileName", "source", "url", "documentUri")


@dataclass
class CitedSource:
    number: int
    title: str
    href: str | None
    other_fields: JsonObject


def build_text_context(text: Text, context: RenderContext) -> dict[str, Any]:
    prefix = context.truncate_text(text.text)
    if not text.annotations:
        data = parse_embedded_json(prefix)
        return {"data": data, "html": "" if data else render_markdown(prefix)}
    citations = context.truncate_items([item for item in text.annotations if item.is_citation], _CITATIONS_PER_NODE)
    sources = resolve_sources(citations)
    end = len(prefix.encode(errors="surrogatepass"))
    spans = [
        CitationSpan(item.start or 0, end if item.end is None else item.end, source.number, source.href, source.title)
        for item, source in zip(citations, sources, strict=True)
        if len(prefix) == len(text.text) or (item.end or 0) <= end
    ]
    values = build_annotation_context(text.annotations, sources, context)
    return values | {"data": None, "html": render_markdown(prefix, spans)}


def build_annotation_context(
    annotations: list[Annotation], sources: list[CitedSource], context: RenderContext
) -> dict[str, Any]:
    others = [
        {"type": item.kind, "start": item.start, "end": item.end, **item.fields, **(item.extra or {})}
        for item in annotations
        if not item.is_citation
    ]
    unique_sources = list({source.number: source for source in sources}.values())
    return {"sources": context.truncate_items(unique_sources), "annotations": others}


def resolve_sources(citations: Iterable[Annotation]) -> list[CitedSource]:
    """Return the source of each of `citations`. Citations with equal fields share one source."""
    sources_by_key: dict[str, CitedSource] = {}
    sources = []
    for item in citations:
        fields = item.fields | (item.extra or {})
        if (key := format_json(fields)) not in sources_by_key:
            sources_by_key[key] = _build_source(len(sources_by_key) + 1, fields)
        sources.append(sources_by_key[key])
    return sources


def _build_source(number: int, fields: JsonObject) -> CitedSource:
    title_key = next((key for key in _TITLE_KEYS if isinstance(fields.get(key), str) and fields[key]), None)
    url = fields.get("url") or fields.get("source") or fields.get("documentUri")
    href = sanitize_url(url) if isinstance(url, str) else None
    other_fields = {key: value for key, value in fields.items() if key != title_key and not (href and value == url)}
    title = truncate_line(fields[title_key], 300) if title_key else "Unnamed source"
    return CitedSource(number, title, href, other_fields)


def build_thought_context(thought: Thought, context: RenderContext) -> dict[str, Any]:
    has_media = any(type(part) is not Text for part in thought.summary)
    return {"heading": summarize_block(thought), "is_readable": has_media or bool(extract_text(thought).strip())}
