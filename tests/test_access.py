"""Requests every URL in team mode. New views are covered automatically; a new path parameter needs a value here."""

import pytest
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse

from tests.team import create_account, create_session_client, create_token_client, read_body, store_conversation
from tests.views.exchange_logs import store_run_with_bodies
from transcripts.models import BlobReference, Note, Tag, Transcript
from viewer.accounts import links, tokens
from viewer.http import downloads
from viewer.http.downloads import ExportOptions

SECRET = "zanzibar"
WRITE_METHODS = ("POST", "PUT", "PATCH", "DELETE")
PUBLIC_VIEWS = {"login", "link"}
OWNER_ONLY_PATHS = ("/export/original/", "/share/", "/links/", "/details/attributes/")


def iter_routes(resolver, namespace="", parameters=frozenset()):
    for pattern in resolver.url_patterns:
        names = parameters | pattern.pattern.regex.groupindex.keys()
        if isinstance(pattern, URLResolver):
            yield from iter_routes(
                pattern, f"{namespace}{pattern.namespace}:" if pattern.namespace else namespace, names
            )
        elif pattern.name not in PUBLIC_VIEWS:
            yield f"{namespace}{pattern.name}", names


def build_urls(transcript):
    """Return the URL of every route, with path parameters that refer to `transcript`."""
    source, urls = transcript.copy_of or transcript, set()
    for name, parameters in iter_routes(get_resolver()):
        row = transcript.notes if "note" in name else source.links if "link" in name else source.owner.api_tokens
        values = {
            "public_id": transcript.public_id,
            "position": 2 if "call" in name else 1,
            "digest": BlobReference.objects.get(transcript=transcript).digest,
            "index": 0,
            "rendition": "original",
            "pk": row.first().pk,
        }
        for kind in downloads.EXPORT_KINDS:
            urls.add(reverse(name, kwargs={key: (values | {"kind": kind})[key] for key in parameters}))
    return sorted(urls - {reverse("logout")})


def request_all_urls(client, transcript, methods=("GET",)):
    """Yield `(url, status, body)` for every URL, with query and form fields that refer to `transcript`."""
    id = transcript.public_id
    queries = [{}, {"q": "meet"}, {"q": "meet", "transcript": id}, {"a": id, "b": id}, {"q": "look_up"}]
    fields = {"id": id, "action": "delete", "confirmed": "on", "title": "Changed", "text": "Changed", "shared": "on"}
    for url in build_urls(transcript):
        for method in methods:
            for query in queries if method == "GET" and "/export/" not in url else [{}]:
                if method == "POST":
                    response = client.post(url, fields)
                else:
                    response = client.generic(method, url, '{"title": "x"}', "application/json", query_params=query)
                if query and response.status_code == 400 and url.startswith("/api/"):
                    continue  # this endpoint does not take these parameters
                yield url, response.status_code, read_body(response)


def dump_state(transcript):
    related = (transcript.tags, transcript.notes, transcript.links, transcript.owner.api_tokens)
    return [list(rows.values()) for rows in (Transcript.objects.filter(pk=transcript.pk), *related)]


@pytest.fixture
def private_transcript(db):
    transcript = store_run_with_bodies(f"meet in {SECRET}", create_account("ana"))
    Transcript.objects.update(title=f"About {SECRET}")
    Tag.objects.create(transcript=transcript, name=SECRET)
    Note.objects.create(transcript=transcript, text=SECRET)
    tokens.create_token(transcript.owner)
    links.create_link(transcript, follows=True)
    return Transcript.objects.get()


def test_the_owner_can_read_every_url(private_transcript):
    responses = list(request_all_urls(create_session_client(private_transcript.owner), private_transcript))
    assert {status for url, status, _ in responses if private_transcript.public_id in url} <= {200, 302, 405}
    assert len({url for url, _, text in responses if SECRET in text}) > 20


def test_every_url_requires_a_login(private_transcript):
    for url, status, text in request_all_urls(Client(), private_transcript, ("GET", "HEAD", "OPTIONS", *WRITE_METHODS)):
        assert status == (401 if url.startswith(("/api/", "/v1/")) else 302), url
        assert SECRET not in text


def test_another_account_finds_and_changes_nothing(private_transcript):
    before = dump_state(private_transcript)
    for url, status, text in request_all_urls(
        create_session_client(create_account("ben")), private_transcript, ("GET", *WRITE_METHODS)
    ):
        assert SECRET not in text, url
        is_hidden = status in (302, 404, 405) or text == '{"revision": null}'
        assert is_hidden or private_transcript.public_id not in url, url
    assert dump_state(private_transcript) == before


@pytest.mark.parametrize("principal", ["teammate", "visitor", "script"])
def test_shared_access_is_read_only(private_transcript, principal):
    link = private_transcript.links.get()
    refused_paths = OWNER_ONLY_PATHS if principal == "teammate" else (*OWNER_ONLY_PATHS, "/review/")
    if principal == "teammate":
        Transcript.objects.update(is_shared=True)
        client = create_session_client(create_account("ben"))
    elif principal == "visitor":
        (client := Client()).get(link.get_absolute_url())
    else:
        client = create_token_client(link.token)
    before = dump_state(private_transcript)
    for url, status, text in request_all_urls(client, private_transcript):
        assert link.token not in text or (principal != "teammate" and not url.startswith("/api/"))
        if private_transcript.public_id in url:
            assert status in ((302, 404, 405) if any(part in url for part in refused_paths) else (200,)), url
    list(request_all_urls(client, private_transcript, WRITE_METHODS))
    assert dump_state(private_transcript) == before


def test_a_link_reaches_no_other_transcript_and_writes_nothing(private_transcript):
    client = create_token_client(links.create_link(store_conversation("another", private_transcript.owner)).token)
    for url, _, text in request_all_urls(client, private_transcript, ("GET", *WRITE_METHODS)):
        assert SECRET not in text, url
    assert Transcript.objects.filter(copy_of=None).count() == 2


def test_a_redacted_link_is_redacted_in_everything_that_it_reaches(private_transcript):
    link = links.create_link(private_transcript, ExportOptions(terms=[SECRET]))
    responses = [
        response
        for transcript in (link.shown, private_transcript)
        for response in request_all_urls(create_token_client(link.token), transcript)
    ]
    assert [url for url, _, text in responses if SECRET in text] == []
    assert len({url for url, _, text in responses if "meet in" in text}) > 5
