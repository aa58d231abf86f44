import base64

import pytest

from transcripts.content.serialization.values import decode_base64, replace_non_finite

DATA = b"\x89PNG\xfb\xff\xfe\xff"


@pytest.mark.parametrize(
    "encoded",
    [
        base64.b64encode(DATA).decode(),
        base64.urlsafe_b64encode(DATA).decode().rstrip("="),
        base64.encodebytes(DATA).decode(),
        repr(DATA),
        repr(base64.b64encode(DATA)),
    ],
)
def test_every_encoding_of_bytes_decodes(encoded):
    assert decode_base64(encoded) == DATA


@pytest.mark.parametrize(
    "text",
    [
        "",
        "BASE64_ENCODED_IMAGE",
        "__IMAGE_DATA_TRUNCATED__",
        "SONG_BYTES",
        "REDACTED",
        "AAAA… (cut)",
        "AAAAA",
        "b'\\x'",
    ],
)
def test_a_placeholder_is_not_media(text):
    assert decode_base64(text) is None


def test_non_finite_numbers_become_strings():
    assert replace_non_finite({"a": [float("nan"), float("-inf"), 1.5]}) == {"a": ["NaN", "-Infinity", 1.5]}
