import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.builders import (
    build_call,
    build_model_message,
    build_result,
    build_thought,
    build_tool_exchange,
    build_tool_message,
    build_user_message,
)
from tests.client import (
    capture_queries,
    fetch_column,
    fetch_response,
    fetch_results,
    get_api_url,
    roll_back_transaction,
)
from tests.strategies import quick_settings
from tests.team import create_account, create_session_client, store_conversation
from transcripts.content.normalization import normalize_text
from transcripts.models import Transcript
from transcripts.search import hits
from transcripts.search.query import MAX_QUERY_LENGTH, SubstringQuery
from transcripts.services import annotations
from transcripts.storage import writer

pytestmark = pytest.mark.django_db

URL = "/api/v1/search/"


@pytest.mark.parametrize(
    ("text", "q"),
    [
        ("Café crème", "CAFE creme"),
        ("cafe", "cafe\u0301"),
        ("Straße", "STRASSE"),
        ("ΟΔΌΣ", "οδος"),
        ("Ёлка", "елка"),
        ("İstanbul, Łódź", "istanbul lodz"),
        ("ＡＢＣ ﬁle", "abc file"),
        ("这是内部文件。", "内部"),
        ("東京タワーへ行く", "タワー"),
        ("ภาษาไทยง่ายมาก", "ไทย"),
        ("서울에서 만나요", "서울"),
        ("使用Python编程", "python"),
        ("ship it🚀now", "🚀"),
        ("it’s—done", "it's done"),
        ("the card\nhas expired", '"card has expired"'),
        ("expired, the card", "card expired"),
        ("see src/app/main.py:12", "app/main.py"),
        ("get_order_by_id(7)", "get_order"),
        ("\x1b[31mFAIL\x1b[0m", "fail"),
        ("a\0b \udcb2 after", "after"),
        ("rock AND NOT roll", "AND NOT"),
        ("x" * 300, "x" * 300),
    ],
    ids=lambda value: ascii(value)[:24],
)
def test_it_is_found_with_a_snippet(store, text, q):
    store(build_user_message("Something else", text))
    (hit,) = fetch_results(URL, q=q)
    assert (hit["position"], bool(hit["snippet"])) == (1, True)


@pytest.mark.parametrize(
    ("text", "q"),
    [
        ("refunded", "refund"),
        ("expired, the card", '"card expired"'),
        ("a card", "card expired"),
        ("部内", "内部"),
        ("app/test/main.py", "app/main.py"),
        ("anything", "*"),
    ],
)
def test_it_is_not_found(store, text, q):
    store(build_user_message(text))
    assert fetch_results(URL, q=q) == []


def test_thoughts_names_keys_arguments_and_results_are_searched_but_no_signature(store):
    row = store(
        build_model_message(build_thought("pondered", signature="c2lnbmVk")),
        *build_tool_exchange("a", "lookup", {"colour": [9007199254740993]}, '\n{"inner": "\\u5185\\u90e8"}'),
    )
    expected = {"pondered": [0], "lookup": [1], "colour": [1], "9007199254740993": [1], "内部": [2], "c2lnbmVk": []}
    assert {q: fetch_column("position", URL, q=q) for q in expected} == expected
    assert {q: fetch_column("position", URL, q=q, transcript=row.public_id) for q in expected} == expected


def test_the_last_bytes_of_a_large_result_are_found(store):
    row = store(*build_tool_exchange("a", value="filler words " * 240_000 + "the END"))
    for query in ({"q": '"the end"'}, {"q": "he EN", "transcript": row.public_id}):
        (hit,) = fetch_results(URL, **query)
        assert hit["snippet"].endswith("the END")
        assert len(hit["snippet"]) < 200
    assert b"the END" in fetch_response(get_api_url(row, "blocks/1/")).content


def test_hits_are_filtered_and_paginated(store):
    a = store(build_user_message("needle"), build_model_message(build_call("a", "sew", {"with": "needle"})), tags=["x"])
    b = store(build_model_message("needle"))

    def search_blocks(**query):
        return [(hit["transcript"], hit["position"]) for hit in fetch_results(URL, q="needle", page_size=1, **query)]

    prompt_hit, call_hit, answer_hit = (a.public_id, 0), (a.public_id, 1), (b.public_id, 0)
    assert search_blocks() == [answer_hit, call_hit, prompt_hit]
    assert search_blocks(role="user") == [prompt_hit]
    assert search_blocks(kind="toolCall") == search_blocks(tool="sew") == [call_hit]
    assert search_blocks(tag="x") == [call_hit, prompt_hit]
    assert search_blocks(transcript=a.public_id) == [prompt_hit, call_hit]


def test_like_wildcards_are_plain_characters(store):
    row = store(build_user_message("100% a_b c\\d", "100x axb cd"))
    for q in ("0%", "a_b", "c\\d"):
        assert fetch_column("position", URL, q=q, transcript=row.public_id) == [0]


def test_a_page_of_hits_takes_a_fixed_number_of_queries(store):
    for number in range(4):
        store(build_user_message(f"needle {number}", "needle"))
    assert len(capture_queries(URL, q="needle")) == len(capture_queries(URL, q="needle", page_size=1))


