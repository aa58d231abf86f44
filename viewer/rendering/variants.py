"""Maps each block variant to its template and the function that builds the template's context."""

from collections.abc import Callable
from typing import Any, NamedTuple

from django.template import Context
from django.utils.safestring import SafeString

from transcripts.content.types import Block, ToolCall, ToolResult
from viewer.rendering import media, text, tools
from viewer.rendering.context import RenderContext


class VariantRenderer(NamedTuple):
    template: str
    build_context: Callable[[Any, RenderContext], dict[str, Any]] = lambda block, render_context: {}


VARIANTS = {
    "text": VariantRenderer("blocks/text.html", text.build_text_context),
    "image": VariantRenderer("blocks/image.html", media.build_media_context),
    "audio": VariantRenderer("blocks/audio.html", media.build_media_context),
    "video": VariantRenderer("blocks/video.html", media.build_media_context),
    "document": VariantRenderer("blocks/document.html", media.build_media_context),
    "thought": VariantRenderer("blocks/thought.html", text.build_thought_context),
    "toolCall": VariantRenderer("blocks/tool_call.html", tools.build_call_context),
    "toolResult": VariantRenderer("blocks/tool_result.html", tools.build_result_context),
    "unknown": VariantRenderer("blocks/unknown.html"),
}


def render_block(
    context: Context, block: Block, render_context: RenderContext, call: ToolCall | None = None
) -> SafeString:
    """Render `block`. A tool result uses the style of `call`, if given."""
    variant = VARIANTS[block.kind]
    if type(block) is ToolResult:
        values = tools.build_result_context(block, render_context, call)
    else:
        values = variant.build_context(block, render_context)
    return render_template(context, variant.template, values | {"part": block, "render_context": render_context})


def render_template(context: Context, template: str, values: dict[str, Any]) -> SafeString:
    """Render `template` in the page's `context`: a new context for each block would take a third longer."""
    with context.push(values):
        assert context.template
        return context.template.engine.get_template(template).render(context)
