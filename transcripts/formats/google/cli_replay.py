"""Replays Gemini CLI's change log. Messages that a rewind or compression removed are kept, as inactive entries."""

from collections import defaultdict
from collections.abc import Hashable

from msgspec import Struct

from transcripts.content.log_parts import CheckpointError
from transcripts.content.types import Json, JsonObject
from transcripts.formats.base import Record
from transcripts.formats.common.fields import as_list, as_objects, as_string, get_field, join_location
from transcripts.formats.google.parts import ensure_list


class ReplayEntry(Struct, gc=False):
    """The latest version of a message, or an unrecognized record."""

    raw: Json
    location: str
    sort_key: tuple[int, int]  # a snapshot can put a message ahead of one that was written earlier
    is_active: bool = True
    fingerprint: Hashable = None  # cached, because many snapshots may drop the same entry


class SessionReplay:
    def __init__(self, earlier_fields: JsonObject | None = None) -> None:
        """`earlier_fields` is set if the records follow closed turns, whose entries this replay does not have."""
        self.fields: JsonObject = dict(earlier_fields or {})
        self._is_resumed = earlier_fields is not None
        self._patched_ids: set[str] = set()
        self._entries: list[ReplayEntry] = []
        self._active_by_id: dict[str, ReplayEntry] = {}
        self._entries_by_id: dict[str, ReplayEntry] = {}

    @property
    def entries(self) -> list[ReplayEntry]:
        return sorted(self._entries, key=lambda entry: entry.sort_key)

    def get_keys(self) -> set[Hashable]:
        return {*self._entries_by_id, *self._patched_ids}

    def apply_record(self, record: Record) -> None:
        value = record.value
        if type(value) is not dict:
            self._add_entry(value, record.location)
        elif "$rewindTo" in value:
            self._rewind_to(value["$rewindTo"])
        elif type(patch := value.get("$patch")) is dict:
            self._apply_patch(patch)
        elif type(value.get("id")) is str:
            self._upsert_message(value, record.location)
        elif type(changes := value.get("$set")) is dict:
            self._merge_fields(changes)
            if type(changes.get("messages")) is list:
                self._apply_snapshot(changes["messages"], join_location(record.location, "$set", "messages"))
        elif "sessionId" in value:
            self._merge_fields(value)
            location = join_location(record.location, "messages")
            for index, message in enumerate(as_list(value.get("messages"))):
                self._upsert_message(message, f"{location}[{index}]")
        else:
            self._add_entry(value, record.location)

    def _merge_fields(self, fields: JsonObject) -> None:
        self.fields |= fields
        self.fields.pop("messages", None)

    def _add_entry(self, raw: Json, location: str, successor: ReplayEntry | None = None) -> ReplayEntry:
        entry_count = len(self._entries)
        entry = ReplayEntry(raw, location, (successor.sort_key[0] - 1, entry_count) if successor else (entry_count, 0))
        self._entries.append(entry)
        return entry

    def _upsert_message(self, raw: Json, location: str) -> None:
        if type(raw) is not dict or type(id := raw.get("id")) is not str:
            self._add_entry(raw, location)
        elif entry := self._active_by_id.get(id):
            entry.raw, entry.location, entry.fingerprint = raw, location, None
        else:
            self._active_by_id[id] = self._entries_by_id[id] = self._add_entry(raw, location)

    def _rewind_to(self, target_id: Json) -> None:
        """Deactivate the entries from `target_id` on. As in the CLI, an unknown id deactivates all of them."""
        while self._active_by_id:
            id, entry = self._active_by_id.popitem()
            entry.is_active = False
            if id == target_id:
                return
        if self._is_resumed:
            raise CheckpointError("A rewind includes a closed turn.")

    def _apply_patch(self, patch: JsonObject) -> None:
        updates = [patch, *as_objects(patch.get("updates"))]
        ids = [*(item.get("id") for item in updates), *as_list(patch.get("removeIds")), *as_list(patch.get("orderIds"))]
        self._patched_ids.update(id for id in ids if type(id) is str)
        for update in updates:
            if entry := self._active_by_id.get(as_string(update.get("id")) or ""):
                entry.raw, entry.fingerprint = _patch_message(entry.raw, update), None
        for id in as_list(patch.get("removeIds")):
            if type(id) is str and id in self._active_by_id:
                self._active_by_id.pop(id).is_active = False
        self._reorder_entries([id for id in as_list(patch.get("orderIds")) if type(id) is str])

    def _reorder_entries(self, ids: list[str]) -> None:
        """Give the active entries in `ids` that order, in the positions that they already occupy."""
        entries = {id: self._active_by_id.pop(id) for id in ids if id in self._active_by_id}
        for entry, sort_key in zip(entries.values(), sorted(entry.sort_key for entry in entries.values()), strict=True):
            entry.sort_key = sort_key
        self._active_by_id |= entries

    def _apply_snapshot(self, messages: list[Json], location: str) -> None:
        """Make `messages` the active history.

        Compression strips the messages that it retains and gives them new ids, so their original entries are reused.
        """
        if self._is_resumed:
            raise CheckpointError("A snapshot replaces the closed turns.")
        ids = [as_string(get_field(message, "id")) for message in messages]
        dropped = self._deactivate_entries(set(ids))
        originals = [
            self._find_original(id, message, dropped) for id, message in zip(ids[::-1], messages[::-1], strict=True)
        ]
        successors: list[ReplayEntry | None] = []
        for original in originals:
            successors.append(original or (successors[-1] if successors else None))
        self._active_by_id = {}
        for index, (id, message) in enumerate(zip(ids, messages, strict=True)):
            entry, successor = originals.pop(), successors.pop()
            entry = entry or self._add_entry(message, f"{location}[{index}]", successor)
            entry.is_active = True
            if id is not None:
                self._active_by_id[id] = self._entries_by_id[id] = entry
                if "toolCalls" in message:
                    entry.raw = {"toolCalls": message["toolCalls"]} | entry.raw

    def _deactivate_entries(self, retained_ids: set[str | None]) -> dict[Hashable, list[ReplayEntry]]:
        """Deactivate the entries whose id is not in `retained_ids`, and return them grouped by fingerprint."""
        dropped = defaultdict(list)
        for id, entry in self._active_by_id.items():
            if id not in retained_ids:
                entry.is_active = False
                entry.fingerprint = entry.fingerprint or _compute_fingerprint(entry.raw)
                dropped[entry.fingerprint].append(entry)
        return dropped

    def _find_original(
        self, id: str | None, message: Json, dropped: dict[Hashable, list[ReplayEntry]]
    ) -> ReplayEntry | None:
        if id in self._entries_by_id:
            return self._entries_by_id[id]
        candidates = dropped.get(_compute_fingerprint(message))
        return candidates.pop() if candidates else None


