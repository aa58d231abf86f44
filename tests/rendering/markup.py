"""Parses rendered HTML for assertions."""

from html.parser import HTMLParser

VOID_ELEMENTS = {"br", "hr", "input"}


class Markup(HTMLParser):
    """The tags and text of `html`, which must be encodable as UTF-8 and well nested."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.open_tags = [], "", []
        self.feed(html.encode().decode())
        self.close()
        assert not self.open_tags

    def handle_starttag(self, tag, attrs):
        assert not (tag == "a" and "a" in self.open_tags)
        self.tags.append((tag, dict(attrs)))
        if tag not in VOID_ELEMENTS:
            self.open_tags.append(tag)

    def handle_endtag(self, tag):
        assert self.open_tags.pop() == tag

    def handle_data(self, data):
        self.text += data

    def find_all(self, name):
        return [attributes for tag, attributes in self.tags if tag == name]
