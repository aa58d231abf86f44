"""Builds logs of exchanges, and reads back what a library stores."""

from tests.client import to_jsonl
from transcripts.content.types import Text
from transcripts.models import Attribute, FailedCall, Finding, Reference, ToolUse, Transcript
from transcripts.parsing.pipeline import InputFile
from transcripts.services.imports import import_files
from transcripts.storage import loader, writer
from transcripts.storage.changes import NUMBERED_MODELS

_VOLATILE_COLUMNS = {"id", "public_id", "owner_id", "upload", "date", "imported_at", "updated_at", "revision"}


def build_run(name, step_count, opening=None):
    """Return the exchanges of a stateless chat. Its texts are `get_run_texts`."""
    texts, history, exchanges = iter(get_run_texts(name, step_count, opening)), [], []
    for step in range(step_count):
        history = [*history, {"role": "user", "content": next(texts)}]
        message = {"role": "assistant", "content": next(texts)}
        response = {"id": f"chatcmpl-{name}-{step}", "object": "chat.completion", "choices": [{"message": message}]}
        exchanges.append({"request": {"model": "gpt-4o", "messages": history}, "response": response})
        history = [*history, message]
    return exchanges


def get_run_texts(name, step_count, opening=None):
    texts = [f"{name} {kind} {step}" for step in range(step_count) for kind in ("prompt", "answer")]
    return [*opening, *texts[len(opening) :]] if opening else texts


def upload_records(*records, name="log.jsonl", **options):
    return import_files([InputFile(name, to_jsonl(*records))], **options)


def delete_transcript(row):
    writer.delete_transcripts(Transcript.objects.filter(pk=row.pk))


def load_texts(row):
    return [block.text for block in loader.iter_blocks(row) if type(block) is Text]


def load_library_texts():
    return sorted(map(load_texts, Transcript.objects.all()))


def load_derived_rows(owner):
    """Return every derived value of the transcripts of `owner`, without keys and import times."""
    return [_load_rows(row) for row in Transcript.objects.filter(owner=owner).order_by("pk")]


def _load_rows(row):
    tables = {Transcript: Transcript.objects.filter(pk=row.pk)}
    tables |= {model: model.objects.for_transcript(row) for model in NUMBERED_MODELS}
    related = Finding, ToolUse, Reference, FailedCall, Attribute
    tables |= {model: model.objects.filter(transcript=row).order_by("pk") for model in related}
    ignored = _VOLATILE_COLUMNS | {"transcript_id"}
    return {
        model.__name__: [{key: item[key] for key in item.keys() - ignored} for item in rows.values()]
        for model, rows in tables.items()
    }
