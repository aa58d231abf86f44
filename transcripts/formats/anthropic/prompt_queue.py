"""The prompts that a user enters while Claude Code is responding. Some versions log them only as queue operations."""

from collections import defaultdict, deque
from copy import copy
from datetime import datetime
from itertools import chain

from msgspec import Struct

from transcripts.content.types import Block, JsonObject, Text
from transcripts.formats.common.fields import as_string


class QueuedPrompt(Struct, gc=False):
    text: str
    time: datetime | None
    is_logged: bool = False  # a user message or an attachment repeats it
    is_queued: bool = True


class PromptQueue:
    def __init__(self) -> None:
        self._queued: deque[QueuedPrompt] = deque()
        self._queued_by_text: defaultdict[str, deque[QueuedPrompt]] = defaultdict(deque)
        self._unlogged_by_text: defaultdict[str, deque[QueuedPrompt]] = defaultdict(deque)
        self._removed: list[QueuedPrompt] = []

    def copy(self) -> PromptQueue:
        """Return an independent queue, without the prompts that no later line can affect."""
        queued = [prompt for prompt in self._queued if prompt.is_queued]
        unlogged = list(chain.from_iterable(self._unlogged_by_text.values()))
        copies, queue = {id(prompt): copy(prompt) for prompt in (*queued, *unlogged, *self._removed)}, PromptQueue()
        for prompt in queued:
            queue._queued.append(copies[id(prompt)])
            queue._queued_by_text[prompt.text].append(copies[id(prompt)])
        for prompt in unlogged:
            queue._unlogged_by_text[prompt.text].append(copies[id(prompt)])
        queue._removed = [copies[id(prompt)] for prompt in self._removed]
        return queue

    def apply_operation(self, line: JsonObject, time: datetime | None) -> None:
        """`dequeue` starts a turn, `remove` adds a prompt to the current turn, and `popAll` returns to the editor."""
        text = (as_string(line.get("content")) or "").strip()
        match line.get("operation"):
            case "enqueue":
                self._queued.append(prompt := QueuedPrompt(text, time, is_logged=not text))
                self._queued_by_text[text].append(prompt)
                self._unlogged_by_text[text].append(prompt)
            case "dequeue":
                self._pop_prompt(text)
            case "remove":
                self._removed += filter(None, [self._pop_prompt(text)])
            case "popAll":
                self._queued.clear()
                self._queued_by_text.clear()
                self._unlogged_by_text.clear()

    def _pop_prompt(self, text: str) -> QueuedPrompt | None:
        candidates = self._queued_by_text[text] if text else self._queued
        while candidates:
            if (prompt := candidates.popleft()).is_queued:
                prompt.is_queued = False
                return prompt
        return None

    def mark_as_logged(self, blocks: list[Block]) -> None:
        for block in blocks if self._unlogged_by_text else ():
            if type(block) is Text and (prompts := self._unlogged_by_text.get(block.text.strip())):
                prompts.popleft().is_logged = True

    def pop_delivered(self) -> list[QueuedPrompt]:
        """Return the prompts that were added to the turn since the last call, and that no other line repeats."""
        prompts = [prompt for prompt in self._removed if not prompt.is_logged]
        self._removed = []
        for prompt in prompts:
            self.mark_as_logged([Text(prompt.text)])
        return prompts

    def get_undelivered(self) -> list[QueuedPrompt]:
        return [prompt for prompt in self._queued if prompt.is_queued and not prompt.is_logged]
