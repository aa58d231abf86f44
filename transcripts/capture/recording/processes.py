"""Starts the proxy process and the recorded command."""

import json
import os
import secrets
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path
from types import FrameType

from transcripts.capture.recording.network import LOOPBACK_HOST, build_proxy_exemption
from transcripts.capture.recording.spool import Spool
from transcripts.capture.recording.upstreams import Upstream

_TERMINAL_SIGNALS = ("SIGINT", "SIGQUIT", "SIGBREAK")
_STOP_SIGNALS = (*_TERMINAL_SIGNALS, "SIGTERM", "SIGHUP")
_FORWARDED_SIGNALS = (*_STOP_SIGNALS, "SIGUSR1", "SIGUSR2")


@dataclass
class CommandResult:
    exit_status: int  # as a shell reports it
    is_stop_requested: bool  # this process was told to stop; Ctrl+C in the terminal is meant for the command alone


@dataclass
class ProxyHandle:
    base_urls: dict[str, str]  # by variable
    request_count: int | None = None  # set once the proxy has stopped, unless it crashed


@contextmanager
def start_proxy(upstreams: Sequence[Upstream], spool: Spool) -> Iterator[ProxyHandle]:
    """On exit, every call is in the log. The token goes through a pipe, since other users can read arguments."""
    token = secrets.token_hex(16)
    options = {"token": token, "directory": str(spool.directory), "upstreams": list(map(astuple, upstreams))}
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "transcripts.capture.recording.worker"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        # Ctrl+C must not stop the proxy: the command may handle it and continue.
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    ) as process:
        assert process.stdin is not None
        assert process.stdout is not None
        print(json.dumps(options), file=process.stdin, flush=True)
        if not (port := process.stdout.readline().strip()):
            raise ChildProcessError("The recording proxy did not start.")
        prefix = f"http://{LOOPBACK_HOST}:{port}/{token}/"
        handle = ProxyHandle({upstream.variable: prefix + upstream.route for upstream in upstreams})
        yield handle
        process.stdin.close()
        handle.request_count = int(output) if (output := process.stdout.read()) else None


def run_command(arguments: Sequence[str], environment: Mapping[str, str], proxy: ProxyHandle) -> CommandResult:
    """Run `arguments` on this process's terminal and descriptors."""
    variables = {**environment, **build_proxy_exemption(environment), **proxy.base_urls}
    with _SignalForwarder() as forwarder:
        process = subprocess.Popen(arguments, env=variables, close_fds=False)
        forwarder.attach_process(process)
        return_code = process.wait()
    return CommandResult(return_code if return_code >= 0 else 128 - return_code, forwarder.is_stop_requested)


class _SignalForwarder:
    """Forwards signals to a process, including those that arrive while it starts."""

    def __enter__(self) -> _SignalForwarder:
        self._process: subprocess.Popen[bytes] | None = None
        self._pending_signals: list[int] = []
        self.is_stop_requested = False
        numbers = [number for number in signal.Signals if number.name in _FORWARDED_SIGNALS]
        self._previous_handlers = {
            number: signal.signal(number, self._handle_signal)
            for number in numbers
            if signal.getsignal(number) != signal.SIG_IGN  # the command inherits this, as under nohup
        }
        return self

    def __exit__(self, *exception_info: object) -> None:
        for number, handler in self._previous_handlers.items():
            signal.signal(number, handler)

    def attach_process(self, process: subprocess.Popen[bytes]) -> None:
        self._process = process
        for number in self._pending_signals:
            self._send_signal(process, number)

    def _handle_signal(self, number: int, frame: FrameType | None) -> None:
        if self._process is None:
            self._pending_signals.append(number)
        elif signal.Signals(number).name not in _TERMINAL_SIGNALS or not _is_in_foreground():
            self._send_signal(self._process, number)

    def _send_signal(self, process: subprocess.Popen[bytes], number: int) -> None:
        self.is_stop_requested |= signal.Signals(number).name in _STOP_SIGNALS
        process.send_signal(number)


def _is_in_foreground() -> bool:
    """Whether the terminal sends Ctrl+C to this process group, and so to the command as well."""
    if sys.platform == "win32":
        return True
    try:
        with Path(os.ctermid()).open("rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
