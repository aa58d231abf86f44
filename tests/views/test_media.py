import io
import wave

import pytest
from PIL import Image

from tests.builders import build_model_message, build_result, build_tool_message
from tests.client import fetch_response, fetch_transcript_page
from tests.media.samples import build_image
from transcripts.content.types import Blob, Media, Text
from viewer.rendering.media_urls import build_media_url

PNG = build_image()


@pytest.fixture
def store_media(store):
    def store_media(data, rendition="original", kind="image", mime_type=None, **fields):
        media = Media(kind, mime_type, Blob.from_bytes(data), **fields)
        return build_media_url(store(build_model_message(media)), 0, media, rendition)

    return store_media


@pytest.mark.parametrize(
    ("byte_range", "start", "stop"),
    [("0-9", 0, 10), ("10-", 10, len(PNG)), ("-5", len(PNG) - 5, len(PNG)), ("5-99999", 5, len(PNG)), ("0-0", 0, 1)],
)
def test_a_range_is_served(client, store_media, byte_range, start, stop):
    response = client.get(store_media(PNG), headers={"Range": f"bytes={byte_range}"})
    assert (response.status_code, response.getvalue()) == (206, PNG[start:stop])
    assert response["Content-Range"] == f"bytes {start}-{stop - 1}/{len(PNG)}"
    assert response["Content-Length"] == str(stop - start)


@pytest.mark.parametrize("byte_range", [f"{len(PNG)}-", "-0", "9-2"])
def test_a_range_outside_the_file_is_416(client, store_media, byte_range):
    response = client.get(store_media(PNG), headers={"Range": f"bytes={byte_range}"})
    assert (response.status_code, response["Content-Range"]) == (416, f"bytes */{len(PNG)}")


@pytest.mark.parametrize("byte_range", ["bytes=-", "bytes=0-1,4-5", "lines=1-2", "bytes=" + "9" * 30 + "-"])
def test_any_other_range_gets_the_whole_file(client, store_media, byte_range):
    response = client.get(store_media(PNG), headers={"Range": byte_range})
    assert (response.status_code, response["Accept-Ranges"], response.getvalue()) == (200, "bytes", PNG)


@pytest.mark.parametrize("etag_format", ["{}", "W/{}", '"other", {}'])
def test_a_matching_etag_gets_a_304(client, store_media, etag_format):
    first = fetch_response(url := store_media(PNG))
    assert (first.getvalue(), first["Cache-Control"]) == (PNG, "private, no-cache")
    assert client.get(url, headers={"If-None-Match": etag_format.format(first["ETag"])}).status_code == 304


def test_the_content_type_is_detected_from_the_bytes(store_media):
    response = fetch_response(store_media(PNG, "playable", mime_type="text/html"))
    assert (response["Content-Type"], response["X-Content-Type-Options"]) == ("image/png", "nosniff")
    assert response["Content-Disposition"] == 'inline; filename="image-0.png"'


@pytest.mark.parametrize("rendition", ["original", "playable"])
@pytest.mark.parametrize(("kind", "mime_type"), [("document", "text/html"), ("image", "image/svg+xml")])
def test_uploaded_markup_is_a_sandboxed_download(store_media, rendition, kind, mime_type):
    markup = b'<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>'
    response = fetch_response(store_media(markup, rendition, kind, mime_type))
    assert response["Content-Type"].startswith("text/plain")
    assert response["Content-Disposition"].startswith("attachment")
    assert response["Content-Security-Policy"].startswith("sandbox")


def test_a_preview_is_smaller_and_identical_when_cached(store_media):
    url = store_media(build_image("TIFF", size=(2560, 40)), "preview")
    first, second = (
        (response["Content-Type"], response.getvalue()) for response in (fetch_response(url), fetch_response(url))
    )
    assert first == second
    assert Image.open(io.BytesIO(first[1])).size == (1280, 20)


@pytest.mark.parametrize(("mime_type", "frames"), [("audio/l16", 1600), ("audio/mulaw", 3200)])
def test_headerless_audio_plays_at_its_sample_rate(store_media, mime_type, frames):
    url = store_media(b"\x01\x82" * 1600, "playable", "audio", mime_type, sample_rate=16000)
    with wave.open(io.BytesIO(fetch_response(url).getvalue())) as audio:
        assert (audio.getframerate(), audio.getnframes()) == (16000, frames)


@pytest.mark.parametrize("fields", [{"sample_rate": 10**12}, {"channels": 70_000}, {"sample_rate": 0, "channels": -1}])
def test_audio_with_invalid_parameters_is_still_served(store_media, fields):
    assert (
        fetch_response(store_media(b"\x01\x82" * 99, "playable", "audio", "audio/l16", **fields)).getvalue()[:4]
        == b"RIFF"
    )


def test_a_preview_of_corrupt_bytes_is_a_422(client, store_media):
    assert client.get(store_media(PNG[:50], "preview")).status_code == 422


def test_media_is_served_only_through_a_block_that_contains_it(client, store_media):
    mine, other = store_media(PNG), store_media(build_image(color="red"))
    for url in (mine.split("media/")[0] + "media/" + other.split("media/")[1], mine.replace("original", "big")):
        assert client.get(url).status_code == 404


def test_an_image_in_a_result_is_loaded_from_a_url(store):
    page = fetch_transcript_page(
        store(
            build_tool_message(
                build_result("a", None, parts=[Text("Screenshot"), Media("image", blob=Blob.from_bytes(PNG))])
            )
        )
    )
    (image,) = page.find_all("img")
    assert (fetch_response(image["src"]).getvalue(), "base64" in page.html) == (PNG, False)


@pytest.mark.parametrize(("mime_type", "tag"), [("text/plain", "pre"), ("text/csv", "td")])
def test_a_text_document_is_shown_inline(store, mime_type, tag):
    page = fetch_transcript_page(
        store(build_model_message(Media("document", mime_type, Blob.from_bytes(b"town,rain\nBergen,plenty\n"))))
    )
    assert page.find_all(tag)
    assert "Bergen" in page.text


@pytest.mark.parametrize("byte_range", ["bytes=0-", "bytes=0-9999999"])
def test_a_playback_range_is_capped_and_a_download_range_is_not(client, store_media, byte_range):
    def fetch_length(rendition):
        url = store_media(bytes(3 * 2**20), rendition, "audio", "audio/l16")
        return len(client.get(url, headers={"Range": byte_range}).getvalue())

    assert (fetch_length("playable"), fetch_length("original")) == (2**21, 3 * 2**20)
