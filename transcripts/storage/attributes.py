"""Builds `Attribute` rows, which index a transcript's metadata and its `attribute_overrides`."""

from collections.abc import Iterator

from transcripts.content.attributes import AttributeChanges, convert_to_number, format_attribute
from transcripts.content.text import format_json
from transcripts.storage.bulk import Row


def iter_attribute_rows(attributes: AttributeChanges) -> Iterator[Row]:
    for key, value in attributes.items():
        if value is not None:
            text = format_attribute(value)
            yield {"key": key, "json": format_json(value), "text": text, "number": convert_to_number(key, text)}
