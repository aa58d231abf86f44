"""A loopback model provider. A test queues handlers, and each request takes the next."""

import json
import threading
from collections import deque
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

API_KEY = "dummy-key-0123456789"
CHAT_REQUEST = {"model": "gpt-4o", "messages": [{"role": "user", "content": "Ferry?"}]}
CHAT_RESPONSE = {
    "id": "chat-1",
    "object": "chat.completion",
    "choices": [{"index": 0, "message": {"role": "assistant", "content": "09:00"}, "finish_reason": "stop"}],
}


class UpstreamHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(SimpleNamespace(path=self.path, headers=self.headers, body=body))
        (self.server.handlers.popleft() if self.server.handlers else respond_with(CHAT_RESPONSE))(self)

    do_GET = do_POST

    def send_headers(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def start_stream(self):
        self.send_headers(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})

    def send_chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def log_message(self, *arguments):
        pass


def respond_with(body, status=200, headers=None):
    data = body if isinstance(body, bytes) else json.dumps(body).encode()

    def handle_request(handler):
        handler.send_headers(
            status, {"Content-Type": "application/json", "Content-Length": len(data)} | (headers or {})
        )
        handler.wfile.write(data)

    return handle_request


def stream_events(*events):
    def handle_request(handler):
        handler.start_stream()
        for event in events:
            handler.send_chunk(encode_event(event))
        handler.send_chunk(b"")

    return handle_request


def encode_event(event):
    if isinstance(event, str):
        return f"data: {event}\n\n".encode()
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()


def build_chat_chunk(text, finish_reason=None):
    choice = {"index": 0, "delta": {"role": "assistant", "content": text}, "finish_reason": finish_reason}
    return {"id": "chat-2", "object": "chat.completion.chunk", "choices": [choice]}


@contextmanager
def start_upstream(ssl_context=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), UpstreamHandler) as server:
        if ssl_context:
            server.socket = ssl_context.wrap_socket(server.socket, server_side=True)
        server.socket.listen(256)
        server.requests, server.handlers = [], deque()
        server.url = f"http{'s' if ssl_context else ''}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
