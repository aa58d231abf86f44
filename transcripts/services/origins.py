"""Records which fragments of which sources make up each transcript, and the keys that find it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef

from transcripts.content import types as content
from transcripts.content.text import extract_text, sanitize_text
from transcripts.formats.registry import get_format
from transcripts.models import IdentityKey, Origin
from transcripts.parsing.pipeline import Conversation
from transcripts.storage import bulk
from transcripts.storage.rows import compute_digest

type FragmentKey = tuple[str, int]  # the source's primary key, and the fragment's index in it


class SourcedConversation:
    """A conversation whose fragments are named by source. `source_keys` maps the `id` of each file to its source."""

    def __init__(self, conversation: Conversation, source_keys: Mapping[int, str]) -> None:
        self.conversation, self.transcript = conversation, conversation.transcript
        self.source_keys = [source_keys[id(file)] for file in conversation.files]
        self.ordered_fragments = [(self.source_keys[file], index) for file, index in conversation.fragment_indexes]
        self.fragments = frozenset(self.ordered_fragments)
        superseded = {(source_keys[id(file)], index) for file, index in conversation.superseded}
        self.covered_fragments = self.fragments | superseded
        self.names = [sanitize_text(file.name) for file in conversation.files]

    @property
    def file_fragments(self) -> list[tuple[int, int]]:
        """The fragments as `parse_files` takes them in `chain_starts`."""
        return [(id(self.conversation.files[file]), index) for file, index in self.conversation.fragment_indexes]

    def build_origins(self, transcript_key: int, is_deleted: bool) -> list[Origin]:
        origins = [
            Origin(
                transcript_id=transcript_key,
                source_id=source_key,
                name="" if is_deleted else name,
                upload_index=file.upload_index,
                fragments=[],
                is_deleted=is_deleted,
            )
            for file, name, source_key in zip(self.conversation.files, self.names, self.source_keys, strict=True)
        ]
        for file_index, fragment_index in self.conversation.fragment_indexes:
            origins[file_index].fragments.append(fragment_index)
        return origins


@dataclass(eq=False)
class StoredOrigins:
    """The origins of one transcript, which may be deleted."""

    key: int
    origins: list[Origin] = field(default_factory=list)
    fragments: set[FragmentKey] = field(default_factory=set)

    @property
    def is_deleted(self) -> bool:
        return self.origins[0].is_deleted

    @property
    def first_fragment(self) -> FragmentKey:
        return self.origins[0].source_id, self.origins[0].fragments[0]

    @property
    def source_keys(self) -> set[str]:
        return {origin.source_id for origin in self.origins}


def load_origins(transcript_keys: Iterable[int]) -> dict[int, StoredOrigins]:
    loaded: dict[int, StoredOrigins] = {}
    for origin in bulk.filter_in_batches(Origin.objects.all(), "transcript", transcript_keys):
        stored = loaded.setdefault(origin.transcript_id, StoredOrigins(origin.transcript_id))
        stored.origins.append(origin)
        stored.fragments.update((origin.source_id, index) for index in origin.fragments)
    return loaded


def load_connected_origins(transcript_keys: Iterable[int]) -> dict[int, StoredOrigins]:
    """Return the origins of the transcripts, and of all that are connected to them through sources, deleted or not."""
    group = added = load_origins(transcript_keys)
    while source_keys := {key for stored in added.values() if not stored.is_deleted for key in stored.source_keys}:
        added = load_origins(find_transcript_keys(source_keys) - group.keys())
        group = group | added
    return group


def find_transcript_keys(source_keys: Iterable[str]) -> set[int]:
    """Return the keys of the transcripts, deleted or not, that have a fragment in one of the sources."""
    return set(bulk.filter_in_batches(Origin.objects.values_list("transcript", flat=True), "source", source_keys))


def find_by_identity(digests: Iterable[str], owner: User | None) -> dict[str, list[int]]:
    """Return the keys of the transcripts of `owner` that have each digest, oldest first. `join` excludes one."""
    owned = Origin.objects.filter(transcript=OuterRef("transcript"), source__owner=owner, source__is_joined=False)
    rows = IdentityKey.objects.filter(Exists(owned)).values_list("digest", "transcript")
    matches = defaultdict(list)
    for digest, key in sorted(bulk.filter_in_batches(rows, "digest", digests)):
        matches[digest].append(key)
    return dict(matches)


def compute_opening_key(transcript: content.Transcript) -> str | None:
    """Return a hash that recognizes a session's log however it is renamed or rewritten, or None if it is not one."""
    first = next((message for message in transcript.messages if message.blocks), None)
    if not (first and transcript.ids and get_format(transcript.format).is_log):
        return None
    return compute_digest(transcript.ids[0], first.time and first.time.isoformat(), extract_text(first.blocks[0]))


def store_origins(batch: Sequence[tuple[int, SourcedConversation]], *, is_deleted: bool = False) -> None:
    """Store the origins and identity keys of each transcript key in `batch`. The caller holds the write lock."""
    bulk.insert_objects(Origin, [origin for key, item in batch for origin in item.build_origins(key, is_deleted)])
    identity_rows = (
        {"transcript_id": key, "digest": digest}
        for key, item in batch
        for digest in {*item.conversation.identity_keys, compute_opening_key(item.transcript)} - {None}
    )
    bulk.insert_rows(IdentityKey, identity_rows)


def delete_origins(transcript_keys: Iterable[int]) -> set[str]:
    """Delete the origins and identity keys of the transcripts, and return the keys of their sources."""
    source_keys: set[str] = set()
    for keys in bulk.iter_batches(transcript_keys):
        origins = Origin.objects.filter(transcript__in=keys)
        source_keys.update(origins.values_list("source", flat=True))
        origins.delete()
        IdentityKey.objects.filter(transcript__in=keys).delete()
    return source_keys
