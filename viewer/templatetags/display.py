"""Formatting filters and tags, built into every template."""

import re
from datetime import datetime
from functools import cache
from urllib.parse import urlsplit

from django import template
from django.urls import reverse
from django.utils import timezone
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString

from transcripts.content.formatting import format_count
from transcripts.content.text import sanitize_text, truncate_line
from transcripts.formats.registry import get_format
from transcripts.models import Finding, Transcript
from transcripts.queries.exchanges import find_repairable_exchange
from viewer.rendering.links import sanitize_url

register = template.Library()
register.filter(format_count)

_CODE = re.compile(r"`([^`]+)`")


@register.simple_tag(name="icon")
@cache
def render_icon(name: str) -> SafeString:
    return format_html('<svg class="icon" aria-hidden="true"><use href="#i-{}"/></svg>', name)


@register.filter
def sanitize_value(text: object) -> str:
    """Replace the characters of `text` that cannot be encoded in a response."""
    return sanitize_text(str(text))


@register.filter
def format_line(text: object) -> str:
    return truncate_line(str(text))


@register.simple_tag
def render_link(url: str, text: str = "", css_class: str = "") -> SafeString:
    """Render `url` from a transcript as a link, or as plain text if it is unsafe."""
    if href := sanitize_url(url):
        markup = '<a class="{}" href="{}" rel="noreferrer noopener" target="_blank">{}</a>'
        return format_html(markup, css_class, sanitize_text(href), sanitize_text(text or url))
    return format_html('<span class="{}">{}</span>', css_class, sanitize_text(" ".join(filter(None, (text, url)))))


@register.simple_tag
def render_repair_link(transcript: Transcript, finding: Finding) -> SafeString:
    """Render a link to the corrected request, if `finding` concerns a request that was not accepted."""
    if (index := find_repairable_exchange(transcript, finding)) is None:
        return SafeString()
    return format_html('<a class="button" href="{}">Repair</a>', reverse("repair", args=[transcript.public_id, index]))


@register.filter
def get_hostname(url: str) -> str:
    try:
        return sanitize_text(urlsplit(url).hostname or "")
    except ValueError:
        return ""


@register.filter
def format_backticks(message: str) -> SafeString:
    """Escape `message` and wrap its backtick-quoted spans in `<code>`."""
    return SafeString(_CODE.sub(r"<code>\1</code>", escape(message)))


@register.filter
def get_format_label(name: str) -> str:
    return get_format(name).label


@register.filter
def format_compact(number: float) -> str:
    """Format 18,234 as `18.2k`."""
    for unit, scale in (("B", 10**9), ("M", 10**6), ("k", 10**3)):
        if number >= scale:
            return f"{min(number, 10**15) / scale:.1f}".removesuffix(".0") + unit
    return str(number)


@register.filter
def format_number(number: int) -> str:
    return f"{number:,}"


@register.filter
def format_size(byte_count: float) -> str:
    for unit in ("B", "KB", "MB"):
        if byte_count < 1000:
            return f"{byte_count:.1f}".removesuffix(".0") + f"\xa0{unit}"
        byte_count /= 1000
    return f"{byte_count:.1f}\xa0GB"


@register.filter
def format_duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f}\xa0ms"
    if seconds < 120:
        return f"{seconds:.1f}\xa0s"
    return f"{seconds / 60:.0f}\xa0min" if seconds < 3 * 3600 else f"{seconds / 3600:,.1f}\xa0h"


@register.filter
def format_milliseconds(milliseconds: float) -> str:
    return format_duration(milliseconds / 1000)


@register.filter
def format_datetime(time: datetime) -> str:
    """Format `time` in the user's time zone, except in years 1 and 9999, where conversion could overflow."""
    return (timezone.localtime(time) if 1 < time.year < 9999 else time).isoformat(" ", "seconds")[:19]


@register.filter
def format_dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.01 else f"${amount:.{6 if 0 < amount < 0.0001 else 4}f}"


@register.filter
def format_cost(transcript: Transcript) -> str:
    """Format the estimated cost of `transcript`, as a lower bound if part of it could not be priced."""
    return f"{'at least ' * transcript.is_cost_partial}{format_dollars(transcript.cost or 0)}"


@register.filter
def get_item(mapping: dict[str, str], key: str) -> str:
    return mapping.get(key, "")
