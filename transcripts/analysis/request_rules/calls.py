"""The rules for calls and results that all the APIs share."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from itertools import count

from msgspec import Struct

from transcripts.analysis.request_rules.editor import RequestEditor, remove_items
from transcripts.content.text import truncate_line
from transcripts.content.types import JsonObject
from transcripts.formats.common.fields import as_string

type PlaceholderBuilder = Callable[[RawCall], JsonObject]

_UNSAFE_ID_CHARACTER = re.compile(r"[^A-Za-z0-9_-]")


class RawResult(Struct):
    item: JsonObject  # the message, block or part
    fields: JsonObject  # the object that has the id: `item`, or one nested in it
    id_key: str
    name: str | None = None

    @property
    def id(self) -> str | None:
        return as_string(self.fields.get(self.id_key))


class RawCall(Struct):
    item: JsonObject
    fields: JsonObject
    id_key: str
    name: str | None
    results: list[RawResult] = []
    has_orphan: bool = False  # an unmatched result follows, and may be this call's under a wrong id
    sent_id: str | None = None

    def __post_init__(self) -> None:
        self.sent_id = self.id

    @property
    def id(self) -> str | None:
        return as_string(self.fields.get(self.id_key))

    @property
    def needs_placeholder(self) -> bool:
        return not (self.results or self.has_orphan)

    @property
    def label(self) -> str:
        return quote_value(self.name or self.sent_id or "")


def quote_value(text: str) -> str:
    return f"`{truncate_line(text, 60).replace('`', "'")}`"


class _Batch:
    """Calls with no result between them."""

    def __init__(self) -> None:
        self.calls: list[RawCall] = []
        self.has_results = False
        self._queues: defaultdict[tuple[str | None, ...], deque[RawCall]] = defaultdict(deque)

    def add_call(self, call: RawCall) -> None:
        self.calls.append(call)
        for key in (("both", call.id, call.name), ("id", call.id), ("name", call.name)):
            self._queues[key].append(call)

    def pop_open_call(self, result: RawResult) -> RawCall | None:
        """Match by id, preferring the same name. If either side has no id, match by name and order."""
        keys: list[tuple[str | None, ...]] = [("name", result.name)]
        if result.id:
            keys = [("both", result.id, result.name), ("id", result.id), ("both", None, result.name)]
        for queue in map(self._queues.__getitem__, keys):
            while queue:
                if not (call := queue.popleft()).results:
                    return call
        return None


def pair_raw_calls(entries: Iterable[RawCall | RawResult]) -> list[RawCall]:
    """Attach each result to a call, and return the calls."""
    calls: list[RawCall] = []
    unmatched: defaultdict[str | None, list[RawResult]] = defaultdict(list)
    by_id: dict[str | None, RawCall] = {}
    batch = _Batch()
    for entry in entries:
        if isinstance(entry, RawCall):
            batch = _Batch() if batch.has_results else batch
            batch.add_call(entry)
            calls.append(entry)
            by_id[entry.id] = entry
            continue
        batch.has_results = True
        if call := batch.pop_open_call(entry) or (by_id.get(entry.id) if entry.id else None):
            call.results.append(entry)
        else:
            unmatched[entry.id].append(entry)
            while batch.calls:
                batch.calls.pop().has_orphan = True
    for call in calls:
        if call.id and not call.results:
            call.results = unmatched.pop(call.id, [])  # results that precede their call
    return calls


def fix_call_ids(
    editor: RequestEditor, calls: list[RawCall], *, max_length: int | None = None, is_restricted: bool = False
) -> None:
    """Make the ids of `calls` unique, at most `max_length` long and, with `is_restricted`, `[A-Za-z0-9_-]+`."""
    taken, seen = {call.id for call in calls}, set()
    for call in calls:
        if not (old_id := call.id):
            continue
        stem = _UNSAFE_ID_CHARACTER.sub("_", old_id) if is_restricted else old_id
        if stem != old_id:
            check, problem = "invalid-id", "may contain only letters, digits, `_` and `-`"
        elif max_length and len(old_id) > max_length:
            check, problem = "invalid-id", f"is longer than the limit of {max_length} characters"
        elif old_id in seen:
            check, problem = "duplicate-id", "belongs to an earlier call too, and must be unique"
        else:
            seen.add(old_id)
            continue
        taken.add(new_id := _generate_id(stem, taken, max_length))
        path, remedy = editor.get_path(call.fields, call.id_key), f"Use {quote_value(new_id)} in the call and result."
        editor.report(check, path, f"The call id {quote_value(old_id)} {problem}.", remedy, call_id=old_id)
        call.fields[call.id_key] = new_id
        for result in call.results:
            result.fields[result.id_key] = new_id


def _generate_id(stem: str, taken: set[str | None], max_length: int | None) -> str:
    suffixes = ("" if number == 1 else f"_{number}" for number in count(1))
    candidates = (stem[: max_length - len(suffix) if max_length else None] + suffix for suffix in suffixes)
    return next(candidate for candidate in candidates if candidate not in taken)


def drop_repeated_results(editor: RequestEditor, calls: list[RawCall]) -> list[JsonObject]:
    """Detach and return the results that equal their call's first one. Choosing among different ones is a guess."""
    repeated = []
    for call in calls:
        later, call.results = call.results[1:], call.results[:1]
        for result in later:
            if result.item == call.results[0].item and result.item.get("status") != "running":
                problem = f"The result of {call.label} is sent twice."
                editor.report("extra-result", editor.get_path(result.item), problem, "Remove the copy.")
                repeated.append(result.item)
            else:
                call.results.append(result)
    return repeated


