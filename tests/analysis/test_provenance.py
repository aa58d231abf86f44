import pytest

from tests.builders import build_result
from transcripts.analysis.provenance import MAX_TRACED_ARGUMENTS, contains_argument, find_traceable_arguments, is_source


def build_argument(value, key="x"):
    [item] = find_traceable_arguments({key: value})
    return item


def test_nested_values_have_paths():
    arguments = find_traceable_arguments({"to": "Oslo", "items": [{"sku": "AB-1234", "cents": 1999.0}]})
    assert [(item.argument, item.text) for item in arguments] == [
        ("to", "Oslo"),
        ("items[0].sku", "AB-1234"),
        ("items[0].cents", "1999"),
    ]


def test_values_that_would_match_by_chance_or_never_are_excluded():
    assert find_traceable_arguments([True, None, 7, "ok", "two\nlines", "x" * 1000, float("nan")]) == []


def test_a_huge_list_is_bounded():
    assert len(find_traceable_arguments(["value"] * 10_000)) == MAX_TRACED_ARGUMENTS


@pytest.mark.parametrize(
    ("key", "value"), [("x", "ORD-88412"), ("x", "ada@example.com"), ("userId", 8841), ("id", "abc")]
)
def test_ids_are_recognized(key, value):
    assert build_argument(value, key).is_id_like


@pytest.mark.parametrize(
    "value", ["Oslo", "2026-01-05T10:00", "src/app2.py", "order 8841", 120000, "300ms", "1024x768"]
)
def test_words_dates_and_amounts_are_not_ids(value):
    assert not build_argument(value, "valid").is_id_like


@pytest.mark.parametrize(
    ("text", "value", "expected"),
    [
        ("Refund ORD-884.", "ORD-884", True),
        ("ORD-8841", "ORD-884", False),
        ("ORD-8841 or ORD-884", "ORD-884", True),
        ("ord-884", "ORD-884", False),
        ("weather in oslo?", "Oslo", True),
        ("1999.5 and 0.1999", 1999, False),
        ("1999.0", 1999, True),
        (r'"ids:\nORD-884"', "ORD-884", True),
        ("订单ORD-884坏了", "ORD-884", True),
    ],
)
def test_only_a_whole_token_counts(text, value, expected):
    assert contains_argument(text, build_argument(value)) == expected


@pytest.mark.parametrize(
    ("key", "value", "output", "expected"),
    [
        ("amount", 250, "Order total: $250", True),
        ("amount", 250, "250", True),
        ("amount", 250, '{"total": 250.00}', True),
        ("amount", 250, "249\tx\n250\ty", False),
        ("amount", 250, "   250→y", False),
        ("amount", 250, "src/app.py:250: y", False),
        ("amount", 250, 'File "a.py", line 250', False),
        ("amount", 250, "1,250 sold", False),
        ("year", 2026, "on 2026-01-05", False),
        ("offset", 110, "Found 110 files", False),
        ("offset", 110, {"offset": 110}, True),
        ("output_mode", "content", '{"content": "x"}', False),
        ("outputMode", "content", {"kind": "content"}, False),
        ("cabin", "economy", {"cabin_class": "economy"}, True),
        ("name", "content", "the content of a file", False),
        ("directory", "tests", "docs\ntests\n", True),
        ("field", "user_name", {"user_name": 1}, False),
        ("order", "ORD-884", {"ORD-884": {"total": 1}}, True),
        ("email", "Ann@Example.com", "ann@example.com", True),
    ],
)
def test_a_coincidence_is_not_a_source(key, value, output, expected):
    assert is_source(build_result("a", output), build_argument(value, key)) == expected
