"""Builders for small files in Google's formats, and helpers that parse them as an upload would."""

import json

from transcripts.analysis.checks import run_checks
from transcripts.analysis.pairing import pair_calls
from transcripts.content.text import extract_text
from transcripts.parsing.pipeline import InputFile, parse_files


def parse_transcripts(*values, name="file.json"):
    data = "\n".join(map(json.dumps, values)).encode()
    result = parse_files([InputFile(name, data)], max_bytes=2**24)
    assert result.errors == []
    return [conversation.transcript for conversation in result.conversations]


def parse_transcript(*values, **options):
    [transcript] = parse_transcripts(*values, **options)
    return transcript


def build_outline(transcript):
    """Return a tuple per message: its mark or role, then the first line of each block."""
    return [
        (message.mark or message.role, *(extract_text(block).partition("\n")[0] for block in message.blocks))
        for message in transcript.messages
    ]


def get_error_checks(transcript):
    return [
        finding.check
        for finding in run_checks(transcript, pair_calls(transcript)).findings
        if finding.severity == "error"
    ]


def build_content(role, *parts):
    return {"role": role, "parts": [{"text": part} if type(part) is str else part for part in parts]}


def build_call(name, id=None, **args):
    return {"functionCall": {"name": name, "id": id, "args": args}}


def build_result(name, id=None, **response):
    return {"functionResponse": {"name": name, "id": id, "response": response}}


def build_response(*parts, finish_reason="STOP", id=None, usage=None, **candidate):
    candidates = [{"content": build_content("model", *parts), "finishReason": finish_reason, **candidate}]
    return {"candidates": candidates, "responseId": id, "usageMetadata": usage}


def build_chunk(*parts, **options):
    return build_response(*parts, finish_reason=None, **options)
