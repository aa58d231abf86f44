"""Renders a JSON value as a collapsible HTML tree."""

import sys
from collections.abc import Iterator
from typing import NamedTuple

from django.utils.safestring import SafeString

from transcripts.analysis.provenance import join_path
from transcripts.content.embedded_json import JsonContainer, format_literal, parse_embedded_json
from transcripts.content.formatting import format_count
from transcripts.content.types import Json
from viewer.rendering.ansi import render_ansi
from viewer.rendering.escaping import escape

_OPEN_LEVELS = 2
_INLINE_ITEMS = 12
_INLINE_CHARACTERS = 80
_PREVIEW_PARSE_CHARACTERS = 500_000  # the longest string that a preview parses as JSON
_RESERVE_DIVISOR = 4  # a truncated string reserves a quarter of the remaining characters for later values


class RenderedJson(NamedTuple):
    html: SafeString
    is_truncated: bool


def render_json(
    value: Json,
    *,
    max_nodes: int | None = 200,
    max_characters: int | None = 4000,
    suffixes: dict[str, SafeString] | None = None,
) -> RenderedJson:
    """Render `value` with about `max_nodes` values and `max_characters` characters at most. None means no limit.

    `suffixes` maps a path, such as `items[0].sku`, to HTML that follows its value. Those that are used are removed.
    """
    writer = _JsonTreeWriter(max_nodes, max_characters, suffixes or {})
    html = "".join(writer.iter_html(value))
    return RenderedJson(SafeString(f'<div class="json">{html}</div>'), writer.is_truncated)


class _OpenContainer:
    """An object or list whose items are being rendered."""

    def __init__(self, value: JsonContainer, path: str, closing_tags: str) -> None:
        self.path = path
        self.entries: Iterator[tuple[str | int, Json]]
        self.entries = iter(value.items()) if isinstance(value, dict) else enumerate(value)
        self.noun = "key" if isinstance(value, dict) else "item"
        self.remaining_count = len(value)
        self.closing_tags = closing_tags


class _JsonTreeWriter:
    """Uses an explicit stack, since JSON inside strings can nest beyond Python's recursion limit."""

    def __init__(self, max_nodes: int | None, max_characters: int | None, suffixes: dict[str, SafeString]) -> None:
        self.suffixes = suffixes
        self.remaining_nodes = sys.maxsize if max_nodes is None else max_nodes
        self.remaining_characters = sys.maxsize if max_characters is None else max_characters
        self.parse_limit = max(self.remaining_characters, _PREVIEW_PARSE_CHARACTERS)
        self.is_truncated = False
        self.stack: list[_OpenContainer] = []

    def iter_html(self, value: Json) -> Iterator[str]:
        yield self.render_row("", value, "")
        while self.stack:
            container = self.stack[-1]
            if container.remaining_count and self.remaining_nodes > 0 and self.remaining_characters > 0:
                container.remaining_count -= 1
                key, item = next(container.entries)
                yield self.render_row(
                    self.render_label(key), item, join_path(container.path, key) if self.suffixes else ""
                )
                continue
            if container.remaining_count:
                yield f"<div>{self.render_omission(container.remaining_count, container.noun)}</div>"
            yield self.stack.pop().closing_tags

    def render_label(self, key: str | int) -> str:
        if isinstance(key, int):
            return f"{_render_meta(f'{key}:')} "
        prefix, omission = self.truncate_text(key)
        name = escape(prefix) if prefix.strip() else f"&quot;{escape(prefix)}&quot;"
        return f'<span class="key">{name}</span>{omission}: '

    def render_row(self, label: str, value: Json, path: str) -> str:
        """Return a complete row for a scalar or short list; otherwise open a container and push it on `stack`."""
        self.remaining_nodes -= 1
        note = ""
        if isinstance(value, str) and len(value) <= self.parse_limit and (parsed := parse_embedded_json(value)):
            value, note = parsed, f" {_render_meta('parsed from a string')}"
        if not value or not isinstance(value, dict | list):
            return f"<div>{label}{self.render_scalar(value)}{self.suffixes.pop(path, '')}</div>"
        if isinstance(value, list) and len(value) <= self.remaining_nodes and _is_short(value):
            self.remaining_nodes -= len(value)
            items = (
                self.render_scalar(item) + self.suffixes.pop(join_path(path, n), "") for n, item in enumerate(value)
            )
            return f"<div>{label}[{', '.join(items)}]{note}</div>"
        if not label and not note and isinstance(value, dict):
            self.stack.append(_OpenContainer(value, path, ""))
            return ""
        state = " open" if len(self.stack) <= _OPEN_LEVELS else ""
        self.stack.append(container := _OpenContainer(value, path, "</div></details>"))
        size = _render_meta(format_count(len(value), container.noun))
        return f"<details{state}><summary>{label}{size}{note}</summary><div>"

    def render_scalar(self, value: Json) -> str:
        if isinstance(value, str):
            prefix, omission = self.truncate_text(value)
            if "\n" in prefix or "\r" in prefix:
                # A browser drops the newline that directly follows `<pre>`.
                return f'<pre class="str">\n{render_ansi(prefix)}</pre>{omission}'
            return f'<span class="str">&quot;{render_ansi(prefix)}&quot;</span>{omission}'
        literal = format_literal(value)
        self.remaining_characters -= len(literal)
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        return f'<span class="{"num" if is_number else "lit"}">{literal}</span>'

    def truncate_text(self, text: str) -> tuple[str, str]:
        """Return the prefix of `text` that fits in `remaining_characters`, and the HTML of an omission notice."""
        available = self.remaining_characters
        if len(text) > available and self.stack:
            available -= available // _RESERVE_DIVISOR
        prefix = text[: max(available, _INLINE_CHARACTERS)]
        self.remaining_characters -= len(prefix)
        return prefix, self.render_omission(len(text) - len(prefix), "character") if len(prefix) < len(text) else ""

    def render_omission(self, count: int, noun: str) -> str:
        self.is_truncated = True
        return _render_meta(f"… {format_count(count, f'more {noun}')}")


def _is_short(items: list[Json]) -> bool:
    if len(items) > _INLINE_ITEMS or any(item and isinstance(item, dict | list) for item in items):
        return False
    texts = [item if isinstance(item, str) else format_literal(item) for item in items]
    return sum(map(len, texts)) <= _INLINE_CHARACTERS and not any("\n" in text or "{" in text for text in texts)


def _render_meta(text: str) -> str:
    return f'<span class="meta">{text}</span>'
