import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tests.rendering.markup import Markup
from viewer.rendering.markdown import CitationSpan, render_markdown

ALLOWED_TAGS = {
    *("p", "br", "hr", "h3", "h4", "h5", "h6", "blockquote", "ul", "ol", "li", "input", "pre", "code", "div"),
    *("em", "strong", "del", "a", "span", "sup", "table", "thead", "tbody", "tr", "th", "td"),
}
ALLOWED_ATTRIBUTES = {"class", "href", "rel", "target", "title", "tabindex", "start", "value"}
CHECKBOX_ATTRIBUTES = {"type", "aria-label", "checked", "disabled"}
WORD = "WORD"
FRAGMENTS = [
    *[WORD] * 12,
    *" \n\t\r*_`$[]()<>|\\!#%&\"'~:=-é😀\0\ud83d",
    *("\n\n", "\n", " ", "    ", "**", "~~", "$$", "```", "\n```", "\n~~~", "\n> ", "\n- ", "\n3. ", "\n# ", "- [ ] "),
    *("\\(", "\\)", "\\[", "\\]", "](", "![", "]: ", "[^", "](https://a.example/", ' "', '")', "](javascript:", "](<"),
    *("<!--", "-->", "<script>", "<img src=x onerror=", "&amp;", "&#37;", "https://a.example/", "\x1b[31m"),
    *("\n|a|b|\n|-|-:|\n", "\n---\n"),
]


def render_text(text, *citations):
    return Markup(render_markdown(text, citations)).text.strip()


def render_citations(text, *ranges):
    """Return the HTML with each marker as ^N and the cited text in braces."""
    html = render_markdown(text, [CitationSpan(start, end, number) for number, (start, end) in enumerate(ranges, 1)])
    html = re.sub(r'<sup class="citation"><a>(\d+)</a></sup>', r"^\1", html)
    return re.sub(r'<span class="cited">(.*?)</span>', r"{\1}", html).strip()


@pytest.mark.parametrize(
    "text",
    [
        "<rules>x</rules>",
        "<!-- a comment -->",
        "<img src=x onerror=alert(1)>",
        "[EXPERT]: yes",
        "A note[^1]\n[^1]: at the foot",
        "from $7 to $40, or $7-$40",
        "$HOME/$USER and ${a}${b}",
        "[x](javascript:alert(1))",
        '![alt](data:image/png;base64,AAAA "title")',
        "[](notes.md)",
        r'\\server\share and "a \"b\""',
        "2*3*4 in src/**/*.py, __init__.py, a~b~c",
        "&amp; &#8203;",
        "one\ntwo \\\n+ three",
    ],
)
def test_text_that_markdown_would_drop_is_rendered_literally(text):
    assert render_text(text) == text


def test_single_newlines_break_lines():
    assert render_markdown("a\nb") == "<p>a<br>\nb</p>\n"


def test_a_lone_carriage_return_ends_a_line():
    assert render_text("    code\n\rwords").split() == ["code", "words"]


def test_escape_sequences_are_removed_and_control_characters_become_symbols():
    assert render_text("\x1b[31mFAIL\x1b[0m a\0b\ud83d") == "FAIL a␀b\ufffd"


def test_code_is_escaped_once_under_its_info_string():
    assert render_markdown("```JSX title=a\n<Foo/> $x$ \\(y\\) 5%\n```") == (
        '<div class="code-info">JSX title=a</div>\n'
        '<pre class="code"><code class="language-jsx">&lt;Foo/&gt; $x$ \\(y\\) 5%\n</code></pre>\n'
    )


def test_inline_code_is_as_written():
    assert render_text(r"`a[0]: <b> % \(é\) $x$ \\`") == r"a[0]: <b> % \(é\) $x$ \\"


def test_an_image_is_a_link_that_shows_its_url():
    page = Markup(render_markdown('![chart](https://a.example/$a%20.png "Sales") tail'))
    assert page.text.strip() == "chart https://a.example/$a%20.png Sales tail"
    assert page.find_all("a") == [
        {"class": "image-link", "href": "https://a.example/$a%20.png", "rel": "noreferrer noopener", "target": "_blank"}
    ]


def test_a_bare_url_is_a_link_without_trailing_punctuation():
    links = Markup(render_markdown("(see https://a.example/x_(y)?a=1&b=2), <https://b.example>.")).find_all("a")
    assert [link["href"] for link in links] == ["https://a.example/x_(y)?a=1&b=2", "https://b.example"]


