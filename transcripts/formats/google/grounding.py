"""Grounding and citation metadata, as annotations on the text that they support."""

from bisect import bisect_left
from collections import Counter
from itertools import accumulate

from transcripts.content.types import Annotation, Block, Json, JsonObject, Text
from transcripts.formats.common.fields import (
    as_count,
    as_list,
    as_object,
    as_objects,
    as_string,
    encode_utf8,
    get_field,
)
from transcripts.formats.google.keys import drop_empty_fields, normalize_fields

# A search scans the whole text and a citation copies its source, so without limits both are quadratic.
MAX_SEARCHES = 200
MAX_CITATIONS_PER_SOURCE = 250

_SOURCE_KINDS: dict[str, tuple[str, dict[str, str]]] = {
    "web": ("url", {"uri": "url"}),
    "image": ("url", {"sourceUri": "url", "imageUri": "imageUrl"}),
    "maps": ("place", {"uri": "url", "title": "name"}),
    "retrievedContext": ("file", {"uri": "documentUri", "title": "fileName", "text": "source"}),
}


class _CandidateText:
    """The texts of one candidate, addressed by offsets into their joined UTF-8."""

    def __init__(self, texts: list[Text], parts: Json) -> None:
        encoded = [encode_utf8(text.text) for text in texts]
        self._texts, self._joined = texts, b"".join(encoded)
        self._starts = [0, *accumulate(map(len, encoded[:-1]))]
        self._part_starts = dict(enumerate(accumulate(map(_get_text_byte_length, as_list(parts)), initial=0)))
        self._search_count = 0

    def locate_segment(self, segment: JsonObject) -> tuple[int, int]:
        """Return the byte range of `segment`. Its offsets are relative to one part or, in a stream, to all text."""
        start, end = as_count(segment.get("startIndex")) or 0, as_count(segment.get("endIndex")) or 0
        base_offset = self._part_starts.get(as_count(segment.get("partIndex")) or 0, 0)
        if quote := encode_utf8(as_string(segment.get("text")) or ""):
            for offset in (base_offset + start, start):
                if self._joined.startswith(quote, offset):
                    return offset, offset + len(quote)
            self._search_count += 1
            if self._search_count <= MAX_SEARCHES and (offset := self._find_quote(quote, start)) >= 0:
                return offset, offset + len(quote)
        return base_offset + start, base_offset + end

    def _find_quote(self, quote: bytes, start: int) -> int:
        offset = self._joined.find(quote, start)
        return offset if offset >= 0 else self._joined.find(quote)

    def add_citation(self, kind: str, fields: JsonObject, start: int, end: int | None) -> None:
        """Annotate the text block in which the range `start:end` ends."""
        index = max(bisect_left(self._starts, start + 1 if end is None else end) - 1, 0)
        base_offset = self._starts[index]
        span = max(start - base_offset, 0), None if end is None else end - base_offset
        self._texts[index].annotations.append(Annotation(kind, *span, fields))


def _get_text_byte_length(part: Json) -> int:
    return 0 if get_field(part, "thought") else len(encode_utf8(as_string(get_field(part, "text")) or ""))


def apply_grounding(blocks: list[Block], parts: Json, fields: JsonObject) -> None:
    """Move citations from a candidate's `fields` to its `blocks`. Those that cannot be attached stay in `fields`."""
    if "groundingMetadata" not in fields and "citationMetadata" not in fields:
        return
    grounding = normalize_fields(fields.pop("groundingMetadata", None))
    if grounding.get("webSearchQueries"):
        grounding.pop("searchEntryPoint", None)  # duplicates the queries as styled HTML
    if texts := [block for block in blocks if type(block) is Text]:
        candidate_text = _CandidateText(texts, parts)
        _add_support_citations(candidate_text, grounding)
        _add_recitation_citations(candidate_text, fields.pop("citationMetadata", None))
    if grounding := drop_empty_fields(grounding):
        fields["groundingMetadata"] = grounding


def _add_support_citations(candidate_text: _CandidateText, grounding: JsonObject) -> None:
    chunks = as_list(grounding.get("groundingChunks"))
    sources = [_parse_grounding_chunk(chunk) for chunk in chunks]
    citation_counts: Counter[int] = Counter()
    unattached_supports = []
    for support in as_objects(grounding.get("groundingSupports")):
        start, end = candidate_text.locate_segment(normalize_fields(support.get("segment")))
        indices = [as_count(index) for index in as_list(get_field(support, "groundingChunkIndices"))]
        usable_indices = [i for i in dict.fromkeys(indices) if i is not None and i < len(sources)]
        usable_indices = [i for i in usable_indices if citation_counts[i] < MAX_CITATIONS_PER_SOURCE]
        for index in usable_indices:
            candidate_text.add_citation(*sources[index], start, end)
        citation_counts.update(usable_indices)
        if len(usable_indices) < len(set(indices)):
            unattached_supports.append(support)
    grounding["groundingSupports"] = unattached_supports
    if not unattached_supports:  # otherwise removing chunks would invalidate their indices
        grounding["groundingChunks"] = [chunk for index, chunk in enumerate(chunks) if index not in citation_counts]


def _parse_grounding_chunk(chunk: Json) -> tuple[str, JsonObject]:
    members = normalize_fields(chunk)
    for member, (kind, key_renames) in _SOURCE_KINDS.items():
        if member in members:
            fields = {key_renames.get(key, key): value for key, value in normalize_fields(members[member]).items()}
            if reviews := as_objects(get_field(fields.get("placeAnswerSources"), "reviewSnippets")):
                del fields["placeAnswerSources"]
                fields["reviewSnippets"] = [_rename_url_key(review, "googleMapsUri") for review in reviews]
            return kind, fields
    return "source", members


def _rename_url_key(source: Json, key: str) -> JsonObject:
    return {"url" if name == key else name: value for name, value in normalize_fields(source).items()}


def _add_recitation_citations(candidate_text: _CandidateText, metadata: Json) -> None:
    for citation in as_objects(get_field(metadata, "citationSources") or as_object(metadata).get("citations")):
        fields = drop_empty_fields(_rename_url_key(citation, "uri"))
        start, end = as_count(fields.pop("startIndex", 0)) or 0, as_count(fields.pop("endIndex", None))
        candidate_text.add_citation("url" if "url" in fields else "source", fields, start, end)
