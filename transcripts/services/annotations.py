"""Edits the annotations that users add to transcripts: titles, tags and notes."""

from collections.abc import Iterable, Sequence

from django.db.models import QuerySet

from transcripts.analysis.comparison import align_blocks
from transcripts.content import types as content
from transcripts.content.attributes import drop_invalid_attributes
from transcripts.content.text import extract_text, sanitize_text
from transcripts.models import MAX_TAG_LENGTH, Note, Tag, Transcript
from transcripts.services.attributes import set_attributes
from transcripts.storage import loader
from transcripts.storage.bulk import filter_in_batches
from transcripts.storage.locking import acquire_write_lock


def rename_transcript(transcript: Transcript, title: str) -> None:
    transcript.set_title(title)
    # Only these columns: an import may be updating the others.
    Transcript.objects.filter(pk=transcript.pk).update(title=transcript.title, folded_title=transcript.folded_title)


def add_tags(transcripts: Iterable[Transcript], names: Sequence[str]) -> None:
    """A transcript that was deleted in the meantime is skipped."""
    if not names:
        return
    with acquire_write_lock():
        rows = filter_in_batches(Transcript.objects.only("pk"), "pk", [row.pk for row in transcripts])
        Tag.objects.bulk_create([tag for row in rows for tag in _build_tags(row, names)], ignore_conflicts=True)


def remove_tags(transcripts: QuerySet[Transcript], names: Sequence[str]) -> None:
    Tag.objects.filter(transcript__in=transcripts, name__in=[normalize_tag(name) for name in names]).delete()


def set_tags(transcript: Transcript, names: Sequence[str]) -> None:
    with acquire_write_lock():
        transcript.tags.all().delete()
        add_tags([transcript], names)


def restore_annotations(batch: Sequence[tuple[Transcript, content.Transcript]]) -> None:
    """Store the tags, notes and attributes that came in `content` exports."""
    Tag.objects.bulk_create(
        [tag for row, parsed in batch for tag in _build_tags(row, parsed.tags)], ignore_conflicts=True
    )
    Note.objects.bulk_create(
        Note(transcript=row, position=_validate_position(row, note.position), text=sanitize_text(note.text))
        for row, parsed in batch
        for note in parsed.notes
    )
    for row, parsed in batch:
        set_attributes([row], drop_invalid_attributes(parsed.attributes))


def locate_notes(transcript: Transcript, parts: Sequence[content.Transcript]) -> list[tuple[Note, int]]:
    """Return each note on a block, with its new position, and the index of the item of `parts` that has the block.

    Call this before `parts` replace the stored content. A note whose block is gone moves to the whole first part.
    """
    if not (notes := list(transcript.notes.exclude(position=None))):
        return []
    stored_blocks = list(loader.iter_blocks(transcript))
    locations: dict[int | None, tuple[bool, int, int | None]] = {}  # whether the text differs, the part, the position
    for index, blocks in enumerate(part.blocks for part in parts):
        for row in align_blocks(stored_blocks, blocks):
            if row.a is not None and row.b is not None:
                location = extract_text(stored_blocks[row.a]) != extract_text(blocks[row.b]), index, row.b
                locations[row.a] = min(location, locations.get(row.a, location))
    located = []
    for note in notes:
        _, index, note.position = locations.get(note.position, (True, 0, None))
        located.append((note, index))
    return located


def move_notes(located: Sequence[tuple[Note, int]], parts: Sequence[Transcript]) -> None:
    """Save the result of `locate_notes`. `parts` are the stored rows of its `parts`."""
    for note, index in located:
        note.transcript = parts[index]
    Note.objects.bulk_update([note for note, _ in located], ["transcript", "position"])


def copy_annotations(original: Transcript, parts: Sequence[Transcript]) -> None:
    """Give `parts`, which were split from `original`, its tags and attributes."""
    add_tags(parts, [tag.name for tag in original.tags.all()])
    set_attributes(parts, original.parsed_overrides)


def normalize_tag(name: str) -> str:
    return " ".join(sanitize_text(name).split())[:MAX_TAG_LENGTH].rstrip()


def _build_tags(transcript: Transcript, names: Sequence[str]) -> list[Tag]:
    return [Tag(transcript=transcript, name=name) for name in map(normalize_tag, names) if name]


def _validate_position(transcript: Transcript, position: int | None) -> int | None:
    return position if position is not None and 0 <= position < transcript.block_count else None
