import pytest

from tests.formats.traces import build_export, build_log_record
from transcripts.models import Transcript
from transcripts.services.traces import store_export

pytestmark = pytest.mark.django_db


def test_a_retried_export_of_log_records_without_a_trace_is_stored_once():
    for prompt in ("Ferry?", "Ferry?", "Train?"):
        record = build_log_record(1, "gen_ai.user.message", {"content": prompt}) | {"traceId": "", "spanId": ""}
        assert not store_export(build_export(record), None)
    assert sorted(Transcript.objects.values_list("title", flat=True)) == ["Ferry?", "Train?"]
