"""Renders terminal output as HTML: colors and emphasis become CSS classes; other escape sequences are dropped."""

import colorsys
import re
from collections.abc import Iterator
from itertools import islice

from django.utils.safestring import SafeString

from transcripts.content.text import ESCAPE_SEQUENCE
from viewer.rendering.escaping import escape

_COLORS = ("black", "red", "green", "yellow", "blue", "magenta", "cyan", "white")
_HUES = ("red", "yellow", "green", "cyan", "blue", "magenta")
_CUBE_LEVELS = (0, 95, 135, 175, 215, 255)
_EMPHASIS = {1: "bold", 2: "dim", 3: "italic", 4: "underline"}
_RESETS = {22: ("bold", "dim"), 23: ("italic",), 24: ("underline",), 39: ("fg",), 49: ("bg",)}
_LAYERS = {3: "fg", 9: "fg", 4: "bg", 10: "bg"}  # keyed by `code // 10`
_SGR = re.compile(r"\x1b\[([0-9;:]{0,200})m")
_CARRIAGE_RETURNS = re.compile(r"\r+\n?")


def render_ansi(text: str) -> SafeString:
    """A carriage return becomes a newline, so the text that it would overwrite stays visible."""
    if "\r" in text:
        text = _CARRIAGE_RETURNS.sub("\n", text)
    return SafeString("".join(_iter_styled_spans(text)) if "\x1b" in text else escape(text))


def _iter_styled_spans(text: str) -> Iterator[str]:
    style: dict[str, str] = {}
    start = 0
    for sequence in ESCAPE_SEQUENCE.finditer(text):
        yield _render_span(text[start : sequence.start()], style)
        start = sequence.end()
        if match := _SGR.fullmatch(sequence[0]):
            _apply_sgr_parameters(match[1], style)
    yield _render_span(text[start:], style)


def _render_span(text: str, style: dict[str, str]) -> str:
    return f'<span class="{" ".join(style.values())}">{escape(text)}</span>' if text and style else escape(text)


def _apply_sgr_parameters(parameters: str, style: dict[str, str]) -> None:
    codes = _iter_sgr_codes(parameters)
    for code in codes:
        if code == 0:
            style.clear()
        elif code in _EMPHASIS:
            style[_EMPHASIS[code]] = _EMPHASIS[code]
        elif code in _RESETS:
            for name in _RESETS[code]:
                style.pop(name, None)
        elif code in (38, 48, 58):  # 58 sets the underline color
            if (color := _parse_extended_color(codes)) and (layer := _LAYERS.get(code // 10)):
                style[layer] = f"{layer}-{color}"
        elif code % 10 < 8 and (layer := _LAYERS.get(code // 10)):
            style[layer] = f"{layer}-{_COLORS[code % 10]}"


def _iter_sgr_codes(parameters: str) -> Iterator[int]:
    for parameter in parameters.split(";"):
        code, *details = (int(part or 0) for part in parameter.split(":"))
        if code == 4 and details == [0]:
            code = 24
        yield code
        if code in (38, 48, 58):
            # The colon-separated form may have a color space ID before red, green and blue.
            yield from details[:1] + details[1:][-3:]


def _parse_extended_color(codes: Iterator[int]) -> str | None:
    mode = next(codes, None)
    if mode == 5:
        return _get_indexed_color(min(next(codes, 0), 255))
    channels = [min(code, 255) for code in islice(codes, 3)] if mode == 2 else []
    return _find_nearest_color(*channels) if len(channels) == 3 else None


def _get_indexed_color(index: int) -> str:
    if index < 16:
        return _COLORS[index % 8]
    if index >= 232:
        return "black" if index < 244 else "white"
    return _find_nearest_color(*(_CUBE_LEVELS[(index - 16) // step % 6] for step in (36, 6, 1)))


def _find_nearest_color(red: int, green: int, blue: int) -> str:
    """Match by hue, so that a dark or pale red maps to red."""
    hue, saturation, value = colorsys.rgb_to_hsv(red / 255, green / 255, blue / 255)
    if saturation < 0.2 or value < 0.2:
        return "black" if value < 0.5 else "white"
    return _HUES[round(hue * 6) % 6]
