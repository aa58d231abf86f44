"""Pairs requests with responses: by record, request id, file name or batch key, or by position if that is safe."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import cached_property
from itertools import groupby

from transcripts.parsing.exchanges import FragmentSource, ParsedExchange
from transcripts.parsing.history import HistoryCache, count_repeated_messages, get_call_ids

_SIDE = re.compile("request|response", re.IGNORECASE)
_BATCH_SIDE = re.compile("request|response|input|output|result", re.IGNORECASE)
_EXTENSION = re.compile(r"(?:\.[a-z]{1,6})?(?:\.gz|\.zst)?\Z", re.IGNORECASE)
_EXTENSIONS = re.compile(r"(?:\.[a-z]{1,6}){0,3}\Z", re.IGNORECASE)
_MAX_OPEN_REQUESTS = 64  # each response is tried against every open request, so more would take quadratic time
_AMBIGUITY_MESSAGE = (
    "Several requests were open, and nothing shows which one this response answers, so it is kept apart. "
    "Log a request_id with both, or both in one record."
)


def pair_sources(sources: list[FragmentSource]) -> list[ParsedExchange]:
    """Return the exchanges in the order of their first fragments."""
    history_cache = HistoryCache()
    exchanges = [ParsedExchange.from_source(source, history_cache) for source in sources]
    responses: set[ParsedExchange] = set()
    for _, file_exchanges in groupby(exchanges, lambda exchange: exchange.file_index):
        for channel in _split_channels(list(file_exchanges)):
            responses |= _ChannelPairer(channel).pair_exchanges()
    exchanges = [exchange for exchange in exchanges if exchange not in responses]
    name_key_functions = map(_build_file_name_key_function, (_EXTENSION, _EXTENSIONS))
    batch_key_functions = (_get_batch_file_name_key, _get_batch_directory_key, _get_batch_key)
    for get_key in (_get_request_id_key, *name_key_functions, *batch_key_functions):
        exchanges = _pair_by_key(get_key, exchanges)
    return exchanges


def pair_sequentially(exchanges: list[ParsedExchange]) -> list[ParsedExchange]:
    """Pair each unpaired response with the preceding request, across files."""
    paired = exchanges[:1]
    for exchange in exchanges[1:]:
        if paired[-1].is_answered_by(exchange.sources[0]):
            paired[-1].add_sources(exchange.sources)
        else:
            paired.append(exchange)
    return paired


def normalize_exchange_name(file_name: str) -> str:
    """Return a name that is equal for a request's file and its response's file."""
    return _SIDE.sub("request", file_name)


def _split_channels(exchanges: list[ParsedExchange]) -> list[list[ParsedExchange]]:
    """Group a file's fragments by request id and batch key. Ids pair only in a file where both sides share one."""
    fragments = [exchange.sources[0].fragment for exchange in exchanges]
    response_ids = {fragment.request_id for fragment in fragments if fragment.side == "response"} - {None}
    has_ids = any(fragment.request_id in response_ids for fragment in fragments if fragment.side != "response")
    channels = defaultdict(list)
    for exchange, fragment in zip(exchanges, fragments, strict=True):
        channels[fragment.request_id if has_ids else None, fragment.batch_key].append(exchange)
    return list(channels.values())


