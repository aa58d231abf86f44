"""Builders of test images and media blocks."""

from io import BytesIO

from PIL import ExifTags, Image

from transcripts.content.types import Blob, Media
from transcripts.media.probe import probe_media


def build_image(format="PNG", size=(40, 20), mode="RGB", color="teal", orientation=None, **options):
    if orientation:
        options["exif"] = Image.Exif()
        options["exif"][ExifTags.Base.Orientation] = orientation
    output = BytesIO()
    Image.new(mode, size, color).save(output, format, **options)
    return output.getvalue()


def build_probed_media(data, kind="image", mime_type=None, **fields):
    media = Media(kind, mime_type, Blob.from_bytes(data), **fields)
    probe_media(media)
    return media
