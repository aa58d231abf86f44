"""A run's stored summary, with its sub-agents and the totals that include them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import QuerySet

from transcripts.models import Transcript
from transcripts.queries.relatives import find_relatives

MAX_SUBAGENTS = 100
_MAX_DEPTH = 8


@dataclass
class AgentTotals:
    transcripts: int
    exchanges: int
    calls: int
    failed_calls: int
    tokens: int
    cost: float | None
    is_cost_partial: bool


class AgentNode(NamedTuple):
    transcript: Transcript
    children: list[AgentNode]

    def iter_transcripts(self) -> Iterator[Transcript]:
        yield self.transcript
        for child in self.children:
            yield from child.iter_transcripts()

    @property
    def totals(self) -> AgentTotals:
        return _sum_transcripts(list(self.iter_transcripts()))


class AgentTree:
    """The sub-agents of `transcript` that are `visible`, recursively. Each appears once, even if ids form a cycle."""

    def __init__(self, transcript: Transcript, visible: QuerySet[Transcript]) -> None:
        self._visible, self._seen_keys = visible, {transcript.pk}
        self.is_truncated = False
        self.root = self._build_node(transcript, 0)

    def _build_node(self, transcript: Transcript, depth: int) -> AgentNode:
        subagents = find_relatives(transcript, self._visible).subagents
        keys = [row.pk for row in subagents if row.pk not in self._seen_keys]
        limit = MAX_SUBAGENTS + 1 - len(self._seen_keys) if depth < _MAX_DEPTH else 0
        self.is_truncated |= len(keys) > limit
        self._seen_keys.update(keys := keys[:limit])
        children = Transcript.objects.defer("header", "overview", "warnings").in_bulk(keys)
        return AgentNode(transcript, [self._build_node(children[key], depth + 1) for key in keys])


def _sum_transcripts(transcripts: Sequence[Transcript]) -> AgentTotals:
    costs = [row.cost for row in transcripts if row.cost is not None]
    return AgentTotals(
        transcripts=len(transcripts),
        exchanges=sum(row.exchange_count for row in transcripts),
        calls=sum(row.call_count for row in transcripts),
        failed_calls=sum(row.failure_count for row in transcripts),
        tokens=sum(row.tokens for row in transcripts),
        cost=sum(costs) if costs else None,
        is_cost_partial=bool(costs) and any(row.is_cost_partial or row.cost is None for row in transcripts),
    )
