from io import BytesIO

import pytest
from django.core.files.base import ContentFile

pytest.importorskip("storages", reason="needs the s3 extra")
from botocore.exceptions import ClientError

from transcripts.storage.s3 import BucketStorage
from viewer.environment import get_storage_config

DATA = bytes(range(256)) * 400


class FakeS3Client:
    def __init__(self):
        self.objects, self.ranges, self.failure = {}, [], "404"

    def put_object(self, Bucket, Key, Body, **parameters):
        self.objects[Key], self.parameters = Body.read(), parameters

    def head_object(self, Bucket, Key):
        if Key not in self.objects:
            raise ClientError({"Error": {"Code": self.failure}}, "HeadObject")
        return {"ContentLength": len(self.objects[Key])}

    def get_object(self, Bucket, Key, Range):
        self.ranges.append(Range)
        return {"Body": BytesIO(self.objects[Key][int(Range.strip("bytes=-")) :])}


@pytest.fixture
def storage():
    storage = BucketStorage(bucket_name="library", location="prefix")
    storage.client = FakeS3Client()
    storage.save("directory/file", ContentFile(DATA))
    return storage


def test_a_file_is_read_in_one_request(storage):
    with storage.open("directory/file") as file:
        assert b"".join(file.chunks(10_000)) == DATA == storage.client.objects["prefix/directory/file"]
    assert storage.client.ranges == ["bytes=0-"]


def test_write_options_in_the_storage_url_are_sent(monkeypatch, tmp_path):
    query = 'default_acl=bucket-owner-full-control&use_ssl=false&object_parameters={"ServerSideEncryption":"AES256"}'
    monkeypatch.setenv("TURNVIEW_STORAGE_URL", f"s3://library?{query}")
    storage = BucketStorage(**get_storage_config(tmp_path)["OPTIONS"])
    storage.client = FakeS3Client()
    storage.save("file", ContentFile(DATA))
    assert storage.use_ssl is False
    assert storage.client.parameters == {
        "ACL": "bucket-owner-full-control",
        "ServerSideEncryption": "AES256",
        "ContentType": "application/octet-stream",
    }


def test_only_a_missing_object_does_not_exist(storage):
    assert (storage.exists("directory/file"), storage.exists("directory/other")) == (True, False)
    storage.client.failure = "500"
    with pytest.raises(ConnectionError):
        storage.exists("directory/other")


def test_seeking_downloads_only_from_the_offset(storage):
    with storage.open("directory/file") as file:
        file.seek(90_000)
        assert (file.size, file.read(10), file.read()) == (len(DATA), DATA[90_000:90_010], DATA[90_010:])
    assert storage.client.ranges == ["bytes=90000-"]


@pytest.mark.parametrize(("code", "error"), [("404", FileNotFoundError), ("500", ConnectionError)])
def test_client_errors_are_raised_as_os_errors(storage, code, error):
    storage.client.failure = code
    with pytest.raises(error):
        storage.open("directory/other")
