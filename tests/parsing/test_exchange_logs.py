from unittest.mock import patch

from tests.client import to_jsonl
from tests.services.libraries import build_run
from transcripts.parsing.dispatch import RecordDispatcher
from transcripts.parsing.exchange_logs import ExchangeLogCache
from transcripts.parsing.pipeline import InputFile, parse_files


def parse_log(records, cache=None):
    return parse_files([InputFile("log.jsonl", to_jsonl(*records))], max_bytes=2**30, cache=cache)


def build_records():
    """Interleaved runs, with a retried failure, a logged credential and a request that is not a model call."""
    records = [record for step in zip(build_run("a", 7), build_run("b", 7), strict=True) for record in step]
    records.insert(
        4, {"request": records[4]["request"], "status_code": 429, "response": {"error": {"message": "Busy"}}}
    )
    records.insert(2, {"url": "https://host/v1/embeddings", "request": {"input": "text"}, "response": {"data": []}})
    records[0] |= {"url": "https://host/v1/chat/completions?api_key=secret"}
    return records


def test_an_append_parses_only_its_lines_and_gives_the_same_conversations():
    records, cache = build_records(), ExchangeLogCache()
    parse_log(records[:2], cache)
    for stop in range(3, len(records) + 1):
        original = RecordDispatcher.parse_envelope
        with patch.object(RecordDispatcher, "parse_envelope", autospec=True, side_effect=original) as parse_envelope:
            result = parse_log(records[:stop], cache)
        assert parse_envelope.call_count == 1
        assert result == parse_log(records[:stop])


def test_other_bytes_and_other_records_are_parsed_without_the_cache():
    records, cache = build_records(), ExchangeLogCache()
    parse_log(records, cache)
    for other in (records[::-1], [*records[::-1], {"note": "not an exchange"}], [*records, "text"]):
        assert parse_log(other, cache) == parse_log(other)
