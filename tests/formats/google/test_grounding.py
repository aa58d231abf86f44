import pytest

from tests.formats.google.builders import build_call, build_chunk, build_response, parse_transcript
from transcripts.content.types import Annotation

WEB = {"web": {"uri": "https://example.com/tides", "title": "Tides"}}


def build_grounding(*chunks, **segment):
    supports = [{"segment": segment, "groundingChunkIndices": [0]}]
    return {"groundingChunks": list(chunks or [WEB]), "groundingSupports": supports}


def get_cited_texts(transcript):
    texts = [block for block in transcript.blocks if block.kind == "text"]
    return [
        text.text.encode()[annotation.start : annotation.end].decode()
        for text in texts
        for annotation in text.annotations
    ]


def test_offsets_are_bytes_and_a_missing_start_is_zero():
    [text] = parse_transcript(build_response("Tromsø is cold", groundingMetadata=build_grounding(endIndex=7))).blocks
    assert text.annotations == [Annotation("url", 0, 7, {"url": "https://example.com/tides", "title": "Tides"})]


def test_offsets_count_within_the_named_part():
    parts = [{"text": "Plan", "thought": True}, "First", "", "Bodø next"]
    assert get_cited_texts(
        parse_transcript(build_response(*parts, groundingMetadata=build_grounding(partIndex=3, endIndex=5)))
    ) == ["Bodø"]


def test_offsets_in_a_stream_count_within_the_joined_text():
    last = build_response("dø is far", groundingMetadata=build_grounding(startIndex=5, endIndex=10, text="Bodø"))
    assert get_cited_texts(
        parse_transcript(
            build_chunk("Well.", groundingMetadata={}), build_chunk(build_call("map")), build_chunk("Bo"), last
        )
    ) == ["Bodø"]


def test_a_segment_with_wrong_offsets_is_found_by_its_text():
    metadata = build_grounding(startIndex=1, endIndex=3, text="cold")
    assert get_cited_texts(parse_transcript(build_response("Tromsø is cold", groundingMetadata=metadata))) == ["cold"]


@pytest.mark.parametrize(
    ("source", "kind", "fields"),
    [
        (
            {"maps": {"uri": "u", "title": "Pier", "placeId": "p"}},
            "place",
            {"url": "u", "name": "Pier", "placeId": "p"},
        ),
        (
            {"maps": {"placeAnswerSources": {"reviewSnippets": [{"googleMapsUri": "u"}]}}},
            "place",
            {"reviewSnippets": [{"url": "u"}]},
        ),
        ({"retrieved_context": {"title": "a.pdf", "page_number": 2}}, "file", {"fileName": "a.pdf", "pageNumber": 2}),
        ({"image": {"sourceUri": "u", "imageUri": "i"}}, "url", {"url": "u", "imageUrl": "i"}),
    ],
)
def test_each_kind_of_source_has_its_citation(source, kind, fields):
    [text] = parse_transcript(build_response("Pier", groundingMetadata=build_grounding(source, endIndex=4))).blocks
    assert text.annotations == [Annotation(kind, 0, 4, fields)]


def test_queries_and_uncited_sources_stay_visible_without_a_call():
    uncited = {"web": {"uri": "https://example.com/spare"}}
    search = {"webSearchQueries": ["tides"], "searchEntryPoint": {"renderedContent": "<style>"}}
    [message] = parse_transcript(
        build_response("High", groundingMetadata=build_grounding(WEB, uncited, endIndex=4) | search)
    ).messages
    assert [block.kind for block in message.blocks] == ["text"]
    assert message.extra == {"groundingMetadata": {"groundingChunks": [uncited], "webSearchQueries": ["tides"]}}


def test_url_statuses_from_the_first_chunk_are_kept_once():
    fetched = {
        "urlMetadata": [{"retrievedUrl": "https://example.com", "urlRetrievalStatus": "URL_RETRIEVAL_STATUS_PAYWALL"}]
    }
    transcript = parse_transcript(
        build_chunk("H", urlContextMetadata=fetched), build_chunk("i", urlContextMetadata=fetched), build_response("gh")
    )
    assert transcript.messages[0].extra == {"urlContextMetadata": fetched}


@pytest.mark.parametrize("key", ["citationSources", "citations"])
def test_recitations_are_citations_under_either_name(key):
    metadata = {key: [{"startIndex": 2, "endIndex": 6, "uri": "https://example.com"}]}
    assert get_cited_texts(parse_transcript(build_response("A poem", citationMetadata=metadata))) == ["poem"]
