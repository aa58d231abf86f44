"""Properties that hold for every transcript that a parser can produce."""

import json

import pytest
from hypothesis import Phase, given, settings

from tests import strategies
from tests.client import (
    fetch_export,
    fetch_response,
    fetch_results,
    get_api_url,
    parse_strict_json,
    roll_back_transaction,
    to_export_bytes,
)
from transcripts.exports.content import export_content
from transcripts.storage import loader
from viewer.http.downloads import GENERATED_EXPORT_KINDS

pytestmark = pytest.mark.django_db
no_shrink_settings = settings(
    strategies.quick_settings, phases=[Phase.generate]
)  # shrinking through the database takes minutes


@settings(no_shrink_settings, max_examples=25)
@given(transcript=strategies.transcripts)
def test_it_survives_import_export_and_import(add, transcript):
    with roll_back_transaction():
        row = add(to_export_bytes(transcript))
        first = fetch_export(row, "content")
        assert parse_strict_json(first)["turns"] == json.loads(to_export_bytes(transcript))["turns"]
        assert first == "".join(export_content(loader.load_transcript(row))).encode()
        assert fetch_export(add(first + b" "), "content") == first


@settings(no_shrink_settings, max_examples=12)
@given(transcript=strategies.transcripts)
def test_every_page_and_export_of_it_is_served(add, store, transcript):
    with roll_back_transaction():
        row, other = add(to_export_bytes(transcript)), store(*transcript.messages[::-1], title="Backwards")
        paths = ["", "?q=a", "chain/", "findings/", "details/", "redact/", "outline/"]
        paths += [
            f"blocks/{position}/{suffix}"
            for position in range(row.block_count)
            for suffix in ("", "raw/", "raw/?as=markdown")
        ]
        for path in paths:
            fetch_response(row.get_absolute_url() + path)
        for url in ("/", "/?q=b", "/tools/", "/facets/", f"/compare/?a={row.public_id}&b={other.public_id}"):
            fetch_response(url)
        for kind in GENERATED_EXPORT_KINDS:
            assert fetch_export(row, kind).decode()
            assert fetch_export(row, kind, redact=True, term="a").decode()
        assert len(fetch_results(get_api_url(row, "blocks/"))) == len(transcript.blocks)
        for call in fetch_results(get_api_url(row, "calls/")):
            parse_strict_json(fetch_response(get_api_url(row, f"calls/{call['position']}/")).content)
