import json
from wsgiref.util import setup_testing_defaults

import pytest
from django.core.handlers.wsgi import WSGIHandler
from django.urls import resolve

from viewer.server.dispatch import RequestDispatcher, select_pool


@pytest.mark.parametrize(
    ("method", "path", "body_bytes", "expected"),
    [
        ("GET", "/api/v1/transcripts/", 0, "read"),
        ("POST", "/api/v1/transcripts/", 10, "upload"),
        ("POST", "/upload/", 10, "upload"),
        ("POST", "/login/", 10, "write"),
        ("POST", "/login/", 2**21, "upload"),
        ("GET", "/links/token/", 0, "write"),
        ("GET", "/api/v1/export/", 0, "export"),
    ],
)
def test_a_request_goes_to_the_pool_for_its_kind(method, path, body_bytes, expected):
    assert resolve(path)
    assert select_pool({"REQUEST_METHOD": method, "PATH_INFO": path, "CONTENT_LENGTH": str(body_bytes)}) == expected


def test_a_stopping_server_answers_503():
    dispatcher, environ, statuses = RequestDispatcher(WSGIHandler()), {}, []
    setup_testing_defaults(environ)
    dispatcher.close()
    body = b"".join(dispatcher(environ, lambda status, headers: statuses.append(status)))
    assert statuses == ["503 Service Unavailable"]
    assert "stopping" in json.loads(body)["detail"]
