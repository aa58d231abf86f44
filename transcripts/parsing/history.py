"""Detects history that a request resends, even if the copy has lost detail."""

import hashlib
import json
from collections.abc import Container

from msgspec import Struct

from transcripts.content.types import Block, Json, Media, Message, Text, ToolCall, ToolResult, Unknown
from transcripts.formats.common.fields import encode_utf8

_TO_STANDARD_BASE64 = str.maketrans("-_", "+/", "=")


class HistoryState(Struct, gc=False):
    """A conversation up to one message.

    Digests ignore what clients change on replay: thoughts, signatures, ids, citations, built-in tools, the
    system instruction, whitespace, and block and message boundaries.
    """

    previous: HistoryState | None
    hasher: hashlib._Hash
    digest: bytes = b""  # empty until the first message with content
    run_count: int = 0  # runs of model or non-model messages so far
    is_model_run: bool | None = None
    call_id_digest: bytes = b""  # of the ids of all calls so far
    earlier_call_id_digest: bytes = b""  # of those before the current run
    signature: str = ""  # the most recent one

    def append_message(self, message: Message) -> HistoryState:
        state = HistoryState(
            self,
            self.hasher,
            self.digest,
            self.run_count,
            self.is_model_run,
            self.call_id_digest,
            self.earlier_call_id_digest,
            self.signature,
        )
        is_model = message.role == "model"
        if content := canonicalize_message(message):
            state.hasher = self.hasher.copy()
            if is_model != self.is_model_run:
                state.hasher.update(b"\0model" if is_model else b"\0user")
                state.run_count, state.is_model_run = self.run_count + 1, is_model
                state.earlier_call_id_digest = self.call_id_digest
            state.hasher.update(content)
            state.digest = state.hasher.digest()
        if is_model:
            for call_id in get_call_ids([message]):
                state.call_id_digest = hashlib.sha256(state.call_id_digest + encode_utf8(call_id)).digest()
            state.signature = next(filter(None, map(get_signature, reversed(message.blocks))), self.signature)
        return state


class HistoryCache:
    """Computes the state after each message. Requests that share `Message` objects also share their states."""

    def __init__(self) -> None:
        self._roots: dict[str, HistoryState] = {}
        self._states: dict[int, tuple[Message, HistoryState]] = {}  # by id, which the reference keeps unique

    def get_states(self, messages: list[Message], server_state_id: str = "") -> list[HistoryState]:
        """`server_state_id` names the history that the server held, which precedes `messages`."""
        if (state := self._roots.get(server_state_id)) is None:
            state = self._roots[server_state_id] = HistoryState(None, hashlib.sha256(encode_utf8(server_state_id)))
        states = []
        for message in messages:
            if is_live(message):
                cached = self._states.get(id(message))
                if cached is None or cached[1].previous is not state:
                    cached = self._states[id(message)] = message, state.append_message(message)
                state = cached[1]
            states.append(state)
        return states


def is_live(message: Message) -> bool:
    return message.role != "system" and message.mark != "alternative"


def count_repeated_messages(messages: list[Message], states: list[HistoryState], digests: Container[bytes]) -> int:
    """Return the length of the longest prefix of `messages`, which `states` start with, that is in `digests`."""
    count = next((length for length in range(len(messages), 0, -1) if states[length - 1].digest in digests), 0)
    # Trailing messages that leave the digest unchanged are new, unless their role is `model`.
    while count > 1 and messages[count - 1].role != "model" and states[count - 1].digest == states[count - 2].digest:
        count -= 1
    return count


def get_call_ids(messages: list[Message]) -> tuple[str, ...]:
    """Return the ids of the calls that the client runs."""
    blocks = (block for message in messages for block in message.blocks)
    return tuple(block.id for block in blocks if type(block) is ToolCall and block.id and not block.is_builtin)


def get_signature(block: Block) -> str:
    """Return the signature in standard base64 without padding, since clients encode it again."""
    return "" if isinstance(block, Unknown) or not block.signature else block.signature.translate(_TO_STANDARD_BASE64)


def canonicalize_message(message: Message) -> bytes:
    is_model = message.role == "model"
    return b"".join([_canonicalize_block(block, is_model) for block in message.blocks])


def _canonicalize_block(block: Block, is_model: bool) -> bytes:
    if type(block) is Text:
        return encode_utf8(block.text).translate(None, b" \t\r\n")
    if type(block) is ToolCall and not block.is_builtin:
        return _serialize_value([block.name, block.arguments or {}])
    if type(block) is ToolResult and not block.is_builtin:
        parts = (_canonicalize_block(part, is_model) for part in block.parts or ())
        return _serialize_value(block.value) + b"".join(parts)
    if type(block) is Media:
        return _serialize_value(block.blob.digest if block.blob else block.uri)
    return _serialize_value(block.raw) if type(block) is Unknown and not is_model else b""


def _serialize_value(value: Json) -> bytes:
    return b"\0" + json.dumps(value, sort_keys=True).encode()
