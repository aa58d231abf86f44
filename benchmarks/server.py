"""A real `turnview serve` on loopback with its own data directory, and timing helpers."""

import os
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter, sleep
from typing import Any

import httpx

TURNVIEW = Path(sys.executable).with_name("turnview")


def report_value(label: str, value: float, unit: str = "ms") -> None:
    print(f"  {label:58}{value:10,.1f} {unit}", flush=True)


@contextmanager
def measure_time(label: str) -> Iterator[None]:
    start_time = perf_counter()
    yield
    report_value(label, (perf_counter() - start_time) * 1000)


def measure_median(label: str, action: Callable[[int], object], runs: int = 9) -> None:
    """Call `action(run_index)` up to `runs` times, stopping after 10 s in total."""
    times: list[float] = []
    while len(times) < runs and sum(times) < 10:
        start_time = perf_counter()
        action(len(times))
        times.append(perf_counter() - start_time)
    report_value(label, median(times) * 1000)


class Server:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.environment = os.environ | {"TURNVIEW_DATA_DIR": str(directory / "data")}
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.http = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=600, trust_env=False)
        command = [str(TURNVIEW), "serve", "--no-browser", "--port", str(port)]
        devnull = subprocess.DEVNULL
        self.process = subprocess.Popen(command, env=self.environment, stdout=devnull, stderr=devnull)

    def wait_until_ready(self) -> None:
        while self.process.poll() is None:
            with suppress(httpx.TransportError):
                self.http.get("/").raise_for_status()
                return
            sleep(0.01)
        raise RuntimeError("The server did not start.")

    def upload_files(self, files: Sequence[bytes], **options: str) -> list[dict[str, Any]]:
        parts = [("file", (f"run-{number}.json", data)) for number, data in enumerate(files)]
        response = self.http.post("/api/v1/transcripts/", files=parts, params=options).raise_for_status()
        return list(response.json()["transcripts"])

    def download_url(self, url: str) -> int:
        with self.http.stream("GET", url) as response:
            return sum(map(len, response.raise_for_status().iter_raw()))

    def measure_get(self, label: str, url: str, runs: int = 9) -> None:
        measure_median(label, lambda run: self.download_url(url), runs)

    def measure_command(self, label: str, *arguments: str | Path) -> None:
        with measure_time(label):
            subprocess.run([TURNVIEW, *arguments], env=self.environment, capture_output=True, check=False)

    def report_memory(self, label: str, field: str = "VmHWM") -> None:
        """Report `field` of the process status: VmHWM (peak) or VmRSS (current). Linux only."""
        with suppress(FileNotFoundError):
            status = Path(f"/proc/{self.process.pid}/status").read_text()
            report_value(label, int(status.split(f"{field}:")[1].split()[0]) / 1000, "MB")


@contextmanager
def start_server() -> Iterator[Server]:
    with TemporaryDirectory() as directory:
        server = Server(Path(directory))
        try:
            server.wait_until_ready()
            sleep(2)  # nobody uploads in the first moment, which the server spends warming up
            yield server
        finally:
            server.process.terminate()
            server.process.wait()
