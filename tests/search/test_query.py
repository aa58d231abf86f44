import pytest

from transcripts.search.query import Snippet, SubstringQuery, WordQuery, build_snippet


def test_quotes_and_punctuation_make_phrases():
    assert WordQuery.parse('One "two three" a/b.py "open').phrases == [
        ["one"],
        ["two", "three"],
        ["a", "b", "py"],
        ["open"],
    ]


@pytest.mark.parametrize(
    ("text", "query", "expected"),
    [
        ("é😀 Straße!", "strasse", Snippet("é😀 ", "Straße", "!")),
        ("这是内部文件", "内部", Snippet("这是", "内部", "文件")),
        ("un cafe\u0301 noir", "café", Snippet("un ", "cafe\u0301", " noir")),
        ("no match", "zzz", Snippet("", "", "no match")),
    ],
)
def test_a_snippet_marks_the_text_as_it_was_written(text, query, expected):
    assert (
        build_snippet(text, WordQuery.parse(query).pattern)
        == build_snippet(text, SubstringQuery.parse(query).pattern)
        == expected
    )


def test_a_snippet_of_a_long_text_is_truncated_at_word_boundaries():
    snippet = build_snippet(
        "ßé word " * 3000 + "needle" + " word" * 100, WordQuery.parse("needle").pattern, context_length=12
    )
    assert snippet == Snippet("…ßé word ", "needle", " word word…")
