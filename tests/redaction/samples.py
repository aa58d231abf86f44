"""Fake secrets, built by concatenation so that secret scanners do not report them."""

from transcripts.content.types import Message, Text, ToolResult, Transcript
from transcripts.redaction import redact_transcript

RANDOM = "q7Zr2Lw9" * 8
GOOGLE_KEY = "AI" + "za" + RANDOM[:35]
JWT = "ey" + "JhbGciOiJIUzI1NiJ9.ey" + "JzdWIiOiIxIn0." + RANDOM[:43]
KEY_START = "-----BEGIN RSA PRIV" + "ATE KEY-----"
PRIVATE_KEY = f"{KEY_START}\n{RANDOM}\n{RANDOM[::-1]}\nAb==\n{KEY_START.replace('BEGIN', 'END')}"


def build_transcript(*texts, **fields):
    return Transcript("turnview", [Message("user", [Text(text=text) for text in texts])], **fields)


def redact_text(text, *terms):
    return redact_transcript(build_transcript(text), terms=terms).transcript.blocks[0].text


def redact_value(value, *terms):
    transcript = Transcript("turnview", [Message("tool", [ToolResult(value=value)])])
    return redact_transcript(transcript, terms=terms).transcript.blocks[0].value
