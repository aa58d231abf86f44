"""The second pass: copies a transcript, with a placeholder for each value that the scanner found."""

import json
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from transcripts.content.types import Annotation, Json, Text
from transcripts.redaction import credentials, payloads
from transcripts.redaction.candidates import CandidateCollector
from transcripts.redaction.escapes import MAX_DEPTH, OffsetMap
from transcripts.redaction.locator import SecretLocator, SensitiveSpan, remove_overlaps
from transcripts.redaction.scanner import SecretScanner
from transcripts.redaction.streams import Delta, parse_json
from transcripts.redaction.values import SensitiveValue
from transcripts.redaction.visitor import TranscriptVisitor

_JSON_SCALAR = re.compile(r'("(?:[^"\\]++|\\.)*+"|-?\d[\d.eE+-]*+)(\s*+:)?')
_TOKEN_DATA_HINT = re.compile(r"[pP]robs|oken_?[iI]ds")
_MEDIA_HINT = re.compile(r'"(?:data|blob|bytes|\w{0,8}[bB](?:ase)?64\w{0,8})"')
# A shorter match occurs in base64 by chance.
_MIN_SIGNATURE_MATCH_LENGTH = 8


class RedactionMatch(Struct, gc=False):
    """One distinct value that was replaced."""

    kind: str
    placeholder: str
    value: str
    count: int
    position: int | None  # of the first block that contains it; None if it occurs only outside blocks


class SecretRewriter(TranscriptVisitor):
    def __init__(self, scanner: SecretScanner) -> None:
        super().__init__(keep_media=scanner.keep_media)
        self.matches: dict[str, RedactionMatch] = {}
        self.collector = CandidateCollector()
        self._has_secrets = bool(scanner.secrets)
        self._locator = SecretLocator(scanner.secrets)
        self._reserved_placeholders = scanner.placeholders
        self._placeholder_counts: Counter[str] = Counter()
        self._clean_texts: set[str] = set()

    def visit_string(self, text: str, key: str = "") -> str:
        text = self._redact_text(self._remove_embedded_data(text), key, [], 0)
        self.collector.add_text(text, key, self.position, is_copy=self.is_in_exchange)
        return text

    def visit_deltas(self, deltas: list[Delta]) -> None:
        """Put each placeholder in the delta where its value starts, and remove the rest from the later deltas."""
        spans, offset = self._locator.find_spans("".join(delta.text for delta in deltas)), 0
        for delta in deltas:
            text = delta.text
            local_spans = _clip_spans(spans, offset, offset + len(text))
            index = bisect_right(spans, offset, key=lambda span: span.end)
            skipped = local_spans[0].end if local_spans and spans[index].start < offset else 0
            delta.container[delta.key] = self._replace_spans(
                text[skipped:], _clip_spans(local_spans, skipped, len(text))
            )
            offset += len(text)

    def visit_token_data(self, value: Json) -> Json:
        return None if self._has_secrets else value

    def visit_title(self, title: str) -> str:
        spans = self._locator.find_truncated_spans(title) + self._find_spans(title)
        return self._replace_spans(title, remove_overlaps(spans))

    def visit_signature(self, signature: str) -> str:
        spans = [
            span
            for span in self._find_spans(signature, "signature")
            if span.end - span.start >= _MIN_SIGNATURE_MATCH_LENGTH
        ]
        return self._replace_spans(signature, spans)

    def visit_cited_text(self, block: Text) -> Text:
        spans = self._find_spans(block.text)
        copy = self.visit_struct(block, text=self._replace_spans(block.text, spans))
        self.collector.add_text(copy.text, "", self.position, is_copy=False)
        offset_map = OffsetMap(self._iter_byte_edits(block.text, spans))
        for annotation in copy.annotations:
            _move_annotation(annotation, offset_map)
        return copy

    def _remove_embedded_data(self, text: str) -> str:
        """Remove the token data and media that only the structure of the JSON in `text` identifies."""
        has_tokens = self._has_secrets and _TOKEN_DATA_HINT.search(text)
        has_media = not self.keep_media and _MEDIA_HINT.search(text)
        if not (has_tokens or has_media) or (value := parse_json(text)) is None:
            return text
        result = payloads.remove_payloads(value, tokens=self._has_secrets, media=not self.keep_media)
        return text if result == value else json.dumps(result)

    def _redact_text(self, text: str, key: str, outer_spans: list[SensitiveSpan], depth: int) -> str:
        """`outer_spans` are the parts of `text` that matched in the JSON document that contains it."""
        spans = self._find_spans(text, key)
        if outer_spans:
            spans = remove_overlaps(spans + outer_spans)
        if not spans:
            return text
        if depth < MAX_DEPTH and _is_json(text):
            return self._redact_json(text, spans, depth + 1)
        return self._replace_spans(text, spans)

    def _find_spans(self, text: str, key: str = "") -> list[SensitiveSpan]:
        if not self.keep_media and payloads.is_opaque_key(key):
            return self._locator.find_spans(text)
        spans = [] if text in self._clean_texts else self._locator.find_spans(text, include_media=not self.keep_media)
        if not spans:
            self._clean_texts.add(text)
        if key and credentials.classify_name(key):
            # A value that is not distinctive is still replaced under the key that identified it.
            contextual = [secret for secret in credentials.iter_named_secrets(key, text) if not secret.is_distinctive]
            suffix_spans = [SensitiveSpan(len(text) - len(secret.value), len(text), secret) for secret in contextual]
            return remove_overlaps(spans + suffix_spans)
        return spans

    def _replace_spans(self, text: str, spans: list[SensitiveSpan]) -> str:
        parts, previous_end = [], 0
        for start, end, secret in spans:
            parts += [text[previous_end:start], self._record_match(secret)]
            previous_end = end
        return "".join(parts) + text[previous_end:]

    def _record_match(self, secret: SensitiveValue) -> str:
        """Count one occurrence of `secret`, and return its placeholder."""
        if secret.kind != "media":
            match = self._get_or_create_match(secret)
            match.count += not (self.is_in_exchange and match.count)
            if match.position is None:
                match.position = self.position
        return self._get_placeholder(secret)

    def _get_placeholder(self, secret: SensitiveValue) -> str:
        return payloads.MEDIA_PLACEHOLDER if secret.kind == "media" else self._get_or_create_match(secret).placeholder

    def _get_or_create_match(self, secret: SensitiveValue) -> RedactionMatch:
        if (key := secret.canonical_value) not in self.matches:
            self.matches[key] = RedactionMatch(
                secret.kind, self._create_placeholder(secret.kind), secret.value, 0, None
            )
        return self.matches[key]

    def _create_placeholder(self, kind: str) -> str:
        while True:
            self._placeholder_counts[kind] += 1
            if (placeholder := f"[{kind.upper()}_{self._placeholder_counts[kind]}]") not in self._reserved_placeholders:
                return placeholder

    def _redact_json(self, text: str, spans: list[SensitiveSpan], depth: int) -> str:
        """Redact each scalar of the JSON `text`, which preserves its validity and formatting."""
        key = ""

        def redact_scalar(match: re.Match[str]) -> str:
            nonlocal key
            literal, colon = match[1], match[2] or ""
            value = json.loads(literal) if literal[0] == '"' else literal
            redacted = self._redact_text(value, "" if colon else key, _get_scalar_spans(spans, match), depth)
            key = value if colon else ""
            if redacted == value:
                return match[0]
            serialized = json.dumps(redacted, ensure_ascii=literal.isascii())
            return serialized.encode(errors="backslashreplace").decode() + colon

        return _JSON_SCALAR.sub(redact_scalar, text)

    def _iter_byte_edits(self, text: str, spans: list[SensitiveSpan]) -> Iterator[tuple[int, int, int]]:
        previous_end = offset = 0
        for start, end, secret in spans:
            byte_start = offset + _count_bytes(text[previous_end:start])
            previous_end, offset = end, byte_start + _count_bytes(text[start:end])
            yield byte_start, offset, len(self._get_placeholder(secret))


