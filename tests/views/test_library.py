from datetime import UTC, datetime

import pytest

from tests.builders import build_call, build_model_message, build_tool_exchange, build_user_message
from tests.client import HtmlPage, capture_queries, fetch_page, fetch_response, parse_strict_json, to_jsonl
from transcripts.content.usage import Usage
from transcripts.models import Transcript
from transcripts.services.imports import append_to_source
from viewer.views import library

pytestmark = pytest.mark.django_db


def get_listed_ids(page):
    return [field["value"] for field in page.find_all("input") if field.get("id", "").startswith("select-")]


def collect_ids(**query):
    page = fetch_page("/", **query)
    ids = get_listed_ids(page)
    while next_links := [link["href"] for link in page.find_all("a") if link.get("rel") == "next"]:
        page = fetch_page("/" + next_links[0])
        ids += get_listed_ids(page)
    return ids


def post_action(client, action, rows, **fields):
    return client.post("/selection/", {"action": action, "id": [row.public_id for row in rows], **fields}, follow=True)


def test_an_empty_library_offers_examples_once(client):
    assert "Try an example" in fetch_page("/").text
    counts = [len(get_listed_ids(HtmlPage(client.post("/examples/", follow=True).text))) for _ in range(2)]
    assert counts[0] == counts[1] == Transcript.objects.filter(is_example=True).count() > 0


def test_its_pages_show_each_transcript_once(store, monkeypatch):
    monkeypatch.setattr(library, "_PAGE_SIZE", 2)
    ids = [store(build_user_message(f"Run {number}")).public_id for number in range(5)]
    assert collect_ids() == ids[::-1]
    assert collect_ids(ordering="title") == ids


@pytest.mark.parametrize("ordering", ["", "-date"])
def test_the_pages_of_a_search_show_each_match_of_text_or_title_once(store, monkeypatch, ordering):
    monkeypatch.setattr(library, "_SEARCH_PAGE_SIZE", 2)
    kinds = [("needle", "needle"), ("needle", "hay"), *[("hay", "needle")] * 3, ("needle", "hay")]
    ids = [
        store(build_user_message(text), title=f"{title} {number}").public_id
        for number, (text, title) in enumerate(kinds)
    ]
    store(build_user_message("hay"))
    assert collect_ids(q="needle", ordering=ordering) == ids[::-1]


def test_a_hit_is_highlighted_escaped_and_linked_to_its_block(store):
    row = store(
        build_user_message("hay"), build_model_message("<img src=x onerror=alert(1)> Needle"), title="<img src=x>"
    )
    page = fetch_page("/", q="needle")
    assert (page.marked, page.find_all("img")) == (["Needle"], [])
    assert f"{row.get_absolute_url()}?at=1&q=Needle" in page.links


def test_a_search_can_filter_by_role(store):
    user_transcript, _ = store(build_user_message("needle")), store(build_model_message("needle"))
    assert collect_ids(q="needle", role="user") == [user_transcript.public_id]


def test_dates_are_shown_and_filtered_in_the_users_time_zone(client, store):
    row = store(build_user_message("Evening", time=datetime(2026, 3, 2, 2, tzinfo=UTC)))
    day = {"since": "2026-03-01", "until": "2026-03-01"}
    client.cookies["time_zone"] = "America/New_York"
    page = HtmlPage(client.get("/", day).text)
    assert (get_listed_ids(page), collect_ids(**day)) == ([row.public_id], [])
    assert "2026-03-01 21:00" in page.text
    assert "America/New_York" in page.text


@pytest.mark.parametrize("zone", ["Nowhere/Land", "../../etc", "", "America", "x" * 5000], ids=lambda zone: zone[:12])
def test_an_unknown_zone_is_utc(client, store, zone):
    store(build_user_message("hi"))
    client.cookies["time_zone"] = zone
    assert "Times are in UTC" in client.get("/").text


