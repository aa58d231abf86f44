"""The state for rendering one block: size limits, and access to its media."""

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from django.utils.safestring import SafeString

from transcripts.content.types import Media


class RenderLimits(NamedTuple):
    """The maximum size at which one value is rendered. None means no limit."""

    text_length: int | None
    output_length: int | None
    line_count: int | None
    node_count: int | None


PREVIEW_LIMITS = RenderLimits(text_length=24_000, output_length=1_600, line_count=16, node_count=60)
PANEL_LIMITS = RenderLimits(text_length=24_000, output_length=24_000, line_count=400, node_count=600)
FULL_LIMITS = RenderLimits(text_length=300_000, output_length=1_000_000, line_count=20_000, node_count=10_000)
NO_LIMITS = RenderLimits(None, None, None, None)


class MediaSource(Protocol):
    def get_url(self, position: int, media: Media, rendition: str) -> str: ...

    def read_bytes(self, media: Media, size: int) -> bytes: ...


@dataclass
class RenderContext:
    """The state of one top-level block. `is_truncated` makes the page link to the full content."""

    position: int
    limits: RenderLimits
    media_source: MediaSource
    is_truncated: bool = False
    source_links: dict[str, SafeString] = field(default_factory=dict)  # by argument path

    def truncate_text(self, text: str) -> str:
        return self._record_truncation(text, text[: self.limits.text_length])

    def truncate_output(self, text: str) -> str:
        prefix, max_lines = text[: self.limits.output_length], self.limits.line_count
        if max_lines and prefix.count("\n") > max_lines + 2:  # omit only more lines than the truncation notice takes
            prefix = "\n".join(prefix.split("\n", max_lines)[:max_lines])
        return self._record_truncation(text, prefix)

    def truncate_items[T](self, items: list[T], per_node: int = 1) -> list[T]:
        prefix = items[: self.limits.node_count and self.limits.node_count * per_node]
        self.is_truncated |= len(prefix) < len(items)
        return prefix

    def _record_truncation(self, text: str, prefix: str) -> str:
        self.is_truncated |= len(prefix) < len(text)
        return prefix
