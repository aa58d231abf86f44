import pytest
from django.template.loader import render_to_string
from django.utils import timezone

from transcripts.models import Transcript


@pytest.mark.parametrize(("status", "is_shown"), [("", True), ("completed", True), ("failed", False)])
def test_a_transcript_that_just_grew_is_live_unless_it_failed(status, is_shown):
    transcript = Transcript(status=status, revision=2, updated_at=timezone.now())
    assert (">live<" in render_to_string("live/badge.html", {"transcript": transcript})) == is_shown
