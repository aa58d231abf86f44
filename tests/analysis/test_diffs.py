from hypothesis import given, settings
from hypothesis import strategies as st

from transcripts.analysis.diffs import MAX_DIFF_LINES, DiffLine, diff_lines, diff_words


def build_numbered_lines(count, prefix=""):
    return "\n".join(f"{prefix}{n}" for n in range(1, count + 1))


def test_equal_texts_have_no_lines():
    assert diff_lines("same", "same") == []


def test_a_new_file_is_only_additions():
    assert diff_lines("", "one") == [DiffLine("added", "one", None, 1)]


def test_lines_far_from_a_change_are_folded():
    lines = diff_lines(build_numbered_lines(20), build_numbered_lines(20).replace("10", "ten"))
    assert [line.text for line in lines] == [
        *("6 unchanged lines", "7", "8", "9", "10"),
        *("ten", "11", "12", "13", "7 unchanged lines"),
    ]


def test_a_huge_rewrite_is_bounded_and_shows_both_sides():
    lines = diff_lines(build_numbered_lines(5000), build_numbered_lines(5000, "new "))
    assert len(lines) <= MAX_DIFF_LINES + 1
    assert {line.op for line in lines} == {"removed", "added", "folded"}


def test_a_long_line_keeps_every_change_and_loses_the_text_between():
    old, new = diff_lines(
        *(f"{first} {'same words ' * 900}{last}" for first, last in (("One", "two"), ("Three", "four")))
    )
    assert (old.parts[1::2], new.parts[1::2]) == (["One", "two"], ["Three", "four"])
    assert len(old.text) < 300


def test_a_line_with_too_many_changes_says_that_it_is_truncated():
    old, _ = diff_lines("same old, " * 5000, "same new, " * 5000)
    assert old.text.endswith("(the rest is not shown)")
    assert len(old.text) < 3000


@settings(derandomize=True, deadline=None)
@given(st.text("ab 内.", max_size=30), st.text("ab 内.", max_size=30))
def test_the_parts_of_a_short_line_join_to_the_line(old, new):
    for line, text in zip(diff_words(old, new), (old, new), strict=True):
        assert line.text == "".join(line.parts or [text]) == text


@settings(derandomize=True, deadline=None)
@given(st.text("abc", max_size=20), st.text("abc", max_size=20))
def test_applying_the_changes_gives_the_new_text(old, new):
    lines = diff_lines("\n".join(old), "\n".join(new))
    removed = {line.a for line in lines if line.op == "removed"}
    patched = [text for number, text in enumerate(old, 1) if number not in removed]
    for line in lines:
        if line.op == "added":
            patched.insert(line.b - 1, line.text)
    assert "".join(patched) == new
