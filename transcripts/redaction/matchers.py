"""The parts that rules are built from."""

import re
from collections.abc import Callable

from msgspec import Struct

from transcripts.redaction import credentials
from transcripts.redaction.values import SensitiveValue

type RuleResult = tuple[int, list[SensitiveValue]]
"""The offset at which to resume, and the values found."""

type RuleMatcher = Callable[[str, int], RuleResult]
"""Takes a text and a trigger's offset."""


class RedactionRule(Struct, frozen=True):
    triggers: tuple[str, ...]  # case-insensitive; any digit matches any digit
    match: RuleMatcher
    match_escaped: RuleMatcher | None = None  # for values whose delimiters are lost when escapes are decoded


def build_matcher(kind: str, source: str) -> RuleMatcher:
    """Return a matcher that reports the last matched group of the regex `source`, or else its whole match."""
    pattern = re.compile(source, re.ASCII if kind == "key" else 0)

    def match_pattern(text: str, offset: int) -> RuleResult:
        if not (match := pattern.match(text, offset)):
            return offset, []
        group = match.lastindex or 0
        if kind == "secret" and credentials.is_placeholder(match[group]):
            return match.end(), []
        return match.end(), [SensitiveValue(kind, match[group], text[offset : match.start(group)])]

    return match_pattern
