"""Times Turnview on generated input, each scenario on a new library: python -m benchmarks [SCENARIO ...]."""

import subprocess
import sys
from argparse import ArgumentParser
from collections.abc import Callable
from functools import partial

from benchmarks import parsers, scenarios, triage
from benchmarks.server import Server, start_server

SERVER_SCENARIOS: dict[str, Callable[[Server], None]] = {
    "2k": partial(scenarios.measure_transcript, blocks=2_000),
    "20k": partial(scenarios.measure_transcript, blocks=20_000),
    "library": partial(scenarios.measure_library, transcripts=1_000),
    "200k": partial(scenarios.measure_transcript, blocks=200_000),
    "million": partial(scenarios.measure_library, transcripts=20_000),
    "triage": partial(triage.measure_triage, transcripts=1_000),
    "triage-million": partial(triage.measure_triage, transcripts=20_000),
    "formats": scenarios.measure_formats,
    "heavy": scenarios.measure_large_values,
    "load": scenarios.measure_load,
}
QUICK = ["2k", "20k", "library"]


def run_with_server(measure: Callable[[Server], None]) -> None:
    with start_server() as server:
        measure(server)


SCENARIOS: dict[str, Callable[[], object]] = {
    **{name: partial(run_with_server, measure) for name, measure in SERVER_SCENARIOS.items()},
    "parsers": parsers.compare_parse_times,
    # It sets up Django on its own data directory, which requires a separate process.
    "appends": partial(subprocess.run, [sys.executable, "-m", "benchmarks.appends"], check=True),
}

parser = ArgumentParser(prog="python -m benchmarks", description="With TURNVIEW_DATABASE_URL, use a scratch database.")
parser.add_argument("names", nargs="*", metavar="SCENARIO", help=f"{', '.join(SCENARIOS)}; default: {' '.join(QUICK)}")
for name in parser.parse_args().names or QUICK:
    if name not in SCENARIOS:
        parser.error(f"there is no scenario called {name}")
    print(name, flush=True)
    SCENARIOS[name]()
