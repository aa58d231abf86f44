"""Recognizes copies of one exchange or session, and computes the keys by which storage finds related transcripts."""

import hashlib
from collections import defaultdict
from functools import cache
from itertools import islice

from transcripts.content.text import extract_text
from transcripts.content.types import Message
from transcripts.formats.common.fields import encode_utf8
from transcripts.formats.registry import get_format
from transcripts.parsing import windows
from transcripts.parsing.exchanges import ParsedExchange

_MAX_COMPARED_COPIES = 64  # anonymized recordings give all their responses one id
_MAX_CLOCK_DIFFERENCE_MS = 1000  # between two logs of one call, either of which may be stamped at its end
_MAX_RESENT_KEYS = 4  # the exchange that a request continues ends near the end of its history

type _Content = list[tuple[bool, str, str]]  # for each block: whether the model wrote it, its kind and its text


def remove_copies(exchanges: list[ParsedExchange]) -> list[ParsedExchange]:
    """Of exchanges in different files with the same id and agreeing content, keep the fullest, or else the first."""
    exchanges_by_id = defaultdict(list)
    for exchange in exchanges:
        if (ids := exchange.ids) and _has_identity(exchange):
            exchanges_by_id[ids[0]].append(exchange)
    copies: set[ParsedExchange] = set()
    for group in exchanges_by_id.values():
        if len({exchange.file_index for exchange in group}) > 1:
            copies |= _find_copies(group)
    return [exchange for exchange in exchanges if exchange not in copies]


def compute_identity_keys(exchanges: list[ParsedExchange]) -> list[str]:
    """Return the keys under which a stored conversation is found by its copies and its continuations."""
    if not _has_identity(last := exchanges[-1]):
        return []
    keys = _get_id_keys(exchanges)
    if last.can_resend_history:
        keys += [last.request_digest] if last.error else []
        keys += [last.final_digest, windows.compute_window_key(last, last.final_model_run)]
    return _hash_keys([*keys, encode_utf8(last.conversation_id or "")])


def compute_lookup_keys(exchanges: list[ParsedExchange]) -> list[str]:
    """Return the identity keys that a stored copy or predecessor of a conversation would have."""
    if not _has_identity(first := exchanges[0]):
        return []
    keys = _get_id_keys(exchanges)
    if not first.is_self_contained:
        keys += [encode_utf8(first.parent_id or ""), encode_utf8(first.conversation_id or "")]
    if first.can_resend_history:
        keys += _get_predecessor_keys(first)
    keys += [key for exchange in exchanges[1:] if _skips_response(exchange) for key in _get_predecessor_keys(exchange)]
    return _hash_keys(keys)


def _skips_response(exchange: ParsedExchange) -> bool:
    """Whether it resends a response that its parent lacks, so that a stored exchange may be a closer parent."""
    new_messages = exchange.request_messages[exchange.resent_count :]
    return exchange.can_resend_history and any(message.role == "model" for message in new_messages)


def _get_predecessor_keys(exchange: ParsedExchange) -> list[bytes]:
    messages = exchange.request_messages
    keys = [state.digest for state in exchange.history[: len(messages)][-2:]]
    states = (state for state in reversed(exchange.history[: len(messages)]) if state.is_model_run)
    for state in islice(states, _MAX_RESENT_KEYS):
        keys += [state.digest, state.previous.digest if state.previous else b""]
    response = windows.get_model_run(messages, windows.find_last_response_end(messages))
    return [*keys, windows.compute_window_key(exchange, response)]


def _has_identity(exchange: ParsedExchange) -> bool:
    """Exports and trajectories are never copies or parts of another transcript."""
    fragment = exchange.sources[0].fragment
    if not fragment.is_self_contained:
        return True
    return not fragment.is_export and not get_format(fragment.transcript.format).is_trajectory


def _get_id_keys(exchanges: list[ParsedExchange]) -> list[bytes]:
    return [encode_utf8(id) for exchange in exchanges for id in exchange.ids]


def _hash_keys(keys: list[bytes]) -> list[str]:
    return [hashlib.sha256(key).hexdigest()[:32] for key in dict.fromkeys(keys) if key]


def _find_copies(group: list[ParsedExchange]) -> set[ParsedExchange]:
    get_content = cache(_get_content)
    originals: list[ParsedExchange] = []
    # The sort is stable, so the earliest upload wins a tie.
    for exchange in sorted(group, key=lambda item: _measure_fullness(item, get_content(item)), reverse=True):
        for original in originals[-_MAX_COMPARED_COPIES:]:
            file_indexes = {source.file_index for source in (*original.sources, *original.copies)}
            if exchange.file_index not in file_indexes and _is_copy(
                exchange, get_content(exchange), original, get_content(original)
            ):
                original.copies += tuple(exchange.sources)
                original.sources[0].starts_chain |= exchange.starts_chain
                break
        else:
            originals.append(exchange)
    return set(group).difference(originals)


def _get_content(exchange: ParsedExchange) -> _Content:
    """Return the blocks of a session, or of a response. A request is compared by its digest."""
    messages: list[Message] = exchange.messages
    if not exchange.is_self_contained:
        messages = messages[len(exchange.request_messages) :] if exchange.is_request else messages
        messages = [message for message in messages if message.role != "system"]
    return [(item.role == "model", block.kind, extract_text(block)) for item in messages for block in item.blocks]


def _measure_fullness(exchange: ParsedExchange, content: _Content) -> tuple[int, ...]:
    tokens = sum(message.usage.total for message in exchange.messages if message.usage)
    return exchange.is_request, len(content), sum(len(text) for _, _, text in content), len(exchange.messages), tokens


def _is_copy(copy: ParsedExchange, content: _Content, original: ParsedExchange, original_content: _Content) -> bool:
    if (
        not content
        or copy.is_self_contained != original.is_self_contained
        or copy.parent_id not in (None, original.parent_id)
        or _are_separate_calls(copy, original)
    ):
        return False
    if copy.is_self_contained:
        return copy.parent_id == original.parent_id and _is_prefix(content, original_content)
    if copy.is_request and _describe_request(copy) != _describe_request(original):
        return False
    is_unfinished = copy.transcripts[-1].status in ("in_progress", "queued")
    return _is_prefix(content, original_content) if is_unfinished else content == original_content


def _are_separate_calls(*exchanges: ParsedExchange) -> bool:
    """A mock server or a caching gateway returns the same id and content to calls that were made at different times."""
    first, second = (exchange.sources[0].fragment.exchange for exchange in exchanges)
    if not (first and second and first.started_at and second.started_at):
        return False
    tolerance_ms = max(first.duration_ms or 0, second.duration_ms or 0, _MAX_CLOCK_DIFFERENCE_MS)
    return abs(first.started_at - second.started_at).total_seconds() * 1000 > tolerance_ms


def _describe_request(exchange: ParsedExchange) -> tuple[bytes, bytes, bytes, str | None]:
    return exchange.request_digest, exchange.instruction_digest, exchange.history[-1].call_id_digest, exchange.model


def _is_prefix(content: _Content, other: _Content) -> bool:
    """The last block may have been saved while it was streaming."""
    index = len(content) - 1
    if index >= len(other) or content[:index] != other[:index] or content[index][:2] != other[index][:2]:
        return False
    return other[index][2].startswith(content[index][2])
