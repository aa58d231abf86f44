"""Links each exchange to the one that continues it. Content must agree; ids only choose among exchanges that do."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from datetime import timedelta
from functools import partial
from itertools import islice
from operator import attrgetter

from transcripts.content.text import extract_text
from transcripts.content.types import Message, Thought, ToolResult
from transcripts.parsing import windows
from transcripts.parsing.exchanges import ParsedExchange
from transcripts.parsing.history import HistoryState, canonicalize_message, count_repeated_messages, get_call_ids

_MAX_CANDIDATES = 64  # examined for each exchange, which keeps linking linear
_MAX_RETRY_DELAY = timedelta(minutes=10)
_MIN_DISTINCTIVE_BYTES = 80  # two runs may well share a shorter response by chance
_TIE_MESSAGE = "This request could continue any of several different conversations, so it is kept apart from them."

# Where to look for a parent, in order: in the same stored transcript, so that a tie is never decided differently
# later; in the same file; in a file of the same series; or anywhere.
_SCOPES: list[Callable[[ParsedExchange], Hashable]] = [
    lambda exchange: exchange.sources[0].transcript_key or exchange,
    attrgetter("file_index"),
    attrgetter("file_series"),
    lambda _: None,
]

type _ExchangeSet = dict[ParsedExchange, None]  # ordered
type _Key = tuple[Hashable, ...]


def find_successors(exchanges: list[ParsedExchange]) -> dict[ParsedExchange, ParsedExchange]:
    """Map each exchange to the one that continues it, and set that one's `resent_count`. Any other is a branch."""
    joinable = [exchange for exchange in exchanges if not exchange.is_self_contained]
    if len(joinable) < 2:
        return {}
    linker = _Linker()
    if any(exchange.is_request for exchange in joinable):
        unbatched = [item for item in joinable if item.sources[0].fragment.batch_key is None and item.final_digest]
        linker.link_repeats(unbatched)
        linker.link_by_history(unbatched)
        linker.link_windows(unbatched)
    linker.link_by_parent_id(joinable)
    linker.link_by_conversation_id(joinable)
    return linker.successors


