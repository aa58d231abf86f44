import pytest

from viewer.rendering.links import Link, extract_links, sanitize_url


@pytest.mark.parametrize("url", ["https://a.example/?q=é", "HTTP://a.example", "mailto:a@a.example", "#source-1"])
def test_http_mailto_and_fragment_urls_are_allowed(url):
    assert sanitize_url(f" {url}\n") == url


@pytest.mark.parametrize(
    "url",
    [
        "javascript:alert(1)",
        "ms-msdt:x",
        "data:,a",
        "//a.example",
        "/logout/",
        "https:/x",
        "https://a\ud83d",
        "",
        None,
        4,
    ],
    ids=ascii,
)
def test_other_urls_are_rejected(url):
    assert sanitize_url(url) is None


def test_distinct_links_are_extracted_from_html():
    chip = '<a class="chip" href="https://a.example/?a=1&amp;b=2&copy=3"><b>tides</b> &amp;\n moon</a> after'
    markup = f"<style>.chip {{}}</style>{chip * 2}<a href='javascript:x'>bad</a><A HREF=https://b.example></A>"
    assert extract_links(markup) == [
        Link("tides & moon", "https://a.example/?a=1&b=2&copy=3"),
        Link("https://b.example", "https://b.example"),
    ]
