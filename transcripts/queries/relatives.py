"""Links between transcripts that reference each other's ids: continuations and sub-agents."""

from collections import defaultdict
from dataclasses import dataclass, field

from django.db.models import Exists, OuterRef, QuerySet

from transcripts.formats.registry import get_format
from transcripts.models import Reference, Transcript

OWN, PARENT, CHILD = Reference.Relation.values
_MAX_REFERENCES = 1000


@dataclass
class Relatives:
    parent: Transcript | None = None
    parent_call_position: int | None = None  # the call that started this sub-agent
    children: list[Transcript] = field(default_factory=list)
    children_by_call: dict[int, Transcript] = field(default_factory=dict)

    @property
    def subagents(self) -> list[Transcript]:
        """The `children` that are sub-agents, in call order. In an API's format, a child is a later response."""
        called = [self.children_by_call[position] for position in sorted(self.children_by_call)]
        return list(
            dict.fromkeys(called + [row for row in self.children if get_format(row.source_format).is_agent_run])
        )


class _ReferenceIndex:
    """The references that other transcripts make to the same ids."""

    def __init__(self, transcript: Transcript, references: list[Reference], visible: QuerySet[Transcript]) -> None:
        self.upload = transcript.upload
        self.references: defaultdict[tuple[str, str], list[Reference]] = defaultdict(list)
        by_id = visible.only("public_id", "title", "upload", "source_format").in_bulk(
            {row.transcript_id for row in references}
        )
        for reference in references:
            if reference.transcript_id in by_id:
                reference.transcript = by_id[reference.transcript_id]
                self.references[reference.relation, reference.digest].append(reference)

    def find_in_same_upload(self, relation: str, digest: str) -> list[Reference]:
        references = self.references[relation, digest]
        return [reference for reference in references if self.upload and reference.transcript.upload == self.upload]

    def find_unique(self, relation: str, digest: str) -> Reference | None:
        """Return the reference if exactly one transcript has `digest`, or exactly one in the same upload."""
        candidates = self.find_in_same_upload(relation, digest) or self.references[relation, digest]
        return candidates[0] if len({row.transcript_id for row in candidates}) == 1 else None


def find_relatives(transcript: Transcript, visible: QuerySet[Transcript]) -> Relatives:
    digests = transcript.references.values("digest")
    matching = Reference.objects.filter(digest__in=digests).exclude(transcript=transcript)
    if not (references := list(matching.filter(Exists(visible.filter(pk=OuterRef("transcript"))))[:_MAX_REFERENCES])):
        return Relatives()
    index, result = _ReferenceIndex(transcript, references, visible), Relatives()
    for reference in transcript.references.filter(digest__in={row.digest for row in references}):
        if reference.relation == OWN:
            _add_referrers(result, index, reference.digest)
        elif (target := index.find_unique(OWN, reference.digest)) and reference.position is not None:
            result.children_by_call[reference.position] = target.transcript
        elif target:
            result.parent = result.parent or target.transcript
    result.children = list(dict.fromkeys([*result.children, *result.children_by_call.values()]))
    return result


def _add_referrers(result: Relatives, index: _ReferenceIndex, digest: str) -> None:
    """Add the transcripts that reference `digest`; if another transcript owns it too, only those of the same upload."""
    is_ambiguous = bool(index.references[OWN, digest])
    children = index.find_in_same_upload(PARENT, digest) if is_ambiguous else index.references[PARENT, digest]
    result.children += [child.transcript for child in children]
    if (caller := index.find_unique(CHILD, digest)) and (not is_ambiguous or index.find_in_same_upload(CHILD, digest)):
        result.parent, result.parent_call_position = caller.transcript, caller.position