class _Linker:
    def __init__(self) -> None:
        self.successors: dict[ParsedExchange, ParsedExchange] = {}
        self.predecessors: dict[ParsedExchange, ParsedExchange] = {}
        self.tied: set[ParsedExchange] = set()

    def link_repeats(self, exchanges: list[ParsedExchange]) -> None:
        """Link the requests that add no message: a retry, or a final copy of the history."""
        answered: dict[bytes, list[ParsedExchange]] = defaultdict(list)
        for child in sorted(exchanges, key=lambda exchange: exchange.request_run_count):
            if self._needs_parent(child) and child.is_request and self._adds_no_message(child):
                parents = self._get_available(reversed(answered.get(child.request_digest, [])[-_MAX_CANDIDATES:]))
                if parents := [parent for parent in parents if _is_retry_or_final_copy(parent, child)]:
                    self._link(_prefer(parents, _is_same_file(child))[0], child, len(child.request_messages))
            if child.is_answered:
                answered[child.request_digest if child.error else child.final_digest].append(child)

    @staticmethod
    def _adds_no_message(child: ParsedExchange) -> bool:
        messages = child.request_messages
        return count_repeated_messages(messages, child.history, {child.request_digest}) == len(messages)

    def link_by_history(self, exchanges: list[ParsedExchange]) -> None:
        """Link each request to the exchange whose whole history it resends."""
        parents_by_key: dict[_Key, _ExchangeSet] = defaultdict(dict)
        for parent in exchanges:
            for key in _build_history_keys(parent.history[-1], parent):
                parents_by_key[key][parent] = None
        digests = {parent.final_digest for parent in exchanges}
        matches: dict[tuple[int, _Key], list[tuple[ParsedExchange, int]]] = defaultdict(list)
        for child in filter(self._needs_parent, exchanges):
            if child.is_request and (count := _count_resent_messages(child, digests)):
                # The closest match decides even if it is already continued: `child` is then a branch of it.
                keys = enumerate(_build_history_keys(child.history[count - 1], child))
                matches[next(item for item in keys if item[1] in parents_by_key)].append((child, count))
        for (_, key), children in sorted(matches.items(), key=lambda item: item[0][0]):
            self._link_matches(parents_by_key[key], children)

    def _link_matches(self, parents: _ExchangeSet, children: list[tuple[ParsedExchange, int]]) -> None:
        """Link `children` to `parents`, which all have the history that they resend."""
        for get_scope in _SCOPES:
            parents_by_scope: dict[Hashable, _ExchangeSet] = defaultdict(dict)
            for parent in self._get_available(parents):
                parents_by_scope[get_scope(parent)][parent] = None
            for child, count in children:
                candidates = parents_by_scope[get_scope(child)]
                if self._needs_parent(child) and (chosen := self._choose_parent(candidates, child, count)):
                    self._link(chosen, child, count)
                    del candidates[chosen]

    def _choose_parent(self, candidates: _ExchangeSet, child: ParsedExchange, count: int) -> ParsedExchange | None:
        parents = [item for item in islice(candidates, _MAX_CANDIDATES) if _is_continued_by(item, child, count)]
        if len(parents) > 1:
            thoughts = _get_thoughts(windows.get_model_run(child.request_messages, count))
            parents = _prefer(
                parents, lambda parent: bool(thoughts) and _get_thoughts(parent.final_model_run) == thoughts
            )
        return self._break_tie(parents, child)

    def link_windows(self, exchanges: list[ParsedExchange]) -> None:
        """Link each request that resends only the last messages of an earlier exchange."""
        if not any(self._needs_parent(item) and item.is_request and item.request_run_count > 1 for item in exchanges):
            return
        index = windows.WindowIndex(_MAX_CANDIDATES)
        for child in exchanges:
            if self._needs_parent(child) and child.is_request:
                parents, count = index.find_parents(child, self.successors)
                if parent := self._break_tie(parents, child):
                    self._link(parent, child, count)
                    child.is_window = True
            if child not in self.successors:
                index.add_parent(child)

    def link_by_parent_id(self, exchanges: list[ParsedExchange]) -> None:
        """Anonymized recordings repeat ids, so an id can name several exchanges."""
        children = [child for child in exchanges if child.parent_id and self._needs_parent(child)]
        for get_scope in _SCOPES if children else ():
            parents_by_id: dict[tuple[str | None, Hashable], _ExchangeSet] = defaultdict(dict)
            for parent in exchanges:
                for id in parent.ids:
                    parents_by_id[id, get_scope(parent)][parent] = None
            unmatched = []
            for child in children:
                if (candidates := parents_by_id[child.parent_id, get_scope(child)]).keys() <= {child}:
                    unmatched.append(child)
                else:
                    self._link_to_named_parent(candidates, child)
            children = unmatched

    def _link_to_named_parent(self, candidates: _ExchangeSet, child: ParsedExchange) -> None:
        parents = [parent for parent in islice(candidates, _MAX_CANDIDATES) if parent is not child]
        parents = _prefer(parents, lambda parent: _precedes(parent, child))
        parents = _prefer(parents, lambda parent: _answers_calls(parent, child))
        parents = _prefer(parents, lambda parent: parent.instruction_digest == child.instruction_digest)
        parents = [parent for parent in self._get_available(parents) if _has_compatible_calls(parent, child)]
        if parent := self._break_tie(parents, child):
            self._link(parent, child, 0)
            if len(candidates) > _MAX_CANDIDATES:
                del candidates[parent]

    def link_by_conversation_id(self, exchanges: list[ParsedExchange]) -> None:
        chain_ends: dict[str, _ExchangeSet] = defaultdict(dict)
        for child in exchanges:
            if not (conversation_id := child.conversation_id):
                continue
            ends = chain_ends[conversation_id]
            if self._needs_parent(child):
                parents = self._get_available(islice(reversed(ends), _MAX_CANDIDATES))
                parents = [parent for parent in parents if self._continues_conversation(parent, child)]
                parents = _prefer(_prefer(parents, partial(_answers_calls, child=child)), _is_same_file(child))
                if parent := self._break_tie(parents, child):
                    self._link(parent, child, 0)
                    del ends[parent]
            ends[child] = None

    def _continues_conversation(self, parent: ParsedExchange, child: ParsedExchange) -> bool:
        if _answers_calls(parent, child):
            return True
        is_other_file = parent.file_index != child.file_index
        is_other_run = is_other_file and self._get_chain_start(parent).request_digest == child.request_digest
        has_same_instruction = parent.instruction_digest == child.instruction_digest
        return has_same_instruction and not is_other_run and _has_compatible_calls(parent, child)

    def _break_tie(self, parents: list[ParsedExchange], child: ParsedExchange) -> ParsedExchange | None:
        """Return the first of `parents` if the choice changes no content. Otherwise warn, and return None."""
        if len(parents) > 1:
            parents = _prefer(parents, lambda parent: parent.model == child.model)
            if len(set(map(self._describe_content, parents))) > 1:
                child.add_warning(_TIE_MESSAGE)
                self.tied.add(child)
                return None
        return parents[0] if parents else None

    def _describe_content(self, parent: ParsedExchange) -> _Key:
        is_whole_history = not (parent.is_window or parent.parent_id or parent.conversation_id)
        opening = None if is_whole_history else self._get_chain_start(parent).final_digest
        thoughts = _get_thoughts(parent.final_model_run)
        return parent.final_digest, parent.instruction_digest, parent.model, thoughts, opening

    def _get_chain_start(self, exchange: ParsedExchange) -> ParsedExchange:
        for _ in self.predecessors:  # bounded, because ids can form a cycle
            if exchange not in self.predecessors:
                break
            exchange = self.predecessors[exchange]
        return exchange

    def _needs_parent(self, exchange: ParsedExchange) -> bool:
        return exchange not in self.predecessors and exchange not in self.tied and not exchange.starts_chain

    def _get_available(self, exchanges: Iterable[ParsedExchange]) -> list[ParsedExchange]:
        return [exchange for exchange in exchanges if exchange not in self.successors]

    def _link(self, parent: ParsedExchange, child: ParsedExchange, resent_count: int) -> None:
        self.successors[parent], self.predecessors[child] = child, parent
        child.resent_count = resent_count


