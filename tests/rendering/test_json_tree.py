import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.rendering.markup import Markup
from transcripts.content.embedded_json import parse_embedded_json
from viewer.rendering.json_tree import render_json

TEXT = st.text('a<>&"{[ \n\0\ud83d')
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT,
    lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner),
    max_leaves=12,
)


def render_text(value, **limits):
    return Markup(render_json(value, **limits).html).text


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ({"zz": 2**70, "10": "9007199254740993"}, f'zz: {2**70}10: "9007199254740993"'),
        ([42, 42.0, float("nan"), None, False], "[42, 42.0, NaN, null, false]"),
        ({"": "", "a": {}, "b": []}, '"": ""a: {}b: []'),
        ({"<b>\0": "日本\ud83d"}, '<b>␀: "日本\ufffd"'),
    ],
    ids=["digits and order", "scalars", "empty", "odd characters"],
)
def test_values_are_shown_exactly(value, expected):
    assert render_text(value) == expected


def test_two_levels_are_open():
    page = Markup(render_json({"a": {"b": {"c": {"d": 1}}}}).html)
    assert ["open" in attributes for attributes in page.find_all("details")] == [True, True, False]


def test_lines_are_kept():
    assert '<pre class="str">\na\n  b</pre>' in render_json({"code": "a\n  b"}).html


def test_json_in_a_string_is_a_labelled_tree_with_its_own_digits():
    assert render_text('{"a": 0.10000000000000000001}') == "1 key parsed from a stringa: 0.10000000000000000001"


@pytest.mark.parametrize("text", ["12", '"a"', "[1] says", '{"a": 1, "a": 2}', "[" * 100_000], ids=range(5))
def test_other_strings_stay_strings(text):
    assert parse_embedded_json(text) is None


def test_a_long_list_reports_the_omitted_count():
    tree = render_json([0] * 1_000_000, max_nodes=11)
    assert tree.is_truncated
    assert "999,990 more items" in tree.html


def test_a_long_string_reserves_characters_for_later_keys():
    text = render_text({"log": "x" * 10_000, "exit": 1}, max_characters=1003)
    assert text.endswith("… 9,250 more charactersexit: 1")


def test_without_limits_everything_is_shown():
    tree = render_json([*range(500), "x" * 9000 + "END"], max_nodes=None, max_characters=None)
    assert not tree.is_truncated
    assert "END" in tree.html


def test_deep_nesting_is_rendered():
    assert "core" in render_text("[" * 600 + '"core"' + "]" * 600, max_nodes=None)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(VALUES, st.integers(0, 20))
def test_any_value_produces_only_allowed_tags(value, nodes):
    assert {tag for tag, _ in Markup(render_json(value, max_nodes=nodes).html).tags} <= {
        "div",
        "details",
        "summary",
        "span",
        "pre",
    }
