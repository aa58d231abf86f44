"""Joins exchanges that their format already knows to be one conversation, such as the model calls of a trace."""

from transcripts.content.types import Transcript
from transcripts.formats.base import ParsedFragment
from transcripts.parsing.exchanges import FragmentSource, ParsedExchange
from transcripts.parsing.grouping import group_conversations
from transcripts.parsing.history import count_repeated_messages
from transcripts.parsing.merging import merge_exchanges
from transcripts.parsing.pairing import pair_sources


def join_parts(header: Transcript, parts: list[ParsedFragment], file_name: str) -> Transcript:
    """Merge the requests and responses in `parts`. `header` has the fields that describe the whole conversation."""
    sources = [FragmentSource(part, 0, file_name, index) for index, part in enumerate(parts)]
    if any(map(_may_repeat_history, parts)):
        transcript = merge_exchanges(_concatenate_chains(group_conversations(sources, join=False)))
    else:
        transcript = merge_exchanges(pair_sources(sources))
    transcript.ids, transcript.parent_id, transcript.metadata = header.ids, header.parent_id, header.metadata
    transcript.has_unparsed_records |= header.has_unparsed_records
    return transcript


def _may_repeat_history(part: ParsedFragment) -> bool:
    """If the server holds the history, only a retry repeats anything, and otherwise nothing needs to be compared."""
    if part.side == "request":
        return any(message.role == "model" for message in part.transcript.messages)
    return part.transcript.error is not None


def _concatenate_chains(chains: list[list[ParsedExchange]]) -> list[ParsedExchange]:
    """Keep each chain contiguous, so that concurrent agents do not interleave. A branch omits the shared history."""
    digests: set[bytes] = set()
    for chain in chains:
        first = chain[0]
        if first.request_run_count > 1 and first.is_request:
            first.resent_count = count_repeated_messages(first.request_messages, first.history, digests)
        digests.update(exchange.final_digest for exchange in chain if exchange.final_digest)
    return [exchange for chain in chains for exchange in chain]
