import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from viewer.server import spooling

CHUNKS = [random.Random(size).randbytes(size) for size in range(0, 3000, 7)]


@pytest.fixture
def spool():
    with closing(spooling.ResponseSpool()) as spool:
        yield spool


@pytest.fixture
def start_writer(spool):
    def write_chunks():
        for chunk in CHUNKS:
            spool.write(chunk)

    def submit_writer():
        future = pool.submit(write_chunks)
        future.add_done_callback(spool.finish)
        return future

    with ThreadPoolExecutor(1) as pool:
        yield submit_writer


@pytest.fixture
def nearly_full_disk(monkeypatch):
    monkeypatch.setattr(spooling, "_RESERVED_DISK_BYTES", 2**80)


def test_the_writer_finishes_without_a_reader(spool, start_writer):
    start_writer().result(30)
    assert list(spool) == CHUNKS


def test_a_concurrent_reader_gets_the_chunks_in_order(spool, start_writer):
    start_writer()
    assert list(spool) == CHUNKS


def test_a_nearly_full_disk_is_not_used(spool, start_writer, nearly_full_disk):
    start_writer()
    assert (list(spool), spool.file.tell()) == (CHUNKS, 0)


def test_a_stalled_reader_times_out_on_a_nearly_full_disk(spool, start_writer, nearly_full_disk, monkeypatch):
    monkeypatch.setattr(spooling, "SEND_TIMEOUT_SECONDS", 0)
    start_writer().exception(30)
    with pytest.raises(TimeoutError, match="nearly full"):
        list(spool)


def test_a_disconnection_stops_the_writer(spool, start_writer, nearly_full_disk):
    writer = start_writer()
    spool.close()
    assert isinstance(writer.exception(30), ValueError)
