from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.builders import build_call, build_result, build_thought
from transcripts.analysis import subsequences
from transcripts.analysis.comparison import align_blocks, diff_blocks
from transcripts.content.types import Blob, Media, Text


def build_blocks(names, prefix=""):
    return [
        block
        for name in names
        for block in (build_thought(), build_call(prefix + name, name), build_result(prefix + name))
    ]


def get_changes(a, b):
    return [(row.op, row.a, row.b) for row in align_blocks(a, b) if row.op != "same"]


def test_an_extra_call_is_one_insertion_with_its_own_result():
    changes = get_changes(build_blocks("abc"), build_blocks("axbc", "other"))
    assert [op for op, *_ in changes] == ["only_b"] * 3
    assert {4, 5} <= {b for *_, b in changes}


def test_ids_signatures_and_key_order_are_ignored():
    a = [build_call("1", "f", {"x": 1, "y": 2}, signature="one"), build_result("1", '{"p": 1, "q": 2}')]
    b = [build_call("2", "f", {"y": 2, "x": 1}, signature="two"), build_result("2", '{"q":2,"p":1}')]
    assert get_changes(a, b) == []


def test_other_arguments_change_only_the_call():
    a, b = ([build_call("1", "f", {"id": 2**60 + n}), build_result("1")] for n in (0, 1))
    assert get_changes(a, b) == [("changed", 0, 0)]


@pytest.mark.parametrize("other", [build_result("1", "no"), build_result("1", is_error=True)])
def test_another_result_changes_only_the_result(other):
    assert get_changes([build_call("1"), build_result("1")], [build_call("1"), other]) == [("changed", 1, 1)]


def test_another_tool_is_not_a_change():
    assert get_changes([build_call("1", "f")], [build_call("1", "g")]) == [("only_a", 0, None), ("only_b", None, 0)]


def test_media_is_compared_by_its_bytes():
    assert get_changes(*([Media("image", blob=Blob.from_bytes(data))] for data in (b"a", b"b"))) == [("changed", 0, 0)]


def test_sequences_longer_than_the_window_are_aligned():
    a = [Text(str(n)) for n in range(100)]
    with patch.object(subsequences, "WINDOW_SIZE", 10):
        assert get_changes(a, [*a[:40], build_call("x"), *a[40:70], *a[71:]]) == [
            ("only_b", None, 40),
            ("only_a", 70, None),
        ]


@settings(derandomize=True, deadline=None)
@given(st.text("abc", max_size=9), st.text("abd", max_size=9))
def test_every_block_has_one_row_in_order(left, right):
    with patch.object(subsequences, "WINDOW_SIZE", 8):
        rows = align_blocks(build_blocks(left), build_blocks(right))
    assert [row.a for row in rows if row.a is not None] == list(range(3 * len(left)))
    assert [row.b for row in rows if row.b is not None] == list(range(3 * len(right)))


def test_text_inside_arguments_is_compared_line_by_line():
    a, b = (build_call("1", "write", {"path": "a.py", "body": f"one\n{word}"}) for word in ("two", "three"))
    assert [(line.op, line.text) for line in diff_blocks(a, b) if line.op != "same"] == [
        ("removed", "  two"),
        ("added", "  three"),
    ]


@pytest.mark.parametrize("depth", [900, 5000])
def test_deep_json_in_a_string_is_still_compared(depth):
    a, b = (build_result("1", '{"a":' * depth + digit + "}" * depth) for digit in "12")
    assert get_changes([a], [b]) == [("changed", 0, 0)]
    assert {"removed", "added"} <= {line.op for line in diff_blocks(a, b)}
