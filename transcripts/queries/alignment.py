"""Cached comparison of two stored transcripts."""

from dataclasses import dataclass
from functools import lru_cache

from transcripts.analysis.comparison import AlignmentRow, align_calls, align_messages
from transcripts.analysis.run_facts import FactDifference, compare_facts
from transcripts.models import Transcript
from transcripts.storage import loader


@dataclass(frozen=True)
class Comparison:
    rows: list[AlignmentRow]
    call_rows: list[AlignmentRow]
    facts: list[FactDifference]

    @property
    def is_same(self) -> bool:
        return not self.facts and all(row.op == "same" for row in self.rows)


def compare_transcripts(a: Transcript, b: Transcript) -> Comparison:
    return _compare_cached(a, b, (a.public_id, a.revision, b.public_id, b.revision))


@lru_cache(maxsize=4)
def _compare_cached(a: Transcript, b: Transcript, versions: object) -> Comparison:
    """Cached because a comparison is paginated. `versions` invalidates the entry when a transcript changes."""
    left, right = (loader.load_transcript(side, with_media=False, with_bodies=False) for side in (a, b))
    rows, call_rows = align_messages(left.messages, right.messages), align_calls(left.blocks, right.blocks)
    return Comparison(rows, call_rows, compare_facts(left, right))
