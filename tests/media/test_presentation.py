from base64 import urlsafe_b64decode

import pytest

from tests.media.samples import build_image, build_probed_media
from transcripts.media import presentation
from transcripts.media.presentation import get_download_reason, get_presentation

WEBM = b"\x1a\x45\xdf\xa3" + bytes(60)


@pytest.mark.parametrize(
    ("data", "kind", "declared", "expected"),
    [
        (build_image("TIFF"), "document", None, "image"),
        (b"<svg/>", "image", "image/svg+xml", "text"),
        (b"<h1>Hi</h1>", "document", "text/html", "text"),
        (b"a,b\n1,2", "document", "text/csv; charset=utf-8", "table"),
        (b"%PDF-1.4", "document", None, "pdf"),
        (WEBM, "audio", None, "audio"),
        (WEBM, "video", None, "video"),
        (b"U" * 800, "audio", "audio/alaw", "audio"),
    ],
    ids=range(8),
)
def test_displayable_media_has_no_download_reason(data, kind, declared, expected):
    media = build_probed_media(data, kind, declared)
    assert (get_presentation(media), get_download_reason(media)) == (expected, "")


@pytest.mark.parametrize(
    ("data", "kind", "declared", "reason"),
    [
        (b"", "image", "image/png", "no data"),
        (urlsafe_b64decode("BASE64_ENCODED_IMAGE"), "image", "image/png", "placeholder"),
        (urlsafe_b64decode("BASE64_ENCODED_AUDIO"), "audio", "audio/l16", "placeholder"),
        (b"not really a picture", "image", "image/png", "placeholder"),
        (build_image()[:12], "image", "image/png", "cut off"),
        (build_image(size=(20_000, 10_000), mode="1", color=0), "image", None, "100 megapixels"),
        (b"RIFF\0\0\0\0AVI LIST", "video", "video/mp4", "AVI"),
        (b"PK\x03\x04" + bytes(60), "document", None, "no preview"),
    ],
    ids=range(8),
)
def test_undisplayable_media_has_a_download_reason(data, kind, declared, reason):
    media = build_probed_media(data, kind, declared)
    assert get_presentation(media) == "download"
    assert reason in get_download_reason(media)


def test_heic_names_its_missing_extra(monkeypatch):
    monkeypatch.setattr(presentation, "find_spec", lambda name: None)
    assert "extra" in get_download_reason(build_probed_media(b"\0\0\0\x18ftypheic" + bytes(60)))