class _ChannelPairer:
    """Pairs by position while one request is open, and otherwise only by the history that later requests resend."""

    def __init__(self, exchanges: list[ParsedExchange]) -> None:
        self.exchanges = exchanges
        self.open_requests: dict[ParsedExchange, None] = {}
        self.unresolved: list[ParsedExchange] = []  # responses to some of `open_requests`
        self.answered: list[ParsedExchange] = []
        self.answered_digests: set[bytes] = set()
        self.paired_responses: set[ParsedExchange] = set()

    def pair_exchanges(self) -> set[ParsedExchange]:
        """Add each response to its request's exchange, and return the responses that were added."""
        if all(exchange.sources[0].fragment.side == "request" for exchange in self.exchanges):
            return set()
        last: ParsedExchange | None = None
        for exchange in self.exchanges:
            source = exchange.sources[0]
            if last and last.is_answered_by(source) and self._is_certain_pair(last, source):
                self._pair(last, exchange)
            elif source.fragment.side == "response" and not exchange.is_self_contained and self.open_requests:
                last = self._add_response(exchange)
            else:
                if source.fragment.side == "request" and not exchange.is_self_contained:
                    self._add_request(exchange)
                last = exchange
        self._report_unresolved()
        return self.paired_responses

    def _is_certain_pair(self, last: ParsedExchange, source: FragmentSource) -> bool:
        """Whether `source` belongs to `last`, which precedes it, whichever other requests are open."""
        fragment = source.fragment
        if last not in self.open_requests or len(self.open_requests) == 1 or fragment.side == "whole":
            return True
        return fragment.exchange is not None and fragment.exchange is last.sources[0].fragment.exchange  # one record

    def _add_request(self, request: ParsedExchange) -> None:
        if 0 < len(self.open_requests) <= _MAX_OPEN_REQUESTS and not self.unresolved:
            self._close_continued_requests(request)
        self.open_requests[request] = None

    def _close_continued_requests(self, request: ParsedExchange) -> None:
        """Close the requests whose response is not in the file, but in the history that `request` resends."""
        self.answered_digests.update(exchange.final_digest for exchange in self.answered)
        self.answered.clear()
        messages, history = request.request_messages, request.history
        known_count = count_repeated_messages(messages, history, self.answered_digests)
        digests = {state.digest for state in history[known_count:] if state.run_count < request.request_run_count}
        if continued := next((item for item in self.open_requests if item.request_digest in digests), None):
            del self.open_requests[continued]

    def _add_response(self, response: ParsedExchange) -> ParsedExchange:
        """Return the exchange that contains `response`."""
        if request := self._find_request(response):
            self._pair(request, response)
        else:
            self.unresolved.append(response)
        if len(self.unresolved) == len(self.open_requests) == 1:  # by elimination
            (remaining,) = self.open_requests
            if remaining.sources[0].fragment_index < self.unresolved[0].sources[0].fragment_index:
                self._pair(remaining, self.unresolved.pop())
        if len(self.unresolved) >= len(self.open_requests):
            self._report_unresolved()
            self.open_requests.clear()
        return request or response

    def _find_request(self, response: ParsedExchange) -> ParsedExchange | None:
        if len(self.open_requests) > _MAX_OPEN_REQUESTS:
            return None
        requests = list(self.open_requests)
        if _are_interchangeable(requests):
            return requests[-1]
        trials = [ParsedExchange(item.sources + response.sources, True, item.history_cache) for item in requests]
        # A client can add ids to calls that had none.
        for with_ids in (True,) if get_call_ids(response.messages) else (True, False):
            for request, trial in zip(requests, trials, strict=True):
                if self._is_resent(trial, with_ids):
                    return request  # any other that is confirmed got a response with the same content
        return None

    def _is_resent(self, exchange: ParsedExchange, with_ids: bool) -> bool:
        if exchange.final_digest == exchange.request_digest:
            return False
        call_id_digest = exchange.history[-1].call_id_digest if with_ids else None
        return (exchange.final_digest, call_id_digest, exchange.instruction_digest) in self._resent_histories

    @cached_property
    def _resent_histories(self) -> set[tuple[bytes, bytes | None, bytes]]:
        """The digest, call id digest and instruction digest at the last model message of each request."""
        keys: set[tuple[bytes, bytes | None, bytes]] = set()
        for request in self.exchanges:
            states = request.history[: len(request.request_messages)] if request.can_resend_history else []
            if state := next((state for state in reversed(states) if state.is_model_run), None):
                keys |= {(state.digest, ids, request.instruction_digest) for ids in (state.call_id_digest, None)}
        return keys

    def _pair(self, request: ParsedExchange, response: ParsedExchange) -> None:
        request.add_sources(response.sources)
        self.open_requests.pop(request, None)
        self.answered.append(request)
        self.paired_responses.add(response)

    def _report_unresolved(self) -> None:
        for response in self.unresolved:
            response.add_warning(_AMBIGUITY_MESSAGE)
        self.unresolved.clear()


def _are_interchangeable(requests: list[ParsedExchange]) -> bool:
    """Whether `requests` are equal, as those of a retry or of several samples are."""
    first, *others = (request.sources[0].fragment.transcript for request in requests)
    return all(
        (part.messages, part.model, part.parent_id) == (first.messages, first.model, first.parent_id) for part in others
    )


type PairingKeyFunction = Callable[[FragmentSource], tuple[Hashable, str] | None]
"""Returns the key that a request shares with its response and the source's side, or None if it has no key."""


def _build_file_name_key_function(extension: re.Pattern[str]) -> PairingKeyFunction:
    def get_key(source: FragmentSource) -> tuple[Hashable, str] | None:
        sides = _SIDE.findall(source.file_name)
        if not sides or source.fragment.side not in ("whole", side := sides[-1].lower()):
            return None
        name = extension.sub("", normalize_exchange_name(source.file_name), count=1)
        return (source.upload_index, name, source.fragment.batch_key), side

    return get_key


def _get_request_id_key(source: FragmentSource) -> tuple[Hashable, str] | None:
    fragment = source.fragment
    return None if fragment.request_id is None else (fragment.request_id, fragment.side)


def _get_batch_key(source: FragmentSource, scope: str = "") -> tuple[Hashable, str] | None:
    return None if source.fragment.batch_key is None else ((scope, source.fragment.batch_key), source.fragment.side)


def _get_batch_directory_key(source: FragmentSource) -> tuple[Hashable, str] | None:
    return _get_batch_key(source, source.file_name.rpartition("/")[0])


def _get_batch_file_name_key(source: FragmentSource) -> tuple[Hashable, str] | None:
    return _get_batch_key(source, _BATCH_SIDE.sub("\0", source.file_name))


def _pair_by_key(get_key: PairingKeyFunction, exchanges: list[ParsedExchange]) -> list[ParsedExchange]:
    groups: dict[Hashable, dict[str, list[ParsedExchange]]] = defaultdict(lambda: defaultdict(list))
    for exchange in exchanges:
        if not exchange.is_paired and not exchange.is_self_contained and (key := get_key(exchange.sources[0])):
            groups[key[0]][key[1]].append(exchange)
    paired_responses = set()
    for group in groups.values():
        requests, responses = group["request"], group["response"]
        # Multiple requests pair with responses in order only if they are in one file; otherwise the order is unknown.
        if len({request.file_index for request in requests}) == 1 and len(requests) in (1, len(responses)):
            if responses and responses[0].file_index == requests[0].file_index:
                continue  # `_ChannelPairer` has left them apart
            for request, response in zip(requests, responses, strict=False):
                request.add_sources(response.sources)
                request.is_request = True
                paired_responses.add(response)
    return [exchange for exchange in exchanges if exchange not in paired_responses]
