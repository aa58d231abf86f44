"""Derives the rows of a log's open turn from a checkpoint: the state and the totals of its closed turns.

The result equals that of deriving the whole log. Where it might not, `CheckpointError` is raised.
"""

from collections.abc import Hashable, Iterator
from copy import replace
from itertools import takewhile

from msgspec import Struct, field

from transcripts.content.log_parts import CheckpointError
from transcripts.content.turns import is_turn_start
from transcripts.content.types import Text, ToolCall, ToolResult, Transcript
from transcripts.parsing.log_parts import LogParser
from transcripts.parsing.pipeline import MAX_WARNINGS
from transcripts.storage.rows import Fingerprint, RowBuilder, TranscriptTotals


class DerivedPart(Struct, frozen=True):
    builder: RowBuilder
    keys: set[Hashable]
    following: Checkpoint  # valid only if the part is closed

    def compute_fingerprint(self) -> str:
        totals = self.builder.totals
        header = replace(self.builder.transcript, usage=totals.usage, warnings=totals.warnings)
        return self.following.fingerprint.compute_digest(header)


class Checkpoint(Struct, frozen=True):
    parser: LogParser
    totals: TranscriptTotals = field(default_factory=TranscriptTotals)
    fingerprint: Fingerprint = field(default_factory=Fingerprint)
    keys: set[Hashable] = set()  # of closed turns; shared with the following checkpoints, since a copy is slow
    header: Transcript | None = None  # the closed turns without their messages
    uses_default_model: bool = False  # a closed response names no model, and so takes the transcript's
    has_open_calls: bool = False

    def derive_part(self, lines: list[bytes], *, is_closed: bool = False) -> DerivedPart:
        transcript, keys, parser = self.parser.parse_lines(lines, is_closed=is_closed)
        fingerprint = self.fingerprint.add_part(transcript, self.totals.offsets)  # before media is probed
        builder = RowBuilder(transcript, self.totals, is_closed=is_closed)
        keys.update(_iter_call_ids(builder))
        _validate_part(builder, is_closed)
        if self.header:
            self._validate_independence(self.header, builder, keys)
        responses = (message for message in transcript.messages if message.role == "model")
        following = Checkpoint(
            parser,
            builder.totals,
            fingerprint,
            self.keys,
            replace(transcript, messages=[], exchanges=[]),
            self.uses_default_model or any(not item.model and (item.usage or not item.mark) for item in responses),
            self.has_open_calls or any(not link.results for link in builder.pairing.calls.values()),
        )
        return DerivedPart(builder, keys, following)

    def close_turns(self, lines: list[bytes]) -> tuple[Checkpoint, list[bytes], DerivedPart] | None:
        """Return the checkpoint at the last prompt in `lines`, the lines from there on, and their part.

        Return None if no turn can be closed. Otherwise, this checkpoint must not be used again.
        """
        added_keys: set[Hashable] = set()
        try:
            if not (index := self.parser.find_last_prompt(lines)):
                return None
            closed = self.derive_part(lines[:index], is_closed=True)
            self.keys.update(added_keys := closed.keys)
            return closed.following, lines[index:], closed.following.derive_part(lines[index:])
        except CheckpointError:
            self.keys.difference_update(added_keys)
            return None

    def _validate_independence(self, header: Transcript, builder: RowBuilder, keys: set[Hashable]) -> None:
        transcript = builder.transcript
        _require(self.keys.isdisjoint(keys), "A record uses an id of a closed turn.")
        _require((transcript.ids, transcript.parent_id) == (header.ids, header.parent_id), "The session id changed.")
        _require(transcript.model == header.model or not self.uses_default_model, "The default model changed.")
        _require(_starts_with_prompt(transcript), "The part continues a closed turn.")
        has_orphans = builder.pairing.call_by_result.keys() != set(_iter_result_positions(builder))
        has_guesses = any(
            link.is_inferred and link.results != [position + 1] for position, link in builder.pairing.calls.items()
        )
        _require(not (self.has_open_calls and (has_orphans or has_guesses)), "A result may answer a closed turn.")
        _require(not (has_orphans and transcript.parent_id), "A result may answer a call of the parent transcript.")
        _require(builder.totals.cost.has_charges or not builder.totals.usage, "The cost depends on all turns.")


def _validate_part(builder: RowBuilder, is_closed: bool) -> None:
    transcript, totals = builder.transcript, builder.totals
    _require(len(totals.warnings) <= MAX_WARNINGS, "The list of warnings is cut.")
    if not is_closed:
        errors = {None, "", *(message.error for message in transcript.messages)}
        _require(transcript.error in errors, "The error is indexed with the first block.")
        return
    _require(bool(totals.offsets.turn and builder.transcript.messages), "No turn has started.")
    _require(bool(totals.start_time or not totals.usage), "A later time may date the prices.")
    findings = builder.report.findings
    has_open_failure = any(item.check == "abnormal-end" and item.severity == "error" for item in findings)
    _require(not has_open_failure, "A later response may succeed after a failed one.")
    orphans = set(_iter_result_positions(builder)) - builder.pairing.call_by_result.keys()
    has_early_result = any(getattr(builder.blocks[position], "is_builtin", False) for position in orphans)
    _require(not has_early_result, "The call of a built-in result may follow.")


def _starts_with_prompt(transcript: Transcript) -> bool:
    """Only injected text may precede the prompt. A price takes its date from the prompt if its message has none."""
    leading = list(takewhile(lambda message: message.mark and message.role == "user", transcript.messages))
    if any(type(block) is not Text for message in leading for block in message.blocks):
        return False
    first = transcript.messages[len(leading) : len(leading) + 1]
    return any(is_turn_start(message, strict=True) and (message.time or not transcript.usage) for message in first)


def _iter_call_ids(builder: RowBuilder) -> Iterator[str]:
    ids = (block.id if type(block) is ToolCall else getattr(block, "call_id", None) for block in builder.blocks)
    return filter(None, ids)


def _iter_result_positions(builder: RowBuilder) -> Iterator[int]:
    return (position for position, block in enumerate(builder.blocks) if type(block) is ToolResult)


def _require(condition: bool, reason: str) -> None:
    if not condition:
        raise CheckpointError(reason)
