"""Assigns Codex's token counts to responses. A request can be logged as an event, as a record, or as both."""

from collections import Counter

from msgspec.structs import astuple

from transcripts.content.log_parts import CheckpointError
from transcripts.content.types import Json, JsonObject, Message
from transcripts.content.usage import Usage, merge_requests
from transcripts.formats.common.fields import as_string
from transcripts.formats.openai.parts import parse_usage


class UsageTracker:
    def __init__(self) -> None:
        self.service_tier: Json = None
        self._responses: list[tuple[Message, list[Usage]]] = []
        self._pending: list[Usage] = []  # old versions log usage before its response
        self._current = self._pending
        self._event_total: Json = None
        self._response_ids: set[str] = set()
        self._unmatched_counts: Counter[tuple[bool, tuple[int, ...]]] = Counter()  # by (is_record, token counts)

    def resume(self) -> UsageTracker:
        """Return a tracker for the turns that follow, which has no responses yet."""
        if self._pending:
            raise CheckpointError("Some usage still waits for its response.")
        tracker = UsageTracker()
        tracker.service_tier, tracker._event_total = self.service_tier, self._event_total
        tracker._response_ids = self._response_ids.copy()
        tracker._unmatched_counts = self._unmatched_counts.copy()
        return tracker

    def start_response(self, message: Message) -> None:
        self._current, self._pending = self._pending, []
        self._responses.append((message, self._current))

    def start_turn(self) -> None:
        self._current = self._pending

    def discard_usage(self) -> None:
        self._responses.clear()
        self._current = self._pending = []

    def add_event(self, info: JsonObject) -> None:
        """Add `last_token_usage` only if `total_token_usage` has changed, because events repeat."""
        total = info.get("total_token_usage")
        if total != self._event_total and (usage := parse_usage(info.get("last_token_usage"))):
            self._event_total = total
            self._add_request(usage, is_record=False)

    def add_record(self, record: JsonObject) -> None:
        response_id = as_string(record.get("response_id"))
        if response_id not in self._response_ids and (usage := parse_usage(record.get("usage"))):
            self._response_ids.update(filter(None, [response_id]))
            self._add_request(usage, is_record=True)

    def _add_request(self, usage: Usage, *, is_record: bool) -> None:
        """Add `usage`, unless a line of the other kind has already reported the same counts."""
        counts = astuple(usage)[:3]
        if self._unmatched_counts[not is_record, counts]:
            self._unmatched_counts[not is_record, counts] -= 1
        else:
            self._unmatched_counts[is_record, counts] += 1
            self._current.append(usage.set_price_context(service_tier=self.service_tier))

    def assign_usage(self) -> Usage | None:
        """Set each response's usage. Return the session's total if some usage belongs to no response, else None."""
        for message, requests in self._responses:
            message.usage = merge_requests(requests)
        if not self._pending:
            return None
        return sum((usage for _, requests in self._responses for usage in requests), sum(self._pending, Usage()))
