import pytest

from benchmarks.framework_workloads import FRAMEWORK_WRITERS
from benchmarks.workloads import WRITERS, build_conversation
from transcripts.formats.registry import FORMATS
from transcripts.parsing.pipeline import InputFile, parse_files

RUN = build_conversation(120, seed=1)


def test_a_seed_gives_the_same_run_of_the_length_asked_for():
    assert build_conversation(120, seed=1) == RUN
    assert len(RUN.blocks) == 120


@pytest.mark.parametrize("name", [format.name for format in FORMATS])
def test_every_format_is_written_so_that_it_reads_back_whole(name):
    write = (WRITERS | FRAMEWORK_WRITERS)[name]
    [read] = parse_files([InputFile("run", write(RUN))], strict=True, max_bytes=2**20).conversations
    assert read.transcript.format == name
    assert [block.kind for block in read.transcript.blocks] == [block.kind for block in RUN.blocks]