@pytest.mark.parametrize("query", ["since=soon", "ordering=x", "tag=%00", "since=soon&q=hi", "has_errors=maybe"])
def test_a_bad_filter_is_explained_and_lists_nothing(store, query):
    store(build_user_message("hi"))
    page = fetch_page(f"/?{query}")
    assert (get_listed_ids(page), len(page.find_all("p", "error"))) == ([], 1)


@pytest.mark.parametrize("query", ["page=end", "page=-1&q=hi", "page=999999999&q=hi", "q=%00", "q=hi&role=%00"])
def test_unusual_query_parameters_cause_no_error(store, query):
    store(build_user_message("hi"))
    assert "Library" in fetch_page(f"/?{query}").text


@pytest.mark.parametrize("url", ["/", "/?tool=f&tag=x&ordering=-calls", "/tools/", "/facets/"])
def test_it_takes_a_fixed_number_of_queries_and_reads_no_body(store, url):
    counts = set()
    for number in range(3):
        store(build_user_message(f"Run {number}"), *build_tool_exchange("a"), tags=["x"])
        queries = capture_queries(url)
        counts.add(len(queries))
        assert not any(
            "transcripts_block" in sql or "transcripts_passage" in sql or '"header"' in sql for sql in queries
        )
    assert len(counts) == 1


def test_facets_count_transcripts(store):
    store(*build_tool_exchange("a"), *build_tool_exchange("b"), tags=["x"], model="pro")
    store(build_user_message("hi"), tags=["x"])
    facets = {field["prefix"]: field["values"] for field in fetch_response("/facets/").json()["fields"]}
    assert facets["tag:"] + facets["tool:"] + facets["model:"] == [["tag:x", "2"], ["tool:f", "1"], ["model:pro", "1"]]


def test_a_selection_is_tagged_and_untagged(client, store):
    first, second, other = (store(build_user_message(text)) for text in "abc")
    post_action(client, "tag", [first, second], tags="to  do, x")
    post_action(client, "untag", [first], tags="to  do")
    assert [[tag.name for tag in row.tags.all()] for row in (first, second, other)] == [["x"], ["to do", "x"], []]


def test_deleting_requires_confirmation(client, store):
    row, other = store(build_user_message("a")), store(build_user_message("b"))
    assert "Delete 1 transcript?" in post_action(client, "delete", [row]).text
    assert Transcript.objects.count() == 2
    post_action(client, "delete", [row], confirmed="true")
    assert list(Transcript.objects.all()) == [other]


def test_a_selection_is_exported_or_compared(client, store):
    rows = [store(build_user_message(text)) for text in "abc"]
    assert len(post_action(client, "export", rows[:2]).getvalue().splitlines()) == 2
    assert "First divergence" in post_action(client, "compare", rows[:2]).text
    assert "exactly two" in post_action(client, "compare", rows).text
    assert "Select some" in post_action(client, "tag", []).text


@pytest.mark.parametrize(("next_url", "expected"), [("/?tag=x", "/?tag=x"), ("//example.com/", "/"), ("tools", "/")])
def test_an_action_redirects_only_within_the_site(client, next_url, expected):
    assert client.post("/selection/", {"next": next_url})["Location"] == expected


def test_the_tools_page_links_error_rates_to_the_calls(store):
    row = store(*build_tool_exchange("a", "pay"), *build_tool_exchange("b", "pay", is_error=True))
    page = fetch_page("/tools/")
    assert "50%" in page.text
    assert "/?failed_tool=pay" in page.links
    assert f"{row.get_absolute_url()}chain/?tool=pay&status=error" in fetch_page("/?failed_tool=pay").links


def test_models_are_listed_by_tokens_whatever_the_librarys_order(store):
    store(build_user_message("a"), model="small-one", usage=Usage(1))
    store(build_user_message("b"), model="large-one", usage=Usage(9))
    text = fetch_page("/usage/", ordering="-date").text
    assert text.index("large-one") < text.index("small-one")


