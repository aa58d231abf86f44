"""Detects MIME types from bytes, because declared types are often missing, misspelled or wrong."""

import codecs
import re

TEXT = "text/plain"
_SNIFF_BYTES = 4096

# The first match wins. The last few have short signatures that other bytes can start with by chance.
_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF.{4}WEBP",
    "image/bmp": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    "image/tiff": rb"II[*+]\0|MM\0[*+]",
    "image/jp2": rb"\0\0\0\x0cjP  \r\n\x87\n.{8}jp2 |\xff\x4f\xff\x51",
    "image/avif": rb"\0.{3}ftyp(?:.{4}){0,4}avi[fs]",
    "image/heic": rb"\0.{3}ftyp(?:hei[cmsx]|hev[cx]|m[is]f1)",
    "audio/wav": rb"RIFF.{4}WAVE",
    "audio/aiff": rb"FORM.{4}AIF[FC]",
    "audio/flac": rb"fLaC[\0\x80]",
    "audio/ogg": rb"OggS\0",
    "audio/mp4": rb"\0.{3}ftypM4[AB] ",
    "video/quicktime": rb"\0.{3}(?:ftypqt  |moov|wide)",
    "video/3gpp": rb"\0.{3}ftyp3g",
    "video/mp4": rb"\0.{3}ftyp",
    "video/webm": rb"\x1a\x45\xdf\xa3",
    "video/x-msvideo": rb"RIFF.{4}AVI ",
    "video/x-ms-wmv": rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11",
    "video/x-flv": rb"FLV\x01",
    "application/pdf": rb"\s{0,16}%PDF-\d",
    "application/zip": rb"PK\x03\x04",
    "video/mpeg": rb"\0\0\x01[\xba\xb3]",
    "audio/aac": rb"\xff[\xf0\xf1\xf8\xf9]",
    "audio/mpeg": rb"ID3[\x02-\x04]|\xff[\xe2\xe3\xf2\xf3\xfa\xfb][\x10-\xef]",
}
_TYPES = list(_SIGNATURES)
_SIGNATURE = re.compile(b"|".join(b"(%s)" % pattern for pattern in _SIGNATURES.values()), re.DOTALL)
_BINARY = re.compile(rb"[\x00-\x06\x0e-\x1a\x1c-\x1f]")


def sniff_mime_type(data: bytes) -> str:
    """Return the MIME type of `data`, or "" if unknown. SVG and HTML are `text/plain`, so that scripts never run."""
    if (match := _SIGNATURE.match(data)) and match.lastindex:
        return _TYPES[match.lastindex - 1]
    return TEXT if _is_text(data) else ""


def _is_text(data: bytes) -> bool:
    try:
        codecs.utf_8_decode(data[:_SNIFF_BYTES], "strict", len(data) <= _SNIFF_BYTES)
    except UnicodeDecodeError:
        return False
    return bool(data) and not _BINARY.search(data, 0, _SNIFF_BYTES)


def normalize_mime_type(declared: str | None) -> str:
    """Return the `declared` type in lower case, without its parameters."""
    return (declared or "").partition(";")[0].strip().lower()
