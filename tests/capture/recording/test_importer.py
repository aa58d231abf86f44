import json

import pytest

from tests.capture.recording.upstream import CHAT_RESPONSE
from transcripts.capture.recording.importer import SpoolImporter, create_spool, recover_recordings
from transcripts.capture.recording.spool import SpoolState
from transcripts.models import Exchange, Source, Transcript

pytestmark = pytest.mark.django_db


def append_calls(spool, indexes):
    """Append the calls of one conversation, each of which resends the history."""
    prompt, reply = {"role": "user", "content": "Ferry?"}, CHAT_RESPONSE["choices"][0]["message"]
    with spool.log_path.open("a") as file:
        for index in indexes:
            request = {"model": "gpt-4o", "messages": [*[prompt, reply] * index, prompt]}
            print(json.dumps({"request": request, "response": CHAT_RESPONSE | {"id": f"chat-{index}"}}), file=file)


def test_active_recording_is_not_recovered(spool):
    append_calls(spool, [0])
    assert recover_recordings() == 0
    assert spool.log_path.exists()


def test_recovery_skips_committed_lines_and_a_partial_line(settings, tmp_path):
    settings.DATA_DIR = tmp_path
    with create_spool(SpoolState(tags=["trial"])) as spool:
        append_calls(spool, [0])
        SpoolImporter(spool).import_new_lines()
        spool.save_state(SpoolState(tags=["trial"]))  # as if killed before the offset was saved
        append_calls(spool, [1])
        with spool.log_path.open("a") as file:
            file.write('{"request": {"mod')
    assert (recover_recordings(), recover_recordings()) == (1, 0)
    assert (Transcript.objects.get().tags.get().name, Exchange.objects.count()) == ("trial", 2)
    assert not spool.directory.exists()


def test_log_beyond_the_upload_limit_stays_one_transcript(spool, settings):
    settings.MAX_UPLOAD_BYTES = 1200
    append_calls(spool, range(6))
    importer = SpoolImporter(spool)
    importer.import_new_lines()
    assert (Transcript.objects.count(), Exchange.objects.count(), importer.errors) == (1, 6, [])
    assert Source.objects.count() > 1
