"""Orders the fragments of an upload into conversations."""

import re
from collections.abc import Iterable

from transcripts.parsing.exchanges import FragmentSource, ParsedExchange
from transcripts.parsing.history import count_repeated_messages
from transcripts.parsing.identity import remove_copies
from transcripts.parsing.linking import find_successors
from transcripts.parsing.pairing import pair_sequentially, pair_sources


def group_conversations(sources: list[FragmentSource], *, join: bool) -> list[list[ParsedExchange]]:
    """Return each conversation's exchanges. With `join`, return one conversation in natural file name order."""
    sort_keys = {name: _get_natural_sort_key(name) for name in {source.file_name for source in sources}}
    sources = sorted(sources, key=lambda source: (source.upload_index, sort_keys[source.file_name]))
    for order, source in enumerate(sources):
        source.order = order
    exchanges = pair_sources(sources)
    if join:
        return [_set_resent_counts(pair_sequentially(exchanges))] if exchanges else []
    exchanges = remove_copies(exchanges)
    return list(_iter_chains(exchanges, find_successors(exchanges)))


def _get_natural_sort_key(name: str) -> list[str | tuple[int, str]]:
    """Return a key that sorts `turn-2` before `turn-10`."""
    parts = re.split("([0-9]+)", name.casefold())
    return [(len(part.lstrip("0")), part.lstrip("0")) if index % 2 else part for index, part in enumerate(parts)]


def _set_resent_counts(exchanges: list[ParsedExchange]) -> list[ParsedExchange]:
    """Set each exchange's `resent_count` from the exchanges before it."""
    final_digests: set[bytes] = set()
    for exchange in exchanges if any(exchange.can_resend_history for exchange in exchanges) else ():
        count = count_repeated_messages(exchange.request_messages, exchange.history, final_digests)
        if exchange.can_resend_history and count < len(exchange.request_messages):
            exchange.resent_count = count
        final_digests |= {exchange.final_digest} - {b""}
    return exchanges


def _iter_chains(
    exchanges: list[ParsedExchange], successors: dict[ParsedExchange, ParsedExchange]
) -> Iterable[list[ParsedExchange]]:
    continuations = set(successors.values())
    seen = set()
    # Continuations sort last, and start a chain only if the ids form a cycle.
    for first in sorted(exchanges, key=continuations.__contains__):
        chain = []
        exchange: ParsedExchange | None = first
        while exchange and exchange not in seen:
            seen.add(exchange)
            chain.append(exchange)
            exchange = successors.get(exchange)
        if chain:
            chain[0].resent_count = 0
            yield chain
