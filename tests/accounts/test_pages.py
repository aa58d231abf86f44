import pytest
from django.core.management import CommandError, call_command
from django.test import Client

from tests.client import HtmlPage, get_api_url, to_jsonl
from tests.team import PASSWORD, create_account, create_session_client
from transcripts.models import Transcript
from transcripts.parsing.pipeline import InputFile
from transcripts.services.imports import import_files
from viewer.accounts import links, tokens

BROWSER_HEADERS = {"Accept": "text/html,*/*;q=0.8"}


def submit_deletion(user, *transcripts, **fields):
    data = {"action": "delete", "id": [transcript.public_id for transcript in transcripts], **fields}
    return create_session_client(user).post("/selection/", data, follow=True).text


@pytest.mark.parametrize(
    ("action", "referrer", "expected_path"),
    [
        ("/logout/", "http://testserver/account/", "/account/"),
        ("/account/tokens/", "http://testserver/account/tokens/", "/account/"),
        ("{url}share/links/", "http://testserver{url}share/", "{url}share/"),
        ("/selection/", "http://testserver/selection/", "/"),
        ("/account/tokens/", "https://elsewhere.example/account/", "/"),
    ],
)
def test_a_login_after_a_submission_returns_to_the_page_of_the_form(transcript, action, referrer, expected_path):
    client, url = Client(), transcript.get_absolute_url()
    login_url = client.post(action.format(url=url), headers={"Referer": referrer.format(url=url)}).url
    response = client.post(login_url, {"username": "ana", "password": PASSWORD}, follow=True)
    assert (response.status_code, response.request["PATH_INFO"]) == (200, expected_path.format(url=url))


@pytest.mark.parametrize("url", ["https://elsewhere.example/api/v1/export/", "/api/v1/transcripts/", "/api/none", ""])
def test_the_download_page_starts_only_exports(ana, url):
    assert create_session_client(ana).get("/download/", {"url": url}).status_code == 404


def test_an_export_that_is_no_longer_shared_is_a_page_in_a_browser(transcript, ben):
    link, visitor = links.create_link(transcript), Client()
    visitor.get(link.get_absolute_url())
    export_url = get_api_url(link.shown, "export/markdown/")
    links.revoke_links(transcript.links.all())
    for client, expected in ((visitor, "has been revoked"), (create_session_client(ben), "not be shared with you")):
        response = client.get(export_url, headers=BROWSER_HEADERS)
        assert (response.status_code, "<h1>" in response.text, expected in response.text) == (404, True, True)
        assert "detail" in client.get(export_url).json()


def test_reloading_after_making_a_token_makes_no_second_one(ana):
    client = create_session_client(ana)
    for expected_count in (1, 2):
        inputs = HtmlPage(client.get("/account/").text).find_all("input")
        fields = {field["name"]: field["value"] for field in inputs if field.get("name") == "submission_id"}
        assert [client.post("/account/tokens/", fields).status_code for _ in range(2)] == [200, 302]
        assert ana.api_tokens.count() == expected_count


@pytest.mark.parametrize(
    ("fields", "expected_count", "expected_text"),
    [({}, 1, "1 API token still works"), ({"revoke_tokens": "on"}, 0, "tokens are revoked")],
)
def test_changing_the_password_says_what_became_of_the_tokens(ana, fields, expected_count, expected_text):
    tokens.create_token(ana, "Nightly job")
    client, password = create_session_client(ana), "a much better one"
    assert "does not stop your API tokens: Nightly job" in client.get("/account/").text
    passwords = {"old_password": PASSWORD, "new_password1": password, "new_password2": password}
    assert expected_text in client.post("/account/password/", passwords | fields, follow=True).text
    assert ana.api_tokens.count() == expected_count


def test_revoking_all_tokens_leaves_those_of_other_accounts(ana, ben):
    for user in (ana, ana, ben):
        tokens.create_token(user)
    create_session_client(ana).post("/account/tokens/revoke/")
    assert (ana.api_tokens.count(), ben.api_tokens.count()) == (0, 1)


def test_a_teammate_is_told_the_owner_and_is_not_asked_to_confirm_a_deletion(transcript, ben):
    Transcript.objects.update(is_shared=True)
    for url in ("/", transcript.get_absolute_url()):
        assert "by ana" in create_session_client(ben).get(url).text
    page = submit_deletion(ben, transcript)
    assert ("belongs to ana" in page, "Delete 0" in page) == (True, False)


def test_confirming_a_deletion_twice_blames_nobody(transcript, ana):
    assert "Deleted 1 transcript." in submit_deletion(ana, transcript, confirmed="true")
    assert "no longer in the library" in submit_deletion(ana, transcript, confirmed="true")


def test_the_confirmation_names_an_original_that_keeps_the_text(ana, ben):
    data = to_jsonl(*({"messages": [{"role": "user", "content": text}]} for text in ("Ferry?", "Train?")))
    import_files([InputFile("both.jsonl", data)], ben)
    first, second = (item.transcript for item in import_files([InputFile("both.jsonl", data)], ana).transcripts)
    page = submit_deletion(ana, first)
    assert ("The text stays" in page, "both.jsonl" in page) == (True, True)
    assert "The text stays" not in submit_deletion(ana, first, second)
    submit_deletion(ana, first, confirmed="true")
    assert "The text stays" not in submit_deletion(ana, second)


@pytest.mark.parametrize(("existing_name", "name"), [("bob", "Bob"), ("émile", "ÉMILE"), ("bob", "ｂｏｂ")])
def test_a_name_that_differs_only_in_case_is_refused(db, existing_name, name):
    create_account(existing_name)
    with pytest.raises(CommandError, match=f"{existing_name} already exists"):
        call_command("user", "add", name, "--password-stdin")
