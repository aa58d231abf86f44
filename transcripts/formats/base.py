"""The input and output types of a format's parser, and the registry row that describes a format."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, Literal

from msgspec import Struct

from transcripts.content.exchanges import Exchange
from transcripts.content.serialization.values import Warn
from transcripts.content.types import Json, Transcript
from transcripts.formats.rules import ApiRules


class Record(Struct, gc=False):
    """One JSON value of a file."""

    value: Json
    location: str = ""  # `line 3`, `[2]`, or empty for a file's only value


class ParsedFragment(Struct):
    """A whole transcript, or the part that one request or response contains."""

    transcript: Transcript
    side: Literal["request", "response", "whole"] = "whole"
    batch_key: str | None = None  # pairs a batch's input line with its output line
    location: str = ""  # of its first record; decides which fragment gets the warning about an invalid line
    is_self_contained: bool = False  # joined to others only with `join`; set from the `Format`, not by its parser
    is_export: bool = False  # Turnview wrote it, so it is complete as it is
    body: Json = None  # the request or response as in the file; by default, the records that it was parsed from
    exchange: Exchange | None = None  # the URL, status and times that were logged beside `body`
    request_id: str | None = None  # logged beside `body`, and shared by a request and its response
    parts: list[ParsedFragment] = []  # requests and responses of one conversation, which are joined into `transcript`


class LogPart(Struct):
    """Consecutive turns of a log with one conversation."""

    transcript: Transcript  # `messages` and `usage` are this part's; the other fields also cover the earlier parts
    state: Any  # the argument for the next part, if this one is closed
    keys: set[Hashable]  # the ids that the records define or refer to; no two parts may share one


type RecordParser = Callable[[list[Record], Warn], Iterable[ParsedFragment]]
# Receives the `state` of the previous part (None for the first), which it must not modify, and whether more records
# follow. It raises `CheckpointError` if the records change an earlier part.
type PartParser = Callable[[list[Record], Warn, Any, bool], LogPart]


class Format(Struct, frozen=True):
    """One row of the format registry.

    Each record is detected separately. Adjacent records of one format go to `parse_records` in one call, since the
    events of a stream or log cannot be parsed in isolation.
    """

    name: str
    label: str
    matches_record: Callable[[Json], bool]  # whether a record, or an item of a top-level list, has this format
    parse_records: RecordParser
    is_log: bool = False  # one matching record assigns the whole file to this format, unknown records included
    is_self_contained: bool = False  # each fragment is a whole conversation; implied by `is_log`
    is_trajectory: bool = False  # a harness's record of an agent run, in which an observation needs no call
    is_titled_by_file_name: bool = False  # the format stores its title only in the file name
    rules: ApiRules = ApiRules.NONE
    parse_part: PartParser | None = None  # for a log: lets an append parse only the open turn
    empty_reason: str = ""  # the error message for a file of this format that has no conversation
    # Both return no records for a file of another format.
    decode_binary: Callable[[bytes], list[Record]] | None = None  # for a file that is not JSON
    decode_archive: Callable[[Mapping[str, bytes]], list[Record]] | None = None  # for a zip's members, by path

    @property
    def is_agent_run(self) -> bool:
        """Whether transcripts record what an agent did, rather than the requests that it sent."""
        return self.is_log or self.is_trajectory
