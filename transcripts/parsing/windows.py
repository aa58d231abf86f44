"""Matches a request that resends only the last messages of a conversation, perhaps after its first prompt."""

from collections import defaultdict
from collections.abc import Container
from itertools import takewhile

from transcripts.content.types import Message
from transcripts.parsing.exchanges import ParsedExchange, compute_content_digest
from transcripts.parsing.history import canonicalize_message, get_call_ids, is_live


class WindowIndex:
    """Finds earlier exchanges by their response, which is the last model run of the request that continues them."""

    def __init__(self, max_candidates: int) -> None:
        self._max_candidates = max_candidates
        self._parents: dict[tuple[bytes, tuple[str, ...]], list[ParsedExchange]] = defaultdict(list)

    def add_parent(self, parent: ParsedExchange) -> None:
        if parent.is_answered and (key := compute_window_key(parent, parent.final_model_run)):
            self._parents[key, get_call_ids(parent.final_model_run)].append(parent)

    def find_parents(
        self, child: ParsedExchange, continued: Container[ParsedExchange]
    ) -> tuple[list[ParsedExchange], int]:
        """Return the exchanges that overlap `child` most, and the count of its messages that they account for."""
        end = find_last_response_end(child.request_messages)
        response = get_model_run(child.request_messages, end)
        key = compute_window_key(child, response)
        parents = self._parents.get((key, get_call_ids(response))) or self._parents.get((key, ()), [])
        candidates = [parent for parent in parents[-self._max_candidates :] if parent not in continued]
        overlaps = {parent: _measure_overlap(parent, child, end) for parent in candidates}
        longest = max(overlaps.values(), default=0)
        return [parent for parent, overlap in overlaps.items() if overlap == longest > 0], end


def compute_window_key(exchange: ParsedExchange, response: list[Message]) -> bytes:
    """Return the key of `response` under the instruction of `exchange`; empty if no window can end with it."""
    if exchange.parent_id or exchange.conversation_id or not any(map(canonicalize_message, response)):
        return b""
    return exchange.instruction_digest + compute_content_digest(response)


def find_last_response_end(messages: list[Message]) -> int:
    """Return the index after the last model message that a non-model message follows, or 0."""
    ends = range(len(messages) - 1, 0, -1)
    return next((end for end in ends if messages[end - 1].role == "model" != messages[end].role), 0)


def get_model_run(messages: list[Message], end: int) -> list[Message]:
    """Return the consecutive model messages before the index `end`."""
    start = next((index for index in range(end, 0, -1) if messages[index - 1].role != "model"), 0)
    return messages[start:end]


def _measure_overlap(parent: ParsedExchange, child: ParsedExchange, end: int) -> int:
    """Count the messages before `end` that agree with `parent`. Return 0 if one disagrees, or if too few overlap."""
    response = get_model_run(child.request_messages, end)
    sent = _canonicalize_messages(parent.request_messages)
    resent = _canonicalize_messages(child.request_messages[: end - len(response)])
    pairs = zip(reversed(sent), reversed(resent), strict=False)
    tail_length = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
    head = resent[: len(resent) - tail_length]
    if head != sent[: len(head)] or len(resent) >= len(sent):
        return 0
    if get_call_ids(parent.final_model_run):
        return 1 + len(resent)
    # Without ids, the response alone is too weak, and a prefix of the parent's request is a set of few-shot examples.
    is_shared_prefix = any(state.digest == child.history[end - 1].digest for state in parent.history)
    return 0 if is_shared_prefix or not resent else 1 + len(resent)


def _canonicalize_messages(messages: list[Message]) -> list[bytes]:
    return list(filter(None, map(canonicalize_message, filter(is_live, messages))))
