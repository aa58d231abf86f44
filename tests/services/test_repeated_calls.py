import pytest

from tests.services.libraries import upload_records
from transcripts.models import Transcript

pytestmark = pytest.mark.django_db


def build_exchange(**timing):
    message = {"role": "assistant", "content": "09:00"}
    return {
        "request": {"model": "gpt-4o", "messages": [{"role": "user", "content": "Ferry?"}]},
        "response": {"id": "chatcmpl-mock", "object": "chat.completion", "choices": [{"message": message}]},
        **timing,
    }


@pytest.mark.parametrize(
    ("timing", "expected_count"),
    [
        ({"started_at": "2027-01-05T10:00:03Z"}, 2),
        ({"started_at": "2027-01-05T10:00:03Z", "duration_ms": 3000}, 1),
        ({"started_at": "2027-01-05T11:00:00.400+01:00"}, 1),
        ({}, 1),
    ],
)
def test_equal_responses_with_one_id_are_copies_unless_their_times_differ(timing, expected_count):
    upload_records(build_exchange(started_at="2027-01-05T10:00:00Z"), name="first.jsonl")
    upload_records(build_exchange(**timing), name="second.jsonl")
    assert Transcript.objects.count() == expected_count
