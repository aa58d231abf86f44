"""Renders Markdown as HTML that runs no script, loads no resource and omits only Markdown's own syntax."""

from collections.abc import Sequence

from django.utils.safestring import SafeString

from viewer.rendering.markdown.citations import CitationMarkers, CitationSpan
from viewer.rendering.markdown.source import MarkdownSource
from viewer.rendering.markdown.writer import MarkdownWriter

__all__ = ["CitationSpan", "render_markdown"]


def render_markdown(text: str, citations: Sequence[CitationSpan] = ()) -> SafeString:
    source = MarkdownSource(text)
    return SafeString(MarkdownWriter(source, CitationMarkers(citations, source)).render_html())
