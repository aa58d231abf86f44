"""Computes and applies JSON Patches (RFC 6902) with the operations `add`, `remove` and `replace`."""

import marshal
from collections.abc import Iterator
from itertools import takewhile

from transcripts.content.types import Json, JsonObject

type Patch = list[JsonObject]  # each operation has `op`, `path` and, unless it is a `remove`, `value`

_MAX_LOOKAHEAD = 64  # the longest run of inserted or removed items to search for, which keeps a diff linear


class PatchError(ValueError):
    """A patch is malformed, or does not fit the document."""


def compute_patch(before: Json, after: Json, *, keep_key_order: bool = False) -> Patch:
    """Return the operations that turn `before` into `after`. With `keep_key_order`, moved keys are added again."""
    return list(_Differ(keep_key_order).diff_values(before, after, ""))


def apply_patch(document: Json, patch: Patch) -> Json:
    """Return the patched document, which shares all unchanged values with `document`. Neither argument is modified."""
    root = [document]
    copies: dict[int, Json] = {}  # by id: the containers that this call created, and so may modify
    try:
        for operation in patch:
            _apply_operation(root, operation, copies)
        return root[0]
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise PatchError(f"The patch does not fit the document ({error!r}).") from error


def join_pointer(pointer: str, *steps: str | int) -> str:
    """Append `steps` to a JSON Pointer."""
    return pointer + "".join(f"/{str(step).replace('~', '~0').replace('/', '~1')}" for step in steps)


def split_pointer(pointer: str) -> list[str]:
    return [step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:]]


def resolve_pointer(document: Json, pointer: str) -> Json:
    """Return the value at `pointer`, or raise `LookupError`."""
    try:
        for step in split_pointer(pointer):
            document = document[_parse_key(document, step)]
    except (TypeError, ValueError) as error:
        raise LookupError(pointer) from error
    return document


def compute_value_key(value: Json) -> bytes:
    """Return bytes that are equal only for identical JSON. `==` confuses 1, 1.0 and true, and ignores key order."""
    return marshal.dumps(value, 2)  # later versions also encode which objects are shared


def _is_identical(first: Json, second: Json) -> bool:
    return first is second or (first == second and compute_value_key(first) == compute_value_key(second))


class _Differ:
    def __init__(self, keep_key_order: bool) -> None:
        self.keep_key_order = keep_key_order

    def diff_values(self, before: Json, after: Json, path: str) -> Iterator[JsonObject]:
        if before is after:
            return
        if type(before) is type(after) is dict:
            yield from self.diff_objects(before, after, path)
        elif type(before) is type(after) is list:
            yield from self.diff_lists(before, after, path)
        elif compute_value_key(before) != compute_value_key(after):
            yield {"op": "replace", "path": path, "value": after}

    def diff_objects(self, before: JsonObject, after: JsonObject, path: str) -> Iterator[JsonObject]:
        kept_keys = before.keys() & after.keys()
        if self.keep_key_order:
            remaining_keys = iter(before)
            kept_keys = set(takewhile(lambda key: key in remaining_keys, after))
        yield from ({"op": "remove", "path": join_pointer(path, key)} for key in before if key not in kept_keys)
        for key, value in after.items():
            if key in kept_keys:
                yield from self.diff_values(before[key], value, join_pointer(path, key))
            else:
                yield {"op": "add", "path": join_pointer(path, key), "value": value}

    def diff_lists(self, before: list[Json], after: list[Json], path: str) -> Iterator[JsonObject]:
        before_index = index = 0
        while before_index < len(before) and index < len(after):
            if _is_identical(before[before_index], after[index]):
                before_index, index = before_index + 1, index + 1
            elif removed_count := _find_offset(before, before_index, after, index):
                yield from ({"op": "remove", "path": f"{path}/{index}"} for _ in range(removed_count))
                before_index += removed_count
            elif added_count := _find_offset(after, index, before, before_index):
                yield from _add_items(after, range(index, index + added_count), path)
                index += added_count
            else:
                yield from self.diff_values(before[before_index], after[index], f"{path}/{index}")
                before_index, index = before_index + 1, index + 1
        yield from ({"op": "remove", "path": f"{path}/{index}"} for _ in range(before_index, len(before)))
        yield from _add_items(after, range(index, len(after)), path)


def _find_offset(items: list[Json], start: int, others: list[Json], other_start: int) -> int:
    """Return how far after `start` the items at `other_start` occur in `items`, or 0 if they do not."""
    expected = others[other_start : other_start + 2]
    for index in range(start + 1, min(len(items), start + _MAX_LOOKAHEAD)):
        if all(item == other for item, other in zip(items[index : index + 2], expected, strict=False)):
            return index - start
    return 0


def _add_items(items: list[Json], indexes: range, path: str) -> Iterator[JsonObject]:
    return ({"op": "add", "path": f"{path}/{index}", "value": items[index]} for index in indexes)


def _apply_operation(root: list[Json], operation: JsonObject, copies: dict[int, Json]) -> None:
    *steps, last_step = "0", *split_pointer(operation["path"])
    parent: Json = root
    for step in steps:
        key = _parse_key(parent, step)
        if id(child := parent[key]) not in copies:
            child = parent[key] = child.copy()
            copies[id(child)] = child
        parent = child
    key = _parse_key(parent, last_step)
    match operation["op"]:
        case "remove":
            del parent[key]
        case "add" if type(parent) is list:
            parent.insert(int(key), operation["value"])
        case "add" | "replace":
            parent[key] = operation["value"]
        case name:
            raise ValueError(name)


def _parse_key(container: Json, step: str) -> str | int:
    if type(container) is not list:
        return step
    if not 0 <= (index := len(container) if step == "-" else int(step)) <= len(container):
        raise IndexError(step)
    return index
