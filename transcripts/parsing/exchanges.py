"""A request and its response: the unit from which conversations are assembled."""

import hashlib
import re
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, takewhile
from typing import Self

from msgspec import Struct

from transcripts.content.text import extract_text
from transcripts.content.types import Message, ParseWarning, Transcript
from transcripts.formats.base import ParsedFragment
from transcripts.formats.common.fields import as_object, as_string
from transcripts.parsing.history import (
    HistoryCache,
    HistoryState,
    canonicalize_message,
    count_repeated_messages,
    is_live,
)

_LAST_NUMBER = re.compile(r"\d++(?=[^\d/]*+\Z)")


class FragmentSource(Struct, gc=False):
    """A fragment and its origin in the upload."""

    fragment: ParsedFragment
    file_index: int
    file_name: str
    fragment_index: int  # among the fragments of its file
    upload_index: int = 0
    starts_chain: bool = False  # its exchange must not continue another
    transcript_key: int | None = None  # of the stored transcript that has it
    order: int = 0  # among all fragments, with files in natural name order


@dataclass(eq=False)
class ParsedExchange:
    """A request and its response, or any other single fragment."""

    sources: list[FragmentSource]
    is_request: bool  # whether it starts with a request
    history_cache: HistoryCache
    resent_count: int = 0  # leading request messages that repeat earlier exchanges
    is_window: bool = False  # it resends only the end of the history
    copies: tuple[FragmentSource, ...] = ()  # fragments of other files that repeat it

    @classmethod
    def from_source(cls, source: FragmentSource, history_cache: HistoryCache) -> Self:
        side, messages = source.fragment.side, source.fragment.transcript.messages
        is_request = side == "request" or (side == "whole" and any(message.request for message in messages))
        return cls([source], is_request, history_cache)

    def add_sources(self, sources: list[FragmentSource]) -> None:
        self.sources += sources
        for name in ("transcripts", "request_messages", "messages", "history", "instruction_digest"):
            self.__dict__.pop(name, None)

    def add_warning(self, message: str) -> None:
        source = self.sources[0]
        source.fragment.transcript.warnings.append(ParseWarning(source.file_name, source.fragment.location, message))

    @cached_property
    def transcripts(self) -> list[Transcript]:
        """The fragments' transcripts, without responses that a later poll or copy superseded."""
        transcripts = [source.fragment.transcript for source in self.sources]
        return [part for part, later in pairwise(transcripts) if not _is_superseded_by(part, later)] + transcripts[-1:]

    @property
    def file_index(self) -> int:
        return self.sources[0].file_index

    @cached_property
    def file_series(self) -> str:
        """The file's name without its last number, which the steps of one run share: `run-a/step-.json`."""
        return _LAST_NUMBER.sub("", self.sources[0].file_name)

    @property
    def is_paired(self) -> bool:
        return self.is_request and len(self.sources) > 1

    @property
    def is_self_contained(self) -> bool:
        return self.sources[0].fragment.is_self_contained

    @property
    def can_resend_history(self) -> bool:
        return self.is_request and not self.is_self_contained

    @property
    def starts_chain(self) -> bool:
        return any(source.starts_chain for source in self.sources)

    @property
    def ids(self) -> list[str]:
        return list(dict.fromkeys(id for transcript in self.transcripts for id in transcript.ids))

    @property
    def parent_id(self) -> str | None:
        return next((transcript.parent_id for transcript in self.transcripts if transcript.parent_id), None)

    @property
    def conversation_id(self) -> str | None:
        """The id of a conversation whose history the server holds."""
        values = (transcript.metadata.get("conversation") for transcript in self.transcripts)
        return next(filter(None, (as_string(as_object(value).get("id", value)) for value in values)), None)

    @property
    def model(self) -> str | None:
        """The model that was asked for, or else the one that answered."""
        return next((transcript.model for transcript in self.transcripts if transcript.model), None)

    @property
    def error(self) -> str | None:
        return self.transcripts[-1].error

    @property
    def is_answered(self) -> bool:
        return self.is_request and (self.is_paired or len(self.messages) > len(self.request_messages))

    @cached_property
    def request_messages(self) -> list[Message]:
        """The request's messages only, since one record can also contain the response."""
        fragment = self.sources[0].fragment
        messages = fragment.transcript.messages
        if fragment.side == "request":
            return messages
        ends = (index + 1 for index, message in enumerate(messages) if message.request)
        return messages[: max(ends, default=len(messages))]

    @cached_property
    def messages(self) -> list[Message]:
        """The request's and response's messages, without those that the response echoes."""
        first, *responses = self.transcripts
        return first.messages + [message for response in responses for message in self._strip_echo(response.messages)]

    @property
    def final_model_run(self) -> list[Message]:
        """The model messages at the end of the history."""
        live_messages = filter(is_live, reversed(self.messages))
        return list(takewhile(lambda message: message.role == "model", live_messages))[::-1]

    @property
    def system_instruction(self) -> list[Message]:
        """The system instruction, which a response may report though the saved request lacks it."""
        return next(filter(None, (_get_system_instruction(part.messages) for part in self.transcripts)), [])

    @cached_property
    def instruction_digest(self) -> bytes:
        return compute_content_digest(self.system_instruction)

    @cached_property
    def history(self) -> list[HistoryState]:
        """The state after each of `messages`."""
        return self.history_cache.get_states(self.messages, self.parent_id or self.conversation_id or "")

    @property
    def final_digest(self) -> bytes:
        return self.history[-1].digest if self.messages else b""

    @property
    def request_digest(self) -> bytes:
        return self.history[len(self.request_messages) - 1].digest if self.request_messages else b""

    @property
    def request_run_count(self) -> int:
        return self.history[len(self.request_messages) - 1].run_count if self.request_messages else 0

    def is_answered_by(self, source: FragmentSource) -> bool:
        """Whether `source`, if it is the next fragment, belongs to this exchange."""
        last, fragment = self.sources[-1].fragment, source.fragment
        is_self_contained = last.is_self_contained or fragment.is_self_contained
        if last.batch_key != fragment.batch_key or is_self_contained or fragment.side == "request":
            return False
        if last.side == "request":
            return fragment.side == "response" or self._count_echoed_messages(fragment.transcript.messages) > 0
        if _is_superseded_by(last.transcript, fragment.transcript):
            return True
        if last.side == "whole":
            return fragment.side == "response" and _is_awaiting_response(last.transcript)
        return last.side == "response" and is_empty_failure(fragment.transcript) and _is_truncated(last.transcript)

    def _count_echoed_messages(self, response_messages: list[Message]) -> int:
        """Count the response messages that repeat the request, as those of a stored interaction do."""
        if all(message.role in ("model", "system") for message in response_messages):
            return 0
        digests = {state.digest for state in self.history_cache.get_states(self.request_messages)[-1:]} - {b""}
        return count_repeated_messages(response_messages, self.history_cache.get_states(response_messages), digests)

    def _strip_echo(self, response_messages: list[Message]) -> list[Message]:
        response_messages = response_messages[self._count_echoed_messages(response_messages) :]
        echo = _get_system_instruction(response_messages)
        is_known = [message.blocks for message in echo] == [message.blocks for message in self.system_instruction]
        return response_messages[len(echo) :] if is_known else response_messages


