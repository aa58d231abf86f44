"""Stores once the history that requests repeat, so that memory follows the size of a conversation, not of its log."""

import hashlib
from collections import Counter, deque

from transcripts.content.patches import compute_value_key
from transcripts.content.types import Json, Message

_REQUEST_KEYS = ("request", "body", "params")
_HISTORY_KEYS = ("messages", "contents", "input")
_SETTING_KEYS = ("tools", "system", "instructions", "systemInstruction", "system_instruction")
_MIN_SHARED_LENGTH = 8  # sharing a shorter history saves less than it costs
_RECENT_REQUEST_COUNT = 64  # the most conversations whose requests can interleave and still share messages


class JsonSharer:
    """Replaces the repeated parts of request bodies with their first copy. The JSON stays exactly the same."""

    def __init__(self) -> None:
        self._values: dict[tuple[bytes, int], Json] = {}

    def share_history(self, value: Json) -> None:
        while type(value) is dict:
            for key in _HISTORY_KEYS:
                if type(history := value.get(key)) is list and len(history) >= _MIN_SHARED_LENGTH:
                    value[key] = self._share_values(history)
                    settings = [name for name in _SETTING_KEYS if name in value]
                    value.update(zip(settings, self._share_values([value[name] for name in settings]), strict=True))
            value = next((value[key] for key in _REQUEST_KEYS if key in value), None)

    def _share_values(self, values: list[Json]) -> list[Json]:
        # Equal items of one list stay distinct objects, so that editing a deep copy of one leaves the others alone.
        occurrences = Counter[bytes]()
        shared = []
        for value in values:
            digest = hashlib.sha256(compute_value_key(value)).digest()
            occurrences[digest] = occurrence = occurrences.get(digest, 0) + 1
            shared.append(self._values.setdefault((digest, occurrence), value))
        return shared


class MessageSharer:
    """Replaces a request's parsed messages with the equal ones at the same indexes of a recent request."""

    def __init__(self) -> None:
        self._recent: deque[list[Message]] = deque(maxlen=_RECENT_REQUEST_COUNT)

    def share_messages(self, messages: list[Message]) -> None:
        if len(messages) < _MIN_SHARED_LENGTH:
            return
        for earlier in self._recent:
            if len(earlier) <= len(messages) and earlier[index := len(earlier) // 2] == messages[index]:
                # A message with a `request` is modified later, when signatures are compared.
                pairs = zip(earlier, messages, strict=False)
                messages[: len(earlier)] = [old if old == new and not new.request else new for old, new in pairs]
                break
        self._recent.appendleft(messages)
