"""The content model: a transcript is a list of messages made of blocks, regardless of its source format.

The blocks follow Gemini's `Content` union. Input keys that have no field here are stored in an `extra` field.
"""

import hashlib
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any, ClassVar, Literal, Self, get_args

from msgspec import Struct

from transcripts.content.exchanges import Exchange
from transcripts.content.usage import Usage

type Json = Any
type JsonObject = dict[str, Any]
# These and `Block` are not `type` aliases, because `get_args` reads them at run time.
Role = Literal["user", "model", "system", "tool"]
MediaKind = Literal["image", "audio", "video", "document"]
Mark = Literal["context", "notice", "superseded", "alternative"]

ROLES = get_args(Role)
BLOCK_KINDS = ("text", *get_args(MediaKind), "thought", "toolCall", "toolResult", "unknown")
CITATION_KINDS = frozenset({"url", "file", "place", "source"})


class Annotation(Struct, gc=False):
    """Metadata for a byte range of text, usually a citation."""

    kind: str  # one of CITATION_KINDS, or the provider's own name in snake_case, such as `word_info`
    start: int | None = None  # in UTF-8 bytes; None means 0
    end: int | None = None  # in UTF-8 bytes, exclusive
    fields: JsonObject = {}  # in camelCase: url, title, fileName, placeId, reviewSnippets, source…
    extra: JsonObject | None = None

    @property
    def is_citation(self) -> bool:
        return self.kind in CITATION_KINDS


class Blob(Struct, gc=False):
    """Bytes identified by their SHA-256 digest. `data` is None after loading, until it is read from the blob store."""

    digest: str
    size: int
    data: bytes | None = None
    type: str = ""  # the MIME type detected from `data` by `probe_media`
    width: int | None = None  # as displayed, after any rotation
    height: int | None = None

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls(hashlib.sha256(data).hexdigest(), len(data), data)


class BaseBlock(Struct, kw_only=True, gc=False):
    """The fields shared by every block type except `Unknown`."""

    signature: str | None = None  # opaque; kept for export, never shown or indexed
    extra: JsonObject | None = None  # unknown keys of the block
    outer: JsonObject | None = None  # unknown keys beside the block, in the union's wrapper


class Text(BaseBlock):
    kind: ClassVar[str] = "text"

    text: str
    annotations: list[Annotation] = []


class Media(BaseBlock):
    """An image, audio clip, video or document, embedded as `blob` or referenced by `uri`."""

    kind: MediaKind
    mime_type: str | None = None  # as declared, with enum names converted: `image/png`
    blob: Blob | None = None
    uri: str | None = None
    undecodable: str | None = None  # a `data` value that was not base64
    name: str | None = None
    resolution: str | None = None  # in lower case: `ultra_high`
    sample_rate: int | None = None
    channels: int | None = None
    annotations: list[Annotation] = []


class Thought(BaseBlock):
    kind: ClassVar[str] = "thought"

    summary: list[Block] = []


class ToolBlock(BaseBlock, kw_only=True):
    """The fields shared by `ToolCall` and `ToolResult`."""

    tool: str = "function"  # the tool kind: `code_execution`, `mcp_server_tool`, or any other `*_call` type's stem
    name: str | None = None  # unchanged from the input
    server: str | None = None
    details: JsonObject | None = None  # other keys of the tool kind, in camelCase where known: searchType

    @property
    def is_builtin(self) -> bool:
        """Whether the provider runs the tool, so that the client does not have to send a result."""
        return self.tool != "function"

    @property
    def label(self) -> str:
        """The tool's display name."""
        return self.name or (self.tool if self.is_builtin else "")


class ToolCall(ToolBlock):
    kind: ClassVar[str] = "toolCall"

    id: str | None = None
    arguments: Json = None  # an object, or a string if the input was free text or invalid JSON
    child_id: str | None = None  # the provider's id of a sub-agent's transcript that this call started


