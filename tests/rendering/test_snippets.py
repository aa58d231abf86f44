"""Runs the copied code against a loopback server, which must receive the same JSON."""

import json
import os
import shutil
import subprocess
import sys
from http.server import BaseHTTPRequestHandler

import pytest

from tests.loopback import start_mock_server
from transcripts.content.exchanges import Exchange
from viewer.rendering.snippets import build_curl_command, build_python_script, resolve_endpoint

TEXT = "'\"''' $HOME $(echo x) `echo y` !! \\ \nJSON\n\t\0\x1b\x7f\u202e\ud800 é 船 🚢"
CHAT_BODY = {"model": "gpt-4o", "messages": [{"role": "user", "content": TEXT}], "stream": False, "stop": None}
GEMINI_BODY = {"contents": [{"role": "user", "parts": [{"text": "hi"}]}]}


class RecordingHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.received = self.path, self.headers["Authorization"], body
        self.send_response_only(200)
        self.end_headers()


@pytest.mark.parametrize(
    ("build_snippet", "program"), [(build_curl_command, "sh"), (build_python_script, sys.executable)]
)
def test_a_snippet_sends_the_same_body_with_the_key_from_the_environment(build_snippet, program):
    if program == "sh" and not shutil.which("curl"):
        pytest.skip("This test needs `curl` on the PATH.")
    with start_mock_server(RecordingHandler) as server:
        url = f"{server.url}/v1/$HOME'?key=masked&alt=sse"
        snippet = build_snippet(resolve_endpoint(Exchange(url=url, request=CHAT_BODY)), CHAT_BODY)
        environment = {"PATH": os.environ["PATH"], "API_KEY": "dummy"}
        subprocess.run([program], input=snippet.encode(), env=environment, check=True, capture_output=True, timeout=60)
    assert server.received == ("/v1/%24HOME%27?alt=sse", "Bearer dummy", CHAT_BODY)


@pytest.mark.parametrize(
    ("exchange", "expected_url", "expected_variable"),
    [
        (Exchange(request=CHAT_BODY), "https://api.openai.com/v1/chat/completions", "OPENAI_API_KEY"),
        (Exchange(request=CHAT_BODY, url="https://a:b@gateway.example/v1"), "https://gateway.example/v1", "API_KEY"),
        (Exchange(request=GEMINI_BODY, url="not a URL"), None, "API_KEY"),
        (
            Exchange(request=GEMINI_BODY, model="gemini-3-pro", response="data: {}"),
            "https://generativelanguage.googleapis.com/v1beta/models/gemini-3-pro:streamGenerateContent?alt=sse",
            "GEMINI_API_KEY",
        ),
    ],
)
def test_a_vendor_key_is_used_only_for_its_own_host(exchange, expected_url, expected_variable):
    endpoint = resolve_endpoint(exchange)
    assert (endpoint.url, endpoint.authorization.variable) == (expected_url, expected_variable)
