"""Accumulates the chunks of a Chat stream into a response body."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import groupby

from transcripts.content.serialization.values import join_base64
from transcripts.content.types import Json, JsonObject
from transcripts.formats.base import Record
from transcripts.formats.common.fields import as_count, as_list, as_object, as_objects, as_string
from transcripts.formats.common.typed_parts import get_type_name

# Strings under any other key are sent whole, and some providers repeat them in every chunk.
_INCREMENTAL_KEYS = frozenset(
    {"content", "refusal", "reasoning", "reasoning_content", "arguments", "input", "transcript", "text", "summary"}
)
_NESTED_KEYS = frozenset({"function", "custom", "function_call", "audio"})


class _DeltaAccumulator:
    """Builds one JSON object from its deltas."""

    def __init__(self) -> None:
        self._complete_values: JsonObject = {}
        self._deltas: defaultdict[str, list[Json]] = defaultdict(list)
        self._nested: defaultdict[str, _DeltaAccumulator] = defaultdict(_DeltaAccumulator)

    def add_delta(self, delta: JsonObject) -> None:
        for key, value in delta.items():
            if key in _NESTED_KEYS and type(value) is dict:
                self._nested[key].add_delta(value)
            elif type(value) is list:
                self._deltas[key] += value
            elif type(value) is str and (key in _INCREMENTAL_KEYS or (key == "data" and "type" not in delta)):
                self._deltas[key].append(value)
            elif value is not None and value != "":
                self._complete_values[key] = value

    def build_value(self) -> JsonObject:
        joined = {key: _join_deltas(key, deltas) for key, deltas in self._deltas.items() if deltas}
        return joined | self._complete_values | {key: child.build_value() for key, child in self._nested.items()}


def _join_deltas(key: str, deltas: list[Json]) -> Json:
    if all(type(delta) is str for delta in deltas):
        return (key == "data" and join_base64(deltas)) or "".join(deltas)
    if key in ("tool_calls", "reasoning_details"):
        return _join_by_index(as_objects(deltas))
    return _join_parts(deltas) if key == "content" else deltas


def _join_by_index(deltas: list[JsonObject]) -> list[JsonObject]:
    """Only a call's first delta has its `id`. Some providers give every call the same `index`, or none."""
    accumulators: list[_DeltaAccumulator] = []
    latest: dict[Hashable, tuple[str | None, _DeltaAccumulator]] = {}
    for delta in deltas:
        is_call = not get_type_name(delta).startswith("reasoning")
        key, id = (as_count(delta.get("index")), is_call or get_type_name(delta)), as_string(delta.get("id"))
        is_new = key not in latest or (id and id != latest[key][0] and as_object(delta.get("function")).get("name"))
        if is_new:
            accumulators.append(_DeltaAccumulator())
            latest[key] = id, accumulators[-1]
        latest[key][1].add_delta(delta)
    return [accumulator.build_value() for accumulator in accumulators]


def _join_parts(deltas: list[Json]) -> list[Json]:
    """Mistral streams its thinking as parts, and then its answer as strings."""
    parts: list[Json] = []
    texts = (delta.get("text") if get_type_name(delta) == "text" else delta for delta in deltas if delta != "")
    for kind, group in groupby(texts, lambda delta: None if type(delta) is str else get_type_name(delta)):
        if kind is None:
            parts.append({"type": "text", "text": "".join(group)})
        elif kind == "thinking":
            bodies = [delta.get("thinking") for delta in group]
            nested_parts = [part for body in bodies for part in as_list(body) or [body] if part]
            parts.append({"type": kind, "thinking": _join_parts(nested_parts)})
        else:
            parts += group
    return parts


def split_responses(records: list[Record]) -> Iterator[list[Record]]:
    """Yield the chunks of each response. Some gateways vary `id` per chunk, and some reuse it across responses."""
    start, id, is_id_stable = 0, None, False
    finished: set[int] = set()  # choice indexes
    for index, record in enumerate(records):
        choices = as_objects(record.value.get("choices"))
        if not choices:
            continue
        previous_id, id = id, record.value.get("id") or id
        is_new_id = previous_id is not None and id != previous_id and (is_id_stable or bool(finished))
        if is_new_id or (
            finished and any(_get_choice_index(choice) in finished and _has_content(choice) for choice in choices)
        ):
            yield records[start:index]
            start, finished = index, set()
        is_id_stable = id == previous_id and start != index
        finished.update(_get_choice_index(choice) for choice in choices if choice.get("finish_reason"))
    yield records[start:]


def _get_choice_index(choice: JsonObject) -> int:
    return as_count(choice.get("index")) or 0


def _has_content(choice: JsonObject) -> bool:
    """The role does not mark a new response: a final usage chunk can repeat it without content."""
    delta = as_object(choice.get("delta"))
    return any(delta.get(key) for key in ("content", "tool_calls", "reasoning", "reasoning_content"))


def accumulate_deltas(chunks: list[JsonObject]) -> JsonObject:
    response: JsonObject = {}
    messages: defaultdict[int, _DeltaAccumulator] = defaultdict(_DeltaAccumulator)
    reasons: dict[int, Json] = {}
    for chunk in chunks:
        response |= {key: value for key, value in chunk.items() if value}
        for choice in as_objects(chunk.get("choices")):
            index = _get_choice_index(choice)
            messages[index].add_delta(as_object(choice.get("delta")))
            reasons[index] = choice.get("finish_reason") or reasons.get(index)
    response["choices"] = [
        {"message": messages[index].build_value(), "finish_reason": reasons[index]} for index in sorted(messages)
    ]
    return response
