import json
import os

import pytest

from tests.services.libraries import load_library_texts
from transcripts.parsing.pipeline import InputFile
from transcripts.services.imports import import_files

pytestmark = pytest.mark.django_db


def test_a_rewritten_document_whose_name_is_not_utf8_updates_its_transcript():
    messages = [{"role": "user", "content": "Ferry?"}, {"role": "assistant", "content": "09:00"}]
    for message_count in (1, 2):
        file = InputFile(os.fsdecode(b"caf\xe9.json"), json.dumps(messages[:message_count]).encode())
        import_files([file], may_grow=True)
    assert load_library_texts() == [["Ferry?", "09:00"]]
