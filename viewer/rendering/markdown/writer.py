"""Renders parser events as HTML. All tags are generated here, and all text is escaped from the source."""

import re
from typing import Any, NamedTuple

from viewer.rendering.escaping import escape
from viewer.rendering.links import render_link_start, sanitize_url
from viewer.rendering.markdown.citations import CitationMarkers
from viewer.rendering.markdown.source import MarkdownEvent, MarkdownSource, unpack_variant

_TOP_HEADING = 3  # the page's own headings come first
_INLINE = {"Emphasis": "em", "Strong": "strong", "Strikethrough": "del"}
_BLOCKS = {
    "Paragraph": ("<p>", "</p>\n"),
    "BlockQuote": ("<blockquote>", "</blockquote>\n"),
    "Table": ('<div class="table-scroll" tabindex="0"><table>', "</tbody></table></div>\n"),
    "TableHead": ("<thead><tr>", "</tr></thead><tbody>"),
    "TableRow": ("<tr>", "</tr>\n"),
}
_VOID_ELEMENTS = {"SoftBreak": "<br>\n", "HardBreak": "<br>\n", "Rule": "<hr>\n"}
_ALIGNMENTS = {"Right": ' class="align-right"', "Center": ' class="align-center"'}
_TASK_CHECKBOXES = {
    True: '<input type="checkbox" aria-label="Done" checked disabled> ',
    False: '<input type="checkbox" aria-label="Not done" disabled> ',
}
_BARE_URL = re.compile(rb"https?://(?:[\w#$%&*+,./:;=?@~!-]|\([\w%.,-]*\))*(?:[\w#/=-]|\([\w%.,-]*\))")
_ITEM_NUMBER = re.compile(rb"[\s>]*(\d{1,9})[.)]")
_FENCE_INFO = re.compile(rb"[ \t]*(?:`+|~+)([^\n]*)")
_LANGUAGE = re.compile(r"[\w+#-]{1,30}", re.ASCII)


class _OpenElement(NamedTuple):
    name: str
    value: Any
    output_index: int  # of its opening tag
    closing_tag: str


