"""Orders the messages of a conversation tree, in which each edit or retry starts a branch."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from transcripts.content.types import Mark, Message
from transcripts.formats.common.agent_logs import build_notice

type ParentIds = Mapping[str, str | None]

_INFERRED_BRANCH_NOTICE = "The export does not say which branch was open, so the latest is shown as current."


def iter_nodes(parent_ids: ParentIds, leaf_id: str | None) -> Iterator[tuple[str, Mark | None]]:
    """Yield each node's id and mark. At a fork, the other branches precede the one that leads to `leaf_id`.

    If `leaf_id` is not a node, the last node of `parent_ids` is used.
    """
    current_ids = _get_ancestor_ids(
        parent_ids, leaf_id if leaf_id in parent_ids else next(reversed([*parent_ids]), None)
    )
    child_ids: defaultdict[str | None, list[str]] = defaultdict(list)
    for id in sorted(parent_ids, key=current_ids.__contains__):
        child_ids[parent_ids[id] if parent_ids[id] in parent_ids else None].append(id)
    visited: set[str] = set()
    stack = [*child_ids[None], *parent_ids][::-1]  # the nodes of a cycle have no root
    while stack:
        if (id := stack.pop()) not in visited:
            visited.add(id)
            stack += reversed(child_ids.get(id, ()))
            yield id, None if id in current_ids else "alternative"


def _get_ancestor_ids(parent_ids: ParentIds, id: str | None) -> set[str]:
    ancestor_ids = set()
    while id is not None and id in parent_ids and id not in ancestor_ids:
        ancestor_ids.add(id)
        id = parent_ids[id]
    return ancestor_ids


def label_inferred_branch(messages: list[Message]) -> None:
    """Append a notice if there are several branches. Call it when the export does not name the current one."""
    if any(message.mark == "alternative" for message in messages):
        messages.append(build_notice(_INFERRED_BRANCH_NOTICE))
