import pytest

from tests.client import HtmlPage
from transcripts.content.plain_text import strip_markdown
from viewer.rendering.markdown import render_markdown


@pytest.mark.parametrize(
    "text",
    [
        "a **b** *c* ***d*** ~~e~~ _f_ __g h__",
        "**a *b* c** and **`d`**",
        "## Title\n\n`a*b*` and ``c``",
        "[a **b**](https://a.test/x_(y)) c",
        "```py\n# a *b* c\n```\nd",
        "2*3*4, 2**3, a * b * c, src/**/*.py, __init__, snake_case_name, ~5, #12",
        r"a \* b \_c\_ C:\dir",
    ],
)
def test_it_leaves_the_words_that_the_renderer_shows(text):
    assert strip_markdown(text).split() == HtmlPage(render_markdown(text)).text.split()
