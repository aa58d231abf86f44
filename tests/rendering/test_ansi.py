import pytest

from viewer.rendering.ansi import render_ansi


@pytest.mark.parametrize(
    ("codes", "classes"),
    [
        ("1;31", "bold fg-red"),
        ("92;104", "fg-green bg-blue"),
        ("38;5;196;3", "fg-red italic"),
        ("48;2;0;90;0", "bg-green"),
        ("38:2::250:250:250", "fg-white"),
        ("1;2;4:3;31;22;39", "underline"),
        ("58;5;1;33", "fg-yellow"),
    ],
)
def test_styles_become_classes_until_they_are_reset(codes, classes):
    assert render_ansi(f"\x1b[{codes}m<a>\x1b[mb") == f'<span class="{classes}">&lt;a&gt;</span>b'


def test_other_sequences_are_dropped():
    assert render_ansi("\x1b[?25l\x1b]8;;https://a.example\x1b\\link\x1b]8;;\x07\x1b[2K\x1b[38;2;1m") == "link"


def test_a_carriage_return_hides_nothing():
    assert render_ansi("10%\r99%\r\ndone") == "10%\n99%\ndone"


def test_control_characters_become_visible_symbols():
    assert render_ansi("a\0\x08\x7f\udcb2\x1b") == "a␀␈␡\ufffd␛"
