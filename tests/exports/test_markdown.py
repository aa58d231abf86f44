import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from transcripts.content.types import (
    Annotation,
    Blob,
    Media,
    Message,
    Note,
    Text,
    Thought,
    ToolCall,
    ToolResult,
    Transcript,
)
from transcripts.content.usage import Usage
from transcripts.exports.markdown import export_markdown, render_block_markdown

MARKDOWN_TOKENS = [
    "```",
    "````",
    "~~~",
    "\n",
    "\n\n",
    "  ",
    "- ",
    "> ",
    "a",
    "<!--",
    "<script>",
    "<pre",
    "<?",
    "`",
    "\udcb2",
]
markdown_texts = st.lists(st.sampled_from(MARKDOWN_TOKENS), max_size=10).map("".join)
seeded_settings = settings(derandomize=True, deadline=None, max_examples=200, database=None)


def export_document(*blocks, **fields):
    messages = [Message("model", list(blocks)), Message("user", [Text(text="after")])]
    return "".join(export_markdown(Transcript("turnview", messages, **fields)))


def get_code_blocks(text):
    return [token.content for token in MarkdownIt().parse(text) if token.type == "fence"]


def test_it_starts_with_the_title_and_metadata():
    text = export_document(title="A <b>\n*run*", model="gemini-3-pro", usage=Usage(1000, 20), tags=["bug"])
    html = MarkdownIt().render(text)
    assert html.startswith("<h1>A &lt;b&gt; *run*</h1>")
    assert all(value in html for value in ("gemini-3-pro", "1,020", "bug"))


def test_a_message_shows_its_role_mark_and_error():
    text = "".join(export_markdown(Transcript("turnview", [Message("model", mark="superseded", error="quota")])))
    assert "## Model (superseded)\n\n**Error**\n\n```\nquota\n```" in text


def test_a_call_shows_its_name_id_and_exact_arguments():
    text = render_block_markdown(ToolCall(name="get", id="c1", arguments={"id": 9007199254740993}))
    assert text == '**Call** `get` (`c1`)\n\n```json\n{\n  "id": 9007199254740993\n}\n```'


def test_executed_code_is_shown_as_code():
    call = ToolCall(tool="code_execution", arguments={"language": "PYTHON", "code": "a\nb"})
    assert render_block_markdown(call).endswith("```python\na\nb\n```")


def test_a_result_is_untruncated_and_keeps_its_ansi_escapes():
    output = "\x1b[31mline\x1b[0m\n" * 30_000
    text = render_block_markdown(ToolResult(value=output, is_error=True))
    assert text == f"**Error**\n\n```\n{output}```"


def test_a_thought_is_quoted_without_its_signature():
    assert render_block_markdown(Thought(summary=[Text(text="a\nb")], signature="c2ln")) == "> **Thought**\n>\n> a\n> b"


def test_media_become_labels():
    image = Media(kind="image", mime_type="image/png", blob=Blob.from_bytes(b"x" * 2000), name="a.png")
    assert render_block_markdown(ToolResult(parts=[image])).endswith("\\[image: a.png, image/png, 2,000 bytes\\]")


def test_citations_are_marked_at_their_bytes_and_listed_once():
    source = {"url": "https://example.com/a_(b)", "title": "Menu"}
    block = Text(text="Café is open.", annotations=[Annotation("url", 0, 4, source), Annotation("url", 6, 99, source)])
    assert (
        render_block_markdown(block)
        == "Café\\[1\\] is open.\\[1\\]\n\nSources:\n\n1. [Menu](https://example.com/a_%28b%29)"
    )


@pytest.mark.parametrize("end", [6, 11])
def test_a_citation_does_not_change_a_code_block(end):
    block = Text(text="```\nabc\n```\nmore", annotations=[Annotation("url", 0, end, {"url": "javascript:x"})])
    text = render_block_markdown(block)
    assert get_code_blocks(text) == ["abc\n"]
    assert "href" not in MarkdownIt().render(text)


def test_a_note_follows_its_block():
    text = export_document(Text(text="first"), Text(text="second"), notes=[Note("remark", 0), Note("overall")])
    assert text.index("overall") < text.index("first") < text.index("remark") < text.index("second")


@seeded_settings
@given(markdown_texts)
def test_no_result_breaks_its_fence(text):
    assert get_code_blocks(render_block_markdown(ToolResult(value=f"{text}\n"))) == [
        text.replace("\udcb2", "\ufffd") + "\n"
    ]


@seeded_settings
@given(markdown_texts)
def test_no_unclosed_block_includes_the_next_message(text):
    blocks = [Text(text=text), Thought(summary=[Text(text=text)]), ToolCall(name=text, id=text, arguments=text)]
    output = export_document(*blocks, title=text, notes=[Note(text, 0)]).encode().decode()
    assert MarkdownIt().render(output).endswith("<h2>User</h2>\n<p>after</p>\n")
