"""Tags that produce URLs and links: stylesheets, tabs, sortable column headers and the ribbon."""

import re

from django import template
from django.template import Context
from django.urls import reverse
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString

from transcripts.models import Transcript
from viewer.rendering import stylesheets

register = template.Library()
register.simple_tag(stylesheets.get_stylesheet_url, name="stylesheet")

_PLACEHOLDER = re.compile("&lt;(id|number|date|path|url)&gt;")


@register.simple_tag(takes_context=True, name="tab")
def render_tab(context: Context, url_name: str, label: str, *args: str) -> SafeString:
    match = getattr(context.get("request"), "resolver_match", None)
    current = "page" if match and match.url_name == url_name else "false"
    return format_html('<a href="{}" aria-current="{}">{}</a>', reverse(url_name, args=args), current, label)


@register.simple_tag(takes_context=True)
def render_sort_header(context: Context, ordering: str, label: str, css_class: str = "") -> SafeString:
    """Render a column header that sorts by `ordering`, or reverses the direction if it is already the sort key."""
    parameters = context["request"].GET.copy()
    current, direction = parameters.get("ordering", ""), "none"
    if current.lstrip("-") == ordering.lstrip("-"):
        direction = "descending" if current.startswith("-") else "ascending"
        ordering = current[1:] if current.startswith("-") else f"-{current}"
    parameters["ordering"] = ordering
    parameters.pop("page", None)
    markup = '<th class="{}" aria-sort="{}"><a href="?{}">{}</a></th>'
    return format_html(markup, css_class, direction, parameters.urlencode(), label)


@register.filter
def mark_placeholders(pattern: str) -> SafeString:
    """Escape an error's `pattern`, which is the text of its link, and set off the masked values."""
    return SafeString(_PLACEHOLDER.sub(r'<span class="placeholder">\1</span>', escape(pattern)))


@register.simple_tag
def render_ribbon(transcript: Transcript) -> SafeString:
    """Render the overview strip. It is mouse-only: the outline and keyboard shortcuts reach the same positions."""
    cells = "".join([_render_cell(*cell) for cell in transcript.overview["ribbon"]])
    return SafeString(f'<div class="ribbon" aria-hidden="true">{cells}</div>')


def _render_cell(start: int, category: str, error_position: int | None) -> str:
    """Skip escaping, which would take a tenth of the page's time: the values are integers and `Category` names."""
    position, css_class = (start, category) if error_position is None else (error_position, f"{category} trouble")
    attributes = f'class="{css_class}" data-at="{position:d}" data-from="{start:d}"'
    return f'<a href="?at={position:d}" {attributes} tabindex="-1"></a>'
