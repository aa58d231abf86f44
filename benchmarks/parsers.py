"""The CPU time of each framework's parser, relative to that of the Interactions parser."""

from time import process_time

from benchmarks.framework_workloads import FRAMEWORK_WRITERS
from benchmarks.server import report_value
from benchmarks.workloads import WRITERS, build_conversation
from transcripts.parsing.pipeline import InputFile, parse_files


def compare_parse_times(block_count: int = 20_000) -> None:
    """Report each format's minimum CPU time in three runs."""
    run, baseline = build_conversation(block_count, seed=1), 0.0
    for name, write in ({"interactions": WRITERS["interactions"]} | FRAMEWORK_WRITERS).items():
        seconds = min(map(_measure_parse_seconds, [write(run)] * 3))
        baseline = baseline or seconds
        report_value(f"parse {block_count:,} blocks of {name}", seconds * 1000, f"ms, {seconds / baseline:.2f}x")


def _measure_parse_seconds(data: bytes) -> float:
    start_time = process_time()
    parse_files([InputFile("run", data)], strict=True, max_bytes=len(data))
    return process_time() - start_time
