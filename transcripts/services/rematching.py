"""Matches stored transcripts to what a newer parser makes of their sources, by content: fragments may be renumbered."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from transcripts.content import types as content
from transcripts.content.text import extract_text
from transcripts.models import Transcript
from transcripts.services.origins import SourcedConversation, StoredOrigins

type _BlockHashes = Counter[int]


@dataclass(eq=False)
class Rematch:
    """A stored transcript and the conversations that replace it. With no `parts`, it keeps its content."""

    row: Transcript
    stored: StoredOrigins
    hashes: _BlockHashes
    parts: list[SourcedConversation] = field(default_factory=list)
    is_exact: bool = False  # `parts` is one conversation with the same fragments
    merged_into: SourcedConversation | None = None  # would also bring in content that is not its own


def hash_blocks(blocks: Iterable[content.Block]) -> _BlockHashes:
    """Count the texts and calls. Other blocks change too much between parsers to be evidence."""
    return Counter(
        hash(block.label if type(block) is content.ToolCall else "".join(extract_text(block).split()))
        for block in blocks
        if type(block) in (content.Text, content.ToolCall)
    )


def assign_conversations(matches: Sequence[Rematch], items: Sequence[SourcedConversation]) -> None:
    """Fill the `parts` of each of `matches` that is not exact. A conversation that fits none was deleted."""
    taken = {part for match in matches for part in match.parts}
    open_matches = [match for match in matches if not match.is_exact]
    hashes = {item: hash_blocks(item.transcript.blocks) for item in items if open_matches and item not in taken}
    remaining = {match: match.hashes.copy() for match in open_matches}
    for _, item, match in _rank_pairs(open_matches, hashes, is_sole_pair=len(matches) == len(items) == 1):
        if len(item.fragments) > 1 and _has_foreign_content(item, match):
            if not match.parts and hashes[item] & remaining[match]:
                match.merged_into = match.merged_into or item
        elif item not in taken and (not match.parts or _is_further_part(hashes[item], match, remaining[match])):
            taken.add(item)
            match.parts.append(item)
            remaining[match] -= hashes[item]
    order = {item: index for index, item in enumerate(items)}
    for match in open_matches:
        is_whole = match.stored.source_keys <= {key for part in match.parts for key in part.source_keys}
        is_replaceable = not match.merged_into and (is_whole or not remaining[match])
        match.parts = sorted(match.parts, key=order.__getitem__) if is_replaceable else []


def find_ownership_changes(
    exchanges: Sequence[SourcedConversation], matches: Sequence[Rematch]
) -> list[SourcedConversation]:
    """Return those of one conversation's `exchanges` at which it passes to another stored transcript, or to none."""
    by_size = sorted(matches, key=lambda match: match.hashes.total())  # a larger one may have it as resent history
    changes, previous_owner = [], None
    for exchange in exchanges:
        response = [message for message in exchange.transcript.messages if message.role == "model"][-1:]
        hashes = hash_blocks(block for message in response for block in message.blocks).keys()
        owners = (match for match in (previous_owner, *by_size) if match and hashes <= match.hashes.keys())
        # The next sliding window repeats the response of a deleted exchange, but not all of its history.
        owner = next((match for match in owners if not _has_foreign_content(exchange, match)), None)
        if owner is not previous_owner:
            changes.append(exchange)
        previous_owner = owner
    return changes


def _rank_pairs(
    matches: Sequence[Rematch], hashes: dict[SourcedConversation, _BlockHashes], is_sole_pair: bool
) -> list[tuple[float, SourcedConversation, Rematch]]:
    """Return the pairs in which at least half of the smaller side is common, the most similar first."""
    by_source = defaultdict(list)
    for match in matches:
        for key in match.stored.source_keys:
            by_source[key].append(match)
    pairs = []
    for item, item_hashes in hashes.items():
        for match in dict.fromkeys(match for key in item.source_keys for match in by_source[key]):
            if not is_sole_pair and item_hashes.keys().isdisjoint(match.hashes):
                continue
            common, sizes = (item_hashes & match.hashes).total(), (item_hashes.total(), match.hashes.total())
            if is_sole_pair or 2 * common >= min(sizes):
                pairs.append((common / max(*sizes, 1), item, match))
    return sorted(pairs, key=lambda pair: -pair[0])


def _has_foreign_content(item: SourcedConversation, match: Rematch) -> bool:
    """Whether `item` has a response that `match` lacks, which is then another transcript's, or was deleted."""
    responses = (message for message in item.transcript.messages if message.role == "model")
    block_hashes = (hash_blocks(message.blocks) for message in responses)
    return any(hashes and hashes.keys().isdisjoint(match.hashes) for hashes in block_hashes)


def _is_further_part(hashes: _BlockHashes, match: Rematch, remaining: _BlockHashes) -> bool:
    """Whether a conversation is made of the transcript's content, some of which no other part has."""
    return bool(hashes & remaining) and 10 * len(hashes.keys() - match.hashes.keys()) <= len(hashes)
