"""Merges a conversation's exchanges into one transcript, without duplicating resent history."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise, starmap, takewhile

from transcripts.content.exchanges import Exchange
from transcripts.content.text import extract_text
from transcripts.content.types import JsonObject, Message, Note, Request, Tool, ToolCall, Transcript
from transcripts.content.usage import Usage
from transcripts.formats.base import ParsedFragment
from transcripts.parsing.exchange_records import build_exchanges
from transcripts.parsing.exchanges import ParsedExchange, is_empty_failure
from transcripts.parsing.history import get_signature
from transcripts.parsing.windows import get_model_run

type _Signatures = list[tuple[str, int, str]]  # the kind, position and signature of each signed model block
type _SignaturesByDigest = dict[bytes, _Signatures]  # by the digest of the history that the blocks respond to


def merge_exchanges(exchanges: list[ParsedExchange]) -> Transcript:
    parts = [transcript for exchange in exchanges for transcript in exchange.transcripts]
    sources = [source for exchange in exchanges for source in exchange.sources]
    warnings = [warning for source in sources for warning in source.fragment.transcript.warnings]
    if len(parts) == 1:
        parts[0].exchanges = build_exchanges(exchanges[0], 0)
        parts[0].usage, parts[0].warnings = _sum_usage(parts), warnings
        return parts[0]
    builder = _ConversationBuilder(compares_signatures=any(exchange.resent_count for exchange in exchanges))
    for exchange in exchanges:
        builder.add_exchange(exchange)
    ids = _deduplicate_values(id for part in parts for id in part.ids)
    parent_id = next((part.parent_id for part in parts if part.parent_id and part.parent_id not in ids), None)
    return Transcript(
        format=_select_format([source.fragment for source in sources]),
        messages=builder.messages,
        title=next((part.title for part in parts if part.title), ""),
        model=next((part.model for part in reversed(parts) if part.model), None),
        status=parts[-1].status,
        error=parts[-1].error,
        usage=_sum_usage(parts),
        tools=_merge_tools(parts),
        ids=list(ids),
        parent_id=parent_id,
        is_fragment=parts[0].is_fragment or bool(parent_id) or any(starmap(_has_missing_results, pairwise(exchanges))),
        warnings=warnings,
        metadata=_merge_metadata(parts),
        tags=list(_deduplicate_values(tag for part in parts for tag in part.tags)),
        notes=builder.notes,
        attributes={key: value for part in parts for key, value in part.attributes.items()},
        exchanges=builder.exchanges,
        has_unparsed_records=any(part.has_unparsed_records for part in parts),
    )


def _has_missing_results(earlier: ParsedExchange, later: ParsedExchange) -> bool:
    """Whether the request with the results of the calls in `earlier` was not saved."""
    has_calls = any(type(block) is ToolCall for message in earlier.messages[-1:] for block in message.blocks)
    return has_calls and later.sources[0].fragment.side == "response"


def _deduplicate_values(values: Iterable[str | None]) -> dict[str, None]:
    return dict.fromkeys(filter(None, values))


def _select_format(fragments: list[ParsedFragment]) -> str:
    """Prefer a successful response's format: a text-only request or an error matches several formats."""
    best = min(fragments, key=lambda fragment: (_is_placeholder(fragment.transcript), fragment.side == "request"))
    return best.transcript.format


def _is_placeholder(response: Transcript) -> bool:
    return is_empty_failure(response) or (response.has_unparsed_records and not response.messages)


def _sum_usage(parts: list[Transcript]) -> Usage | None:
    counts = [
        usage for part in parts for usage in ([part.usage] if part.usage else (m.usage for m in part.messages)) if usage
    ]
    return sum(counts, Usage()) if counts else None


def _merge_tools(parts: list[Transcript]) -> list[Tool]:
    tools: dict[str, Tool] = {}
    previous: list[Tool] = []
    for part in parts:
        if part.tools and part.tools != previous:
            tools |= {repr(tool): tool for tool in part.tools}
            previous = part.tools
    return list(tools.values())


def _merge_metadata(parts: list[Transcript]) -> JsonObject:
    """Keep the first value of each key, and list subsequent changes under `later_values`."""
    first: JsonObject = {}
    latest: JsonObject = {}
    changes = []
    for part in parts:
        if changed := {key: value for key, value in part.metadata.items() if latest.get(key, value) != value}:
            changes.append(changed)
        latest |= part.metadata
        for key, value in part.metadata.items():
            first.setdefault(key, value)
    if changes:
        first["later_values"] = [first["later_values"], *changes] if "later_values" in first else changes
    return first


