"""Runs `turnview` as separate processes, on a SQLite library of its own."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager

import httpx

CURRENT_COMMAND = (sys.executable, "-c", "from viewer.cli import main; main()")


class Installation:
    def __init__(self, data_directory, command=CURRENT_COMMAND):
        self.command = command
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("TURNVIEW_")}
        self.environment = inherited | {"TURNVIEW_DATA_DIR": str(data_directory)}

    def run_command(self, *arguments, input=None):
        """Return standard output. A failure raises `CalledProcessError`."""
        options = {"env": self.environment, "capture_output": True, "text": True, "timeout": 120}
        return subprocess.run([*self.command, *arguments], input=input, check=True, **options).stdout.strip()

    @contextmanager
    def start_server(self, token=None):
        """Yield a client for the REST API, which raises on an error status."""
        command = [*self.command, "serve", "--no-browser", "--port", "0"]
        with subprocess.Popen(command, env=self.environment, stdout=subprocess.PIPE, text=True) as process:
            try:
                with httpx.Client(
                    base_url=re.search(r"http://\S+", process.stdout.readline())[0] + "api/v1/",
                    headers={"Authorization": f"Bearer {token}"} if token else {},
                    event_hooks={"response": [httpx.Response.raise_for_status]},
                    timeout=60,
                    trust_env=False,
                ) as client:
                    yield client
            finally:
                process.terminate()
