"""The Markdown text, and the masked copy of it that is parsed.

A parser would drop tags, link definitions and backslashes, and read prices as math. In the masked copy those bytes
are replaced by `%`, which has no meaning in Markdown. Byte offsets are the same in both.
"""

import re
from bisect import bisect_right
from typing import Any

import pyromark
from pyromark import Options

from transcripts.content.text import ESCAPE_SEQUENCE

type MarkdownEvent = tuple[str, Any, int, int]  # name, value, start, end

_PARSER = pyromark.Markdown(
    options=Options.ENABLE_TABLES | Options.ENABLE_STRIKETHROUGH | Options.ENABLE_TASKLISTS | Options.ENABLE_MATH
)
_MAX_DEPTH = 60
_MAX_EVENTS_PER_BYTE = 8  # short rows under a wide header are padded to its width
_ESCAPE_SEQUENCE = re.compile(ESCAPE_SEQUENCE.pattern.encode())
_SURROGATE = re.compile(rb"\xed[\xa0-\xbf].")
_LONE_RETURN = re.compile(rb"\r(?!\n)")  # the parser can drop the line that follows it
_MASK_BYTE = re.compile(rb"[%$]")
_AFTER_INDENT = re.compile(rb"[^\s>][^\r\n]*")

# Math never contains a backtick, a blank line or another opening delimiter, which keeps the search linear.
_AMBIGUOUS_SYNTAX = re.compile(
    rb"""
    (?=[$\\<\]~*_+\#\x00-\x08\x0b\x0c\x0e-\x1f]) (?:
      (?P<math>
          \$\$ (?: [^$\\`\n] | \\[^`\n] | \\?\n(?![ \t\r>]*\n) )+ \$\$
        | \\\[ (?![\w,.-][\w ,.-]*\\\]) (?: [^\\`\n] | \\[^][`\n] | \\?\n(?![ \t\r>]*\n) )+ \\\]
        | \\\( (?: [^\\`\n] | \\[^()`\n] )+ \\\)
        | (?<!\w) \$ (?![\s$]) (?![\d,.]+[kKM]?[*_,.]*\ \(?[A-Za-z]{2})      # not a price before a word
          (?: [^$\\`\n] | \\[^`\n] )+ (?<!\s) \$ (?: (?![\w{(]) | (?=(?:th|s)\b) )
      )
    | (?P<literal>
          \\[][*_`\#|~$<>!+()-] | (?<=\d)\\\.     # escapes that Markdown needs
        | \]\(<[^<>$\n]*>                         # a link target with spaces
      )
    | \\\\? | [$<\x00-\x08\x0b\x0c\x0e-\x1f]
    | (?P<definition> \]: )
    | (?<!~)~(?!~)                                # about ~5
    | (?<=[A-Za-z0-9])\*(?=[A-Za-z0-9]) | (?<=\d)\*\*(?=\d) | (?<=/)\*\*?(?=/|\.\w)     # 2*3, src/**/*.py
    | (?<!\w)__[a-z]+__                           # __init__
    | ^\+ | ^\#+(?=[ \t\r]*$)                     # a line of a diff; an empty heading
    )
    """,
    re.VERBOSE | re.MULTILINE,
)


class MarkdownSource:
    def __init__(self, text: str) -> None:
        # U+FFFD takes three bytes, as a lone surrogate does.
        original = _SURROGATE.sub("\ufffd".encode(), text.encode(errors="surrogatepass"))
        self.data = _LONE_RETURN.sub(b"\n", _ESCAPE_SEQUENCE.sub(b"", original))
        self._masked = _AMBIGUOUS_SYNTAX.sub(_mask_match, self.data)
        self._escape_ends, self._removed_byte_counts = [0], [0]
        for sequence in _ESCAPE_SEQUENCE.finditer(original):
            self._escape_ends.append(sequence.end())
            self._removed_byte_counts.append(self._removed_byte_counts[-1] + len(sequence[0]))

    def parse_events(self) -> list[MarkdownEvent] | None:
        """Return the parser's events, with adjacent text merged; None if they exceed the depth or count limit."""
        events: list[MarkdownEvent] = []
        depth, max_events = 0, _MAX_EVENTS_PER_BYTE * len(self.data)
        parsed: Any = _PARSER.events_with_range(self._masked.decode())
        for event, byte_range in parsed:
            name, value = unpack_variant(event)
            start = byte_range["start"]
            depth += (name == "Start") - (name == "End")
            if depth > _MAX_DEPTH or len(events) > max_events:
                return None
            if name == "Text" and events and events[-1][0] == "Text" and events[-1][2] < events[-1][3] == start:
                start = events.pop()[2]
            events.append((name, value, start, byte_range["end"]))
        return events

    def get_text(self, start: int, end: int) -> str:
        return self.data[start:end].decode(errors="replace")

    def unmask_text(self, parsed: str, start: int, end: int) -> str:
        """Restore the masked bytes in `parsed`, a string that the parser produced from the range `start` to `end`."""
        originals = (self.data[match.start() : match.end()] for match in _MASK_BYTE.finditer(self._masked, start, end))
        return _MASK_BYTE.sub(lambda match: next(originals, match[0]), parsed.encode()).decode(errors="replace")

    def translate_offset(self, offset: int) -> int:
        """Convert `offset` in the original text to an offset in `data`, which has no escape sequences."""
        offset = max(offset, 0)
        index = bisect_right(self._escape_ends, offset)
        translated = offset - self._removed_byte_counts[index - 1]
        if index < len(self._removed_byte_counts):
            return min(translated, self._escape_ends[index] - self._removed_byte_counts[index])
        return min(translated, len(self.data))


def unpack_variant(item: Any) -> tuple[str, Any]:
    """Return the name and value of a parser event or tag, which is a string or a dict with one key."""
    if type(item) is str:
        return item, None
    (name,) = item
    return name, item[name]


def _mask_match(match: re.Match[bytes]) -> bytes:
    if match.lastgroup == "literal":
        return match[0]
    if match.lastgroup == "definition":
        return b"]%"
    if match.lastgroup == "math":
        # Indents and quote marks stay, since the blocks around the formula depend on them.
        masked = _AFTER_INDENT.sub(lambda line: b"%" * len(line[0]), b"%" + match[0][2:-1])
        return b"$" + masked + b"$"
    return b"%" * len(match[0])
