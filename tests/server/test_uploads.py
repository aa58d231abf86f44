import tracemalloc
from contextlib import closing

from django.core.files.uploadedfile import SimpleUploadedFile

from viewer.http.uploads import get_uploaded_files


def test_a_file_over_the_limit_is_marked_and_never_held_in_memory(rf, settings):
    settings.MAX_UPLOAD_BYTES = limit = 2**24
    contents = [b"before", bytes(limit + 1), b"", b"after"]
    with closing(rf.post("/", {"file": [SimpleUploadedFile("run.json", data) for data in contents]})) as request:
        tracemalloc.start()
        files = get_uploaded_files(request)
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert [file.data for file in files] == [b"before", b"", b"", b"after"]
    assert [file.is_too_large for file in files] == [False, True, False, False]
    assert peak_bytes < limit


def test_a_file_at_the_limit_is_read_whole(rf, settings):
    settings.MAX_UPLOAD_BYTES = limit = 2**18
    with closing(rf.post("/", {"file": SimpleUploadedFile("run.json", b"x" * limit)})) as request:
        assert [file.data for file in get_uploaded_files(request)] == [b"x" * limit]
