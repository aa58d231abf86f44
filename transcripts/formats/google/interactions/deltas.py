"""Accumulates the deltas that a stream sends for one step index."""

from transcripts.content.serialization.enums import MIME_TYPES
from transcripts.content.serialization.values import join_base64
from transcripts.content.types import Json, JsonObject
from transcripts.formats.common.fields import as_list, as_string, get_unknown_fields
from transcripts.formats.common.file_chunks import is_continuation, join_file_chunks
from transcripts.formats.google.interactions.events import convert_to_tagged
from transcripts.formats.google.interactions.messages import STEP_ROLES

_ANNOTATION_TARGETS = {"text_annotation": "text", "text_annotation_delta": "text", "image_annotation_delta": "image"}


class _StringChunks(list[str]):
    """The chunks of a streamed string. Joining them once, at the end, keeps accumulation linear."""


class StepAccumulator:
    """Accumulates the step at one index. A delta that is incompatible with it starts an additional step."""

    def __init__(self, initial_step: Json, location: str) -> None:
        self.location = location
        self._latest_by_type: dict[str, JsonObject] = {}  # includes both steps and content items
        self._steps: list[Json] = []
        self._content: list[Json] | None = None
        self._chunked_fields: list[tuple[JsonObject, str]] = []
        if initial_step is not None:
            self._add_initial_step(convert_to_tagged(initial_step))

    def _add_initial_step(self, initial_step: Json) -> None:
        tag = as_string(initial_step.get("type")) if type(initial_step) is dict else None
        if tag is None:
            self._steps.append(initial_step)
        elif tag == "text" or tag in MIME_TYPES:
            self._add_content(initial_step)
        elif tag in STEP_ROLES:
            content, self._content = initial_step.get("content"), []
            self._steps.append(initial_step | {"content": self._content})
            for item in content if type(content) is list else filter(None, [content]):
                self._add_content({"type": "text", "text": item} if type(item) is str else convert_to_tagged(item))
        else:
            self._get_or_create_step(tag).update(_copy_fields(initial_step))

    def add_delta(self, delta: JsonObject) -> None:
        tag = as_string(delta.get("type"))
        # Deep Research sends text with no type, and one SDK then labels it as arguments.
        if tag in (None, "text", "arguments_delta") and type(delta.get("text")) is str:
            self._add_text(delta)
        elif tag == "arguments_delta" and type(delta.get("arguments")) is str:
            self._append_chunk(self._get_call_or_step("function_call"), "arguments", delta["arguments"])
        elif tag == "thought_summary" and delta.get("content") is not None:
            _extend_list_field(self._get_or_create_step("thought"), "summary", [delta["content"]])
        elif tag == "thought_signature":
            self._get_call_or_step("thought").update(get_unknown_fields(delta, ("type",)) or {})
        elif tag in _ANNOTATION_TARGETS:
            target_tag = _ANNOTATION_TARGETS[tag]
            target = self._latest_by_type.get(target_tag) or self._add_content({"type": target_tag})
            _extend_list_field(target, "annotations", as_list(delta.get("annotations")))
        elif tag in MIME_TYPES:
            self._add_media(tag, delta)
        elif tag and (tag in self._latest_by_type or tag.endswith(("_call", "_result"))):
            step = self._get_or_create_step(tag)
            step.update({key: value for key, value in _copy_fields(delta).items() if value != "" or key not in step})
        elif get_unknown_fields(delta, ("type",)) and delta.get("text", ...) is not None:
            self._steps.append(delta)

    def finalize_steps(self) -> list[Json]:
        for target, key in self._chunked_fields:
            if type(chunks := target[key]) is _StringChunks:
                target[key] = _join_data(target, chunks) if key == "data" else "".join(chunks)
        return self._steps

    def _get_or_create_step(self, tag: str) -> JsonObject:
        if tag not in self._latest_by_type:
            self._latest_by_type[tag] = {"type": tag}
            self._steps.append(self._latest_by_type[tag])
        return self._latest_by_type[tag]

    def _get_call_or_step(self, default_tag: str) -> JsonObject:
        """Return this index's first step if it is a call, else the step of type `default_tag`."""
        first_tag = next(iter(self._latest_by_type), "")
        return self._get_or_create_step(first_tag if first_tag.endswith("_call") else default_tag)

    def _add_content(self, item: Json) -> Json:
        if self._content is None:
            self._content = []
            self._steps.append({"type": "model_output", "content": self._content})
        if type(item) is dict and (tag := as_string(item.get("type"))):
            item = self._latest_by_type[tag] = ({"text": ""} if tag == "text" else {}) | _copy_fields(item)
        self._content.append(item)
        return item

    def _get_last_content(self, tag: str) -> JsonObject | None:
        latest = self._latest_by_type.get(tag)
        return latest if self._content and self._content[-1] is latest else None

    def _add_text(self, delta: JsonObject) -> None:
        item = self._get_last_content("text") or self._add_content({"type": "text"})
        self._append_chunk(item, "text", delta["text"])
        if len(delta) > 2:
            _extend_list_field(item, "annotations", as_list(delta.get("annotations")))
            item.update(get_unknown_fields(delta, ("type", "text", "annotations")) or {})

    def _add_media(self, tag: str, delta: JsonObject) -> None:
        last = self._get_last_content(tag)
        if last and type(delta.get("data")) is str and (tag == "audio" or _continues_file(last, delta["data"])):
            self._append_chunk(last, "data", delta["data"])
            last.update(get_unknown_fields(delta, last) or {})
        elif last and not (_has_media(last) and _has_media(delta)):
            last.update({key: value for key, value in _copy_fields(delta).items() if value != ""})
        else:
            self._add_content(delta)

    def _append_chunk(self, target: JsonObject, key: str, chunk: str) -> None:
        if type(chunks := target.get(key)) is _StringChunks:
            chunks.append(chunk)
        elif chunk:
            target[key] = _StringChunks([as_string(chunks) or "", chunk])
            self._chunked_fields.append((target, key))


def _copy_fields(raw: JsonObject) -> JsonObject:
    """Return `raw` without nulls, and with its lists copied so that they can be extended."""
    return {key: list(value) if type(value) is list else value for key, value in raw.items() if value is not None}


def _extend_list_field(target: JsonObject, key: str, items: list[Json]) -> None:
    if type(target.get(key)) is list:
        target[key] += items
    elif items:
        target[key] = list(items)


def _continues_file(item: JsonObject, chunk: str) -> bool:
    data = item.get("data")
    first_chunk = data[0] if type(data) is _StringChunks else data
    return bool(first_chunk) and type(first_chunk) is str and is_continuation(first_chunk, chunk)


def _join_data(item: JsonObject, chunks: list[str]) -> str:
    if item["type"] != "audio":
        return join_file_chunks(chunks)
    return join_base64(chunks) or " ".join(chunks).strip()  # with an invalid chunk, it must not be valid base64


def _has_media(item: JsonObject) -> bool:
    return bool(item.get("data") or item.get("uri"))
