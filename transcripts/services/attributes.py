"""Sets the attributes that users add to transcripts."""

from collections import defaultdict
from collections.abc import Iterable

from transcripts.content.attributes import (
    MAX_ATTRIBUTES,
    AttributeChanges,
    InvalidAttributeError,
    extract_attributes,
    validate_attributes,
)
from transcripts.content.text import format_json
from transcripts.models import Attribute, Transcript
from transcripts.storage import bulk
from transcripts.storage.attributes import iter_attribute_rows
from transcripts.storage.locking import acquire_write_lock


def set_attributes(transcripts: Iterable[Transcript], changes: AttributeChanges) -> None:
    """Set the keys in `changes` on all of `transcripts`, or raise `InvalidAttributeError` and set none.

    None removes a key, even one from the metadata. A transcript that was deleted in the meantime is skipped.
    """
    if not (changes := validate_attributes(dict(changes))):
        return
    with acquire_write_lock():
        for keys in bulk.iter_batches({row.pk for row in transcripts}):
            stored_keys = _update_overrides(keys, changes)
            Attribute.objects.filter(transcript__in=stored_keys, key__in=changes).delete()
            rows = list(iter_attribute_rows(changes))
            bulk.insert_rows(Attribute, ({"transcript_id": key, **row} for key in stored_keys for row in rows))


def _update_overrides(keys: Iterable[int], changes: AttributeChanges) -> list[int]:
    """Return the `keys` that still exist. Most transcripts have equal overrides, which take one statement."""
    columns = ["attribute_overrides", "header"] if None in changes.values() else ["attribute_overrides"]
    keys_by_overrides: defaultdict[str, list[int]] = defaultdict(list)
    for row in Transcript.objects.filter(pk__in=keys).only(*columns).iterator(chunk_size=500):
        keys_by_overrides[format_json(_merge_overrides(row, changes))].append(row.pk)
    for overrides, group in keys_by_overrides.items():
        Transcript.objects.filter(pk__in=group).update(attribute_overrides=overrides)
    return [key for group in keys_by_overrides.values() for key in group]


def _merge_overrides(row: Transcript, changes: AttributeChanges) -> AttributeChanges:
    overrides = {**row.parsed_overrides, **changes}
    if removed := {key for key, value in changes.items() if value is None}:
        # A removal is recorded only if a rebuild would otherwise restore the key.
        for key in removed.difference(extract_attributes(row.parsed_header.metadata)):
            del overrides[key]
    if len(overrides) > MAX_ATTRIBUTES:
        raise InvalidAttributeError(f"A transcript can have at most {MAX_ATTRIBUTES} attributes set on it.")
    return overrides
