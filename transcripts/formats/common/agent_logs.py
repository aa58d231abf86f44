"""Helpers for coding agents' logs: text injected into user messages, notices and interruptions."""

import re
from collections.abc import Container, Mapping
from datetime import datetime
from itertools import groupby

from transcripts.content.turns import is_turn_start
from transcripts.content.types import Block, Json, Mark, Message, Role, Text, ToolResult, Transcript, Unknown

_ELEMENT = re.compile(r"<([\w-]{1,40})(?: [^<>]{0,200})?>.*?</\1>\s*", re.DOTALL)
_SAVED_RESULT = re.compile(r"(?:^|/)tool-results/[^/]+\Z")
_SESSION_DOCUMENT = re.compile(r"(?:^|/)session-[^/]+\.json\Z")


class InjectedTextSplitter:
    """Separates the user's text from text that the agent injected, by prefix."""

    def __init__(self, marks_by_prefix: Mapping[str, Mark]) -> None:
        self._marks, self._prefixes = marks_by_prefix, tuple(marks_by_prefix)
        self._context_tags = tuple(tag for tag, mark in marks_by_prefix.items() if tag[0] == "<" and mark == "context")

    def split_message(self, blocks: list[Block], time: datetime | None, mark: Mark | None = None) -> list[Message]:
        """Split a logged user message into one message per role and mark. `mark` applies to untagged text."""
        if len(blocks) == 1 and type(blocks[0]) is ToolResult:
            return [Message("tool", blocks, time=time)]
        runs = groupby(
            (part for block in blocks for part in self._split_context_tags(block)),
            lambda block: self._classify_block(block, mark),
        )
        return [Message(role, list(run), time=time, mark=run_mark) for (role, run_mark), run in runs]

    def _split_context_tags(self, block: Block) -> list[Block]:
        """Split leading context elements from the user text after them. A notice is never split."""
        if type(block) is not Text or not (text := block.text.lstrip()).startswith(self._context_tags):
            return [block]
        parts: list[Block] = []
        start = 0
        while text.startswith(self._context_tags, start) and (element := _ELEMENT.match(text, start)):
            parts.append(Text(element[0].rstrip()))
            start = element.end()
        return [*parts, Text(text[start:], extra=block.extra)] if parts and start < len(text) else [block]

    def _classify_block(self, block: Block, mark: Mark | None) -> tuple[Role, Mark | None]:
        if type(block) is ToolResult:
            return "tool", None
        text = block.text.strip() if type(block) is Text else ""
        if text.startswith(self._prefixes) and (text[0] != "<" or "</" in text or text[-1] == ">"):
            mark = next(self._marks[prefix] for prefix in self._prefixes if text.startswith(prefix))
        return "user", mark


def is_side_file(name: str, sibling_names: Container[str]) -> bool:
    """Claude Code stores long tool results separately, and Gemini CLI copies a resumed `.json` session to `.jsonl`."""
    return bool(_SAVED_RESULT.search(name) or (f"{name}l" in sibling_names and _SESSION_DOCUMENT.search(name)))


def build_notice(content: Json, time: datetime | None = None, mark: Mark = "notice") -> Message:
    """Build a system message from the agent program's text or from an unknown record."""
    return Message("system", [Text(content) if type(content) is str else Unknown(content)], time=time, mark=mark)


def apply_final_status(transcript: Transcript) -> None:
    """Set a status only if the last turn failed or was cancelled, since a log can always grow."""
    for message in reversed(transcript.messages):
        if is_turn_start(message):
            return
        if message.role == "model" and not message.mark:
            if message.error:
                transcript.status, transcript.error = "failed", message.error
            elif message.finish_reason == "cancelled":
                transcript.status = "cancelled"
            return
