import pytest

from tests.media.samples import build_image, build_probed_media


@pytest.mark.parametrize("format", ["PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "AVIF"])
def test_the_bytes_decide_an_images_type_and_size(format):
    blob = build_probed_media(build_image(format), mime_type="image/heic").blob
    assert (blob.type, blob.width, blob.height) == (f"image/{format.lower()}", 40, 20)


@pytest.mark.parametrize("format", ["PNG", "JPEG", "WEBP", "TIFF", "AVIF"])
def test_the_size_is_as_displayed(format):
    blob = build_probed_media(build_image(format, orientation=6)).blob
    assert (blob.width, blob.height) == (20, 40)


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"<svg onload='alert(1)'/>", "text/plain"),
        (b"BMW,Audi\n1,2\nand a few more words", "text/plain"),
        (("a" + "日本" * 2000).encode() + b"a", "text/plain"),
        (b"%PDF-1.7\n", "application/pdf"),
        (b"\0\0\0\x18ftypmp42\0\0\0\0", "video/mp4"),
        (b"\xff\xff\xff\xff", ""),
        (b"", ""),
    ],
    ids=["svg", "starts like a bitmap", "long text", "pdf", "mp4", "silence", "empty"],
)
def test_non_image_types_are_detected(data, expected):
    assert build_probed_media(data).blob.type == expected
