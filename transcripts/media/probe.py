"""Records media metadata at import, so that rendering a page never reads the bytes."""

from contextlib import suppress

from transcripts.content.types import Media
from transcripts.media.mime_types import sniff_mime_type
lazy from transcripts.media import images


def probe_media(media: Media) -> None:
    """Set the blob's `type` and, for an image with a readable header, its `width` and `height`."""
    blob = media.blob
    if blob is None or blob.data is None:
        return
    blob.type = sniff_mime_type(blob.data)
    if blob.type.startswith("image/"):
        # Decoders raise many exception types for corrupt data; the size then stays unset.
        with suppress(Exception):
            blob.width, blob.height = images.get_displayed_size(images.open_image(blob.data, blob.type))
