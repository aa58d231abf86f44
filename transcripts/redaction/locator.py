"""Finds the spans of known sensitive values in a text, at any level of escaping."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ahocorasick_rs import AhoCorasick, Implementation, MatchKind

from transcripts.redaction.escapes import OffsetMap, decode_layers
from transcripts.redaction.payloads import iter_media_spans
from transcripts.redaction.values import SensitiveValue

# A search may backtrack by the length of its longest pattern, so a long value is split into chunks.
_PATTERN_CHUNK_LENGTH = 4096
# A shorter value is replaced only as a whole word: the user `alice` is not in `malice`.
_MIN_SUBSTRING_LENGTH = 12
_NOT_ALPHANUMERIC = re.compile(r"[\W_]")
_MEDIA = SensitiveValue("media", "media")


class SensitiveSpan(NamedTuple):
    start: int
    end: int
    secret: SensitiveValue


class _PatternSet:
    """Any number of literal patterns, searched in one pass."""

    def __init__(self, patterns: dict[str, SensitiveValue], *, whole_words: bool, has_prefixes: bool) -> None:
        self.secrets = list(patterns.values())
        self.whole_words = whole_words
        self.has_prefixes = has_prefixes  # whether each pattern is a value after its context
        self.automaton = AhoCorasick(
            list(patterns), MatchKind.LeftmostLongest, False, implementation=Implementation.ContiguousNFA
        )

    def iter_spans(self, text: str) -> Iterator[SensitiveSpan]:
        for index, start, end in self.automaton.find_matches_as_indexes(text):
            secret = self.secrets[index]
            if self.has_prefixes:
                start = end - len(secret.value)
            is_word = not _is_inside_word(text, end) and (self.has_prefixes or not _is_inside_word(text, start))
            if is_word or not self.whole_words:
                yield SensitiveSpan(start, end, secret)


def _is_inside_word(text: str, offset: int) -> bool:
    pair = text[offset - 1 : offset + 1] if offset else ""
    return len(pair) == 2 and pair.isascii() and pair.isalnum()


def _build_prefixed_patterns(secret: SensitiveValue) -> list[str]:
    """Return the patterns for the occurrences that `secret.value` alone does not match."""
    if secret.prefix[-1:].isalnum():  # attached to an option, as in `-pVALUE`, so it is not a whole word
        return [secret.prefix[-2:] + secret.value]
    return [secret.prefix + secret.value] if secret.prefix and not secret.is_distinctive else []


def _build_patterns(secret: SensitiveValue) -> list[str]:
    value = secret.value
    if not secret.is_distinctive:
        return []
    if secret.kind == "user":
        return [value, _NOT_ALPHANUMERIC.sub("-", value)]
    starts = range(0, max(1, len(value) - _PATTERN_CHUNK_LENGTH), _PATTERN_CHUNK_LENGTH)
    return [*(value[start : start + _PATTERN_CHUNK_LENGTH] for start in starts[:-1]), value[starts[-1] :]]


class SecretLocator:
    def __init__(self, values: Iterable[SensitiveValue]) -> None:
        # A value detected both by pattern and by name takes the kind of the pattern.
        self._secrets = sorted((value for value in values if value.value), key=lambda value: value.kind == "secret")
        # Terms and prefixed values are searched separately, so one that overlaps a value cannot mask that match.
        groups: dict[tuple[bool, bool, bool], dict[str, SensitiveValue]] = {}
        for secret in self._secrets:
            is_term = secret.kind == "term"
            is_word = not is_term and len(secret.value) < _MIN_SUBSTRING_LENGTH
            for has_prefix, patterns in ((False, _build_patterns(secret)), (True, _build_prefixed_patterns(secret))):
                for pattern in patterns:
                    groups.setdefault((is_term, has_prefix, is_word), {}).setdefault(pattern, secret)
        self._pattern_sets = [
            _PatternSet(group, whole_words=is_word, has_prefixes=has_prefixes)
            for (_, has_prefixes, is_word), group in sorted(groups.items())
        ]

    def find_spans(self, text: str, *, include_media: bool = False) -> list[SensitiveSpan]:
        """Return sorted, non-overlapping spans of `text`. No span starts or ends inside an escape."""
        if not self._pattern_sets and not include_media:
            return []
        layers = decode_layers(text)
        hits = [
            (depth, span)
            for depth, layer in enumerate(layers)
            for pattern_set in self._pattern_sets
            for span in pattern_set.iter_spans(layer)
        ]
        if include_media:
            hits += [
                (depth, SensitiveSpan(*span, _MEDIA))
                for depth, layer in enumerate(layers)
                for span in iter_media_spans(layer)
            ]
        if not hits:
            return []
        offset_maps = [OffsetMap.from_escapes(layer) for layer in layers[:-1]]
        spans = []
        for depth, (start, end, secret) in hits:
            for offset_map in offset_maps[depth:]:
                start, end = offset_map.map_forward(start, end)
            if start < end:
                for offset_map in reversed(offset_maps):
                    start, end = offset_map.map_backward(start, end)
                spans.append(SensitiveSpan(start, end, secret))
        return remove_overlaps(spans)

    def find_truncated_spans(self, title: str) -> list[SensitiveSpan]:
        """Find a value's prefix at the end of `title`, which is often a truncated message."""
        stripped = title.rstrip(".… ")
        min_length = 8 if stripped == title else 4
        by_prefix = {secret.value[:256].lower(): secret for secret in reversed(self._secrets) if secret.is_distinctive}
        prefixes = sorted(by_prefix)
        for start in range(max(0, len(stripped) - 256), len(stripped) - min_length + 1):
            suffix = stripped[start:].lower()
            index = bisect_left(prefixes, suffix)
            if index < len(prefixes) and prefixes[index].startswith(suffix) and not _is_inside_word(stripped, start):
                return [SensitiveSpan(start, len(stripped), by_prefix[prefixes[index]])]
        return []


def remove_overlaps(spans: list[SensitiveSpan]) -> list[SensitiveSpan]:
    """Return `spans` sorted, each trimmed to exclude what an earlier or longer span covers."""
    disjoint, previous_end = [], 0
    for start, end, secret in sorted(spans, key=lambda span: (span.start, -span.end)):
        if end > previous_end:
            disjoint.append(SensitiveSpan(max(start, previous_end), end, secret))
            previous_end = end
    return disjoint
