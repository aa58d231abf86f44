import logging
from datetime import timedelta

import pytest
from django.utils import timezone

from tests.agent_logs import AgentLog
from tests.team import create_account, create_session_client, store_conversation
from transcripts.models import Transcript
from transcripts.storage import writer

pytestmark = pytest.mark.django_db


def get_revision(client, url):
    return client.get(f"{url}revision/").json()["revision"]


@pytest.fixture
def log(tmp_path):
    log = AgentLog(tmp_path / "run.jsonl")
    log.append_prompt("Run the tests")
    log.append_call("first")
    return log


def test_revisions_change_when_a_transcript_is_added_extended_or_deleted(client, add, log):
    history = [get_revision(client, "/")]
    url = add(log.path.read_bytes()).get_absolute_url()
    history += [get_revision(client, "/"), get_revision(client, url)]
    add(log.path.read_bytes())
    assert [get_revision(client, "/"), get_revision(client, url)] == history[1:]
    log.append_result("first")
    add(log.path.read_bytes())
    history += [get_revision(client, "/"), get_revision(client, url)]
    assert len(set(history)) == 5
    writer.delete_transcripts(Transcript.objects.all())
    assert [get_revision(client, "/"), get_revision(client, url)] == [history[0], None]


def test_revisions_reveal_nothing_about_another_account(client):
    owner, other_client = create_account("ann"), create_session_client(create_account("bob"))
    empty_revision = get_revision(other_client, "/")
    url = store_conversation(owner=owner).get_absolute_url()
    assert get_revision(create_session_client(owner), url)
    assert (get_revision(other_client, url), get_revision(other_client, "/")) == (None, empty_revision)
    assert {client.get(f"{path}revision/").status_code for path in ("/", url)} <= {302, 401}


def test_polls_are_not_logged_and_refreshes_are_logged_only_in_team_mode(client, caplog):
    caplog.set_level(logging.INFO, "viewer")
    client.get("/revision/")
    client.get("/", headers={"X-Refresh": "1"})
    client.post("/revision/")
    create_session_client(create_account("ann")).get("/", headers={"X-Refresh": "1"})
    lines = [record.getMessage().split()[:2] for record in caplog.records if record.name.startswith("viewer")]
    assert lines == [["POST", "/revision/"], ["GET", "/"]]


def test_a_call_is_running_only_while_its_transcript_has_recently_grown(client, add, log):
    def count_running_calls():
        return client.get(url).text.count('class="running"')

    url = add(log.path.read_bytes()).get_absolute_url()
    assert count_running_calls() == 0
    log.append_result("first")
    log.append_call("second")
    add(log.path.read_bytes())
    assert count_running_calls() == 1
    live_revision = get_revision(client, url)
    Transcript.objects.update(updated_at=timezone.now() - timedelta(hours=1))
    assert count_running_calls() == 0
    assert get_revision(client, url) != live_revision
