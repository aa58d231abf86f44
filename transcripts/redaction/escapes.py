"""Decodes JSON escapes at any depth, percent-encoding and terminal color codes, and maps offsets between layers."""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from functools import lru_cache
from typing import Self
from urllib.parse import unquote

from transcripts.content.text import sanitize_text

MAX_DEPTH = 6

# Only terminal sequences that contain no text are removed: a hyperlink's URL must still be scanned.
_ESCAPE = re.compile(
    r"""
      \\(?: u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2} | u[0-9a-fA-F]{4} | ["\\/]
          | (?<!\\[Uu]sers\\)[bfnrt] )  # C:\Users\nancy contains no newline
    | %(?: [0-7][0-9a-fA-F] | [c-fC-F][0-9a-fA-F](?:%[89abAB][0-9a-fA-F]){1,3} )
    | \x1b(?: \[[0-?]*+[ -/]*+[@-~] | \(B )
    """,
    re.VERBOSE,
)
_JSON_ESCAPE = re.compile(r"\\(?:u[dD][89abAB]..\\u[dD][c-fC-F]..|u....|.)")


@lru_cache(maxsize=1024)
def _decode_escape(escape: str) -> str:
    if escape[0] == "\x1b":
        return ""
    return sanitize_text(unquote(escape) if escape[0] == "%" else json.loads(f'"{escape}"'))


def decode_layers(text: str) -> list[str]:
    """Return `text`, then each result of decoding one more level of escapes, up to `MAX_DEPTH` levels."""
    layers = [text := sanitize_text(text)]
    while len(layers) <= MAX_DEPTH and ("\\" in text or "%" in text or "\x1b" in text):
        text, count = _ESCAPE.subn(lambda escape: _decode_escape(escape[0]), text)
        if not count:
            break
        layers.append(text)
    return layers


class OffsetMap:
    """Maps offsets across range replacements. A span that ends inside a replaced range expands to cover it."""

    def __init__(self, edits: Iterable[tuple[int, int, int]]) -> None:
        """`edits` are `(start, end, replacement_length)` tuples in ascending order."""
        self.old_bounds: tuple[list[int], list[int]] = ([], [])
        self.new_bounds: tuple[list[int], list[int]] = ([], [])
        growth = 0
        for start, end, length in edits:
            self.old_bounds[0].append(start)
            self.old_bounds[1].append(end)
            self.new_bounds[0].append(start + growth)
            growth += length - (end - start)
            self.new_bounds[1].append(end + growth)

    @classmethod
    def from_escapes(cls, layer: str) -> Self:
        return cls((*escape.span(), len(_decode_escape(escape[0]))) for escape in _ESCAPE.finditer(layer))

    @classmethod
    def from_json_escapes(cls, literal: str) -> Self:
        """Map the offsets of a JSON string's content, without its quotes, to those of the decoded string."""
        return cls((*escape.span(), 1) for escape in _JSON_ESCAPE.finditer(literal))

    def map_forward(self, start: int, end: int) -> tuple[int, int]:
        return _map_span(start, end, self.old_bounds, self.new_bounds)

    def map_backward(self, start: int, end: int) -> tuple[int, int]:
        return _map_span(start, end, self.new_bounds, self.old_bounds)


def _map_span(
    start: int, end: int, source: tuple[list[int], list[int]], target: tuple[list[int], list[int]]
) -> tuple[int, int]:
    (starts, ends), (new_starts, new_ends) = source, target
    if (index := bisect_right(starts, start) - 1) >= 0:
        start = new_starts[index] if start < ends[index] else start + new_ends[index] - ends[index]
    if (index := bisect_left(starts, end) - 1) >= 0:
        end = new_ends[index] + max(0, end - ends[index])
    return start, end
