"""Normalizes text for search: no case, no accents, and every word delimited by ASCII separators.

Each character is normalized independently, so a substring normalizes to a substring of the normalized text. Substring
search and the word indexes of both databases can therefore share one column and one definition of a word.
"""

import re
import unicodedata
from collections.abc import Iterator

from transcripts.content.text import sanitize_text, strip_ansi_escapes

# ASCII except letters and digits. Listing the complement instead would cost `re` milliseconds for each use.
_SEPARATORS = r"\x01-/:-`{-\x7f"
SEPARATOR, LETTER = f"[{_SEPARATORS}]", f"[^{_SEPARATORS}]"
_SEPARATORS_TO_SPACES = re.sub(SEPARATOR.encode(), b" ", bytes(range(256)))
_NOT_ASCII = re.compile("[^\0-\x7f]+")
_WORD_BREAK = "\x1f"
# Latin, Hebrew and Arabic diacritics; soft hyphens, joiners and variation selectors.
_IGNORED = re.compile("[\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u00ad\u200c-\u200f\ufe00-\ufe0f]+")
# Thai, Lao, Myanmar, Khmer, kana and Han have no spaces, and Korean joins particles to words: each character is a word.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u11ff\u1780-\u17ff\u2e80-\u9fff\uf900-\ufaff\U00020000-\U000323af]",
)
_ASCII_EQUIVALENTS = str.maketrans("‘’“”‐øłđħı", "''\"\"-oldhi")


class _NormalizationTable(dict[int, str]):
    def __missing__(self, code: int) -> str:
        letters = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", chr(code)).casefold())
        self[code] = "".join(map(_normalize_letter, letters.translate(_ASCII_EQUIVALENTS)))
        return self[code]


def _normalize_letter(letter: str) -> str:
    if letter.isascii():
        return letter
    if _IGNORED.match(letter):
        return ""
    category = unicodedata.category(letter)
    if category[0] in "PZ" or category in ("Cc", "Cf", "Sm", "Sc", "Sk"):
        # Encoded as control characters, it separates words and still matches in a substring search.
        return _WORD_BREAK + "".join(chr(0x10 + int(digit)) for digit in f"{ord(letter):o}") + _WORD_BREAK
    return _WORD_BREAK + letter + _WORD_BREAK if category == "So" or _UNSPACED.match(letter) else letter


_TABLE = _NormalizationTable()


def to_display_text(text: str) -> str:
    """Return `text` as a snippet shows it."""
    return sanitize_text(strip_ansi_escapes(text))


def normalize_text(text: str) -> str:
    if not text.isascii():
        text = _NOT_ASCII.sub(lambda run: run[0].translate(_TABLE), text)
    return text.lower()


def split_words(normalized_text: str) -> list[str]:
    # Three times as fast as `re.findall`, and PostgreSQL's index needs the words of every block.
    return normalized_text.encode().translate(_SEPARATORS_TO_SPACES).decode().split()


def iter_match_spans(text: str, pattern: re.Pattern[str]) -> Iterator[tuple[int, int]]:
    """Match `pattern` against the normalized `text`, and yield each span as offsets into the original `text`."""
    matches = (match.span() for match in pattern.finditer(normalize_text(text)))
    if text.isascii():
        yield from matches
        return
    index = normalized_index = 0

    def get_original_index(offset: int) -> int:
        nonlocal index, normalized_index
        for step in (4096, 64, 1):
            while (
                index < len(text)
                and normalized_index + (width := len(normalize_text(text[index : index + step]))) <= offset
            ):
                index, normalized_index = index + step, normalized_index + width
        return index

    for start, end in matches:
        first, last = get_original_index(start), get_original_index(end - 1)
        accents = _IGNORED.match(text, last + 1)  # combining marks belong to the last letter
        yield first, accents.end() if accents else last + 1
