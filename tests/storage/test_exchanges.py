import json
from random import Random

import pytest

from tests.builders import build_transcript, build_user_message
from transcripts.content.exchanges import Exchange
from transcripts.exports.content import export_stored_content
from transcripts.models import Exchange as ExchangeRow
from transcripts.services.imports import store_copy
from transcripts.storage import loader
from transcripts.storage.blobs import BlobStore


def build_exchanges(count):
    """Requests that grow, lose their oldest message or reorder their keys, and some exchanges with no request."""
    random, messages, exchanges = Random(0), [], []
    for index in range(count):
        messages = [*messages[random.random() < 0.2 :], {"text": random.randbytes(1500).hex()}]
        fields = [("messages", messages), ("temperature", random.choice([1, 1.0, True])), ("name", "\0\udcb2")]
        request = dict(reversed(fields) if index % 50 == 49 else fields)
        exchanges.append(Exchange(request=request if index % 7 else None, response=f"data: {index}"))
    return exchanges


@pytest.fixture
def stored(store):
    exchanges, message = build_exchanges(90), build_user_message("hi")
    return store_copy(build_transcript(message, exchanges=exchanges), store(message)), exchanges


def encode_bodies(exchanges):
    return [json.dumps([exchange.request, exchange.response]) for exchange in exchanges]


def test_each_exchange_is_read_exactly_as_it_was_sent(stored):
    row, exchanges = stored
    assert ExchangeRow.objects.exclude(base_number=None).order_by().values("base_number").distinct().count() > 1
    assert encode_bodies(loader.load_exchange(row, index) for index in range(90)) == encode_bodies(exchanges)
    assert (loader.load_exchange(row, 90), loader.load_exchange(row, -1)) == (None, None)


def test_repeated_history_is_stored_once(stored):
    stored_length = sum(map(len, ExchangeRow.objects.values_list("request", flat=True)))
    assert stored_length < sum(map(len, encode_bodies(stored[1]))) / 10


def test_exchanges_survive_an_export_and_upload(stored, add):
    row, exchanges = stored
    exported = "".join(export_stored_content(row, BlobStore())).encode()
    assert encode_bodies(loader.load_transcript(add(exported)).exchanges) == encode_bodies(exchanges)
