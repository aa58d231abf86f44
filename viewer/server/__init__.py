"""The web server. Waitress's threads only wait and transfer bytes; Django runs in the pools of `dispatch`."""

import socket
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from waitress.server import BaseWSGIServer, MultiSocketServer, create_server

from viewer.server.dispatch import RequestDispatcher
from viewer.server.spooling import SEND_TIMEOUT_SECONDS

MIB = 2**20
_THREAD_COUNT = 256  # requests that may be queued, running or sending at once; an idle connection needs no thread
_THREAD_STACK_BYTES = MIB // 2


@contextmanager
def start_server(listener: socket.socket) -> Iterator[threading.Thread]:
    """Serve `listener` from the yielded thread. On exit, refuse queued requests and wait for the running ones."""
    tempfile.tempdir = str(settings.DATA_DIR)  # bodies are spooled there, as the system's directory may be in memory
    if sys.platform == "linux":
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, SEND_TIMEOUT_SECONDS * 1000)
    with closing(RequestDispatcher(WSGIHandler())) as dispatcher:
        default_stack_bytes = threading.stack_size(_THREAD_STACK_BYTES)
        server = _create_waitress_server(dispatcher, listener.dup())  # the thread polls its copy until the process ends
        threading.stack_size(default_stack_bytes)
        thread = threading.Thread(target=server.run, name="server", daemon=True)
        thread.start()
        yield thread


def _create_waitress_server(
    dispatcher: RequestDispatcher, listener: socket.socket
) -> BaseWSGIServer | MultiSocketServer:
    return create_server(
        dispatcher,
        sockets=[listener],
        ident="turnview",
        threads=_THREAD_COUNT,
        connection_limit=500,
        asyncore_use_poll=True,
        url_scheme=settings.PUBLIC_URL.scheme if settings.PUBLIC_URL else "http",
        clear_untrusted_proxy_headers=False,  # local mode needs these headers to reject proxied requests
        max_request_body_size=max(2 * settings.MAX_UPLOAD_BYTES, 1024 * MIB),  # one request may contain many files
        recv_bytes=MIB // 4,
        inbuf_overflow=2 * MIB,  # larger request bodies are spooled to disk
        outbuf_high_watermark=MIB,  # a streaming response blocks at this size until the client reads
        outbuf_overflow=32 * MIB,  # far above the high watermark, so pages need no temporary file
    )
