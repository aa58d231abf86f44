import struct
import wave
from io import BytesIO

import pytest
from PIL import Image

from tests.media.samples import build_image, build_probed_media
from transcripts.media.renditions import MediaDecodeError, convert_for_browser, needs_conversion, render_preview


def open_preview(data):
    return Image.open(BytesIO(render_preview(build_probed_media(data), data).data))


def open_converted_audio(data, declared, **fields):
    return wave.open(BytesIO(convert_for_browser(build_probed_media(data, "audio", declared, **fields), data).data))


def test_a_small_image_is_its_own_preview():
    data = build_image()
    assert render_preview(build_probed_media(data), data) == (data, "image/png")


def test_an_animation_keeps_its_frames():
    data = build_image("GIF", (1500, 10), save_all=True, append_images=[Image.new("RGB", (1500, 10), "red")])
    assert open_preview(data).n_frames == 2


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP"])
def test_a_preview_is_upright_and_bounded(format):
    assert open_preview(build_image(format, (2560, 100), orientation=6)).size == (50, 1280)


def test_a_preview_keeps_transparency():
    assert open_preview(build_image("TIFF", mode="RGBA", color=(1, 2, 3, 4))).getpixel((0, 0)) == (1, 2, 3, 4)


def test_sixteen_bit_grays_are_scaled_not_clipped():
    output = BytesIO()
    Image.frombytes("I;16", (2, 1), struct.pack("<2H", 13107, 65535)).save(output, "TIFF")
    assert open_preview(output.getvalue()).getpixel((0, 0)) == (51, 51, 51)


def test_a_pdf_shows_its_first_page():
    assert open_preview(build_image("PDF", (200, 100))).size == (1280, 640)


@pytest.mark.parametrize("data", [build_image(size=(900, 900))[:200], build_image("PDF")[:200], b"words"], ids=range(3))
def test_corrupt_data_raises_a_decode_error(data):
    with pytest.raises(MediaDecodeError, match="cannot be read"):
        render_preview(build_probed_media(data), data)


def test_a_tiff_is_converted_at_full_size():
    data = build_image("TIFF", (2000, 10), mode="CMYK")
    converted = Image.open(BytesIO(convert_for_browser(build_probed_media(data), data).data))
    assert needs_conversion(build_probed_media(data))
    assert (converted.format, converted.size) == ("PNG", (2000, 10))


@pytest.mark.parametrize(
    ("declared", "field", "rate"),
    [
        ("audio/L16;codec=pcm;rate=16000", 8000, 8000),
        ("audio/L16;codec=pcm;rate=16000", -1, 16000),
        ("audio/l16; rate=0", 10**30, 24000),
        ("audio/mulaw", None, 8000),
    ],
)
def test_the_rate_comes_from_the_field_then_the_type_then_the_default(declared, field, rate):
    assert open_converted_audio(bytes(101), declared, sample_rate=field).getframerate() == rate


def test_samples_that_start_like_an_mp3_are_still_samples():
    data = b"\xff\xfb\x90\x00" * 20
    assert open_converted_audio(data, "audio/l16").readframes(40) == data


@pytest.mark.parametrize(
    ("declared", "codes", "levels"),
    [("audio/mulaw", b"\xff\x80\x00", (0, 32124, -32124)), ("audio/alaw", b"\xd5\xaa\x2a", (8, 32256, -32256))],
)
def test_g711_is_expanded(declared, codes, levels):
    assert struct.unpack("<3h", open_converted_audio(codes, declared).readframes(3)) == levels


def test_a_real_wav_declared_as_raw_is_not_converted():
    wav = convert_for_browser(build_probed_media(bytes(100), "audio", "audio/l16"), bytes(100)).data
    assert not needs_conversion(build_probed_media(wav, "audio", "audio/l16"))
