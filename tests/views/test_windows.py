import re
from collections import Counter
from itertools import count
from unittest.mock import patch

import pytest
from django.test import Client
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.builders import (
    build_call,
    build_model_message,
    build_result,
    build_tool_exchange,
    build_tool_message,
    build_user_message,
)
from tests.client import HtmlPage, capture_queries, fetch_transcript_page, roll_back_transaction
from tests.strategies import quick_settings
from viewer.rendering import windows

pytestmark = pytest.mark.django_db


def build_messages(letters):
    """Return a message for each of `letters`, and their tokens: one per block, or one per empty message."""
    numbers = count()

    def create_token():
        return f"tok{next(numbers)}x"

    builders = {
        "u": lambda: build_user_message(create_token()),
        "m": lambda: build_model_message(create_token(), create_token(), create_token()),
        "c": lambda: build_model_message(build_call("a", arguments={"n": create_token()})),
        "r": lambda: build_tool_message(build_result("a", create_token())),
        "R": lambda: build_tool_message(*(build_result("a", create_token()) for _ in range(10))),
        "e": lambda: build_model_message(error=create_token()),
    }
    messages = [builders[letter]() for letter in letters]
    return messages, [f"tok{number}x" for number in range(next(numbers))]


def count_rendered_tokens(row, edge, query):
    """Count each token, outside headers and findings, in the windows loaded by following the `edge` links."""
    counts = Counter()
    while query is not None:
        page = HtmlPage(Client().get(row.get_absolute_url() + query, headers={"X-Partial": "1"}).text)
        window = re.sub(r"<summary>.*?</summary>|<span><b>.*?</p>", "", page.html, flags=re.S)
        counts.update(re.findall(r"tok\d+x", window))
        query = next((link["href"] for link in page.find_all("a", edge)), None)
    return counts


@pytest.mark.parametrize(("edge", "start"), [("later", ""), ("earlier", "?at=end")])
@settings(quick_settings, max_examples=15)
@given(letters=st.text("umcrRe", max_size=10), size=st.integers(1, 4))
@example(letters="eueuecerecre", size=1)
def test_paging_shows_every_block_and_empty_message_once(store, edge, start, letters, size):
    messages, tokens = build_messages(letters)
    with roll_back_transaction(), patch.object(windows, "ENTRIES_PER_WINDOW", size):
        assert count_rendered_tokens(store(*messages, title="Run"), edge, start) == Counter(tokens)


@pytest.mark.parametrize(
    "path", ["", "?at=3", "?q=tok3x", "?show=call", "chain/", "blocks/1/", "findings/", "details/"]
)
def test_the_query_count_is_independent_of_transcript_length(store, path):
    short, long = (store(*build_messages("ucr" * turns)[0]).get_absolute_url() + path for turns in (2, 60))
    assert len(capture_queries(long)) <= len(capture_queries(short)) + 1 <= 20


def test_hundreds_of_empty_messages_in_a_row_are_all_shown(store):
    messages, tokens = build_messages("u" + "e" * 250 + "u")
    assert len(count_rendered_tokens(store(*messages, title="Run"), "later", "")) == len(tokens)


def test_huge_values_are_truncated_with_a_link_to_the_full_block(store):
    row = store(
        *build_tool_exchange("a", value=list(range(200_000))),
        *build_tool_exchange("b", value="word " * 400_000 + "END"),
    )
    page = fetch_transcript_page(row)
    assert len(page.html) < 60_000
    assert f"{row.get_absolute_url()}blocks/3/" in page.links
    assert fetch_transcript_page(row, "blocks/3/raw/").html.count("word") == 400_000


def test_a_window_is_bounded_in_bytes(store):
    page = fetch_transcript_page(store(build_model_message(*["word " * 8000] * 20)))
    assert 0 < len(page.positions) < 10
    assert page.find_all("a", "later")
