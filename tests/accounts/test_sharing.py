import pytest
from django.contrib.auth.models import User
from django.core.management import call_command
from django.test import Client

from tests.team import create_account, create_session_client, create_token_client, store_conversation
from transcripts.models import Transcript
from viewer.accounts import links
from viewer.http.downloads import ExportOptions
from viewer.models import Link

LIST_URL = "/api/v1/transcripts/"


def list_transcript_ids(client):
    return [row["id"] for row in client.get(LIST_URL).json()["results"]]


def test_the_first_account_gets_the_local_transcripts(db):
    transcript = store_conversation()
    call_command("createsuperuser", username="first", email="first@example.org", interactive=False, verbosity=0)
    create_account("second")
    assert User.objects.get(username="first").transcripts.get() == transcript


def test_sweep_assigns_unowned_transcripts_to_the_first_account(ana):
    unowned = store_conversation()
    call_command("sweep")
    assert ana.transcripts.get() == unowned


def test_sharing_with_the_team_can_be_turned_on_and_off(transcript, ben):
    url = f"{transcript.get_absolute_url()}share/team/"
    create_session_client(transcript.owner).post(url, {"shared": "on"})
    assert list_transcript_ids(create_session_client(ben)) == [transcript.public_id]
    create_session_client(transcript.owner).post(url)
    assert list_transcript_ids(create_session_client(ben)) == []


def test_a_link_opens_its_transcript_at_the_requested_position(transcript):
    link = links.create_link(transcript)
    response = Client().get(link.get_absolute_url(), {"at": 2}, follow=True)
    assert response.redirect_chain == [(f"{link.shown.get_absolute_url()}?at=2", 302)]
    assert "look_up" in response.text


def test_a_link_puts_nothing_in_a_library(transcript, ben):
    client = create_session_client(ben)
    assert client.get(links.create_link(transcript).get_absolute_url(), follow=True).status_code == 200
    assert list_transcript_ids(client) == []


@pytest.mark.parametrize("redact", [False, True])
def test_revoking_a_link_ends_access_for_existing_sessions(transcript, redact):
    link, visitor = links.create_link(transcript, ExportOptions(redact=redact)), Client()
    visitor.get(link.get_absolute_url())
    create_session_client(transcript.owner).post(f"{transcript.get_absolute_url()}share/links/{link.pk}/revoke/")
    response = visitor.get(link.shown.get_absolute_url())
    assert (response.status_code, "has been revoked" in response.text) == (404, True)
    assert visitor.get(link.get_absolute_url()).status_code == 404
    assert list(Transcript.objects.all()) == [transcript]


def test_the_page_makes_a_redacted_link_whose_copy_is_never_listed(transcript):
    client = create_session_client(transcript.owner)
    page = client.post(f"{transcript.get_absolute_url()}share/links/", {"terms": "confidential\r\n\r\n"}, follow=True)
    assert Link.objects.get().get_absolute_url() in page.text
    assert "confidential" not in Client().get(Link.objects.get().get_absolute_url(), follow=True).text
    assert list_transcript_ids(client) == [transcript.public_id]


def test_the_api_makes_lists_and_revokes_links(transcript):
    client, url = create_session_client(transcript.owner), f"{LIST_URL}{transcript.public_id}/links/"
    link = client.post(url, {"redact": True}, "application/json").json()
    visitor = create_token_client(link["token"])
    assert link["redact"]
    assert client.get(url).json()["results"] == [link]
    assert [visitor.get(f"{LIST_URL}{id}/").status_code for id in (link["shows"], transcript.public_id)] == [200, 404]
    assert client.delete(f"{url}{link['id']}/").status_code == 204
    assert visitor.get(f"{LIST_URL}{link['shows']}/").status_code == 401


def test_deleting_a_transcript_deletes_its_links_and_copies(transcript):
    links.create_link(transcript)
    links.create_link(transcript, ExportOptions(redact=True))
    create_session_client(transcript.owner).delete(f"{LIST_URL}{transcript.public_id}/")
    assert not Link.objects.exists()
    assert not Transcript.objects.exists()


def test_local_mode_says_that_sharing_needs_team_mode(db):
    response = Client().get(f"{store_conversation().get_absolute_url()}share/")
    assert (response.status_code, "team mode" in response.text) == (403, True)


@pytest.mark.parametrize(("query", "body"), [("?redact=true", {}), ("", {"term": ["Acme"]})])
def test_a_link_with_misplaced_redaction_options_is_rejected(transcript, query, body):
    response = create_session_client(transcript.owner).post(
        f"{LIST_URL}{transcript.public_id}/links/{query}", body, "application/json"
    )
    assert (response.status_code, Link.objects.count()) == (400, 0)
