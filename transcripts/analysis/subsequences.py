"""The longest common subsequence of two sequences, in bounded memory."""

from collections.abc import Hashable, Iterator, Sequence

lazy from rapidfuzz.distance import LCSseq

# The algorithm stores one bit per pair of items: 72 MB at this size.
WINDOW_SIZE = 24_000


def iter_common_indexes(a: Sequence[Hashable], b: Sequence[Hashable]) -> Iterator[tuple[int, int]]:
    """Yield the index pairs of matching items in order, comparing at most `WINDOW_SIZE` items at a time."""
    # Map items to integers: rapidfuzz would otherwise compare their hashes, which can collide.
    ids: dict[Hashable, int] = {}
    left, right = ([ids.setdefault(item, len(ids)) for item in side] for side in (a, b))
    i = j = 0
    while i < len(left) and j < len(right):
        pairs = [(i + x, j + y) for x, y in _iter_window_matches(left[i : i + WINDOW_SIZE], right[j : j + WINDOW_SIZE])]
        more_left, more_right = len(left) - i > WINDOW_SIZE, len(right) - j > WINDOW_SIZE
        if not (more_left or more_right):
            yield from pairs
            return
        # Matches in a window's second half may depend on the items after it, so they are recomputed.
        half = WINDOW_SIZE // 2
        stable = [(x, y) for x, y in pairs if not (more_left and x >= i + half) and not (more_right and y >= j + half)]
        yield from stable
        i, j = (stable[-1][0] + 1, stable[-1][1] + 1) if stable else (i + half * more_left, j + half * more_right)


def _iter_window_matches(a: list[int], b: list[int]) -> Iterator[tuple[int, int]]:
    for tag, a_start, a_end, b_start, b_end in LCSseq.opcodes(a, b).as_list():
        if tag == "equal":
            yield from zip(range(a_start, a_end), range(b_start, b_end), strict=True)