def _build_history_keys(state: HistoryState, exchange: ParsedExchange) -> list[_Key]:
    """Return the keys of a history, the most specific first. Clients may change ids, signatures and instructions."""
    digest, instruction = state.digest, exchange.instruction_digest
    return [
        ("signature", digest, instruction, state.call_id_digest, state.signature),
        ("ids", digest, instruction, state.call_id_digest),
        *([("ids alone", digest, state.call_id_digest)] if state.call_id_digest else []),
        ("earlier ids", digest, instruction, state.earlier_call_id_digest),
        ("instruction", digest, instruction),
        ("content", digest),
    ]


def _count_resent_messages(child: ParsedExchange, digests: set[bytes]) -> int:
    """Return the length of the longest proper prefix of the request that is in `digests`."""
    messages, history = child.request_messages, child.history
    end = len(messages)
    while end and history[end - 1].digest == child.request_digest:
        end -= 1
    return count_repeated_messages(messages[:end], history, digests)


def _is_continued_by(parent: ParsedExchange, child: ParsedExchange, count: int) -> bool:
    """Whether the evidence besides their equal history allows `child` to continue `parent`."""
    if _are_tuning_examples(parent, child):
        return False
    call_ids, state = get_call_ids(parent.final_model_run), child.history[count - 1]
    resent_ids = get_call_ids(windows.get_model_run(child.request_messages, count))
    has_other_ids = bool(call_ids and resent_ids) and set(call_ids).isdisjoint(resent_ids)
    if parent.instruction_digest == child.instruction_digest:
        return not has_other_ids or parent.file_index == child.file_index  # some clients rewrite ids
    # An agent may change its instruction, but two chats with different instructions may also open alike.
    response_size = sum(len(canonicalize_message(message)) for message in parent.final_model_run)
    is_distinctive = bool(resent_ids) or state.run_count > 2 or response_size >= _MIN_DISTINCTIVE_BYTES
    return is_distinctive and not has_other_ids


def _are_tuning_examples(*exchanges: ParsedExchange) -> bool:
    """The lines of a fine-tuning file are shaped like requests, but end on a model message."""
    is_same_file = len({item.file_index for item in exchanges}) == 1
    return is_same_file and all(not item.is_answered and item.messages[-1].role == "model" for item in exchanges)


def _is_retry_or_final_copy(parent: ParsedExchange, child: ParsedExchange) -> bool:
    """Whether `child`, which adds no messages, is a retry or a final copy of the history, not another sample."""
    count = len(child.request_messages)
    if child.request_messages[-1].role == "model" and not parent.error:
        return _is_continued_by(parent, child, count)
    sent_ids = [item.history[len(item.request_messages) - 1].call_id_digest for item in (parent, child)]
    if parent.instruction_digest != child.instruction_digest or sent_ids[0] != sent_ids[1]:
        return False
    is_later_request = child.parent_id is not None or child.request_run_count > 1
    return is_later_request or parent.file_index == child.file_index or _follows_soon(parent, child)


def _follows_soon(parent: ParsedExchange, child: ParsedExchange) -> bool:
    earlier, later = ((details := item.sources[0].fragment.exchange) and details.started_at for item in (parent, child))
    return bool(earlier and later and timedelta() <= later - earlier <= _MAX_RETRY_DELAY)


def _precedes(parent: ParsedExchange, child: ParsedExchange) -> bool:
    return parent.sources[0].order < child.sources[0].order


def _answers_calls(parent: ParsedExchange, child: ParsedExchange) -> bool:
    return not _get_result_ids(child).isdisjoint(get_call_ids(parent.messages))


def _has_compatible_calls(parent: ParsedExchange, child: ParsedExchange) -> bool:
    """Across files, results for other calls mean another run. Within one, they are a fault for the checks to show."""
    is_comparable = parent.file_index != child.file_index and _get_result_ids(child) and get_call_ids(parent.messages)
    return not is_comparable or bool(child.error) or _answers_calls(parent, child)


def _get_result_ids(exchange: ParsedExchange) -> set[str]:
    blocks = (block for message in exchange.request_messages for block in message.blocks)
    return {block.call_id for block in blocks if type(block) is ToolResult and block.call_id and not block.is_builtin}


def _get_thoughts(messages: list[Message]) -> str:
    return "".join(extract_text(block) for message in messages for block in message.blocks if type(block) is Thought)


def _is_same_file(exchange: ParsedExchange) -> Callable[[ParsedExchange], bool]:
    return lambda other: other.file_index == exchange.file_index


def _prefer(exchanges: list[ParsedExchange], predicate: Callable[[ParsedExchange], bool]) -> list[ParsedExchange]:
    """Return the exchanges that satisfy `predicate`, or all of them if none does."""
    return list(filter(predicate, exchanges)) or exchanges
