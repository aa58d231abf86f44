"""The triage pages, on the example eval: 24 trials, of which 10 fail."""

import re
from datetime import UTC, datetime
from html import unescape

import pytest

from tests.builders import build_model_message, build_tool_exchange
from tests.client import HtmlPage, fetch_page, fetch_response
from tests.views.test_library import get_listed_ids
from transcripts.content.usage import Usage
from transcripts.examples import load_example_eval
from transcripts.services.attributes import set_attributes
from transcripts.services.imports import import_files
from viewer.rendering.filter_terms import extract_filters, format_term

pytestmark = pytest.mark.django_db


@pytest.fixture
def trials():
    return [imported.transcript for imported in import_files([load_example_eval()]).transcripts]


def get_row_links(page):
    return [link["href"] for link in page.find_all("a", "row-link")]


def get_first_row_text(page):
    return " ".join(unescape(re.sub("<[^>]*>", " ", page.html.split("<tbody>")[1].split("</tr>")[0])).split())


@pytest.mark.parametrize(
    ("text", "words", "filters"),
    [
        ("late reward<1 tool:refund", "late", [("where", "reward<1"), ("tool", "refund")]),
        ('reward >= 0.5 tag:"to do"', "", [("where", "reward>=0.5"), ("tag", "to do")]),
        ('has:errors reward=""', "", [("has_errors", "true"), ("where", "reward=")]),
        ('https://a.test/?x=1 "tool:f" n<2', 'https://a.test/?x=1 "tool:f" n<2', []),
    ],
)
def test_only_known_terms_become_filters(text, words, filters):
    assert extract_filters(text, {"reward"}.__contains__) == (words, filters)


@pytest.mark.parametrize("value", ['No "such" <id>', "a:b", "x=1", "é"])
def test_a_formatted_term_parses_to_its_filter(value):
    assert extract_filters(format_term("error", value), bool) == ("", [("error", value)])


def test_typed_filters_move_to_the_url(client, trials):
    response = client.get("/errors/?where=trial%3D0&q=reward<1+tool:get_booking+sister")
    assert response["Location"] == "/errors/?where=trial%3D0&where=reward%3C1&q=sister&tool=get_booking"


def test_the_list_counts_outcomes_and_shows_only_columns_with_values(trials):
    page = fetch_page("/")
    assert all(text in page.text for text in ("24 transcripts", "10 with reward<1", "14 with reward>=1"))
    assert {"?ordering=attributes.reward", "?ordering=attributes.task", "?ordering=-errors"} <= set(page.links)
    assert "?where=task%3Dextend-hire&ordering=-errors" not in fetch_page("/", where="task=extend-hire").links


def test_groups_start_with_the_worst_task_and_compare_a_failure_with_a_pass(trials):
    page = fetch_page("/groups/")
    assert get_first_row_text(page).startswith("late-cancel 4 0 of 4 · 0%")
    assert len(get_listed_ids(fetch_page(get_row_links(page)[0]))) == 4
    links = [link["href"] for link in page.find_all("a", "compare")]
    assert len(links) == 3
    assert "reward01" in "".join(fetch_page(links[0]).text.split())


@pytest.mark.parametrize("by", ["model", "day", "trial", "prompt", "absent"])
def test_each_group_leads_to_its_transcripts(trials, by):
    page = fetch_page("/groups/", by=by)
    assert sum(len(get_listed_ids(fetch_page(link))) for link in get_row_links(page)) == len(trials)
    assert len([link for link in page.find_all("a") if link.get("aria-label", "").endswith("trial")]) >= 12


def test_an_error_leads_to_its_calls(trials):
    page = fetch_page("/errors/")
    assert "no bike is free at station number on date change_booking 9 6" in get_first_row_text(page)
    links = get_row_links(fetch_page(get_row_links(page)[0]))
    assert [link.partition("?")[2] for link in links] == ["at=4"] * 6


def test_contrast_turns_the_score_filter_into_its_split(client, trials):
    page = HtmlPage(client.get("/contrast/?where=reward<1", follow=True).text)
    assert get_first_row_text(page).endswith("clear difference 8 of 10 0 of 14")
    assert "One side is empty" in fetch_page("/contrast/", split="reward<0").text


@pytest.mark.parametrize(
    "url", ["/contrast/?split=reward", "/groups/?by=a<b", "/groups/?metric=%3D", "/usage/?where=x"]
)
def test_an_invalid_option_is_explained(trials, url):
    assert len(fetch_page(url).find_all("p", "error")) == 1


@pytest.mark.parametrize("measure", ["tokens", "cost"])
def test_each_bar_of_the_usage_chart_leads_to_its_transcripts(trials, measure):
    links = [link for link in fetch_page("/usage/", measure=measure).links if "since=" in link]
    assert [len(get_listed_ids(fetch_page(link))) for link in links] == [6] * 4


def test_a_long_span_of_usage_is_drawn_by_month_and_says_what_it_omits(store):
    for year in (2000, 2026):
        store(build_model_message("Hi.", time=datetime(year, 2, 3, tzinfo=UTC)), usage=Usage(5))
    page = fetch_page("/usage/")
    assert "/?since=2026-02-01&until=2026-02-28&model=%28none%29" in page.links
    assert "are not drawn" in page.text


def test_a_run_that_left_the_list_keeps_its_neighbours(trials):
    set_attributes(trials[1:2], {"label": "bad"})
    page = fetch_page(f"/review/{trials[1].public_id}/", list="where=label%3D&ordering=imported")
    assert [link["href"] for link in page.find_all("a", "button")] == [
        trials[index].get_absolute_url() for index in (0, 2)
    ]
    assert "23 left" in page.text


@pytest.mark.parametrize("url", ["/", "/groups/?by=name", "/errors/", "/contrast/?split=name=x", "/tools/", "/usage/"])
def test_values_from_files_stay_text(store, url):
    markup = "<img src=x>"
    for name in ("x", markup):
        messages = build_tool_exchange("a", markup, value=markup, is_error=True)
        store(*messages, model=markup, usage=Usage(1), metadata={"name": name, "reward": int(name == "x")})
    html = fetch_response(url).text
    assert ("<img" in html, "&lt;img" in html) == (False, True)
