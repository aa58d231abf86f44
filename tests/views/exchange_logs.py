"""Exchange logs for the tests of the inspector and the Overview."""

from tests.client import to_export_bytes, to_jsonl
from tests.formats.uploads import parse_transcripts
from tests.parsing.chat_logs import build_exchange, build_run
from tests.team import build_conversation_json
from transcripts.content.exchanges import Exchange
from transcripts.parsing.pipeline import InputFile
from transcripts.services.imports import import_files

SIGNATURE = "c2lnbmVkLWJ5LXRoZS1tb2RlbA=="


def import_log(*records, owner=None):
    (result,) = import_files([InputFile("log.jsonl", to_jsonl(*records))], owner).transcripts
    return result.transcript


def store_run_with_bodies(text, owner):
    """Store a conversation for which every page exists: it has an exchange with both bodies, and changes a file."""
    (transcript,) = parse_transcripts({"run.json": build_conversation_json(text)})
    call = transcript.blocks[2]
    call.name, call.arguments = "write_file", {"path": "notes.txt", "content": text}
    transcript.exchanges = [Exchange(**build_exchange(text, text))]
    return import_files([InputFile("run.json", to_export_bytes(transcript))], owner).transcripts[0].transcript


def build_timed_run(step_count, label="a"):
    """Each request takes 2 s, and starts 5 s after the one before."""
    return [
        record | {"started_at": f"2027-01-05T10:{step // 12:02}:{step % 12 * 5:02}Z", "duration_ms": 2000}
        for step, record in enumerate(build_run(label, step_count))
    ]


def build_refused_run():
    """The second request drops the signature of the first response."""
    url = "https://generativelanguage.googleapis.com/v1beta/models/gemini-3-flash-preview:generateContent"
    prompt = {"role": "user", "parts": [{"text": "When is the next ferry?"}]}
    call = {"functionCall": {"name": "get_timetable", "args": {"pier": 2}}}
    result = {"role": "user", "parts": [{"functionResponse": {"name": "get_timetable", "response": {"at": "09:00"}}}]}
    candidate = {
        "content": {"role": "model", "parts": [call | {"thoughtSignature": SIGNATURE}]},
        "finishReason": "STOP",
    }
    error = {"code": 400, "message": "Function call is missing a thought_signature.", "status": "INVALID_ARGUMENT"}
    history = [prompt, {"role": "model", "parts": [call]}, result]
    return [
        {"url": url, "request": {"contents": [prompt]}, "response": {"candidates": [candidate]}},
        {"url": url, "status_code": 400, "request": {"contents": history}, "response": {"error": error}},
    ]
