import json

import pytest
from django.core.management import CommandError, call_command
from django.test import Client

from tests.client import HtmlPage, get_api_url, to_jsonl
from tests.team import create_session_client, create_token_client, read_body
from transcripts.models import Note, Transcript
from viewer.accounts import links, tokens
from viewer.http.downloads import ExportOptions
from viewer.models import Link
from viewer.upgrades import upgrade_library


@pytest.fixture
def import_log(add, ana):
    """Return a function that imports the first `exchange_count` exchanges of one log."""

    def import_log(exchange_count):
        history, records = [], []
        for index in range(exchange_count):
            history.append({"role": "user", "content": f"question{index}"})
            answer = {"role": "assistant", "content": f"answer{index}"}
            response = {"id": f"r{index}", "object": "chat.completion", "choices": [{"message": answer}]}
            records.append({"request": {"model": "gpt-4o", "messages": list(history)}, "response": response})
            history.append(answer)
        return add(to_jsonl(*records), "run.jsonl", owner=ana)

    return import_log


def export_content(token, public_id):
    return read_body(create_token_client(token).get(f"/api/v1/transcripts/{public_id}/export/content/"))


def create_pending_link(transcript):
    """Return a link as the migration leaves one of release 1.0.0."""
    return Link.objects.create(transcript=transcript, shown=transcript, token="tvl_01", accepts_original_id=True)


@pytest.mark.parametrize("body", [{}, {"follow": True}])
def test_only_a_link_that_follows_shows_later_changes(import_log, ana, body):
    transcript = import_log(2)
    link = create_session_client(ana).post(get_api_url(transcript, "links/"), body, "application/json").json()
    assert import_log(3) == transcript
    Note.objects.create(transcript=transcript, text="later note")
    exported = export_content(link["token"], link["shows"])
    assert "answer1" in exported
    assert ("answer2" in exported, "later note" in exported, link["follow"]) == (bool(body),) * 3


def test_a_frozen_link_has_the_media_and_the_unredacted_text(transcript):
    link = links.create_link(transcript)
    expected = read_body(create_session_client(transcript.owner).get(get_api_url(transcript, "export/content/")))
    assert json.loads(export_content(link.token, link.shown.public_id)) == json.loads(expected)
    assert create_token_client(link.token).get(get_api_url(transcript)).status_code == 404
    assert not link.shown.is_redacted  # otherwise new rules would redact it
    page = Client().get(link.get_absolute_url(), follow=True).text
    assert ("frozen copy" in page, ">redacted<" in page) == (True, False)


@pytest.mark.parametrize("options", [{"redact": True}, {"terms": ["Acme"]}, {"media": False}])
def test_a_redacted_link_cannot_follow(transcript, options):
    client = create_session_client(transcript.owner)
    response = client.post(get_api_url(transcript, "links/"), options | {"follow": True}, "application/json")
    page = client.post(f"{transcript.get_absolute_url()}share/links/", {"terms": "Acme", "follows": "on"})
    assert (response.status_code, "cannot follow" in page.text, Link.objects.count()) == (400, True, 0)


def test_an_upgraded_link_is_frozen_and_keeps_its_old_id(import_log):
    transcript = import_log(2)
    link = create_pending_link(transcript)
    upgrade_library()
    import_log(3)
    upgrade_library()
    exported = export_content(link.token, transcript.public_id)
    assert ("answer1" in exported, "answer2" in exported, transcript.copies.count()) == (True, False, 1)
    client = create_token_client(link.token)
    for word, expected_count in (("answer1", 1), ("answer2", 0)):
        response = client.get("/api/v1/search/", {"q": word, "transcript": transcript.public_id})
        assert len(response.json()["results"]) == expected_count


def test_an_owner_who_opened_an_upgraded_link_still_reaches_the_transcript(import_log, ana):
    transcript, client = import_log(2), create_session_client(ana)
    link = create_pending_link(transcript)
    upgrade_library()
    client.get(link.get_absolute_url())
    assert "answer2" in client.get(import_log(3).get_absolute_url()).text


def test_a_link_is_not_served_before_it_is_frozen(transcript):
    assert create_token_client(create_pending_link(transcript).token).get(get_api_url(transcript)).status_code == 401


def test_enabling_an_account_restores_no_token_or_link(transcript, ana):
    variants = ({}, {"follows": True}, {"options": ExportOptions(redact=True)})
    bearer_tokens = [tokens.create_token(ana), *(links.create_link(transcript, **each).token for each in variants)]
    call_command("user", "disable", "ana")
    with pytest.raises(CommandError, match="is disabled"):
        call_command("user", "token", "ana")
    ana.save()  # this instance is still active
    assert {create_token_client(token).get(get_api_url(transcript)).status_code for token in bearer_tokens} == {401}
    assert list(Transcript.objects.all()) == [transcript]


def test_the_sharing_page_and_the_library_say_that_a_link_is_live(transcript, ana):
    client, share_url = create_session_client(ana), f"{transcript.get_absolute_url()}share/"
    assert "Anyone with the link can read it" not in client.get("/").text
    links.create_link(transcript)
    page = client.get(share_url).text
    assert ("1 link is active" in page, "in your library only" in page) == (True, False)
    assert "Anyone with the link can read it" in client.get("/").text


def test_repeating_a_submission_makes_or_revokes_a_link_once(transcript, ana):
    client, share_url = create_session_client(ana), f"{transcript.get_absolute_url()}share/"
    fields = {field.get("name"): field.get("value") for field in HtmlPage(client.get(share_url).text).find_all("input")}
    for _ in range(2):
        client.post(f"{share_url}links/", {"submission_id": fields["submission_id"]})
    revoke_url = f"{share_url}links/{Link.objects.get().pk}/revoke/"
    assert [client.post(revoke_url).url for _ in range(2)] == [share_url] * 2
    assert list(Transcript.objects.all()) == [transcript]


@pytest.mark.parametrize("exchange_count", [2, 3])
def test_a_link_never_shows_more_than_its_preview(import_log, ana, exchange_count):
    client, url = create_session_client(ana), import_log(2).get_absolute_url()
    inputs = HtmlPage(client.get(f"{url}redact/").text).find_all("input")
    fields = {field["name"]: field["value"] for field in inputs if field.get("type") == "hidden"}
    import_log(exchange_count)
    page = client.post(f"{url}share/links/", fields, follow=True).text
    has_grown = exchange_count == 3
    assert (Link.objects.filter(is_redacted=True).count(), "its new preview" in page) == (not has_grown, has_grown)