def compute_content_digest(messages: list[Message]) -> bytes:
    return hashlib.sha256(b"".join(map(canonicalize_message, messages))).digest()


def _get_system_instruction(messages: list[Message]) -> list[Message]:
    return list(takewhile(lambda message: message.role == "system", messages))


def is_empty_failure(transcript: Transcript) -> bool:
    return transcript.error is not None and not any(message.blocks for message in transcript.messages)


def _is_awaiting_response(history: Transcript) -> bool:
    return not history.status and bool(history.messages) and history.messages[-1].role in ("user", "tool")


def _is_superseded_by(earlier: Transcript, later: Transcript) -> bool:
    """Anonymized captures give every response the same id, so `later` must also contain the content of `earlier`."""
    if not earlier.ids or earlier.ids != later.ids:
        return False
    if earlier.status not in ("in_progress", "queued"):
        earlier_blocks = earlier.blocks  # a stored copy has the prompt before them
        return earlier_blocks == later.blocks[-len(earlier_blocks) :] and earlier.status == later.status
    before, after = ("".join(map(extract_text, part.blocks)) for part in (earlier, later))
    return after.startswith(before)


def _is_truncated(response: Transcript) -> bool:
    has_finish_reason = any(message.finish_reason for message in response.messages)
    return not (response.error or response.status == "completed" or has_finish_reason)
