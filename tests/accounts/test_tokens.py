import re

from tests.team import build_conversation_json, create_session_client, create_token_client
from viewer.accounts import tokens
from viewer.models import ApiToken

LIST_URL = "/api/v1/transcripts/"


def test_a_token_from_the_page_is_shown_once_and_never_stored(ana):
    client = create_session_client(ana)
    (token,) = set(re.findall("tva_[0-9a-f]{40}", client.post("/account/tokens/", {"name": "CI"}).text))
    assert create_token_client(token).get(LIST_URL).status_code == 200
    assert token not in client.get("/account/").text + str(ApiToken.objects.values().get())


def test_a_token_uploads_as_its_user_without_a_csrf_token(ana):
    response = create_token_client(tokens.create_token(ana)).post(
        LIST_URL, build_conversation_json(), "application/json"
    )
    assert (response.status_code, ana.transcripts.count()) == (201, 1)


def test_a_browser_session_needs_a_csrf_token(ana):
    client = create_session_client(ana, enforce_csrf_checks=True)
    assert client.post(LIST_URL, build_conversation_json(), "application/json").status_code == 403


def test_a_wrong_token_does_not_fall_back_on_the_session(ana):
    client = create_session_client(ana, enforce_csrf_checks=True)
    for token in ("tva_wrong", "", "\0é"):
        assert client.post(LIST_URL, headers={"Authorization": f"Bearer {token}"}).status_code == 401


def test_only_its_owner_can_revoke_a_token(ana, ben):
    token_client = create_token_client(tokens.create_token(ana))
    url = f"/account/tokens/{ana.api_tokens.get().pk}/revoke/"
    assert (create_session_client(ben).post(url).status_code, token_client.get(LIST_URL).status_code) == (302, 200)
    assert (create_session_client(ana).post(url).status_code, token_client.get(LIST_URL).status_code) == (302, 401)
