"""Converts headerless audio, which speech models send and browsers cannot play, to WAV."""

import re
import wave
from collections.abc import Callable
from io import BytesIO

from transcripts.content.types import Media
from transcripts.media.mime_types import normalize_mime_type

# Headerless samples can start with the short signature of an MP3, but not with one of these.
_CONTAINERS = frozenset({"audio/wav", "audio/aiff", "audio/flac", "audio/ogg", "audio/mp4", "video/mp4", "video/webm"})
_PCM_RATE = 24_000  # the sample rate of Gemini's speech output
_G711_RATE = 8_000
_MAX_RATE = 768_000
_MAX_CHANNELS = 32


def _decode_a_law(code: int) -> int:
    code ^= 0x55
    exponent, step = code >> 4 & 7, (code & 15) << 4
    magnitude = (step + 0x108) << (exponent - 1) if exponent else step + 8
    return magnitude if code & 0x80 else -magnitude


def _decode_mu_law(code: int) -> int:
    code ^= 0xFF
    magnitude = ((((code & 15) << 3) + 0x84) << (code >> 4 & 7)) - 0x84
    return -magnitude if code & 0x80 else magnitude


_LINEAR = frozenset({"audio/l16", "audio/pcm", "audio/pcm16"})
_COMPANDED = {
    **dict.fromkeys(["audio/alaw", "audio/x-alaw", "audio/pcma"], _decode_a_law),
    **dict.fromkeys(["audio/mulaw", "audio/x-mulaw", "audio/ulaw", "audio/pcmu"], _decode_mu_law),
}


def is_headerless(media: Media) -> bool:
    declared = normalize_mime_type(media.mime_type)
    return (declared in _LINEAR or declared in _COMPANDED) and not (media.blob and media.blob.type in _CONTAINERS)


def convert_to_wav(media: Media, data: bytes) -> bytes:
    """Convert `data` to WAV. L16 is read as little-endian, as Gemini sends it; the registered type is big-endian."""
    decode_sample = _COMPANDED.get(normalize_mime_type(media.mime_type))
    samples = _expand_samples(data, decode_sample) if decode_sample else data
    default_rate = _G711_RATE if decode_sample else _PCM_RATE
    rate = _get_audio_parameter(media, media.sample_rate, "rate", _MAX_RATE) or default_rate
    channels = _get_audio_parameter(media, media.channels, "channels", _MAX_CHANNELS) or 1
    output = BytesIO()
    with wave.open(output, "wb") as writer:
        writer.setparams((channels, 2, rate, 0, "NONE", ""))
        writer.writeframes(samples[: len(samples) - len(samples) % (2 * channels)])
    return output.getvalue()


def _get_audio_parameter(media: Media, field: int | None, parameter: str, limit: int) -> int | None:
    match = re.search(rf'[; ]{parameter}="?([0-9]{{1,9}})', media.mime_type or "", re.IGNORECASE)
    return next((value for value in (field, int(match[1]) if match else None) if value and 0 < value <= limit), None)


def _expand_samples(data: bytes, decode_sample: Callable[[int], int]) -> bytes:
    levels = [decode_sample(code) for code in range(256)]
    samples = bytearray(2 * len(data))
    samples[0::2] = data.translate(bytes(level & 255 for level in levels))
    samples[1::2] = data.translate(bytes(level >> 8 & 255 for level in levels))
    return bytes(samples)
