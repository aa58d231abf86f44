"""Signals and output encodings, on the real command."""

import json
import os
import subprocess
import sys

import pytest

from tests.processes import Installation

# Signals itself once the archive has been written, but not yet renamed.
INTERRUPTED_COMMAND = """
import os, signal, sys
from viewer.cli import main
signal_number = signal.Signals[sys.argv.pop()]
signal.signal(signal_number, signal.default_int_handler if signal_number == signal.SIGINT else signal.SIG_DFL)
os.fsync = lambda descriptor: signal.raise_signal(signal_number)
main()
"""


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
@pytest.mark.parametrize(("signal_name", "status"), [("SIGINT", 130), ("SIGTERM", 143), ("SIGHUP", 129)])
def test_an_interrupted_backup_leaves_only_the_previous_one(tmp_path, tmp_path_factory, signal_name, status):
    (tmp_path / "all.zip").write_bytes(b"previous")
    installation = Installation(tmp_path_factory.mktemp("data"), (sys.executable, "-c", INTERRUPTED_COMMAND))
    with pytest.raises(subprocess.CalledProcessError) as raised:
        installation.run_command("backup", tmp_path / "all.zip", signal_name)
    assert raised.value.returncode == status
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"previous"]


def test_a_title_that_the_pipe_cannot_encode_is_escaped(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps([{"role": "user", "content": "Ferry to 東京"}]))
    installation = Installation(tmp_path / "data")
    installation.environment["PYTHONIOENCODING"] = "cp1252"
    assert r"Ferry to \u6771\u4eac" in installation.run_command("import", tmp_path / "run.json")
