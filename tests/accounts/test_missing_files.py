from io import BytesIO

from tests.team import create_session_client
from transcripts.models import BlobReference, Transcript
from transcripts.services.backups import write_backup
from transcripts.storage.blobs import BlobStore
from viewer.accounts import links


def test_a_missing_original_is_explained(transcript, ana):
    BlobStore().delete(transcript.origins.get().source.segments.get().digest)
    client = create_session_client(ana, raise_request_exception=False)
    response = client.get(f"/api/v1/transcripts/{transcript.public_id}/export/original/")
    assert (response.status_code, "Upload it again" in response.json()["detail"]) == (404, True)


def test_a_backup_names_the_original_of_a_copy_that_lacks_a_file(transcript):
    BlobReference.objects.create(transcript=links.create_link(transcript).shown, digest="0" * 64, size=1)
    assert write_backup(BytesIO(), [Transcript], "2.0.0") == [transcript.public_id]
