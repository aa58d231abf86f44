import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from tests.builders import build_user_message
from tests.team import create_account, create_session_client, store_conversation
from transcripts.models import Transcript
from transcripts.storage import writer
from viewer import access


def delete_all_transcripts():
    writer.delete_transcripts(Transcript.objects.all())
    connection.close()


def test_a_page_is_complete_despite_a_concurrent_deletion(transactional_db, client, monkeypatch):
    url, get_transcript = store_conversation("fleeting").get_absolute_url(), access.get_transcript

    def get_then_delete(request, public_id):
        transcript = get_transcript(request, public_id)
        with ThreadPoolExecutor(1) as pool:
            pool.submit(delete_all_transcripts).result()
        return transcript

    monkeypatch.setattr(access, "get_transcript", get_then_delete)
    assert "look_up" in client.get(url).text
    assert client.get(url).status_code == 404


@pytest.mark.parametrize("url", ["/api/v1/export/", "/api/v1/transcripts/{}/export/content/"])
def test_an_export_is_complete_despite_a_concurrent_deletion(transactional_db, client, store, url):
    row = store(*(build_user_message(f"{number} {'word ' * 200}") for number in range(600)))
    chunks = iter(client.get(url.format(row.public_id)).streaming_content)
    first_chunk = next(chunks)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(delete_all_transcripts).result()
    turns = json.loads(first_chunk + b"".join(chunks))["turns"]
    assert sum(len(turn["contentList"]["contents"]) for turn in turns) == 600


def test_reading_a_new_library_writes_nothing(transactional_db, client):
    assert client.get("/api/v1/export/").getvalue() == b""


def test_a_stale_session_can_be_ended_by_a_request_that_reads(transactional_db):
    ana = create_account("ana")
    client = create_session_client(ana)
    ana.set_password("another")
    ana.save()
    assert client.get("/").status_code == 302