class _ConversationBuilder:
    """Accumulates a conversation's messages and notes, one exchange at a time."""

    def __init__(self, compares_signatures: bool) -> None:
        self.messages: list[Message] = []
        self.notes: list[Note] = []
        self.exchanges: list[Exchange] = []
        self.previous: ParsedExchange | None = None
        self.block_count = 0
        self.instruction_texts: list[str] = []
        self.system_texts: set[str] = set()
        self.compares_signatures = compares_signatures
        self.signatures: _SignaturesByDigest = defaultdict(list)

    def add_exchange(self, exchange: ParsedExchange) -> None:
        if self.previous and self.previous.error:
            self._keep_failure(self.previous, exchange)
        _inherit_request_fields(exchange)
        if exchange.is_self_contained:
            self._add_self_contained(exchange)
        else:
            self._add_new_messages(exchange)
        self.exchanges += build_exchanges(exchange, len(self.messages) - len(exchange.messages))
        self.previous = exchange

    def _keep_failure(self, failed: ParsedExchange, successor: ParsedExchange) -> None:
        """Record the error of `failed` on a message, since `Transcript.error` keeps only the last."""
        if successor.resent_count and successor.request_digest == failed.request_digest:
            for message in failed.messages[len(failed.request_messages) :]:
                message.mark = message.mark or ("superseded" if message.blocks else None)  # a retry replaced it
        if not (self.messages and self.messages[-1].error):
            if self.exchanges and self.exchanges[-1].message_index is None:
                self.exchanges[-1].message_index = len(self.messages)
            self.messages.append(Message("model", error=failed.error))

    def _add_new_messages(self, exchange: ParsedExchange) -> None:
        instruction = exchange.system_instruction
        instruction_length = len(instruction) if exchange.messages[: len(instruction)] == instruction else 0
        start = prompt_index = max(exchange.resent_count, instruction_length)
        if exchange.resent_count:
            self._compare_signatures(exchange, start)
            # A response known only from this request's copy was generated under the previous instruction.
            new_messages = exchange.request_messages[start:]
            prompt_index += len(list(takewhile(lambda message: message.role == "model", new_messages)))
        self._add_range(exchange, start, prompt_index)
        if (texts := [_get_message_text(message) for message in instruction]) and texts != self.instruction_texts:
            self.instruction_texts = texts
            self._append_messages(instruction)
        resent = [message for message in exchange.messages[instruction_length:start] if message.role == "system"]
        self._append_messages([message for message in resent if _get_message_text(message) not in self.system_texts])
        self._add_range(exchange, prompt_index, len(exchange.messages))

    def _add_range(self, exchange: ParsedExchange, start: int, end: int) -> None:
        messages = exchange.messages[start:end]
        if self.compares_signatures and any(get_signature(block) for item in messages for block in item.blocks):
            prompt_digests = list(_iter_prompt_digests(exchange))[start:end]
            self.signatures |= _collect_signatures(messages, prompt_digests, self.block_count)
        self._append_messages(messages)

    def _add_self_contained(self, exchange: ParsedExchange) -> None:
        """Add a whole transcript, such as an export, and offset its block positions by `block_count`."""
        for note in exchange.transcripts[0].notes:
            self.notes.append(Note(note.text, None if note.position is None else note.position + self.block_count))
        for request in filter(None, (message.request for message in exchange.messages)):
            request.dropped_signatures = [position + self.block_count for position in request.dropped_signatures]
            request.changed_signatures = [position + self.block_count for position in request.changed_signatures]
        self._append_messages(exchange.messages)

    def _append_messages(self, messages: list[Message]) -> None:
        self.messages += messages
        self.block_count += sum(len(message.blocks) for message in messages)
        self.system_texts.update(_get_message_text(message) for message in messages if message.role == "system")

    def _compare_signatures(self, exchange: ParsedExchange, count: int) -> None:
        request = exchange.request_messages[-1].request
        if not request or not self.signatures:
            return
        if exchange.is_window and self.previous:
            # The digests of a window differ from its predecessor's, so only the last response can be compared.
            digest, response = list(_iter_prompt_digests(self.previous))[-1], get_model_run(exchange.messages, count)
            replayed, digests = _collect_signatures(response, [digest] * len(response), 0), [digest]
        else:
            digests = list(_iter_prompt_digests(exchange))[:count]
            replayed = _collect_signatures(exchange.messages[:count], digests, 0)
        for digest in dict.fromkeys(digests):
            _record_signature_changes(self.signatures.get(digest, []), replayed.get(digest, []), request)


def _get_message_text(message: Message) -> str:
    return "\n".join(map(extract_text, message.blocks))


def _inherit_request_fields(exchange: ParsedExchange) -> None:
    """Set a response's `model` and `time` from its request if it has none."""
    if exchange.is_paired and exchange.messages and (last := exchange.messages[-1]).role == "model":
        last.model = last.model or next((part.model for part in reversed(exchange.transcripts) if part.model), None)
        details = exchange.sources[0].fragment.exchange
        last.time = last.time or (details.started_at if details else None)


def _iter_prompt_digests(exchange: ParsedExchange) -> Iterator[bytes]:
    """Yield, for each message, the history digest at the most recent non-model message."""
    prompt_digest = b""
    for message, state in zip(exchange.messages, exchange.history, strict=True):
        if message.role != "model":
            prompt_digest = state.digest
        yield prompt_digest


def _collect_signatures(messages: list[Message], prompt_digests: list[bytes], position: int) -> _SignaturesByDigest:
    signatures = defaultdict(list)
    for message, prompt_digest in zip(messages, prompt_digests, strict=True):
        for block in message.blocks:
            if message.role == "model" and not message.mark and (signature := get_signature(block)):
                signatures[prompt_digest].append((block.kind, position, signature))
            position += 1
    return signatures


def _record_signature_changes(originals: _Signatures, copies: _Signatures, request: Request) -> None:
    """Record on `request` which signatures of `originals` are dropped or changed in `copies`."""
    if not originals:
        return
    original_signatures = {signature for _, _, signature in originals}
    resent_signatures = {signature for _, _, signature in copies}
    unknown_counts: dict[str, int] = defaultdict(int)
    for kind, _, signature in copies:
        unknown_counts[kind] += signature not in original_signatures
    for kind, position, signature in originals:
        if signature not in resent_signatures:
            (request.changed_signatures if unknown_counts[kind] > 0 else request.dropped_signatures).append(position)
            unknown_counts[kind] -= 1
