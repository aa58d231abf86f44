"""Divides messages into turns. A turn is a prompt with all its responses."""

from collections.abc import Iterable
from itertools import accumulate

from transcripts.content.types import Message, ToolResult


def is_turn_start(message: Message, *, strict: bool = False) -> bool:
    """Return whether `message` starts a turn. With `strict`, a prompt that also has a tool result does not."""
    return message.is_prompt and not (strict and ToolResult in map(type, message.blocks))


def get_turn_indexes(messages: Iterable[Message], earlier_turn_count: int = 0) -> list[int]:
    """Return each message's zero-based turn index. Messages before the first prompt belong to turn 0."""
    return [max(earlier_turn_count + count - 1, 0) for count in accumulate(map(is_turn_start, messages))]
