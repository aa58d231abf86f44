"""Nesting limits, which let later code recurse over a value without a RecursionError."""

import gc

from transcripts.content.types import Block, Json, get_child_blocks

MAX_DEPTH = 200
MAX_BLOCK_DEPTH = 8  # real files have 2: a thought or result, and its parts
MAX_EXPORT_DEPTH = MAX_DEPTH + 10 + 5 * MAX_BLOCK_DEPTH  # includes the wrapper objects that an export adds


def is_too_deep(*values: Json, limit: int = MAX_DEPTH) -> bool:
    """Return whether any of `values` has more than `limit` levels of objects and lists."""
    level = list(values)
    for _ in range(limit):
        # This lists the members of a whole level in C, several times faster than a comprehension.
        if not (level := gc.get_referents(*level)):
            return False
    return any(type(item) in (dict, list) for item in level)


def are_blocks_too_deep(blocks: list[Block]) -> bool:
    for _ in range(MAX_BLOCK_DEPTH):
        blocks = [child for nested in map(get_child_blocks, blocks) for child in nested]
    return bool(blocks)
