"""The first pass: collects a transcript's sensitive values, and counts the content that cannot be scanned."""

import re
from collections import Counter
from collections.abc import Sequence
from string import ascii_letters, digits

from transcripts.content.normalization import iter_match_spans, normalize_text
from transcripts.content.text import has_json_prefix, sanitize_text
from transcripts.content.types import Json, JsonObject, Media, Transcript, walk_blocks
from transcripts.redaction import credentials, payloads, rules
from transcripts.redaction.escapes import decode_layers
from transcripts.redaction.results import iter_result_secrets
from transcripts.redaction.streams import Delta, parse_json
from transcripts.redaction.structures import get_member_names, iter_structure_secrets
from transcripts.redaction.values import SensitiveValue
from transcripts.redaction.visitor import TranscriptVisitor, decode_document

_PLACEHOLDER = re.compile(r"\[[A-Z_]{3,12}_\d{1,9}\]")
_BASE64_TABLE = bytes(chr(byte) in f"{ascii_letters}{digits}+/_-" for byte in range(256))
_BASE64_RUN = b"\1" * 200
_UNSCANNED_MESSAGES = {
    "image": ("image", "images", "Redaction cannot read {}, or the metadata inside."),
    "audio": ("audio clip", "audio clips", "Redaction cannot listen to {}."),
    "video": ("video", "videos", "Redaction cannot watch {}."),
    "document": ("document", "documents", "Redaction cannot read {} in a form other than plain text, such as PDF."),
    "signature": (
        "signature",
        "signatures",
        "Redaction cannot read {}, where a provider may keep encrypted reasoning.",
    ),
    "encrypted": ("field", "fields", "Redaction cannot read {} of encrypted content."),
    "base64": ("value", "values", "Redaction cannot read {} with a long run of base64, which may be a file."),
}


def _has_base64_run(text: str) -> bool:
    return len(text) >= len(_BASE64_RUN) and _BASE64_RUN in text.encode("ascii", "replace").translate(_BASE64_TABLE)


def _build_term_pattern(term: str) -> str:
    """Return a regex that matches `term` in normalized text, even if it is wrapped over lines."""
    words = filter(None, map(normalize_text, sanitize_text(term).split()))
    return r"\s+".join(map(re.escape, words))


class SecretScanner(TranscriptVisitor):
    def __init__(self, terms: Sequence[str], *, keep_media: bool) -> None:
        super().__init__(keep_media=keep_media)
        self.secrets: dict[SensitiveValue, None] = {}  # as an ordered set
        self.placeholders: set[str] = set()  # left by an earlier redaction
        self._scanned_texts: set[str] = set()
        self._unscanned_counts: Counter[str] = Counter()
        self._has_token_data = False
        self._terms = [re.compile(pattern) for pattern in sorted(set(map(_build_term_pattern, terms)) - {""})]

    @property
    def warnings(self) -> list[str]:
        warnings = [
            template.format(f"{count:,} {singular if count == 1 else plural}")
            for kind, (singular, plural, template) in _UNSCANNED_MESSAGES.items()
            if (count := self._unscanned_counts[kind])
        ]
        if self._has_token_data and self.secrets:
            warnings.append("Log probabilities and token ids are left out, since they can spell a redacted value.")
        return warnings

    def visit_transcript(self, transcript: Transcript) -> Transcript:
        self._add_secrets(*iter_result_secrets(walk_blocks(transcript.blocks)))
        return super().visit_transcript(transcript)

    def visit_string(self, text: str, key: str = "") -> str:
        if key and credentials.classify_name(key):
            self._add_secrets(*credentials.iter_named_secrets(key, decode_layers(text)[-1]))
        if text not in self._scanned_texts:
            self._scanned_texts.add(text)
            self._scan_text(text)
            if has_json_prefix(text):
                self._scan_embedded_json(parse_json(text), "")
            if self.is_in_exchange:  # its unreadable content was counted in the messages
                return text
            if text and key.lower().startswith("encrypted"):
                self._unscanned_counts["encrypted"] += 1
            elif self.keep_media and _has_base64_run(text):
                self._unscanned_counts["base64"] += 1
        return text

    def visit_container(self, value: JsonObject | list[Json], key: str) -> Json:
        self._add_secrets(*iter_structure_secrets(value))
        return super().visit_container(value, key)

    def visit_deltas(self, deltas: list[Delta]) -> None:
        self.visit_string("".join(delta.text for delta in deltas))
        for delta in deltas:  # a fragment alone would match as a truncated secret
            self._scanned_texts.add(delta.text)

    def visit_token_data(self, value: Json) -> Json:
        self._has_token_data = True
        self.visit_string(payloads.join_tokens(value))
        return value

    def visit_signature(self, signature: str) -> str:
        self._unscanned_counts["signature"] += bool(signature)
        self._scan_text(signature)
        return signature

    def visit_media(self, media: Media) -> Media:
        if self.keep_media and (media.blob or media.undecodable) and decode_document(media) is None:
            self._unscanned_counts[media.kind] += 1
        return super().visit_media(media)

    def _scan_text(self, text: str) -> None:
        layers = decode_layers(text)
        for layer in layers:
            self._add_secrets(*rules.iter_sensitive_values(layer, is_escaped=layer is not layers[-1]))
            self._scan_terms(layer)
        if "[" in text:
            self.placeholders.update(_PLACEHOLDER.findall(text))

    def _scan_terms(self, text: str) -> None:
        normalized_text = normalize_text(text) if self._terms else ""
        for term in self._terms:
            if term.search(normalized_text):
                self._add_secrets(
                    *(SensitiveValue("term", text[start:end]) for start, end in iter_match_spans(text, term))
                )

    def _scan_embedded_json(self, value: Json, key: str) -> None:
        """Scan the structure of JSON that was parsed from a string. Its text is scanned with that string."""
        if type(value) is str and credentials.classify_name(key):
            self._add_secrets(*credentials.iter_named_secrets(key, decode_layers(value)[-1]))
        elif type(value) is list:
            self._add_secrets(*iter_structure_secrets(value))
            for item in value:
                self._scan_embedded_json(item, key)
        elif type(value) is dict:
            self._add_secrets(*iter_structure_secrets(value))
            names = get_member_names(value, key)
            for member_key, item in value.items():
                self._scan_embedded_json(item, names.get(member_key) or member_key)

    def _add_secrets(self, *secrets: SensitiveValue) -> None:
        for secret in secrets:
            self.secrets[secret] = None
