import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import httpx
import pytest

from tests.capture.recording.upstream import CHAT_REQUEST
from tests.processes import Installation

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")

SEND_REQUEST = f"""
import json, os, signal, sys, urllib.request
def send_request():
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    urllib.request.urlopen(url, json.dumps({CHAT_REQUEST!r}).encode()).read()
"""


@pytest.fixture(scope="module")
def data_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("library")


@pytest.fixture
def installation(data_directory, upstream):
    return Installation(data_directory)


@contextmanager
def start_recorder(installation, code, *options):
    command = [*installation.command, "record", *options, "--", sys.executable, "-u", "-c", SEND_REQUEST + code]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, env=installation.environment, text=True, start_new_session=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for_transcripts(api_url, **filters):
    deadline = time.monotonic() + 60
    while not (rows := httpx.get(f"{api_url}transcripts/", params=filters, trust_env=False).json()["results"]):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return rows


def test_command_keeps_its_environment_streams_and_status(installation):
    installation.environment |= {"DJANGO_SETTINGS_MODULE": "shop.settings", "TZ": "Asia/Tokyo"}
    code = "print(input(), os.environ['DJANGO_SETTINGS_MODULE'], os.environ['TZ']); sys.exit(3)"
    with start_recorder(installation, code, "--no-serve") as process:
        output, messages = process.communicate("typed\n")
    assert (output, process.returncode) == ("typed shop.settings Asia/Tokyo\n", 3)
    assert "Nothing was recorded" in messages


def test_missing_command_exits_with_127(installation, tmp_path):
    with pytest.raises(subprocess.CalledProcessError) as raised:
        installation.run_command("record", "--no-serve", "--", tmp_path / "missing")
    assert raised.value.returncode == 127


def test_signals_reach_the_command_and_the_proxy_survives_them(installation, tmp_path):
    code = """
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT]); print("ready")
signal.sigwait([signal.SIGINT]); send_request(); print("sent"); input()
"""
    with start_recorder(
        installation, code, "--port", "0", "--no-browser", "--output", tmp_path / "log.jsonl"
    ) as process:
        assert process.stdout.readline() == "ready\n"
        os.killpg(process.pid, signal.SIGINT)
        assert process.stdout.readline() == "sent\n"
        process.terminate()
        assert process.wait(60) == 128 + signal.SIGTERM
    assert json.loads((tmp_path / "log.jsonl").read_text())["request"] == CHAT_REQUEST


def test_terminal_interrupt_reaches_the_command_once(installation):
    code = """
import time
interrupts = []
signal.signal(signal.SIGINT, lambda *arguments: (interrupts.append(1), os.write(1, b"interrupted\\n")))
print("ready"); sys.stdin.readline(); time.sleep(0.2)
sys.exit(10 * sys.stdin.isatty() + len(interrupts))
"""
    controller, terminal = os.openpty()
    launcher = [sys.executable, "-c", "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"]
    command = [*launcher, *installation.command, "record", "--no-serve", "--", sys.executable, "-c"]
    with (
        subprocess.Popen([*command, SEND_REQUEST + code], env=installation.environment, stdin=terminal) as process,
        os.fdopen(controller, "r+b", buffering=0) as screen,
    ):
        os.close(terminal)
        for expected_output, keys in ((b"ready", b"\x03"), (b"interrupted", b"\n")):
            assert any(expected_output in line for line in screen)
            screen.write(keys)
        assert process.wait(60) == 11


def test_run_is_served_live_and_after_the_command_exits(installation):
    options = ["--port", "0", "--no-browser", "--tag", "live", "--attribute", "trial=3"]
    with start_recorder(installation, "send_request(); sys.exit(int(input()))", *options) as process:
        api_url = re.search(r"http://\S+", process.stderr.readline())[0] + "api/v1/"
        assert wait_for_transcripts(api_url, tag="live")[0]["attributes"]["trial"] == 3
        print(5, file=process.stdin, flush=True)
        assert any("exited with status 5" in line for line in process.stderr)
        assert wait_for_transcripts(api_url, tag="live")[0]["attributes"]["trial"] == 3
        process.terminate()
        assert process.wait(60) == 5


def test_answered_call_is_imported_after_a_kill(installation):
    code = "send_request(); os.killpg(0, signal.SIGKILL)"
    with start_recorder(installation, code, "--no-serve", "--tag", "killed") as process:
        process.communicate()
    assert process.returncode == -signal.SIGKILL
    with installation.start_server() as client:
        assert wait_for_transcripts(client.base_url, tag="killed")