@pytest.mark.parametrize(
    "q",
    ['"', '""', 'a"b', "(a OR", "NEAR(a b)", "text:a", "^a -b +c", "'; --", "\\", "{a,b}", "%s", "\u0301", " ", "\x1f"]
    + [unit * (MAX_QUERY_LENGTH // len(unit)) for unit in ("a.", "a ", "a.b ", "内", "한", "ﷺ", "—")],
    ids=lambda q: ascii(q)[:16],
)
def test_no_query_is_an_error(store, q):
    row = store(build_user_message(q))
    for url in (URL, f"{URL}?transcript={row.public_id}", "/", row.get_absolute_url(), "/api/v1/transcripts/"):
        fetch_response(url + ("&" if "?" in url else "?") + f"q={''.join(f'%{byte:02x}' for byte in q.encode())}")


_letters = st.sampled_from('aB ß%_\\"é\u0301Σςİı内ไ่한🚀—ﬁ\n\0') | st.characters(exclude_characters="\x1b")


@quick_settings
@given(before=st.text(_letters), middle=st.text(_letters, min_size=1, max_size=8), after=st.text(_letters))
def test_any_substring_is_found_and_its_snippet_marks_it(store, before, middle, after):
    query = SubstringQuery.parse(middle)
    with roll_back_transaction():
        rows = hits.search_transcript(store(build_tool_message(build_result(None, f"${before}{middle}{after}"))), query)
        search_hits = hits.load_hits([row.pk for row in rows], query.pattern)
    # Accents alone normalize to an empty query, which matches nothing.
    assert [query.normalized_text in normalize_text(hit.snippet.match) for hit in search_hits] == (
        [True] if query.normalized_text else []
    )


@pytest.mark.parametrize("max_set_size", [1, 2000])
def test_filters_apply_to_a_word_with_many_hits(store, monkeypatch, max_set_size):
    monkeypatch.setattr(hits, "_MAX_UNORDERED_HITS", 100)
    monkeypatch.setattr(hits, "_MAX_TRANSCRIPT_SET_SIZE", max_set_size)
    a, _, c = (
        store(build_user_message(*[f"hay {n}"] * 90), tags=tags) for n, tags in enumerate([["x", "y"], ["y"], ["x"]])
    )
    assert fetch_column("transcript", URL, q="hay", tag="x") == [c.public_id] * 90 + [a.public_id] * 90
    assert fetch_column("transcript", URL, q="hay", tag=["x", "y"]) == [a.public_id] * 90
    assert fetch_results(URL, q="hay", tag="z") == []


@pytest.mark.parametrize("max_unordered_hits", [0, 500])
def test_a_repeated_search_reflects_current_tags_and_permissions(monkeypatch, max_unordered_hits):
    monkeypatch.setattr(hits, "_MAX_UNORDERED_HITS", max_unordered_hits)
    ana, bo = create_account("ana"), create_account("bo")

    def search_as(user):
        body = create_session_client(user).get(URL, {"q": "needle", "tag": "x", "kind": "text"}).json()
        return [hit["transcript"] for hit in body["results"]]

    assert search_as(ana) == search_as(bo) == []
    row = store_conversation("needle", ana)
    assert search_as(ana) == []
    annotations.add_tags([row], ["x"])
    assert (search_as(ana), search_as(bo)) == ([row.public_id], [])
    Transcript.objects.update(is_shared=True)
    assert search_as(bo) == [row.public_id]
    Transcript.objects.update(is_shared=False)
    assert search_as(bo) == []
    writer.delete_transcripts(Transcript.objects.all())
    assert search_as(ana) == []


@pytest.mark.parametrize("tag", ["100%s", "it's"])
def test_a_tag_is_never_part_of_the_sql(store, tag):
    tagged, _ = store(build_user_message("needle"), tags=[tag]), store(build_user_message("another needle"))
    assert fetch_column("transcript", URL, q="needle", tag=tag) == [tagged.public_id]


@pytest.mark.parametrize(
    ("name", "maximum", "excess"), [("tag", ["a"] * 100, ["a"]), ("tag", "a" * 60, "a"), ("tool", "a" * 500, "a")]
)
def test_filters_are_bounded(client, name, maximum, excess):
    assert client.get(URL, {"q": "word", name: maximum}).status_code == 200
    response = client.get(URL, {"q": "word", name: maximum + excess})
    assert response.status_code == 400
    assert name in response.text


@pytest.mark.parametrize("role", [None, "user"])
def test_a_title_matches_only_without_a_block_filter(store, role):
    by_block = store(build_user_message("hay", "needle"))
    by_title = store(build_user_message("straw"))
    annotations.rename_transcript(by_title, "A needle")
    search = hits.LibrarySearch(Transcript.objects.all(), "needle", role=role)
    assert list(search.filter_transcripts()) == ([by_block] if role else [by_title, by_block])


@pytest.mark.parametrize(
    ("q", "count"), [('"cafe certificate"', 1), ("review cafe", 1), ("cat", 0), ('"review cafe"', 0)]
)
def test_a_title_is_matched_as_a_block_is(store, q, count):
    store(build_user_message("body"), title="Café certificate review")
    assert len(fetch_results("/api/v1/transcripts/", q=q)) == count
