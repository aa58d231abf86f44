"""Positions citation markers and the text ranges that they cover."""

from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from viewer.rendering.escaping import escape
from viewer.rendering.links import render_link_start, sanitize_url
from viewer.rendering.markdown.source import MarkdownSource

_MAX_TRAILING_SPACE = 64


class CitationSpan(NamedTuple):
    start: int  # in UTF-8 bytes of the original text
    end: int
    number: int
    href: str | None = None
    title: str = ""


class CitationMarkers:
    def __init__(self, spans: Sequence[CitationSpan], source: MarkdownSource) -> None:
        aligned = [_align_span(span, source) for span in spans]
        markers = {(span.end, span.number): span for span in aligned}
        self._pending = deque(markers[key] for key in sorted(markers))
        self._edges = _merge_ranges([(span.start, span.end) for span in aligned if span.start < span.end])
        self._split_offsets = sorted({*self._edges, *(span.end for span in aligned)})

    def __bool__(self) -> bool:
        """Return whether any marker is pending."""
        return bool(self._pending)

    def split_range(self, start: int, end: int) -> list[tuple[int, int]]:
        """Split the range `start` to `end` at every citation boundary."""
        inside = self._split_offsets[bisect_right(self._split_offsets, start) : bisect_left(self._split_offsets, end)]
        return list(pairwise([start, *inside, end]))

    def wrap_if_cited(self, html: str, start: int, end: int) -> str:
        """Wrap `html` in a `cited` span if any of the range `start` to `end` is cited."""
        index = bisect_right(self._edges, start)
        is_cited = index % 2 or index < bisect_left(self._edges, end)
        return f'<span class="cited">{html}</span>' if is_cited else html

    def pop_markers(self, offset: int) -> str:
        """Remove and render the pending markers whose spans end at or before `offset`."""
        markers = []
        while self._pending and self._pending[0].end <= offset:
            markers.append(_render_marker(self._pending.popleft()))
        return "".join(markers)


def _align_span(span: CitationSpan, source: MarkdownSource) -> CitationSpan:
    """Return `span` in `source` offsets, extended to character boundaries and without trailing whitespace."""
    data, start, end = source.data, source.translate_offset(span.start), source.translate_offset(span.end)
    while _is_inside_character(data, start):
        start -= 1
    while _is_inside_character(data, end):
        end += 1
    tail = data[max(end - _MAX_TRAILING_SPACE, 0) : end]
    return span._replace(start=start, end=end - len(tail) + len(tail.rstrip()))


def _is_inside_character(data: bytes, offset: int) -> bool:
    return offset < len(data) and data[offset] & 0xC0 == 0x80


def _merge_ranges(ranges: list[tuple[int, int]]) -> list[int]:
    """Return the union of `ranges` as alternating start and end offsets."""
    edges: list[int] = []
    for start, end in sorted(ranges):
        if edges and start <= edges[-1]:
            edges[-1] = max(edges[-1], end)
        else:
            edges += [start, end]
    return edges


def _render_marker(span: CitationSpan) -> str:
    title = f' title="{escape(span.title)}"' if span.title else ""
    url = sanitize_url(span.href)
    return f'<sup class="citation">{render_link_start(url, title) if url else f"<a{title}>"}{span.number}</a></sup>'
