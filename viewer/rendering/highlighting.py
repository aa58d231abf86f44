"""Wraps search matches in `<mark>` in already rendered HTML. A match may span inline elements."""

import html
import re
from bisect import bisect_right
from collections import defaultdict
from itertools import accumulate, islice

from django.utils.safestring import SafeString

from transcripts.content.normalization import iter_match_spans

MAX_MARKS = 2000  # in one block; the page's script fetches an excerpt for each later match

# A tag, or an element that holds the page's own words. The renderers escape every other angle bracket.
_MARKUP = re.compile(
    r"""(<span[ ]class="meta">.*?</span> | <sup[ ]class="citation">.*?</sup> | <a[ ]class="origin".*?</a>
    | <h3[ ]class="labels"><b>.*?</b> | <[^>]*>)""",
    re.VERBOSE,
)
_INLINE_TAG = re.compile(r"</?(?:a|code|del|em|ins|span|strong|sup)\b")


def highlight_matches(rendered: str, pattern: re.Pattern[str], position: int) -> SafeString:
    """The first mark of each match has `position` as `data-block`, by which the page's script steps through them."""
    segments = _MARKUP.split(rendered)
    texts = [
        ("" if _INLINE_TAG.match(segment) else "\n") if index % 2 else html.unescape(segment)
        for index, segment in enumerate(segments)
    ]
    offsets = [0, *accumulate(map(len, texts))]
    marks: defaultdict[int, list[tuple[int, int, str]]] = defaultdict(list)
    for start, end in islice(iter_match_spans("".join(texts), pattern), MAX_MARKS):
        tag = f'<mark data-block="{position:d}">'
        for index in range(bisect_right(offsets, start) - 1, bisect_right(offsets, end - 1)):
            if index % 2 == 0 and texts[index]:
                marks[index].append((max(start - offsets[index], 0), end - offsets[index], tag))
                tag = "<mark>"
    for index, spans in marks.items():
        segments[index] = _insert_marks(texts[index], spans)
    return SafeString("".join(segments))


def _insert_marks(text: str, spans: list[tuple[int, int, str]]) -> str:
    parts, offset = [], 0
    for start, end, tag in spans:
        if start >= offset:
            parts += [html.escape(text[offset:start]), tag, html.escape(text[start:end]), "</mark>"]
            offset = end
    return "".join(parts) + html.escape(text[offset:])
