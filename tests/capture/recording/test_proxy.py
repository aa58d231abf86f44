import gzip
import json
import os
import shutil
import socket
import ssl
import subprocess
import threading
from compression import zstd
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

from tests.capture.recording.upstream import (
    API_KEY,
    CHAT_REQUEST,
    CHAT_RESPONSE,
    build_chat_chunk,
    encode_event,
    respond_with,
    start_upstream,
)
from transcripts.storage.loader import load_exchange

FIRST_EVENT = encode_event(build_chat_chunk("09:"))


@pytest.fixture
def client():
    with httpx.Client(trust_env=False, timeout=30, limits=httpx.Limits(max_connections=None)) as client:
        yield client


def test_bytes_and_headers_pass_unchanged_and_credentials_are_not_logged(recorder, upstream, client):
    tools = [{"type": "mcp", "server_label": "boats", "authorization": "mcp-credential"}]
    body = json.dumps(CHAT_REQUEST | {"tools": tools, "user": "\ud800"}, indent=2).encode()
    compressed = gzip.compress(json.dumps(CHAT_RESPONSE).encode())
    upstream.handlers.append(respond_with(compressed, 201, {"Content-Encoding": "gzip", "X-Request-Id": "r1"}))
    headers = {"X-Custom": "a", "Content-Encoding": "zstd", "Accept-Encoding": "br, gzip"}
    with recorder.start_proxy() as url:
        response = client.post(f"{url}?key={API_KEY}&q=%2F+", content=zstd.compress(body), headers=headers)
    assert (response.status_code, response.headers["X-Request-Id"], response.json()) == (201, "r1", CHAT_RESPONSE)
    (request,) = upstream.requests
    assert (request.path, request.body) == (f"/v1/chat/completions?key={API_KEY}&q=%2F+", zstd.compress(body))
    assert [request.headers[name] for name in ("X-Custom", "Content-Type", "Accept-Encoding")] == ["a", None, "gzip"]
    (record,) = recorder.read_records()
    assert (record["request"]["messages"], record["response"]) == (CHAT_REQUEST["messages"], CHAT_RESPONSE)
    assert [secret for secret in (API_KEY, "mcp-credential") if secret in str(record)] == []


def test_truncated_stream_is_truncated_for_the_client(recorder, upstream, client, db):
    def truncate_stream(handler):
        handler.start_stream()
        handler.send_chunk(FIRST_EVENT)
        handler.close_connection = True

    upstream.handlers.append(truncate_stream)
    with recorder.start_proxy() as url, client.stream("POST", url, json=CHAT_REQUEST) as response:
        chunks = response.iter_raw()
        assert next(chunks) == FIRST_EVENT
        with pytest.raises(httpx.RemoteProtocolError):
            next(chunks)
    (record,) = recorder.read_records()
    assert record["response"] == FIRST_EVENT.decode()
    (row,) = recorder.import_transcripts()
    assert "upstream disconnected" in load_exchange(row, 0).error


@pytest.mark.parametrize(("data", "is_error"), [(FIRST_EVENT, True), (FIRST_EVENT + encode_event("[DONE]"), False)])
def test_client_disconnect_cancels_the_upstream_request(recorder, upstream, client, data, is_error):
    disconnected = threading.Event()

    def wait_for_disconnect(handler):
        handler.start_stream()
        handler.send_chunk(data)
        handler.rfile.read()
        disconnected.set()

    upstream.handlers.append(wait_for_disconnect)
    with recorder.start_proxy() as url:
        with client.stream("POST", url, json=CHAT_REQUEST) as response:
            assert next(response.iter_raw()) == data
        assert disconnected.wait(30)
    (record,) = recorder.read_records()
    assert ("client disconnected" in record.get("error", "")) == is_error
    assert record["first_token_ms"] <= record["duration_ms"]


