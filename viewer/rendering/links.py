"""Validates the URLs in a transcript before they become links."""

import html
import re
from typing import NamedTuple

from transcripts.content.text import sanitize_text
from transcripts.content.types import Json
from viewer.rendering.escaping import escape

_ALLOWED_URL = re.compile(r"https?://[^/\\\s]|mailto:\S|#", re.IGNORECASE | re.ASCII)
# No pattern reads past the next `<`, so matching stays linear with unclosed tags.
_ANCHOR = re.compile(r"<a(\s[^<>]*)>((?:[^<]|<(?!/?a[\s>]))*)", re.IGNORECASE)
_HREF = re.compile(r"""\shref\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"']+))""", re.IGNORECASE)
_TAG = re.compile(r"<[^<>]*>")


class Link(NamedTuple):
    text: str
    url: str


def sanitize_url(url: Json) -> str | None:
    """Return the stripped `url` if it is an HTTP(S), mailto or fragment URL, else None. It is not escaped."""
    if not isinstance(url, str):
        return None
    stripped = url.strip()
    return stripped if _ALLOWED_URL.match(stripped) and stripped.isprintable() else None


def render_link_start(url: str, attributes: str = "") -> str:
    """Return the opening `<a>` tag for `url`, which must have passed `sanitize_url`."""
    external_attributes = "" if url.startswith("#") else ' rel="noreferrer noopener" target="_blank"'
    return f'<a{attributes} href="{escape(url)}"{external_attributes}>'


def extract_links(markup: str) -> list[Link]:
    """Return the distinct safe links in `markup`, with plain-text labels."""
    links = []
    for attributes, content in _ANCHOR.findall(markup):
        href = _HREF.search(attributes)
        if href and (url := sanitize_url(_unescape_references("".join(href.groups(""))))):
            links.append(Link(" ".join(sanitize_text(_unescape_references(_TAG.sub("", content))).split()) or url, url))
    return list(dict.fromkeys(links))


def _unescape_references(text: str) -> str:
    """Decode only character references that end in a semicolon, so that `&copy=1` in a URL is preserved."""
    return re.sub(r"&#?\w{1,32};", lambda reference: html.unescape(reference[0]), text)
