"""Runs each kind of request in its own thread pool, so that a backlog of one kind delays no other.

A worker keeps one database connection and never waits for a client, so the pool sizes bound connections and memory.
"""

import gc
from collections.abc import Iterable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from threading import BoundedSemaphore, Event
from wsgiref.types import StartResponse, WSGIEnvironment

from django.core.handlers.wsgi import WSGIHandler
from django.http import HttpResponse

from viewer.middleware.security import SAFE_METHODS
from viewer.server.spooling import ResponseSpool

WORKER_COUNTS = {
    "health": 1,
    "read": 12,
    "export": 2,
    "write": 4,
    "upload": 1,  # the unpacked size is unknown beforehand, and the write lock serializes imports anyway
}
MAX_QUEUED_OTLP_REQUESTS = 16
_OTLP_PATHS = ("/v1/traces", "/v1/logs")
_UPLOAD_PATHS = ("/upload/", "/api/v1/transcripts/", *_OTLP_PATHS)
_RETRY_HEADERS = (("Content-Type", "application/json"), ("Retry-After", "2"))
_LARGE_BODY_BYTES = 2**20


class RequestDispatcher:
    """A WSGI application that runs `application` on a worker while the calling thread waits."""

    def __init__(self, application: WSGIHandler) -> None:
        self.application = application
        self.pools = {name: ThreadPoolExecutor(count, name) for name, count in WORKER_COUNTS.items()}
        self.stopping = Event()
        self.otlp_slots = BoundedSemaphore(MAX_QUEUED_OTLP_REQUESTS)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        try:
            if environ["PATH_INFO"] in _OTLP_PATHS:
                return self._dispatch_otlp_request(environ, start_response)
            return self._dispatch_request(environ, start_response)
        except CancelledError:
            start_response("503 Service Unavailable", list(_RETRY_HEADERS))
            return [b'{"detail": "The server is stopping. Try again."}']

    def close(self) -> None:
        self.stopping.set()
        for pool in self.pools.values():
            pool.shutdown()

    def _dispatch_otlp_request(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        """Exporters retry after a 429, so their backlog need not hold server threads."""
        if not self.otlp_slots.acquire(blocking=False):
            start_response("429 Too Many Requests", list(_RETRY_HEADERS))
            return [b'{"message": "Too many exports are waiting. Try again."}']
        try:
            return self._dispatch_request(environ, start_response)
        finally:
            self.otlp_slots.release()

    def _dispatch_request(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        self._raise_if_stopping()
        pool_name = select_pool(environ)
        pool = self.pools[pool_name]
        if pool_name == "export":
            spool = ResponseSpool()
            pool.submit(self._spool_response, environ, start_response, spool).add_done_callback(spool.finish)
            return spool
        future = pool.submit(self._get_response, environ, start_response)
        if _has_large_body(environ):
            future.add_done_callback(_collect_garbage)
        return future.result()

    def _get_response(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        self._raise_if_stopping()
        response = self.application(environ, start_response)
        if not isinstance(response, HttpResponse):
            return response  # a file, which is read without the database
        response.close()
        return [response.content]

    def _spool_response(self, environ: WSGIEnvironment, start_response: StartResponse, spool: ResponseSpool) -> None:
        self._raise_if_stopping()
        response = self.application(environ, start_response)
        try:
            for chunk in response:
                self._raise_if_stopping()
                spool.write(chunk)
        finally:
            response.close()

    def _raise_if_stopping(self) -> None:
        if self.stopping.is_set():
            raise CancelledError


def select_pool(environ: WSGIEnvironment) -> str:
    """Return the key in `WORKER_COUNTS` of the pool that runs the request."""
    path, is_write = environ["PATH_INFO"], environ["REQUEST_METHOD"] not in SAFE_METHODS
    if is_write:
        return "upload" if path in _UPLOAD_PATHS or _has_large_body(environ) else "write"
    if path.startswith("/links/"):  # opening a link saves the session
        return "write"
    if "/export/" in path:
        return "export"
    return "health" if path == "/health/" else "read"


def _has_large_body(environ: WSGIEnvironment) -> bool:
    return int(environ.get("CONTENT_LENGTH") or 0) > _LARGE_BODY_BYTES


def _collect_garbage(future: Future[Iterable[bytes]]) -> None:
    """Free the request's body, which is in a reference cycle, before the worker reads the next one."""
    gc.collect()