class MarkdownWriter:
    def __init__(self, source: MarkdownSource, citations: CitationMarkers) -> None:
        self.source, self.citations = source, citations
        self.output: list[str] = []
        self.open_elements: list[_OpenElement] = []
        self.offset = 0  # the source offset reached by the last event
        self.last_text_index: int | None = None  # the item of `output` that the next marker is appended to
        self.link_depth = 0  # links cannot nest, so markers are deferred while one is open
        self.heading_shift = 0
        self.alignments: tuple[str, ...] = ()
        self.column = 0

    def render_html(self) -> str:
        events = self.source.parse_events()
        if events is None:
            self.output.append('<pre class="plain">\n')
            self.write_linkified_text(0, len(self.source.data))
            self.output.append("</pre>")
        else:
            self.heading_shift = _TOP_HEADING - _find_top_heading_level(events)
            for event in events:
                self.handle_event(*event)
        self.output.append("")
        self.write_markers(len(self.source.data))
        return "".join(self.output)

    def handle_event(self, name: str, value: Any, start: int, end: int) -> None:
        if name == "Start":
            self.start_element(*unpack_variant(value), start)
            self.offset = start
            return
        if name == "End":
            self.end_element(self.open_elements.pop(), end)
        elif name in _VOID_ELEMENTS:
            self.output.append(_VOID_ELEMENTS[name])
        elif name == "TaskListMarker":
            self.output.append(_TASK_CHECKBOXES[value])
        elif name == "Code":
            self.write_atomic_html(f"<code>{escape(self.source.unmask_text(value, start, end))}</code>", start, end)
        elif name in ("InlineMath", "DisplayMath"):
            self.write_math(value, start, end)
        elif self.open_elements and self.open_elements[-1].name == "CodeBlock":
            # The remainder of a tab after the indent is reported as spaces with an empty range.
            self.output.append(escape(self.source.get_text(start, end) or value))
        else:
            self.write_linkified_text(start, end)
        self.offset = end

    def start_element(self, name: str, value: Any, start: int) -> None:
        if name in ("Link", "Image", "CodeBlock") and self.last_text_index is not None:
            self.write_markers(start)
        opening, closing = self.build_tags(name, value, start)
        self.open_elements.append(_OpenElement(name, value, len(self.output), closing))
        self.output.append(opening)
        if name in ("Link", "Image"):
            self.link_depth += 1
        elif name == "Table":
            self.alignments = value
        elif name in ("TableHead", "TableRow"):
            self.column = 0
        elif name == "TableCell":
            self.column += 1

    def end_element(self, element: _OpenElement, end: int) -> None:
        if element.name in ("Link", "Image"):
            self.link_depth -= 1
            self.finish_link(element, end)
        elif element.name == "TableRow":
            self.write_extra_cells(end)
        follows_text = element.name in _INLINE and self.last_text_index == len(self.output) - 1
        self.output.append(element.closing_tag)
        if follows_text or element.name in ("Link", "Image", "CodeBlock"):
            self.last_text_index = len(self.output) - 1

    def build_tags(self, name: str, value: Any, start: int) -> tuple[str, str]:
        match name:
            case "Heading":
                return _build_tag_pair(f"h{min(int(value['level'][1]) + self.heading_shift, 6)}")
            case "List":
                attributes = "" if value in (None, 1) else f' start="{value}"'
                return _build_tag_pair("ul" if value is None else "ol", attributes)
            case "Item":
                # Without `value`, the browser would number items consecutively and ignore the source.
                number = self.open_elements[-1].value is not None and _ITEM_NUMBER.match(self.source.data, start)
                return _build_tag_pair("li", f' value="{int(number[1])}"' if number else "")
            case "TableCell":
                tag = "th" if self.open_elements[-1].name == "TableHead" else "td"
                return _build_tag_pair(tag, _ALIGNMENTS.get(self.alignments[self.column], ""))
            case "CodeBlock":
                fence = value != "Indented" and _FENCE_INFO.match(self.source.data, start)
                return _build_code_tags(self.source.get_text(*fence.span(1)).strip() if fence else "")
        if name in _INLINE:
            return f"<{_INLINE[name]}>", f"</{_INLINE[name]}>"
        return _BLOCKS.get(name, ("", ""))

    def write_linkified_text(self, start: int, end: int) -> None:
        """Write the text from `start` to `end`, with bare URLs as links."""
        for url in () if self.link_depth else _BARE_URL.finditer(self.source.data, start, end):
            if href := sanitize_url(url[0].decode()):
                self.write_text(start, url.start())
                self.write_atomic_html(f"{render_link_start(href)}{escape(href)}</a>", *url.span())
                start = url.end()
        self.write_text(start, end)

    def write_text(self, start: int, end: int) -> None:
        if start == end:
            return
        if not self.citations:
            self.output.append(escape(self.source.get_text(start, end)))
        else:
            for segment in self.citations.split_range(start, end):
                self.write_atomic_html(escape(self.source.get_text(*segment)), *segment)

    def write_atomic_html(self, html: str, start: int, end: int) -> None:
        """Write `html`, which a citation marker may follow but not split."""
        if self.last_text_index is not None:
            self.write_markers(start)
        self.last_text_index = len(self.output)
        self.output.append(self.citations.wrap_if_cited(html, start, end))

    def write_markers(self, offset: int) -> None:
        if not self.link_depth and (markers := self.citations.pop_markers(offset)):
            self.output[-1 if self.last_text_index is None else self.last_text_index] += markers

    def write_math(self, parsed: str, start: int, end: int) -> None:
        delimiter = self.source.data[start : start + 2]
        tex = self.source.unmask_text(parsed, start + 1, end)
        if delimiter in (b"$$", b"\\[", b"\\("):
            tex = tex[1:-1]
        classes = "math display" if delimiter in (b"$$", b"\\[") else "math"
        self.write_atomic_html(f'<span class="{classes}">{escape(tex.strip())}</span>', start, end)

    def finish_link(self, element: _OpenElement, end: int) -> None:
        """Set the opening tag of `element` after its text is written. An image becomes a link, so nothing loads."""
        is_image, is_empty = element.name == "Image", len(self.output) == element.output_index + 1
        parsed = f"{element.value['dest_url']}\0{element.value['title']}"
        target, _, title = self.source.unmask_text(parsed, self.offset, end).partition("\0")
        url = None if self.link_depth else sanitize_url(target)
        if not url:
            self.output[element.output_index] = "![" if is_image else "["
            self.output.append(escape(self.source.get_text(self.offset, end).lstrip("![")))
            return
        self.output[element.output_index] = render_link_start(url, ' class="image-link"' if is_image else "")
        if is_image or is_empty:
            self.output.append(f'{"" if is_empty else " "}<span class="link-target">{escape(url)}</span>')
        self.output.append(f'</a> <span class="link-title">{escape(title)}</span>' if title else "</a>")

    def write_extra_cells(self, end: int) -> None:
        """Write the cells beyond the header's width, which the parser drops."""
        remainder = self.source.data[self.offset : end]
        if extra := remainder.strip(b"| \t\r\n"):
            start = self.offset + remainder.index(extra)
            self.output.append("<td>")
            self.write_linkified_text(start, start + len(extra))
            self.output.append("</td>")


def _find_top_heading_level(events: list[MarkdownEvent]) -> int:
    ends = (unpack_variant(value) for name, value, _, _ in events if name == "End")
    return min((int(level[1]) for name, level in ends if name == "Heading"), default=1)


def _build_tag_pair(tag: str, attributes: str = "") -> tuple[str, str]:
    return f"<{tag}{attributes}>", f"</{tag}>\n"


def _build_code_tags(info: str) -> tuple[str, str]:
    caption = f'<div class="code-info">{escape(info)}</div>\n' if info else ""
    language = f' class="language-{match[0].lower()}"' if (match := _LANGUAGE.match(info)) else ""
    return f'{caption}<pre class="code"><code{language}>', "</code></pre>\n"