class ToolResult(ToolBlock):
    """A result is `value` (a string or any JSON) or `parts`. With both None, the file recorded no payload."""

    kind: ClassVar[str] = "toolResult"

    call_id: str | None = None
    value: Json = None
    parts: list[Block] | None = None
    is_error: bool | None = None


class Unknown(Struct, gc=False):
    """A block that has an unrecognized type or is too malformed to parse."""

    kind: ClassVar[str] = "unknown"

    raw: Json


Block = Text | Media | Thought | ToolCall | ToolResult | Unknown


class Request(Struct, gc=False):
    """The request that sent the history up to a message. Some checks apply only to requests."""

    stateless: bool = True  # False when the server held the earlier history
    tool_names: list[str] | None = None  # the declared functions; None when it declared no tools at all
    allowed_tools: list[str] | None = None
    has_system: bool = False
    is_agent: bool = False  # sent to a managed agent, which defines its own tools
    max_output_tokens: int | None = None
    dropped_signatures: list[int] = []  # positions of signed blocks that it resent unsigned, or left out
    changed_signatures: list[int] = []  # positions of signed blocks that it resent with another signature


class Message(Struct, gc=False):
    role: Role
    blocks: list[Block] = []
    author: str | None = None
    time: datetime | None = None  # always aware
    model: str | None = None
    usage: Usage | None = None
    finish_reason: str | None = None  # the provider's value: `STOP`, `requires_action`, `max_tokens`
    error: str | None = None
    mark: Mark | None = None  # set when the message is not part of the live conversation
    request: Request | None = None  # on the last message of a request
    extra: JsonObject | None = None

    @property
    def is_prompt(self) -> bool:
        """Whether this is an unmarked user message with at least one block that is not a tool result."""
        return self.role == "user" and not self.mark and any(type(block) is not ToolResult for block in self.blocks)


class Tool(Struct, gc=False):
    """A tool declared to the model."""

    kind: str = "function"  # as in ToolBlock.tool
    name: str | None = None
    description: str | None = None
    parameters: Json = None  # a JSON Schema, unchanged from the input
    extra: JsonObject | None = None


class ParseWarning(Struct, gc=False):
    """A recoverable error in an input file. The field names are stored as JSON keys."""

    file: str
    where: str  # `line 3`, a JSON path, or both
    message: str


class Note(Struct, gc=False):
    text: str
    position: int | None = None  # None for a note on the whole transcript


class Transcript(Struct):
    format: str
    messages: list[Message] = []
    title: str = ""
    model: str | None = None
    status: str | None = None  # in lower case; an Interactions API status if one applies
    error: str | None = None
    usage: Usage | None = None  # the whole conversation's, each token counted once
    tools: list[Tool] = []
    ids: list[str] = []  # the provider's ids, one for each joined exchange
    parent_id: str | None = None  # the provider's id of a separate transcript that this one continues or was started by
    is_fragment: bool = False  # earlier history or tool results are known to be missing
    warnings: list[ParseWarning] = []
    metadata: JsonObject = {}
    tags: list[str] = []
    notes: list[Note] = []
    attributes: JsonObject = {}  # those that users set; None removes one that `metadata` gives
    exchanges: list[Exchange] = []
    has_unparsed_records: bool = False  # records that look like messages were not understood, so the chain has gaps

    @property
    def blocks(self) -> list[Block]:
        """The top-level blocks. A block's index here is its position."""
        return [block for message in self.messages for block in message.blocks]


def get_child_blocks(block: Block) -> list[Block]:
    if type(block) is Thought:
        return block.summary
    return (block.parts or []) if type(block) is ToolResult else []


def walk_blocks(blocks: Iterable[Block]) -> Iterator[Block]:
    """Yield `blocks` and their descendants in depth-first pre-order."""
    for block in blocks:
        yield block
        if nested := get_child_blocks(block):
            yield from walk_blocks(nested)
