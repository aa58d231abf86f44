"""Replaces secrets and personal details in a transcript with placeholders.

`SecretScanner` finds the values by pattern or by context; `SecretRewriter` then replaces every occurrence.
"""

from collections.abc import Sequence

from msgspec import Struct

from transcripts.content.types import Transcript
from transcripts.redaction.candidates import RedactionCandidate
from transcripts.redaction.masking import mask_credentials, mask_url
lazy from transcripts.redaction.rewriter import RedactionMatch, SecretRewriter
lazy from transcripts.redaction.scanner import SecretScanner

__all__ = [
    "RULES_VERSION",
    "RedactionCandidate",
    "RedactionMatch",
    "RedactionResult",
    "mask_credentials",
    "mask_url",
    "redact_transcript",
]

# Increment this when masking or redaction finds more, so that stored copies are processed again.
RULES_VERSION = 2


class RedactionResult(Struct):
    transcript: Transcript
    # These contain the secrets, so use them only in the preview. Unquoted, the type would resolve the lazy import.
    matches: "list[RedactionMatch]"  # noqa: UP037
    warnings: list[str]  # one warning for each kind of content that could not be scanned
    candidates: list[RedactionCandidate] = []  # random-looking strings that remain, likeliest secrets first


def redact_transcript(transcript: Transcript, *, terms: Sequence[str] = (), keep_media: bool = True) -> RedactionResult:
    """Return a redacted copy of `transcript`. A text document is redacted only if its blob's `data` is loaded."""
    scanner = SecretScanner(terms, keep_media=keep_media)
    scanner.visit_transcript(transcript)
    rewriter = SecretRewriter(scanner)
    redacted = rewriter.visit_transcript(transcript)
    return RedactionResult(redacted, list(rewriter.matches.values()), scanner.warnings, rewriter.collector.candidates)
