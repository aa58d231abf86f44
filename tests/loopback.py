"""Runs mock HTTP servers on a free loopback port."""

from contextlib import contextmanager
from http.server import ThreadingHTTPServer
from threading import Thread


@contextmanager
def start_mock_server(handler_class):
    """Yield the running server, whose `url` has no trailing slash."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler_class) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