def test_a_table_keeps_its_alignment_and_extra_cells():
    page = Markup(render_markdown("|a|b|\n|:-:|-:|\n|1|2|extra|"))
    assert page.find_all("td") == [{"class": "align-center"}, {"class": "align-right"}, {}]
    assert "extra" in page.text


def test_list_items_keep_their_numbers():
    assert Markup(render_markdown("3. a\n7. b")).find_all("li") == [{"value": "3"}, {"value": "7"}]


def test_headings_start_at_the_third_level():
    assert render_markdown("## a\n### b") == "<h3>a</h3>\n<h4>b</h4>\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("$a_1 * b_2 < é$", '"math">a_1 * b_2 &lt; é<'),
        (r"\( x \)", '"math">x<'),
        ("$$\na\n=\n\\{b \\\\\n$$", '"math display">a\n=\n\\{b \\\\<'),
        ("> \\[\n> x^2\n> \\]", '"math display">x^2<'),
        ("|a|\n|-|\n|$|x|$|", '"math">|x|<'),
    ],
)
def test_math_contains_its_source(text, expected):
    assert expected in render_markdown(text)


@pytest.mark.parametrize(
    ("text", "ranges", "expected"),
    [
        ("é😀 Paris is", [(7, 12)], "<p>é😀 {Paris}^1 is</p>"),
        ("a😀b", [(2, 3)], "<p>a{😀}^1b</p>"),
        ("ab", [(-5, 10**30)], "<p>{ab}^1</p>"),
        ("abcd", [(0, 2), (1, 3)], "<p>{ab}^1{c}^2d</p>"),
        ("**a**\n\nb", [(0, 7)], "<p><strong>{a}</strong>^1</p>\n<p>b</p>"),
        ("[ab](#c) d", [(1, 2)], '<p><a href="#c">{a}b</a>^1 d</p>'),
        ("\x1b[1ma\x1b[0m b c", [(10, 11)], "<p>a {b}^1 c</p>"),
        ("", [(0, 4)], "^1"),
    ],
)
def test_a_marker_follows_the_last_character_of_its_span(text, ranges, expected):
    assert render_citations(text, *ranges) == expected


def test_a_repeated_citation_is_marked_once_and_an_unsafe_one_is_no_link():
    page = Markup(render_markdown("word", [CitationSpan(0, 4, 1, "javascript:alert(1)", '"t"')] * 3))
    assert page.find_all("a") == [{"title": '"t"'}]


@pytest.mark.parametrize(
    "text", [">" * 5000 + " x", "|a" * 200 + "\n" + "|-" * 200 + "\n|x" * 200], ids=["deep", "wide"]
)
def test_excessive_depth_or_width_falls_back_to_plain_text(text):
    assert render_text(text) == text


def test_ordinary_markdown_has_the_structure_that_another_parser_finds():
    text = "Some *a* **b** `c` [d](https://a.example)\n\n> 1. e\n>    - f\n\n---\n\n- g\n\n  h\n\n```\ni\n```"
    actual, expected = Markup(render_markdown(text)), Markup(MarkdownIt().render(text).replace("<hr />", "<hr>"))
    assert [tag for tag, _ in actual.tags] == [tag for tag, _ in expected.tags]
    assert actual.text.replace("\n", "") == expected.text.replace("\n", "")


def check_rendering(fragments, offsets):
    tokens = [f"ж{index}ж" if fragment == WORD else fragment for index, fragment in enumerate(fragments)]
    spans = [CitationSpan(start, end, number, "#source") for number, (start, end) in enumerate(offsets)]
    html = render_markdown("".join(tokens), spans)
    page = Markup(html)
    assert len(page.find_all("sup")) == len(spans)
    for tag, attributes in page.tags:
        assert tag in ALLOWED_TAGS
        assert set(attributes) <= (CHECKBOX_ATTRIBUTES if tag == "input" else ALLOWED_ATTRIBUTES)
        assert attributes.get("href", "#").startswith(("#", "https://"))
    unmarked = Markup(re.sub("<sup.*?</sup>", "", html))
    visible = unmarked.text + "".join(link["href"] for link in unmarked.find_all("a"))
    assert [token for token in tokens if "ж" in token and token not in visible] == []


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.lists(st.sampled_from(FRAGMENTS), max_size=40),
    st.lists(st.tuples(st.integers(-2, 120), st.integers(-2, 120)), max_size=3),
)
def test_rendering_omits_no_word_and_produces_only_allowed_tags(fragments, offsets):
    check_rendering(fragments, offsets)