def test_a_title_is_searched_without_case_or_accents(store):
    row = store(build_user_message("hay"), title="Crème Brûlée")
    assert row.public_id in fetch_response("/?q=CREME+brulee").text


def test_the_export_of_a_search_contains_the_listed_transcripts(store):
    store(build_user_message("zebra"))
    expected = store(build_model_message("zebra"), title="Answered")
    page = fetch_page("/", q="zebra", role="model")
    (export,) = [link["href"] for link in page.find_all("a") if "/export/?" in link["href"]]
    assert get_listed_ids(page) == [expected.public_id]
    assert parse_strict_json(fetch_response(export).getvalue())["title"] == "Answered"


def test_untagging_reports_how_many_had_the_tag(client, store):
    rows = [store(build_user_message(tag), tags=[tag]) for tag in ("Review", "review")]
    assert "Untagged 1 transcript." in post_action(client, "untag", rows, tags="review").text


def test_an_action_can_apply_to_every_match_of_the_list(client, store):
    rows = [store(build_user_message(f"Run {number}"), model=model) for number, model in enumerate("aab")]
    post_action(client, "tag", rows[:1], tags="x", all_matches="on", next="/?model=a&page=2")
    post_action(client, "tag", rows[:1], tags="y", all_matches="on", next="/?since=invalid")
    assert [[tag.name for tag in row.tags.all()] for row in rows] == [["x"], ["x"], []]


def test_a_search_is_counted_sorted_and_paged_both_ways(store, monkeypatch):
    monkeypatch.setattr(library, "_SEARCH_PAGE_SIZE", 2)
    ids = {title: store(build_user_message("needle"), title=title).public_id for title in "bca"}
    page = fetch_page("/", q="needle", ordering="title", page=9)  # past the end, as after a deletion
    assert ("3 transcripts" in page.text, get_listed_ids(page)) == (True, [ids["c"]])
    assert "?q=needle&ordering=title&page=1" in page.links


def test_a_log_that_grows_moves_to_the_top(store):
    def append_prompt(text):
        record = {"type": "user", "sessionId": "s", "uuid": text, "message": {"role": "user", "content": text}}
        return append_to_source("log", "log.jsonl", to_jsonl(record)).transcripts[0].transcript

    append_prompt("first")
    other = store(build_user_message("Other"))
    log = append_prompt("second")
    assert collect_ids() == [log.public_id, other.public_id]


def test_the_unnamed_tool_leads_to_its_transcripts(store):
    row, _ = store(*build_tool_exchange("a", "")), store(*build_tool_exchange("a", "named"))
    assert "/?tool=%28unnamed%29" in fetch_page("/tools/").links
    assert collect_ids(tool="(unnamed)") == [row.public_id]
    assert "Nothing matches" in fetch_page("/tools/", tag="absent").text


def test_subagents_nest_under_their_parent_but_continuations_do_not(store):
    child = store(build_model_message(build_call("b", child_id="grandchild")), ids=["child"])
    parent = store(build_model_message(build_call("a", child_id="child")), ids=["parent"])
    grandchild = store(build_user_message("Deep"), ids=["grandchild"])
    continuation = store(build_user_message("More"), parent_id="parent")
    page = fetch_page("/")
    assert get_listed_ids(page) == [row.public_id for row in (continuation, parent, grandchild, child)]
    assert len(page.find_all("tr", "subagent")) == 2
    assert collect_ids(id=child.public_id) == [child.public_id]


def test_transcripts_that_start_each_other_are_both_listed(store):
    rows = [store(build_model_message(build_call(own, child_id=other)), ids=[own]) for own, other in ("ab", "ba")]
    assert collect_ids() == [row.public_id for row in reversed(rows)]


def test_the_empty_library_offers_three_ways_in():
    text = fetch_page("/").text
    assert all(part in text for part in ("Drop files", "turnview record --", "turnview watch", "Only record talks"))
