"""Runs the real command in a subprocess, always on SQLite with a new data directory."""

import os
import re
import socket
import subprocess
import sys
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.team import build_conversation_json

TURNVIEW = [sys.executable, "-c", "from viewer.cli import main; main()"]
MANAGE = [sys.executable, Path(__file__).parents[2] / "manage.py"]


@pytest.fixture
def start_process(tmp_path):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("TURNVIEW_", "DJANGO_"))}

    def spawn_process(*command, **variables):
        environment = inherited | {"TURNVIEW_DATA_DIR": str(tmp_path / "data"), **variables}
        process = subprocess.Popen(
            command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        stack.enter_context(process)
        stack.callback(process.kill)
        return process

    with ExitStack() as stack:
        yield spawn_process


def start_server(start_process, *arguments):
    return start_process(*TURNVIEW, *arguments, "--port", "0", "--no-browser")


def read_server_url(process):
    return urlsplit(next(match[0] for line in process.stdout if (match := re.search(r"http://\S+", line))))


def send_request(url, method="GET", **headers):
    with closing(HTTPConnection(url.netloc)) as connection:
        connection.request(method, url.path, headers={name.replace("_", "-"): value for name, value in headers.items()})
        response = connection.getresponse()
        return response.status, response.read().decode()


def test_a_file_is_imported_and_served_until_sigterm(start_process, tmp_path):
    (tmp_path / "run").write_bytes(build_conversation_json("opened at once"))
    process = start_server(start_process, tmp_path / "run")
    url = read_server_url(process)
    assert "opened at once" in send_request(url)[1]
    assert send_request(url, X_Forwarded_For="203.0.113.9")[0] == 403
    assert send_request(url, "POST", Content_Length=str(2**40))[0] == 413
    process.terminate()
    assert process.wait() == 0 or os.name == "nt"


def test_servers_may_start_together_and_each_has_its_own_mode(start_process):
    processes = [start_server(start_process, "serve"), start_server(start_process, "serve", "--login")]
    assert [send_request(read_server_url(process))[0] for process in processes] == [200, 302]


def test_a_port_in_use_is_reported(start_process):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        process = start_process(*TURNVIEW, "--port", str(listener.getsockname()[1]))
        assert "is taken" in process.communicate()[0]


def test_the_deployment_checks_are_clean_behind_https(start_process):
    process = start_process(*MANAGE, "check", "--deploy", TURNVIEW_PUBLIC_URL="https://turnview.example.com")
    assert "identified no issues" in process.communicate()[0]


def test_the_wsgi_application_serves_a_migrated_library(start_process):
    assert start_process(*MANAGE, "migrate", "--verbosity=0").wait() == 0
    script = "from viewer.wsgi import application; from wsgiref.handlers import CGIHandler as H; H().run(application)"
    request = {"REQUEST_METHOD": "GET", "PATH_INFO": "/", "HTTP_HOST": "localhost", "REMOTE_ADDR": "127.0.0.1"}
    assert "Status: 200 OK" in start_process(sys.executable, "-c", script, **request).communicate()[0]


def test_the_server_stops_despite_a_stalled_download(start_process, tmp_path):
    (tmp_path / "run").write_bytes(build_conversation_json() + b" " * 2**25)
    process = start_server(start_process, tmp_path / "run")
    url = read_server_url(process)
    with closing(HTTPConnection(url.netloc)) as connection:
        connection.request("GET", f"/api/v1{url.path}export/original/")
        assert connection.getresponse().status == 200
        process.terminate()
        assert process.wait(30) == 0 or os.name == "nt"
