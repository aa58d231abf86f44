"""Lists the random-looking strings that redaction left, for the owner to review."""

import re
from collections.abc import Iterator

from msgspec import Struct

from transcripts.redaction.escapes import decode_layers

_MIN_LENGTH, _MAX_LENGTH = 10, 200  # a longer run is reported as unscanned base64
_TOKEN = re.compile(r"[A-Za-z0-9+/_.!@#$%^&*?~-]{10,}+")
_BASE64 = re.compile(r"(?=.*[A-Z])[A-Za-z0-9+][A-Za-z0-9+/]{23,}")
_SEPARATOR = re.compile(r"[_.-]")
_CHARACTER_RUN = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+|.")
_DIGIT = re.compile(r"\d")
_HEXADECIMAL = re.compile(r"[0-9a-fA-F-]+")
_TIMESTAMP_OR_VERSION = re.compile(r"\d{8}T\d{4}|\d\.\d+\.\d")
_IDENTIFIER = re.compile(r"(?:[a-z]{3,}+|[A-Z][a-z]++|[A-Z]{2,4}(?![a-z])|V\d)++(?:\+?\d)?")
_PROVIDER_ID = re.compile(r"(?:call|toolu|srvtoolu|msg|req|resp|chatcmpl|fc|rs|ws|fp|adk)[_-]")
_IGNORED_KEY = re.compile(r"(?:^|_)(?:uu)?ids?$|[a-z](?:Id|ID|Uuid|UUID)s?$|(?i:signature|encrypted|obfuscation)")


class RedactionCandidate(Struct, gc=False):
    """One distinct string that may be a secret. Passing `value` as a term redacts it."""

    value: str
    count: int
    position: int | None  # of the first block that contains it; None if it occurs only outside blocks


class CandidateCollector:
    def __init__(self) -> None:
        self._candidates: dict[str, RedactionCandidate] = {}
        self._values_by_text: dict[str, list[str]] = {}

    @property
    def candidates(self) -> list[RedactionCandidate]:
        """Hexadecimal values are last, since most are hashes or UUIDs; so are those outside blocks."""
        return sorted(
            self._candidates.values(),
            key=lambda item: (bool(_HEXADECIMAL.fullmatch(item.value)), item.position is None),
        )

    def add_text(self, text: str, key: str, position: int | None, *, is_copy: bool) -> None:
        """Collect from `text`, the value of `key`. With `is_copy`, known values are not counted again."""
        if len(text) < _MIN_LENGTH or _IGNORED_KEY.search(key):
            return
        if text not in self._values_by_text:
            self._values_by_text[text] = list(_iter_random_strings(decode_layers(text)[-1]))
        for value in self._values_by_text[text]:
            candidate = self._candidates.setdefault(value, RedactionCandidate(value, 0, position))
            candidate.count += not (is_copy and candidate.count)


def _iter_random_strings(text: str) -> Iterator[str]:
    for match in _TOKEN.finditer(text):
        if len(token := match[0].strip(".!?*")) > _MAX_LENGTH or (token.islower() and not _DIGIT.search(token)):
            continue
        is_base64 = "/" in token and _BASE64.fullmatch(token) and _is_random(token.replace("/", ""))
        for part in [token] if is_base64 else token.split("/"):
            if len(part) >= _MIN_LENGTH and not _PROVIDER_ID.match(part) and _is_random(part):
                yield part


def _is_random(token: str) -> bool:
    """Return whether a part of `token` changes character class more often than words and identifiers do."""
    for part in _SEPARATOR.split(token):
        run_count = len(_CHARACTER_RUN.findall(part))
        min_length, max_run_length = (8, 3.2) if _DIGIT.search(part) else (16, 2.4)
        if len(part) >= min_length and run_count >= 4 and len(part) <= run_count * max_run_length:
            return not _TIMESTAMP_OR_VERSION.search(token) and not (len(part) < 20 and _IDENTIFIER.fullmatch(part))
    return False
