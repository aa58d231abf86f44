"""Builds upload bodies, and fetches and parses the site's responses."""

import json
from contextlib import contextmanager
from html.parser import HTMLParser

from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext

from transcripts.exports.content import export_content


def to_export_bytes(transcript):
    return "".join(export_content(transcript)).encode()


def to_jsonl(*records):
    return b"".join(json.dumps(record).encode() + b"\n" for record in records)


def get_api_url(transcript, suffix=""):
    return f"/api/v1/transcripts/{transcript.public_id}/{suffix}"


def fetch_response(url, **query):
    response = Client().get(url, query or None)
    assert response.status_code == 200, url
    return response


def parse_strict_json(data):
    """Parse `data` as a browser does, rejecting NaN and Infinity."""

    def reject_constant(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(data, parse_constant=reject_constant)


def fetch_results(url, **query):
    """Return the results of every page of an API list."""
    body = parse_strict_json(fetch_response(url, **query).content)
    return body["results"] + (fetch_results(body["next"]) if body["next"] else [])


def fetch_column(key, url, **query):
    return [row[key] for row in fetch_results(url, **query)]


def fetch_export(transcript, kind, **query):
    return fetch_response(get_api_url(transcript, f"export/{kind}/"), **query).getvalue()


def capture_queries(url, **query):
    with CaptureQueriesContext(connection) as captured:
        fetch_response(url, **query).getvalue()
    return [executed["sql"] for executed in captured]


@contextmanager
def roll_back_transaction():
    """Give each example of a property test an empty library."""
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


class HtmlPage(HTMLParser):
    """The tags, text and `<mark>` contents of an HTML document."""

    def __init__(self, html):
        super().__init__()
        self.html, self.tags, self.text, self.marked = html, [], "", []
        self.is_marking = False
        self.feed(html)
        self.close()

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        self.is_marking = tag == "mark"

    def handle_endtag(self, tag):
        self.is_marking = False

    def handle_data(self, data):
        self.text += data
        if self.is_marking:
            self.marked.append(data)

    def find_all(self, name, css_class=None):
        elements = [attributes for tag, attributes in self.tags if tag == name]
        return [element for element in elements if not css_class or css_class in element.get("class", "").split()]

    @property
    def links(self):
        return [link.get("href") for link in self.find_all("a")]

    @property
    def positions(self):
        return [int(entry["data-position"]) for entry in self.find_all("article") if "data-position" in entry]


def fetch_page(url, **query):
    return HtmlPage(fetch_response(url, **query).content.decode())


def fetch_transcript_page(transcript, suffix="", **query):
    return fetch_page(transcript.get_absolute_url() + suffix, **query)
