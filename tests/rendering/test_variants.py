import re
from itertools import count
from typing import get_args

import pytest
from django.template import Context, engines
from django.template.loader import get_template
from hypothesis import given
from hypothesis import strategies as st

from tests.builders import build_call, build_result, build_thought
from tests.client import HtmlPage
from tests.strategies import quick_settings
from transcripts.content.types import Annotation, Block, Media, MediaKind, Text, Unknown
from viewer.rendering.context import NO_LIMITS, RenderContext
from viewer.rendering.html_export import InlineMedia
from viewer.rendering.tools import STYLES_BY_KIND, STYLES_BY_NAME
from viewer.rendering.variants import VARIANTS, render_block

TOOLS = [{"tool": kind, "name": "f"} for kind in STYLES_BY_KIND]
TOOLS += [{"name": name} for name in {style: name for name, style in reversed(STYLES_BY_NAME.items())}.values()]
# The keys that tool styles extract, grouped as they occur together.
KEYS = [
    ["code", "language"],
    ["query", "queries", "url", "urls", "status", "title", "text"],
    ["name", "url", "placeId", "reviewId", "title", "places", "reviewSnippets"],
    ["command", "cmd", "output", "stdout"],
    ["input", "patch", "edits", "old_string", "new_string", "content", "file_text", "path"],
]
WORD = "word"


def find_missing_tokens(block, call=None):
    """Return the tokens in `block` that are absent from its HTML."""
    context = Context()
    with context.bind_template(engines["django"].from_string("").template):
        page = HtmlPage(render_block(context, block, RenderContext(0, NO_LIMITS, InlineMedia()), call))
    visible = page.text + " ".join(filter(None, page.links))
    return [token for token in re.findall(r"tok\d+x", repr(block)) if token not in visible]


def insert_tokens(shape, numbers):
    if isinstance(shape, dict):
        return {key: insert_tokens(item, numbers) for key, item in shape.items()}
    if isinstance(shape, list):
        return [insert_tokens(item, numbers) for item in shape]
    return f"tok{next(numbers)}x" if shape == WORD else shape


def assert_tokens_rendered(tool, shape):
    value = insert_tokens(shape, count())
    call = build_call("a", arguments={"path": "a.py"}, **tool)
    assert find_missing_tokens(build_call("a", arguments=value, **tool)) == []
    assert find_missing_tokens(build_result("a", value, **tool), call) == []


def test_every_variant_and_tool_style_has_a_template():
    assert set(VARIANTS) == {kind.kind for kind in get_args(Block) if kind is not Media} | set(get_args(MediaKind))
    names = [variant.template for variant in VARIANTS.values()]
    names += [f"blocks/tools/{style.name}.html" for style in (*STYLES_BY_KIND.values(), *STYLES_BY_NAME.values())]
    assert all(map(get_template, names))


OTHER_FIELDS = {"extra": {"a": "tok1x"}, "outer": {"b": "tok2x"}}
ANNOTATIONS = [
    Annotation("url", 0, 5, {"url": "https://tok3x.example/", "title": "tok4x", "more": "tok5x"}, {"a": "tok6x"}),
    Annotation("word_info", fields={"speaker": "tok7x"}),
]


@pytest.mark.parametrize(
    "block",
    [
        Text("tok0x", ANNOTATIONS, **OTHER_FIELDS),
        *(
            Media(kind, uri="gs://tok0x", name="tok8x", annotations=ANNOTATIONS, **OTHER_FIELDS)
            for kind in get_args(MediaKind)
        ),
        build_thought("tok0x", Unknown("tok3x"), **OTHER_FIELDS),
        build_thought(Media("image", uri="gs://tok0x"), Media("image", uri="gs://tok1x")),
        build_call("tok0x", details={"a": "tok3x"}, **OTHER_FIELDS),
        build_call("a", tool="mcp_server_tool", server="tok0x"),
        build_result("a", None, parts=[Text("tok0x"), Unknown(["tok3x"])], details={"a": "tok4x"}, **OTHER_FIELDS),
        build_result("a", None, parts=[Text("tok0x", outer={"a": "tok1x"})]),
        Unknown({"tok0x": ["tok1x"]}),
    ],
    ids=lambda block: block.kind,
)
def test_a_variant_hides_none_of_its_fields(block):
    assert find_missing_tokens(block) == []


@pytest.mark.parametrize("tool", TOOLS, ids=lambda tool: tool.get("tool", tool["name"]))
@pytest.mark.parametrize("keys", KEYS, ids=lambda keys: keys[0])
def test_a_style_hides_nothing_in_recognized_shapes(tool, keys):
    fields = dict.fromkeys([*keys, "other"], WORD)
    for shape in (fields, [fields, WORD], {key: [WORD] for key in keys}, {"edits": [fields]}):
        assert_tokens_rendered(tool, shape)
    assert_tokens_rendered(tool, [{"places": [fields | {"reviewSnippets": [fields]}], "other": WORD}])


def _build_shape_strategy(keys):
    leaves = st.sampled_from([WORD, WORD, WORD, "", None, 0, [], {}])
    return st.recursive(
        leaves, lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(keys), inner), max_leaves=8
    )


@quick_settings
@given(st.one_of(*map(_build_shape_strategy, KEYS)))
def test_no_style_hides_a_value_whatever_its_shape(shape):
    for tool in TOOLS:
        assert_tokens_rendered(tool, shape)