def test_unreachable_upstream_is_recorded(recorder, client, monkeypatch, db):
    with socket.socket() as unused_socket:
        unused_socket.bind(("127.0.0.1", 0))
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{unused_socket.getsockname()[1]}/v1")
        with recorder.start_proxy() as url:
            response = client.post(url, json=CHAT_REQUEST)
    assert response.status_code == 502
    (row,) = recorder.import_transcripts()
    assert "127.0.0.1 failed" in load_exchange(row, 0).error


def test_concurrent_requests_do_not_wait_for_each_other(recorder, upstream, client):
    request_count = 110  # aiohttp's default limit is 100
    barrier = threading.Barrier(request_count, timeout=30)
    upstream.handlers.extend([lambda handler: (barrier.wait(), respond_with(CHAT_RESPONSE)(handler))] * request_count)
    with recorder.start_proxy() as url, ThreadPoolExecutor(request_count) as executor:
        bodies = [CHAT_REQUEST | {"seed": index} for index in range(request_count)]
        assert {response.status_code for response in executor.map(lambda x: client.post(url, json=x), bodies)} == {200}
    assert sorted(record["request"]["seed"] for record in recorder.read_records()) == list(range(request_count))


def test_requests_without_the_token_and_websockets_are_refused(recorder, upstream, client, capfd):
    with recorder.start_proxy() as url:
        for path in ("/v1/chat/completions", f"/{'0' * 32}/openai/chat/completions", "/é/openai/models", "/"):
            assert client.post(httpx.URL(url).join(path), json=CHAT_REQUEST).status_code == 403
        assert client.get(url, headers={"Connection": "Upgrade", "Upgrade": "websocket"}).status_code == 501
        with pytest.raises(httpx.TransportError):
            client.get(url.replace("http:", "https:"))
    assert upstream.requests == []
    assert capfd.readouterr().err.count("WebSocket connections cannot pass") == 2


def test_redirect_stays_in_the_proxy(recorder, upstream, client):
    upstream.handlers.append(respond_with({}, 307, {"Location": "/v1/eu/chat/completions"}))
    with recorder.start_proxy() as url:
        assert client.post(url, json=CHAT_REQUEST, follow_redirects=True).json() == CHAT_RESPONSE
    assert [record["url"] for record in recorder.read_records()] == [f"{upstream.url}/v1/eu/chat/completions"]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_full_disk_does_not_fail_the_request(recorder, client, capfd):
    recorder.spool.log_path.unlink()
    recorder.spool.log_path.symlink_to("/dev/full")
    with recorder.start_proxy() as url:
        assert client.post(url, json=CHAT_REQUEST).json() == CHAT_RESPONSE
    assert "forwarded but not recorded" in capfd.readouterr().err


def test_http_proxy_variable_applies_upstream(recorder, upstream, client, monkeypatch):
    with start_upstream() as forward_proxy:
        monkeypatch.setenv("HTTP_PROXY", forward_proxy.url.replace("//", "//name:password@"))
        with recorder.start_proxy() as url:
            assert client.post(url, json=CHAT_REQUEST).status_code == 200
    (request,) = forward_proxy.requests
    assert request.path == f"{upstream.url}/v1/chat/completions"
    assert request.headers["Proxy-Authorization"] == "Basic bmFtZTpwYXNzd29yZA=="


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
@pytest.mark.parametrize(("variable", "status"), [("SSL_CERT_FILE", 200), ("REQUESTS_CA_BUNDLE", 200), ("UNUSED", 502)])
def test_certificates_are_verified(recorder, client, monkeypatch, tmp_path, variable, status):
    options = "-x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out certificate.pem"
    names = "-subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(f"openssl req {options} {names}".split(), cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "certificate.pem", tmp_path / "key.pem")
    monkeypatch.setenv(variable, os.fspath(tmp_path / "certificate.pem"))
    with start_upstream(context) as secure_upstream:
        monkeypatch.setenv("OPENAI_BASE_URL", secure_upstream.url)
        with recorder.start_proxy() as url:
            assert client.post(url, json=CHAT_REQUEST).status_code == status
