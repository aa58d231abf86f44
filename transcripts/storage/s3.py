"""S3-compatible storage, for servers that share a library."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from io import SEEK_CUR, SEEK_END, SEEK_SET, BufferedReader, RawIOBase
from typing import Any

from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from django.core.files import File
from storages.backends.s3 import S3Storage


class BucketStorage(S3Storage):  # type: ignore[misc]
    """Unlike `S3Storage`, it downloads only from the seek offset, and raises `OSError` as the filesystem does."""

    max_concurrent_saves = 16

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.client_config: Config = self.client_config.merge(Config(max_pool_connections=32, connect_timeout=5))

    @cached_property
    def client(self) -> Any:
        return self.connection.meta.client  # thread-safe; `S3Storage` spends 0.1 s on a client for each thread

    def _open(self, name: str, mode: str = "rb") -> File[Any]:
        reader = _ObjectReader(self.client, self._get_object_location(name))
        file = File(BufferedReader(reader), name)
        file.size = reader.size
        return file

    def _save(self, name: str, content: File[Any]) -> str:
        parameters = self._get_write_parameters(name, content)  # `default_acl` and `object_parameters`
        with _translate_errors():
            self.client.put_object(Body=content.file, **self._get_object_location(name), **parameters)
        return name

    def exists(self, name: str) -> bool:
        with suppress(FileNotFoundError), _translate_errors():
            self.client.head_object(**self._get_object_location(name))
            return True
        return False

    def sync(self, directory: str) -> None:
        """An object is durable as soon as it is saved."""

    def delete(self, name: str) -> None:
        with _translate_errors():
            self.client.delete_object(**self._get_object_location(name))

    def listdir(self, name: str) -> Any:
        with _translate_errors():
            return super().listdir(name)

    def _get_object_location(self, name: str) -> dict[str, str]:
        return {"Bucket": self.bucket_name, "Key": self._normalize_name(name)}


class _ObjectReader(RawIOBase):
    """An S3 object as a file. Sequential reads share one request, and a seek starts another."""

    def __init__(self, client: Any, location: dict[str, str]) -> None:
        self.client, self.location, self.position = client, location, 0
        self.body: Any = None
        with _translate_errors():
            self.size: int = client.head_object(**location)["ContentLength"]

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = SEEK_SET) -> int:
        target = offset + {SEEK_SET: 0, SEEK_CUR: self.position, SEEK_END: self.size}[whence]
        if target != self.position:
            self._close_body()
            self.position = target
        return target

    def readinto(self, buffer: Any) -> int:
        data = self._read_bytes(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def readall(self) -> bytes:
        return self._read_bytes(None)

    def close(self) -> None:
        self._close_body()
        super().close()

    def _read_bytes(self, count: int | None) -> bytes:
        if self.position >= self.size:
            return b""
        with _translate_errors():
            if self.body is None:
                self.body = self.client.get_object(Range=f"bytes={self.position}-", **self.location)["Body"]
            data: bytes = self.body.read(count)
        self.position += len(data)
        return data

    def _close_body(self) -> None:
        if self.body is not None:
            self.body.close()
            self.body = None


@contextmanager
def _translate_errors() -> Iterator[None]:
    try:
        yield
    except (BotoCoreError, ClientError) as error:
        is_missing = isinstance(error, ClientError) and error.response["Error"].get("Code") in ("404", "NoSuchKey")
        raise (FileNotFoundError if is_missing else ConnectionError)(f"The bucket failed: {error}") from error
