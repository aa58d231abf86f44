"""Runs that open alike tie for their second exchange. Later uploads must not decide such a tie differently."""

import json
from itertools import batched
from random import Random

import pytest

from tests.services.libraries import build_run, get_run_texts, load_library_texts
from transcripts.models import Exchange, Transcript
from transcripts.parsing.pipeline import InputFile
from transcripts.services.imports import import_files
from transcripts.services.rebuild import rebuild_transcripts

pytestmark = pytest.mark.django_db

OPENING = ["hi", "Hello"]


@pytest.mark.parametrize("seed", range(12))
def test_interleaved_runs_are_stored_once_in_any_batches_and_again_in_others(seed):
    random = Random(seed)
    runs = {name: build_run(name, 4, OPENING) for name in "abc"}
    order = random.sample(list("abc" * 4), 12)
    template = random.choice(["step-{}.json", "{}/step.json"])
    files = [(template.format(index), json.dumps(runs[name].pop(0)).encode()) for index, name in enumerate(order)]
    for batch_size in (random.randint(1, 4), 12, random.randint(2, 5)):
        for batch in batched(files, batch_size, strict=False):
            import_files([InputFile(*file) for file in batch])
        assert load_library_texts() == [get_run_texts(name, 4, OPENING) for name in "abc"], batch_size
        assert Exchange.objects.count() == 12
    Transcript.objects.update(version=0)
    rebuild_transcripts()
    assert load_library_texts() == [get_run_texts(name, 4, OPENING) for name in "abc"]
