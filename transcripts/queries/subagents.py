"""Finds the sub-agents among many transcripts at once, so that a list can nest them."""

from collections import defaultdict
from typing import NamedTuple

from django.db.models import Exists, OuterRef, QuerySet

from transcripts.formats.registry import get_format
from transcripts.models import Reference, Transcript


class _Referrer(NamedTuple):
    key: int
    upload: str
    source_format: str
    relation: str
    digest: str


def nest_subagents(keys: list[int], library: QuerySet[Transcript]) -> dict[int, list[int]]:
    """Map each of `keys` that has no parent in `keys` to its sub-agents at any depth. Both keep the order of `keys`."""
    listed = set(keys)
    parents = {child: parent for child, parent in _find_parents(library).items() if {child, parent} <= listed}
    roots = {key: _find_root(key, parents) for key in parents}
    nested: dict[int, list[int]] = {key: [] for key in keys if roots.get(key, key) == key}
    for key in keys:
        if key not in nested:
            nested[roots[key]].append(key)
    return nested


def _find_root(key: int, parents: dict[int, int]) -> int:
    """Return the top ancestor of `key`, or `key` itself if its ancestors form a cycle."""
    ancestor, visited = key, set()
    while ancestor in parents and ancestor not in visited:
        visited.add(ancestor)
        ancestor = parents[ancestor]
    return key if ancestor in parents else ancestor


def _find_parents(library: QuerySet[Transcript]) -> dict[int, int]:
    """An id links two transcripts if exactly one owns it, or exactly one in the same upload."""
    links = Reference.objects.exclude(relation=Reference.Relation.OWN)
    if not (referrers := _load_referrers(links, library)):
        return {}
    owners = defaultdict(list)
    owned = Reference.objects.filter(relation=Reference.Relation.OWN, digest__in=links.values("digest"))
    for owner in _load_referrers(owned, library):
        owners[owner.digest].append(owner)
    parents = {}
    for referrer in referrers:
        others = [owner for owner in owners[referrer.digest] if owner.key != referrer.key]
        candidates = [owner for owner in others if owner.upload and owner.upload == referrer.upload] or others
        if len(candidates) != 1:
            continue
        if referrer.relation == Reference.Relation.CHILD:
            parents[candidates[0].key] = referrer.key
        elif get_format(referrer.source_format).is_agent_run:  # in an API's format, a parent is an earlier response
            parents.setdefault(referrer.key, candidates[0].key)
    return parents


def _load_referrers(references: QuerySet[Reference], library: QuerySet[Transcript]) -> list[_Referrer]:
    columns = "transcript", "transcript__upload", "transcript__source_format", "relation", "digest"
    listed = references.filter(Exists(library.filter(pk=OuterRef("transcript"))))
    return [_Referrer(*row) for row in listed.values_list(*columns)]
