import gzip
import zipfile

import pytest

from tests.formats.uploads import (
    build_text_block,
    build_zip,
    encode_body,
    get_block_texts,
    get_file_error,
    parse_single_transcript,
    parse_upload,
)
from transcripts.parsing import archives

VALID_BODY = encode_body([build_text_block("hello")])


def test_gzip_is_detected_by_content_and_kept_as_uploaded():
    compressed = gzip.compress(VALID_BODY)
    (conversation,) = parse_upload({"a.json": compressed}).conversations
    assert (get_block_texts(conversation.transcript), conversation.files[0].data) == (["hello"], compressed)


def test_a_gzip_large_enough_to_be_measured_first_is_read_whole(monkeypatch):
    monkeypatch.setattr(archives, "_UNMEASURED_BYTES", 4)
    assert get_block_texts(parse_single_transcript(gzip.compress(VALID_BODY))) == ["hello"]


def test_members_are_named_under_their_archive_and_metadata_files_are_ignored():
    members = {"../logs/a.gz": gzip.compress(VALID_BODY), "__MACOSX/._a": b"\0\5", "logs/": b"", "README": "# Logs"}
    result = parse_upload({"all.zip": build_zip(members)})
    assert [file.name for file in result.conversations[0].files] == ["all.zip/logs/a.gz"]
    assert (result.skipped, result.errors) == (["all.zip/README"], [])


def test_a_malformed_member_does_not_affect_the_others():
    result = parse_upload({"all.zip": build_zip({"bad.json": VALID_BODY[:-4], "good.json": VALID_BODY})})
    assert ([error.file for error in result.errors], len(result.conversations)) == (["all.zip/bad.json"], 1)


def test_an_archive_with_no_transcript_is_rejected():
    assert "no transcript" in get_file_error(build_zip({"README": "# Logs"})).message


@pytest.mark.parametrize(
    "body",
    [b" " * 2001, gzip.compress(b" " * 2001), build_zip({"a": b" " * 1000, "b": b" " * 1001})],
    ids=["plain", "gzip", "zip"],
)
def test_the_size_limit_counts_unpacked_bytes(body):
    error = get_file_error(body, max_bytes=2000)
    assert error.too_large
    assert "TURNVIEW_MAX_UPLOAD_MB" in error.message


def test_gzipped_members_count_towards_their_archives_total():
    member = gzip.compress(VALID_BODY + b" " * 1200)
    result = parse_upload({"all.zip": build_zip({"a": member, "b": member})}, max_bytes=2000)
    assert [(error.file, error.too_large) for error in result.errors] == [("all.zip/b", True)]


def test_an_archive_of_too_many_files_is_rejected(monkeypatch):
    monkeypatch.setattr(archives, "MAX_MEMBERS", 2)
    assert "20,000 files" in get_file_error(build_zip(dict.fromkeys("abc", VALID_BODY))).message


@pytest.mark.parametrize("compressed", [gzip.compress(VALID_BODY), build_zip({"a": VALID_BODY})], ids=["gzip", "zip"])
def test_a_truncated_archive_is_reported_as_corrupt(compressed):
    assert "corrupt" in get_file_error(compressed[:-12]).message


def test_an_encrypted_archive_is_reported_as_encrypted():
    compressed = bytearray(build_zip({"a": VALID_BODY}))
    compressed[compressed.index(b"PK\1\2") + 8] |= 1
    assert "encrypted" in get_file_error(bytes(compressed)).message


def test_an_unbounded_compression_method_is_rejected():
    assert "Deflate" in get_file_error(build_zip({"a": VALID_BODY}, zipfile.ZIP_BZIP2)).message
