"""Tags for block templates. Each truncates its value to the limits of the block's `RenderContext`."""

import re
from typing import Any

from django import template
from django.template import Context
from django.utils.html import escape, format_html, format_html_join
from django.utils.safestring import SafeString

from transcripts.analysis.diffs import DiffLine, diff_lines
from transcripts.content.embedded_json import parse_embedded_json
from transcripts.content.text import sanitize_text
from transcripts.content.types import Block, Json, Text, ToolCall
from viewer.rendering.ansi import render_ansi
from viewer.rendering.context import NO_LIMITS, PANEL_LIMITS, RenderContext
from viewer.rendering.entries import BlockViewModel
from viewer.rendering.highlighting import highlight_matches
from viewer.rendering.json_tree import render_json
from viewer.rendering.variants import render_block, render_template

register = template.Library()

_LANGUAGE = re.compile(r"[\w+#-]{1,30}")
_PATCH_LINES = {"+": "added", "-": "removed", "@": "folded", "*": "folded"}


@register.simple_tag(takes_context=True)
def render_view_model(context: Context, view_model: BlockViewModel, call: Block | None = None) -> SafeString:
    """Render a top-level block, plus a link to the full content and an excerpt of a match that was truncated."""
    position, limits = view_model.row.position, view_model.limits
    render_context = RenderContext(position, limits, context["media_source"], view_model.is_clipped)
    render_context.source_links = view_model.source_links
    rendered = render_block(context, view_model.block, render_context, call if isinstance(call, ToolCall) else None)
    if view_model.hit:
        rendered = highlight_matches(rendered, context["pattern"], position)
    is_marked = "<mark" in rendered
    hidden_match = view_model.hit if render_context.is_truncated and not is_marked else None
    if not (hidden_match or render_context.is_truncated):
        return rendered
    values = {"hidden_match": hidden_match, "render_context": render_context}
    return rendered + render_template(context, "transcript/partials.html#truncation_notice", values)


@register.simple_tag(takes_context=True)
def render_searchable(context: Context, text: str, position: int) -> SafeString:
    """Render `text`, which is outside the block at `position` but in its search document."""
    html = escape(sanitize_text(text))
    return highlight_matches(html, context["pattern"], position) if context.get("pattern") else html


@register.simple_tag(takes_context=True)
def render_nested_blocks(context: Context, blocks: list[Any], as_output: bool = False) -> SafeString:
    """Render the blocks in a thought or result. With `as_output`, plain text is terminal output, not Markdown."""
    render_context = context["render_context"]

    def render_child(block: Any) -> SafeString:
        is_plain = as_output and type(block) is Text and not (block.annotations or block.extra or block.outer)
        return render_value(context, block.text) if is_plain else render_block(context, block, render_context)

    return SafeString("".join(map(render_child, render_context.truncate_items(blocks))))


@register.simple_tag(takes_context=True)
def render_value(context: Context, value: Json) -> SafeString:
    """Render a string as terminal output, and any other JSON value as a tree."""
    is_text = isinstance(value, str) and value and not parse_embedded_json(value)
    return render_output(context, value) if is_text else render_tree(context, value)


@register.simple_tag(takes_context=True)
def render_tree(context: Context, value: Json) -> SafeString:
    render_context = context.get("render_context")
    limits = render_context.limits if render_context else NO_LIMITS if context.get("is_export") else PANEL_LIMITS
    suffixes = render_context.source_links if render_context else None
    tree = render_json(value, max_nodes=limits.node_count, max_characters=limits.output_length, suffixes=suffixes)
    if render_context:
        render_context.is_truncated |= tree.is_truncated
    return tree.html


@register.simple_tag(takes_context=True)
def render_other_fields(context: Context, fields: Json, label: str = "") -> SafeString:
    """Render the `fields` that a template does not handle, collapsed under `label` if given."""
    if fields in (None, "", {}, []):
        return SafeString()
    tree = render_tree(context, fields)
    if label:
        return format_html('<details class="rest"><summary>{}</summary>{}</details>', label, tree)
    return format_html('<div class="rest">{}</div>', tree)


@register.simple_tag(takes_context=True)
def render_output(context: Context, text: str, css_class: str = "output") -> SafeString:
    html = render_ansi(context["render_context"].truncate_output(text))
    return format_html('<pre class="{}">{}</pre>', css_class, html)


@register.simple_tag(takes_context=True)
def render_code(context: Context, text: str, language: str) -> SafeString:
    name = language if _LANGUAGE.fullmatch(language) else "plaintext"
    html = render_ansi(context["render_context"].truncate_output(text))
    return format_html('<pre class="code"><code class="language-{}">{}</code></pre>', name, html)


@register.simple_tag(takes_context=True)
def render_diff(context: Context, old: str, new: str) -> SafeString:
    render_context = context["render_context"]
    lines = diff_lines(render_context.truncate_text(old), render_context.truncate_text(new))
    is_complete = lines and not any(line.op == "folded" or "…" in line.text for line in lines)
    texts = render_other_fields(context, None if is_complete else {"old": old, "new": new}, "Both texts in full")
    return render_diff_lines(render_context.truncate_items(lines)) + texts


@register.simple_tag
def render_diff_lines(lines: list[DiffLine]) -> SafeString:
    return _render_lines([(line.op, render_changed_words(line)) for line in lines], "diff signed")


@register.filter
def render_changed_words(line: DiffLine) -> SafeString:
    tag = "del" if line.op == "removed" else "ins"
    parts = [escape(sanitize_text(part)) for part in line.parts or [line.text]]
    return SafeString("".join(f"<{tag}>{part}</{tag}>" if index % 2 else part for index, part in enumerate(parts)))


@register.simple_tag(takes_context=True)
def render_patch(context: Context, text: str) -> SafeString:
    lines = context["render_context"].truncate_items(context["render_context"].truncate_text(text).split("\n"))
    return _render_lines([(_PATCH_LINES.get(line[:1], "same"), sanitize_text(line)) for line in lines], "diff")


def _render_lines(lines: list[tuple[str, str]], css_class: str) -> SafeString:
    rows = format_html_join("", '<span class="{}">{}\n</span>', lines)
    return format_html('<pre class="{}">{}</pre>', css_class, rows)


@register.simple_tag(takes_context=True)
def truncate_items(context: Context, items: list[Any]) -> list[Any]:
    return list(context["render_context"].truncate_items(items))
