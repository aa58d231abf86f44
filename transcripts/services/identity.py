"""Decides whether each conversation of an upload is new, a duplicate, or more of a stored transcript.

The rules are parsing's. This module finds the stored transcripts that an upload may touch, parses their sources
together with it, and then compares sets of fragments.
"""

from collections import defaultdict
from collections.abc import Container, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto

from django.contrib.auth.models import User

from transcripts.models import Origin, Transcript
from transcripts.parsing.pipeline import Conversation, InputFile, parse_files
from transcripts.services import origins
from transcripts.services.origins import FragmentKey, SourcedConversation, StoredOrigins
from transcripts.services.source_files import UNLIMITED_BYTES, Relation, SourceFile, read_source
from transcripts.storage.blobs import MissingBlobError
from transcripts.storage.bulk import filter_in_batches
from transcripts.storage.rows import compute_fingerprint

_MAX_CANDIDATES_PER_KEY = 20  # the latest; many runs can open with the same prompt and answer


class Action(Enum):
    CREATE = auto()
    UPDATE = auto()
    KEEP = auto()


@dataclass
class Decision:
    action: Action
    item: SourcedConversation
    row: Transcript


class IdentityResolver:
    def __init__(self, files: Sequence[SourceFile], owner: User | None, join: bool, restore_deleted: bool) -> None:
        self.files, self.owner, self.join, self.restore_deleted = files, owner, join, restore_deleted
        self.source_keys = {id(file.file): file.source.pk for file in files}
        self.uploaded_keys = set(self.source_keys.values())
        self.grown_keys = {file.source.pk for file in files if file.relation is Relation.EXTENSION}
        self.stored: dict[int, StoredOrigins] = {}
        self.rows: dict[int, Transcript] = {}
        self.by_fragment: defaultdict[FragmentKey, list[StoredOrigins]] = defaultdict(list)
        self.by_fragment_set: dict[frozenset[FragmentKey], StoredOrigins] = {}
        self.lookup_keys: set[str] = set()
        self.matches: dict[str, list[int]] = {}
        self.updated_keys: set[int] = set()
        self.restored_keys: set[int] = set()
        self.inputs: list[InputFile] = []
        self.deleted_count = 0

    def resolve(self, conversations: list[Conversation]) -> list[Decision]:
        """`conversations` are those of the upload alone. One that stays deleted gets no decision."""
        items = [SourcedConversation(conversation, self.source_keys) for conversation in conversations]
        uploaded_fragments = {fragment for item in items for fragment in item.covered_fragments}
        items = self._parse_with_stored_files(items)
        decisions = [self._match_contained(item) for item in items]
        uploaded_fragments.update(*(self.stored[key].fragments for key in self.updated_keys))
        created: dict[frozenset[FragmentKey], Transcript] = {}
        for index, (item, decision) in enumerate(zip(items, decisions, strict=True)):
            if not uploaded_fragments.isdisjoint(item.covered_fragments):
                decisions[index] = decision or self._match_remaining(item, created)
            elif decision and decision.action is Action.KEEP:
                decisions[index] = None
        return list(filter(None, decisions))

    def is_outdated(self) -> bool:
        """Whether another writer changed what `resolve` read. The caller holds the write lock."""
        revisions = dict(filter_in_batches(Transcript.objects.values_list("pk", "revision"), "pk", self.rows))
        return (
            revisions != {key: row.revision for key, row in self.rows.items()}
            or not origins.find_transcript_keys(self.uploaded_keys) <= self.stored.keys()
            or origins.find_by_identity(self.lookup_keys, self.owner) != self.matches
        )

    def _load_transcripts(self, keys: set[int]) -> None:
        loaded = origins.load_origins(keys - self.stored.keys())
        self.stored |= loaded
        self.rows |= {row.pk: row for row in filter_in_batches(Transcript.objects.all(), "pk", loaded)}
        for stored in loaded.values():
            for fragment in stored.fragments:
                self.by_fragment[fragment].append(stored)
            if stored.key in self.rows:
                self.by_fragment_set.setdefault(frozenset(stored.fragments), stored)

    def _find_candidates(self, items: list[SourcedConversation]) -> list[StoredOrigins]:
        """Return the stored transcripts that the upload may change or repeat."""
        known_keys = {file.source.pk for file in self.files if file.relation is not Relation.NEW}
        self._load_transcripts(origins.find_transcript_keys(known_keys))
        for item in items:
            if not self.join and item.fragments not in self.by_fragment_set:
                self.lookup_keys.update(item.conversation.lookup_keys)
                self.lookup_keys.update(filter(None, [origins.compute_opening_key(item.transcript)]))
        self.matches = origins.find_by_identity(self.lookup_keys, self.owner)
        keys = {key for matches in self.matches.values() for key in matches[-_MAX_CANDIDATES_PER_KEY:]}
        self._load_transcripts(keys)
        partial_keys = {file.source.pk for file in self.files if file.is_partial_match}
        live = (stored for stored in self.stored.values() if stored.key in self.rows)
        return [stored for stored in live if stored.key in keys or stored.source_keys & partial_keys]

    def _parse_with_stored_files(self, items: list[SourcedConversation]) -> list[SourcedConversation]:
        candidates = self._find_candidates(items)
        self._restore_upload_indexes()
        extra_files = self._load_missing_files(self._find_incomplete(candidates))
        self.inputs = [*extra_files, *map(self._get_whole_file, self.files)]
        self._assign_transcript_keys()
        if extra_files or any(file.relation is Relation.PREFIX for file in self.files) or self._is_regrouped(items):
            items = self._parse_inputs(())
        if not self.join and (chain_starts := {start for item in items for start in self._find_chain_starts(item)}):
            items = self._parse_inputs(chain_starts)
        return items

    def _assign_transcript_keys(self) -> None:
        keys_by_source: defaultdict[str, dict[int, int]] = defaultdict(dict)
        for (source_key, index), transcripts in self.by_fragment.items():
            keys_by_source[source_key][index] = transcripts[0].key
        for file in self.inputs:
            file.transcript_keys = keys_by_source[self.source_keys[id(file)]]

    def _is_regrouped(self, items: list[SourcedConversation]) -> bool:
        """Whether parsing the upload alone has separated the files of a stored transcript."""
        return any(
            len(stored.origins) > 1 and not stored.fragments <= item.covered_fragments
            for item in items
            if item.fragments not in self.by_fragment_set
            for stored in self._find_overlapping(item)
        )

    def _find_incomplete(self, candidates: list[StoredOrigins]) -> list[StoredOrigins]:
        """Return the `candidates` that need files besides the upload's, and all transcripts that share those files.

        Parsed without its later files, such a transcript would look open to a continuation that is not its own.
        """
        incomplete = [stored.key for stored in candidates if stored.source_keys - self.uploaded_keys]
        keys = set(origins.load_connected_origins(incomplete))
        self._load_transcripts(keys)
        return [self.stored[key] for key in sorted(keys & self.rows.keys())]

    def _restore_upload_indexes(self) -> None:
        """A log that grows stays in the upload that it first came in."""
        live = (stored for stored in self.stored.values() if not stored.is_deleted)
        indexes = {origin.source_id: origin.upload_index for stored in live for origin in stored.origins}
        for file in self.files:
            if file.is_partial_match:
                file.file.upload_index = indexes.get(file.source.pk, file.file.upload_index)

    def _load_missing_files(self, candidates: list[StoredOrigins]) -> list[InputFile]:
        partial_keys = {file.source.pk for file in self.files if file.is_partial_match}
        distinct: dict[tuple[str, str, int], Origin] = {
            (origin.source_id, origin.name, origin.upload_index): origin
            for stored in candidates
            for origin in stored.origins
            if origin.source_id not in partial_keys
        }
        files = []
        for origin in distinct.values():
            with suppress(MissingBlobError):  # its transcript then matches nothing, and stays as it is
                files.append(InputFile(origin.name, read_source(origin.source), upload_index=origin.upload_index))
                self.source_keys[id(files[-1])] = origin.source_id
        return files

    def _get_whole_file(self, file: SourceFile) -> InputFile:
        if file.relation is not Relation.PREFIX:
            return file.file
        whole_file = InputFile(file.file.name, read_source(file.source), upload_index=file.file.upload_index)
        self.source_keys[id(whole_file)] = file.source.pk
        return whole_file

    def _parse_inputs(self, chain_starts: Container[tuple[int, int]]) -> list[SourcedConversation]:
        result = parse_files(self.inputs, join=self.join, max_bytes=UNLIMITED_BYTES, chain_starts=chain_starts)
        return [SourcedConversation(conversation, self.source_keys) for conversation in result.conversations]

    def _find_overlapping(self, item: SourcedConversation) -> list[StoredOrigins]:
        """Return the stored transcripts that share a fragment with `item`, in the order of its fragments."""
        fragments = [*item.ordered_fragments, *sorted(item.covered_fragments - item.fragments)]
        return list(dict.fromkeys(stored for key in fragments for stored in self.by_fragment.get(key, ())))

    def _find_chain_starts(self, item: SourcedConversation) -> list[tuple[int, int]]:
        """Cut `item` where it would merge stored transcripts, revive one, or extend a shared one from elsewhere."""
        if item.fragments in self.by_fragment_set:
            return []
        overlapping = (stored for stored in self._find_overlapping(item) if not self._is_restorable(stored))
        parts = [stored for stored in overlapping if stored.fragments <= item.fragments]
        starts = {stored.first_fragment for stored in parts[1:]}
        for stored in parts:
            if stored.key in self.rows and self.rows[stored.key].is_shared:
                following = item.ordered_fragments[item.ordered_fragments.index(stored.first_fragment) :]
                starts.update([fragment for fragment in following if fragment[0] not in stored.source_keys][:1])
        pairs = zip(item.ordered_fragments, item.file_fragments, strict=True)
        return [file_fragment for fragment, file_fragment in pairs if fragment in starts]

    def _match_contained(self, item: SourcedConversation) -> Decision | None:
        """Match `item` to a stored transcript that it equals or extends."""
        exact = self.by_fragment_set.get(item.fragments)
        candidates = [exact] if exact else self._find_overlapping(item)
        if not (stored := next((stored for stored in candidates if self._can_replace(stored, item)), None)):
            return None
        row = self.rows[stored.key]
        has_grown = not self.grown_keys.isdisjoint(item.source_keys)
        if exact and not (has_grown and compute_fingerprint(item.transcript) != row.fingerprint):
            return Decision(Action.KEEP, item, row)
        self.updated_keys.add(stored.key)
        return Decision(Action.UPDATE, item, row)

    def _can_replace(self, stored: StoredOrigins, item: SourcedConversation) -> bool:
        if stored.key not in self.rows or stored.key in self.updated_keys:
            return False
        if self.rows[stored.key].is_shared and not _has_same_files(stored, item):
            return False
        # New lines can show that a log's records belong to several conversations. The first keeps the transcript.
        is_regrouped = stored.source_keys <= self.grown_keys and stored.first_fragment in item.fragments
        return is_regrouped or stored.fragments <= item.covered_fragments

    def _match_remaining(
        self, item: SourcedConversation, created: dict[frozenset[FragmentKey], Transcript]
    ) -> Decision | None:
        overlapping = self._find_overlapping(item)
        for stored in overlapping:
            if stored.key in self.rows and stored.key not in self.updated_keys and item.fragments <= stored.fragments:
                return Decision(Action.KEEP, item, self.rows[stored.key])
        deleted = self._find_deleted(item, overlapping)
        if not all(map(self._is_restorable, deleted)):
            self.deleted_count += 1
            return None
        self.restored_keys.update(stored.key for stored in deleted)
        if item.fragments in created:
            return Decision(Action.KEEP, item, created[item.fragments])
        return Decision(Action.CREATE, item, created.setdefault(item.fragments, Transcript(owner=self.owner)))

    def _find_deleted(self, item: SourcedConversation, overlapping: list[StoredOrigins]) -> list[StoredOrigins]:
        """Return the deleted transcripts that `item` repeats or continues."""
        related = [old for old in overlapping if old.fragments <= item.fragments or item.fragments <= old.fragments]
        related += self._get_matches([origins.compute_opening_key(item.transcript) or ""])
        if appended_keys := {file.source.key for file in self.files} - {""}:  # the source's earlier bytes are erased
            matches = self._get_matches(item.conversation.lookup_keys)
            related += [old for old in matches if old.origins[0].source.key in appended_keys]
        return [stored for stored in related if stored.is_deleted]

    def _get_matches(self, digests: list[str]) -> list[StoredOrigins]:
        return [self.stored[key] for digest in digests for key in self.matches.get(digest, ()) if key in self.stored]

    def _is_restorable(self, stored: StoredOrigins) -> bool:
        return stored.is_deleted and self.restore_deleted and self.grown_keys.isdisjoint(stored.source_keys)


def _has_same_files(stored: StoredOrigins, item: SourcedConversation) -> bool:
    """Whether `item` comes from the sources of `stored`, or from rewritten files of the same names."""
    is_rewritten = stored.fragments.isdisjoint(item.fragments) and item.names == [old.name for old in stored.origins]
    return is_rewritten or stored.source_keys.issuperset(item.source_keys)
