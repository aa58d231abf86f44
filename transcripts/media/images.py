"""Measures and re-encodes images. Import this module lazily, because it loads Pillow."""

from contextlib import suppress
from io import BytesIO

from PIL import ExifTags, Image, ImageOps

# Pillow's limit prevents even reading a huge image's size. `MAX_PIXELS` is checked before decoding instead.
Image.MAX_IMAGE_PIXELS = None

# Each type is restricted to one decoder, because some other Pillow decoders run external programs.
_DECODERS = {
    "image/png": "PNG",
    "image/jpeg": "JPEG",
    "image/gif": "GIF",
    "image/webp": "WEBP",
    "image/bmp": "BMP",
    "image/tiff": "TIFF",
    "image/jp2": "JPEG2000",
    "image/avif": "AVIF",
    "image/heic": "HEIF",
}
_TRANSPOSED_ORIENTATIONS = (5, 6, 7, 8)

with suppress(ImportError):
    from pillow_heif import register_heif_opener

    register_heif_opener()


def open_image(data: bytes, mime_type: str) -> Image.Image:
    """Open an image, reading only its header."""
    return Image.open(BytesIO(data), formats=[_DECODERS[mime_type]])


def get_orientation(image: Image.Image) -> int:
    """Return the EXIF orientation that Pillow has not already applied."""
    # Pillow rotates a TIFF on load, and searching a PNG for absent EXIF data would decode the whole image.
    if image.format == "TIFF" or (image.format == "PNG" and "exif" not in image.info):
        return 1
    return int(image.getexif().get(ExifTags.Base.Orientation) or 1)


def get_displayed_size(image: Image.Image) -> tuple[int, int]:
    return (image.height, image.width) if get_orientation(image) in _TRANSPOSED_ORIENTATIONS else image.size


def is_animation(image: Image.Image) -> bool:
    """Return whether `image` is animated. Multi-page TIFFs and multi-picture JPEGs are not."""
    return image.format in ("GIF", "PNG", "WEBP", "AVIF") and getattr(image, "is_animated", False)


def encode_image(image: Image.Image, *, max_dimension: int | None, lossy: bool) -> tuple[bytes, str]:
    """Return the upright image's bytes and MIME type: JPEG if `lossy` and the image is opaque, else PNG."""
    if max_dimension:
        image.draft(None, (max_dimension, max_dimension))
    if get_orientation(image) != 1:
        image = ImageOps.exif_transpose(image)
    profile = image.info.get("icc_profile") if image.mode in ("RGB", "RGBA", "P") else None
    image = _convert_to_8_bit(image)
    if max_dimension:
        image.thumbnail((max_dimension, max_dimension), Image.Resampling.LANCZOS)
    output = BytesIO()
    if lossy and image.mode == "RGB":
        image.save(output, "JPEG", quality=88, icc_profile=profile)
        return output.getvalue(), "image/jpeg"
    image.save(output, "PNG", compress_level=3, icc_profile=profile)
    return output.getvalue(), "image/png"


def _convert_to_8_bit(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        # A direct conversion would clip every value above 255 to white.
        image = image.convert("F")
        max_value = image.getextrema()[1]
        scale = 255 / max_value if isinstance(max_value, float) and max_value > 0 else 1
        image = image.point(lambda value: value * scale)
    return image.convert("RGBA" if image.has_transparency_data else "RGB")
