"""Builders of small input files, and helpers that parse them as an upload would."""

import io
import json
import zipfile

from transcripts.content.text import extract_text
from transcripts.parsing.pipeline import InputFile, parse_files


def encode_body(body):
    if isinstance(body, bytes):
        return body
    return (body if isinstance(body, str) else json.dumps(body)).encode(errors="surrogatepass")


def encode_json_lines(*records):
    return b"".join(encode_body(record) + b"\n" for record in records)


def build_zip(members, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, body in members.items():
            archive.writestr(name, encode_body(body))
    return buffer.getvalue()


def parse_upload(files, from_directory=False, max_bytes=2**24, **options):
    input_files = [InputFile(name, encode_body(body), from_directory) for name, body in files.items()]
    return parse_files(input_files, max_bytes=max_bytes, **options)


def parse_transcripts(files, **options):
    result = parse_upload(files, **options)
    assert result.errors == []
    return [conversation.transcript for conversation in result.conversations]


def parse_single_transcript(body):
    (transcript,) = parse_transcripts({"a.json": body})
    return transcript


def get_file_error(body, **options):
    result = parse_upload({"a.json": body}, **options)
    assert result.conversations == []
    (error,) = result.errors
    return error


def get_block_texts(transcript):
    return [extract_text(block) for block in transcript.blocks]


def build_text_block(content):
    return {"text": {"text": content}}


def build_user_step(content):
    return {"type": "user_input", "content": [{"type": "text", "text": content}]}


def build_model_step(content):
    return {"type": "model_output", "content": [{"type": "text", "text": content}]}


def build_interaction_request(*steps, **fields):
    return {"model": "gemini-3-pro", "input": list(steps), **fields}


def build_interaction_response(*steps, **fields):
    return {"object": "interaction", "status": "completed", "steps": list(steps), **fields}


def build_contents_request(*texts):
    roles = ("user", "model")
    return {"contents": [{"role": roles[index % 2], "parts": [{"text": text}]} for index, text in enumerate(texts)]}


def build_candidates_response(content):
    return {"candidates": [{"content": {"role": "model", "parts": [{"text": content}]}, "finishReason": "STOP"}]}
