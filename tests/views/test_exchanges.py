"""The inspector, the line of each response, repair, and their REST endpoints."""

import json

import pytest
from django.test import Client

from tests.client import (
    capture_queries,
    fetch_response,
    fetch_results,
    fetch_transcript_page,
    get_api_url,
    parse_strict_json,
)
from tests.parsing.chat_logs import build_exchange, build_message, build_run
from tests.team import create_account, create_session_client, create_token_client
from tests.views.exchange_logs import SIGNATURE, build_refused_run, build_timed_run, import_log

pytestmark = pytest.mark.django_db


def fetch_text(transcript, path, /, **query):
    return fetch_response(transcript.get_absolute_url() + path, **query).text


def test_each_response_has_one_line_that_opens_its_exchange():
    transcript = import_log(*build_timed_run(3))
    page = fetch_transcript_page(transcript)
    expected = [f"{transcript.get_absolute_url()}exchanges/{index}/" for index in range(3)]
    assert [line["href"] for line in page.find_all("a", "exchange-line")] == expected
    assert "2.0\xa0s" in page.text
    assert "7 in, 3 out" in page.text


def test_the_costs_of_the_exchanges_add_up_to_the_transcript():
    transcript = import_log(*build_timed_run(3))
    rows = fetch_results(get_api_url(transcript, "exchanges/"), page_size=2)
    assert [(row["index"], row["position"], row["duration_ms"]) for row in rows] == [
        (0, 1, 2000),
        (1, 3, 2000),
        (2, 5, 2000),
    ]
    assert sum(row["cost"] for row in rows) == pytest.approx(transcript.cost)


def test_changes_are_grouped_and_show_the_old_value():
    records = build_run("a", 2)
    for record, temperature in zip(records, (0.25, 0.75), strict=True):
        record["request"]["temperature"] = temperature
    transcript = import_log(*records)
    text = " ".join(fetch_transcript_page(transcript, "exchanges/1/").text.split())
    assert all(expected in text for expected in ("3 changes", "Tools unchanged", "0.25", "0.75", "page 0 of a"))
    changes = fetch_response(get_api_url(transcript, "exchanges/1/")).json()["changes"]
    assert {"op": "replace", "path": "/temperature"} in changes


def test_a_request_never_shows_a_signature_that_it_did_not_send():
    records = build_refused_run()
    transcript = import_log(*records)
    assert json.loads(fetch_text(transcript, "exchanges/1/request/raw/")) == records[1]["request"]
    assert SIGNATURE not in fetch_text(transcript, "exchanges/1/request/") + fetch_text(transcript, "exchanges/1/")
    assert SIGNATURE in fetch_text(transcript, "exchanges/0/response/")
    caption = fetch_transcript_page(transcript, "blocks/1/source/")
    assert "did not send its signature back" in caption.text
    assert caption.links[-1].endswith("exchanges/1/request/")


@pytest.mark.parametrize("path", ["", "findings/", "chain/?at=1"])
def test_a_finding_on_a_refused_request_links_to_its_repair(path):
    transcript = import_log(*build_refused_run())
    assert f"{transcript.get_absolute_url()}exchanges/1/repair/" in fetch_transcript_page(transcript, path).links


def test_the_page_and_the_api_give_the_same_repair():
    transcript = import_log(*build_refused_run())
    repair = fetch_response(get_api_url(transcript, "exchanges/1/repair/")).json()
    assert repair["request"]["contents"][1]["parts"][0]["thoughtSignature"] == SIGNATURE
    assert json.loads(fetch_text(transcript, "exchanges/1/repair/raw/")) == repair["request"]
    text = fetch_transcript_page(transcript, "exchanges/1/repair/").text
    assert SIGNATURE in text
    assert repair["changes"][0]["path"] in text


def test_an_exchange_without_a_request_cannot_be_repaired(client):
    transcript = import_log(build_exchange("hi", "hello")["response"])
    assert client.get(get_api_url(transcript, "exchanges/0/repair/")).status_code == 422
    assert "no request body" in fetch_transcript_page(transcript, "exchanges/0/repair/").text


def test_a_large_body_loads_in_bounded_parts():
    messages = [build_message("user", f"{index} " + "x" * 300) for index in range(150)]
    transcript = import_log(build_exchange([*messages, build_message("user", "y" * 100_000 + "END")], "ok"))
    for query in ({}, {"path": "/messages"}, {"path": "/messages/150"}, {"path": "/messages/150/content"}):
        assert len(fetch_text(transcript, "exchanges/0/request/", **query)) < 80_000
    assert "user · 149" in fetch_text(transcript, "exchanges/0/request/", path="/messages", **{"from": 100})
    assert "yEND" in fetch_text(transcript, "exchanges/0/request/", path="/messages/150/content", **{"from": 96_000})


@pytest.mark.parametrize(
    "path",
    ["9/", "9/request/raw/", "0/request/?path=/absent", "0/request/?path=/messages/x", "0/request/?path=/model/0"],
)
def test_what_does_not_exist_is_not_found(client, path):
    transcript = import_log(build_exchange("hi", "hello"))
    assert client.get(f"{transcript.get_absolute_url()}exchanges/{path}").status_code == 404


def test_unusual_values_stay_text():
    records = build_run("a", 2)
    records[1]["request"] |= {"<script>\ud800/~": "</pre><script>\ud800\0", "seed": float("nan")}
    transcript = import_log(*records)
    for path in ("", "request/", "response/", "repair/"):
        assert len(fetch_transcript_page(transcript, f"exchanges/1/{path}").find_all("script")) == 1  # the site's own
    assert (
        parse_strict_json(fetch_response(get_api_url(transcript, "exchanges/1/")).content)["request"]["seed"] == "NaN"
    )


@pytest.mark.parametrize("path", ["", "chain/", "details/", "exchanges/", "exchanges/1/"])
def test_the_query_count_is_independent_of_the_length(path):
    short, long = (import_log(*build_timed_run(count, str(count))) for count in (80, 160))
    assert len(capture_queries(short.get_absolute_url() + path)) == len(capture_queries(long.get_absolute_url() + path))


def test_bodies_obey_access_rules_and_redaction():
    owner = create_account("ana")
    transcript = import_log(build_exchange("mail ada@mail.example", "sent"), owner=owner)
    paths = [f"exchanges/0/{suffix}" for suffix in ("", "request/", "request/raw/?as=curl", "repair/raw/")]
    urls = [transcript.get_absolute_url() + path for path in [*paths, "exchanges/", "blocks/0/source/"]]
    urls += [
        get_api_url(transcript, path) for path in ("exchanges/", "exchanges/0/", "exchanges/0/repair/", "summary/")
    ]
    other_client = create_session_client(create_account("bo"))
    assert {other_client.get(url).status_code for url in urls} == {404}
    assert 200 not in {Client().get(url).status_code for url in urls}
    link = (
        create_session_client(owner)
        .post(get_api_url(transcript, "links/"), {"redact": True}, "application/json")
        .json()
    )
    for path in paths:
        text = create_token_client(link["token"]).get(f"/transcripts/{link['shows']}/{path}").text
        assert "[EMAIL_1]" in text
        assert "ada@mail.example" not in text


def test_the_chain_shows_model_time():
    page = fetch_transcript_page(import_log(*build_timed_run(3)), "chain/")
    assert len(page.find_all("a", "model-line")) == 3
