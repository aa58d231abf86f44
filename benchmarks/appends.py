"""Times appends to growing logs, in this process and on a scratch library: python -m benchmarks.appends [BLOCKS...]."""

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter, process_time

import django

from benchmarks.workloads import WRITERS, build_conversation, build_vocabulary
from transcripts.content.types import Json
from transcripts.parsing.files import InputFile
lazy from transcripts.services import imports
lazy from transcripts.storage import loader
lazy from viewer.management.schema import migrate_database

APPEND_COUNT = 15


def measure_appends(label: str, lines: list[bytes]) -> None:
    """Store all but the last few `lines`, and then append those one at a time."""
    imports.append_to_source(label, "log.jsonl", b"".join(lines[:-APPEND_COUNT]))
    times = []
    for line in lines[-APPEND_COUNT:]:
        started, cpu_started = perf_counter(), process_time()
        imports.append_to_source(label, "log.jsonl", line)
        times.append((perf_counter() - started, process_time() - cpu_started))
    elapsed, cpu = map(median, zip(*times, strict=True))
    print(f"append to {label}: {elapsed:.3f} s ({cpu:.3f} s of CPU)")


def measure_stateless_log(data_directory: Path) -> None:
    data, size_before = b"".join(_iter_exchange_lines(1000, resends_history=True)), _get_size(data_directory)
    row = imports.import_files([InputFile("stateless.jsonl", data)]).transcripts[0].transcript
    print(f"stateless log of {len(data) / 1e6:.0f} MB: {(_get_size(data_directory) - size_before) / 1e6:.1f} MB stored")
    started = process_time()
    loader.load_exchange(row, row.exchange_count - 1)
    print(f"the last of its {row.exchange_count} exchanges: {process_time() - started:.3f} s of CPU")


def _iter_exchange_lines(count: int, resends_history: bool) -> Iterator[bytes]:
    random, vocabulary = Random(count), build_vocabulary()
    history: list[Json] = []
    for index in range(count):
        prompt, answer = (" ".join(random.choices(vocabulary, k=14)) for _ in range(2))
        history = [*(history if resends_history else []), {"role": "user", "content": prompt}]
        message = {"role": "assistant", "content": answer}
        response = {"id": f"{count}-{index}", "object": "chat.completion", "choices": [{"message": message}]}
        yield json.dumps({"request": {"model": "gpt-4o", "messages": history}, "response": response}).encode() + b"\n"
        history.append(message)


def _get_size(directory: Path) -> int:
    return sum(path.stat().st_size for path in directory.rglob("*") if path.is_file())


if __name__ == "__main__":
    with TemporaryDirectory() as scratch_directory:
        os.environ |= {"TURNVIEW_DATA_DIR": scratch_directory, "DJANGO_SETTINGS_MODULE": "viewer.settings"}
        os.environ["TURNVIEW_MAX_UPLOAD_MB"] = "1024"
        django.setup()
        migrate_database()
        measure_stateless_log(Path(scratch_directory))
        measure_appends("1,000 conversations", list(_iter_exchange_lines(1000 + APPEND_COUNT, resends_history=False)))
        measure_appends("300 stateless exchanges", list(_iter_exchange_lines(300 + APPEND_COUNT, resends_history=True)))
        for block_count in map(int, sys.argv[1:] or ["2000", "200000"]):
            log = WRITERS["claude-code"](build_conversation(block_count, block_count))
            # Logs of one session are compared with each other, which takes a whole import.
            log = log.replace(b'"sessionId": "s1"', b'"sessionId": "s%d"' % block_count)
            measure_appends(f"{block_count:,} blocks", (log.rstrip() + b"\n").splitlines(keepends=True))
