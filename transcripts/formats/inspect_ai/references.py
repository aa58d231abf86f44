"""Expands the references by which Inspect stores long strings and repeated messages once per sample."""

from functools import cached_property

from transcripts.content.types import Json, JsonObject
from transcripts.formats.common.fields import as_list, as_object, as_string

_PREFIX = "attachment://"
_MAX_EXPANSION = 256  # times the size of the referenced data, so that a small file cannot expand without limit


class ReferenceResolver:
    def __init__(self, sample: JsonObject) -> None:
        self._sample = sample
        attachments = sample.get("attachments") or as_object(sample.get("transcript")).get("content")
        self._attachments = {_PREFIX + key: text for key, text in as_object(attachments).items() if type(text) is str}
        self._remaining_length = _MAX_EXPANSION * sum(map(len, self._attachments.values()))
        self.is_over_limit = False

    @cached_property
    def _call_pool(self) -> list[Json]:
        pool = as_object(self._sample.get("events_data")).get("calls") or self._sample.get("call_pool")
        return as_list(self.resolve_attachments(pool))

    def resolve_attachments(self, value: Json) -> Json:
        """Return a copy of `value` in which each attachment's URL is replaced by its text."""
        if not self._attachments:
            return value
        if type(value) is dict:
            return {key: self.resolve_attachments(item) for key, item in value.items()}
        if type(value) is list:
            return [self.resolve_attachments(item) for item in value]
        if type(value) is not str or not value.startswith(_PREFIX) or value not in self._attachments:
            return value
        self._remaining_length -= len(self._attachments[value])
        self.is_over_limit |= self._remaining_length < 0
        return value if self._remaining_length < 0 else self._attachments[value]

    def resolve_request(self, call: JsonObject) -> Json:
        """Return the request body of a model call, with the messages that `call_refs` selects from the pool."""
        request = self.resolve_attachments(call.get("request"))
        if type(request) is not dict or not call.get("call_refs"):
            return request
        messages: list[Json] = []
        for reference in as_list(call["call_refs"]):
            match reference:
                case [int(start), int(end)]:
                    messages += self._call_pool[start:end]
            if len(messages) > _MAX_EXPANSION * len(self._call_pool):
                self.is_over_limit = True
                return None
        return request | {as_string(call.get("call_key")) or "messages": messages}