def _patch_message(message: JsonObject, update: JsonObject) -> JsonObject:
    """Return a copy of `message` with `update` applied. Text that it replaces is kept as `originalContent`."""
    patched = dict(message)
    if "content" in update:
        patched["content"] = update["content"]
        if (text := _join_visible_text(message)) and text != _join_visible_text(patched):
            patched.setdefault("originalContent", message["content"])
    results = {
        as_string(call.get("id")): call["result"] for call in as_objects(update.get("toolCalls")) if "result" in call
    }
    if results and (calls := as_objects(message.get("toolCalls"))):
        patched["toolCalls"] = [_patch_call(call, results.get(as_string(call.get("id")))) for call in calls]
    return patched


def _patch_call(call: JsonObject, result: Json) -> JsonObject:
    """The CLI patches old results to mask or truncate them. The first stays `result`, since the model acted on it."""
    if result is None or result == call.get("result"):
        return call
    return call | {"patchedResult" if call.get("result") else "result": result}


def _join_visible_text(message: Json) -> str:
    parts = (part for part in ensure_list(get_field(message, "content")) if not get_field(part, "thought"))
    return "".join(as_string(part) or as_string(get_field(part, "text")) or "" for part in parts).strip()


def _compute_fingerprint(message: Json) -> Hashable:
    """Return the type, text and tool names of `message`, which its copy in a snapshot preserves."""
    parts = ensure_list(get_field(message, "content"))
    tools = [tool for part in parts if (tool := get_field(part, "functionCall") or get_field(part, "functionResponse"))]
    names = (as_string(get_field(tool, "name")) for tool in tools or as_list(get_field(message, "toolCalls")))
    return as_string(get_field(message, "type")), _join_visible_text(message), tuple(names)
