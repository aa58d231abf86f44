"""Parses search queries, and builds the snippets of their matches."""

import re
from dataclasses import dataclass
from itertools import islice
from typing import Self

from transcripts.content.normalization import (
    LETTER,
    SEPARATOR,
    iter_match_spans,
    normalize_text,
    split_words,
    to_display_text,
)

MAX_QUERY_LENGTH = 500
_TERM = re.compile(r'"[^"]*"|[^\s"]+', re.ASCII)  # without re.ASCII, the word breaks in a normalized 内部 are spaces


@dataclass(frozen=True)
class WordQuery:
    """Words and quoted phrases, all of which a block must contain. A path or an identifier is a phrase of its parts."""

    phrases: list[list[str]]

    @classmethod
    def parse(cls, text: str) -> Self:
        phrases = (split_words(term) for term in _TERM.findall(normalize_text(to_display_text(text))))
        return cls([phrase for phrase in phrases if phrase])

    @classmethod
    def parse_phrase(cls, text: str) -> Self:
        return cls.parse('"{}"'.format(text.replace('"', " ")))

    @property
    def expressions(self) -> list[str]:
        """A regular expression for each phrase, with the same meaning in Python and PostgreSQL."""
        return [f"(?<!{LETTER}){f'{SEPARATOR}+'.join(phrase)}(?!{LETTER})" for phrase in self.phrases]

    @property
    def pattern(self) -> re.Pattern[str]:
        return re.compile("|".join(self.expressions) or "(?!)")


@dataclass(frozen=True)
class SubstringQuery:
    """Any sequence of characters, matched as a browser's Ctrl+F does."""

    normalized_text: str

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(normalize_text(to_display_text(text)))

    @property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(re.escape(self.normalized_text) or "(?!)")


@dataclass(frozen=True)
class Snippet:
    before: str
    match: str
    after: str

    def __str__(self) -> str:
        return self.before + self.match + self.after


def build_snippet(text: str, pattern: re.Pattern[str], context_length: int = 70, *, match_index: int = 0) -> Snippet:
    """Return match `match_index` of `pattern` in `text`, with about `context_length` characters on either side."""
    text = to_display_text(text)
    start, end = next(islice(iter_match_spans(text, pattern), match_index, None), (0, 0))
    before, after = text[max(start - context_length, 0) : start], text[end : end + context_length]
    if start > context_length:
        before = "…" + before.split(" ", 1)[-1]
    if end + context_length < len(text):
        after = after.rsplit(" ", 1)[0] + "…"
    return Snippet(before, text[start:end], after)
