from django.http import HttpRequest
from django.urls import reverse

from transcripts.content.serialization.serializer import serialize_block
from transcripts.content.types import Block, Json, JsonObject, Media
from transcripts.models import Transcript


def build_media_url(transcript: Transcript, position: int, media: Media, rendition: str) -> str:
    """Return the URL that serves `rendition` of `media`, or "" if `media` has no stored bytes."""
    return reverse("media", args=[transcript.public_id, position, media.blob.digest, rendition]) if media.blob else ""


def serialize_with_media_urls(request: HttpRequest, transcript: Transcript, position: int, block: Block) -> Json:
    """Return the union JSON of `block`, in which each stored media block has a `uri` on this server."""

    def serialize_media(media: Media) -> JsonObject:
        return {"uri": request.build_absolute_uri(build_media_url(transcript, position, media, "original"))}

    return serialize_block(block, serialize_media)