def _clip_spans(spans: list[SensitiveSpan], start: int, end: int) -> list[SensitiveSpan]:
    """Return the parts of the sorted `spans` between `start` and `end`, with offsets relative to `start`."""
    clipped = []
    index = bisect_right(spans, start, key=lambda span: span.end)
    while start < end and index < len(spans) and (span := spans[index]).start < end:
        clipped.append(SensitiveSpan(max(span.start, start) - start, min(span.end, end) - start, span.secret))
        index += 1
    return clipped


def _get_scalar_spans(spans: list[SensitiveSpan], scalar: re.Match[str]) -> list[SensitiveSpan]:
    """Return the parts of `spans` inside the JSON `scalar`, as offsets into its decoded value."""
    quote_length = int(scalar[1][0] == '"')
    start, end = scalar.start(1) + quote_length, scalar.end(1) - quote_length
    # Media is found again in the scalar, where its key can exempt it.
    if not (clipped := [span for span in _clip_spans(spans, start, end) if span.secret.kind != "media"]):
        return []
    offset_map = OffsetMap.from_json_escapes(scalar.string[start:end])
    return [SensitiveSpan(*offset_map.map_forward(span.start, span.end), span.secret) for span in clipped]


def _move_annotation(annotation: Annotation, offset_map: OffsetMap) -> None:
    start, end = offset_map.map_forward(annotation.start or 0, annotation.end or 0)
    annotation.start = None if annotation.start is None else start
    annotation.end = None if annotation.end is None else end


def _count_bytes(text: str) -> int:
    return len(text.encode(errors="surrogatepass"))


def _is_json(text: str) -> bool:
    if not text.lstrip().startswith(("{", "[", '"')):
        return False
    try:
        json.loads(text)
    except ValueError, RecursionError:
        return False
    return True