def add_placeholder(editor: RequestEditor, call: RawCall, build_placeholder: PlaceholderBuilder) -> list[JsonObject]:
    """Return a list with a placeholder result if `call` needs one, else an empty list."""
    if not call.needs_placeholder:
        return []
    problem = f"The call to {call.label} has no result."
    remedy = "Add a placeholder error result, and replace it with the tool's output if you have that."
    editor.report("unanswered-call", editor.get_path(call.item), problem, remedy, call_id=call.sent_id)
    return [build_placeholder(call)]


def report_misplaced_result(editor: RequestEditor, call: RawCall, location: str) -> None:
    problem = f"The result of {call.label} must be {location}."
    editor.report("bad-order", editor.get_path(call.results[0].item), problem, "Move it there.", call_id=call.sent_id)


def complete_item_list(
    editor: RequestEditor, items: list[JsonObject], calls: list[RawCall], build_placeholder: PlaceholderBuilder
) -> None:
    """In a flat list of `items`, give each call one result after it. Other items may come between the two."""
    remove_items(items, drop_repeated_results(editor, calls))
    indexes = {id(item): index for index, item in enumerate(items)}
    by_item = {id(call.item): call for call in calls}
    result_ids = {id(result.item) for call in calls for result in call.results}
    ordered: list[JsonObject] = []
    pending: list[JsonObject] = []
    moved: list[JsonObject] = []
    for index, item in enumerate(items):
        if call := by_item.get(id(item)):
            pending += add_placeholder(editor, call, build_placeholder)
            if call.results and indexes[id(call.results[0].item)] < index:
                report_misplaced_result(editor, call, "after its call")
                pending.append(dict(call.results[0].item))
                moved.append(call.results[0].item)
        elif id(item) not in result_ids:
            ordered += pending
            pending.clear()
        ordered.append(item)
    items[:] = ordered + pending
    remove_items(items, moved)


def copy_call_fields(editor: RequestEditor, call: RawCall) -> None:
    """Give the results of `call` its id and name, which Gemini requires to match."""
    for result in call.results:
        expected = {result.id_key: call.id, "name": call.name if result.name else None}
        for key, value in expected.items():
            if value and result.fields.get(key) != value:
                result.fields[key] = value
                problem = f"The result of {call.label} does not have its call's `{key}`."
                editor.report("result-mismatch", editor.get_path(result.fields, key), problem, "Copy it from the call.")
