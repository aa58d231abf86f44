"""The database schema. User values are JSON text, which keeps key order, big integers, NaN and NUL on any database.

A `Source` holds the bytes that came in. Titles, tags, notes, attribute overrides and sharing are what people added.
Everything else is derived from sources, and can be rebuilt. List pages never read a body.
"""

import json
import secrets
from functools import partial
from typing import Self

from django.conf import settings
from django.db import models
from django.db.models.functions import Coalesce, NullIf
from django.utils import timezone

from transcripts.content import types as content
from transcripts.content.attributes import MAX_KEY_LENGTH, MAX_VALUE_LENGTH, AttributeChanges, AttributeValue
from transcripts.content.exchanges import Exchange as ExchangeContent
from transcripts.content.normalization import normalize_text
from transcripts.content.serialization.exchanges import parse_exchange_header
from transcripts.content.serialization.headers import parse_message_header, parse_transcript_header
from transcripts.content.text import TITLE_LENGTH, truncate_line
from transcripts.storage import bodies
from transcripts.storage.keys import ROWS_PER_TRANSCRIPT, build_row_key, get_row_number

MAX_TAG_LENGTH = 60

# A `partial`, which migrations can serialize without importing this module.
generate_public_id = partial(secrets.token_hex, 12)


def _format_title(title: str) -> str:
    return truncate_line(title, TITLE_LENGTH)


class Library(models.Model):
    """The singleton row that writers lock. `name` is the directory of this database's blobs."""

    name = models.CharField(max_length=24, default=generate_public_id)
    last_key = models.PositiveIntegerField(default=0, help_text="The highest transcript key ever allocated.")

    class Meta:
        verbose_name_plural = "libraries"

    def __str__(self) -> str:
        return self.name


class Transcript(models.Model):
    public_id = models.CharField(max_length=24, unique=True, default=generate_public_id, editable=False)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="transcripts")
    is_shared = models.BooleanField(default=False, help_text="Whether the whole team may read it.")
    copy_of = models.ForeignKey(
        "self", models.CASCADE, null=True, related_name="copies", help_text="Set on the copy that a link shows."
    )
    is_redacted = models.BooleanField(default=False, help_text="Whether it is a copy whose secrets were replaced.")
    is_example = models.BooleanField(default=False)
    fingerprint = models.CharField(max_length=64, help_text="A hash of its content; in version 0, of its fragments.")
    log_key = models.CharField(max_length=64, blank=True, help_text="In version 0, a hash that includes `join`.")
    version = models.PositiveIntegerField(default=0, db_index=True, help_text="Of the parser and analysis.")
    rules_version = models.PositiveIntegerField(default=0, db_index=True, help_text="Of masking and redaction.")
    revision = models.PositiveIntegerField(default=0, help_text="Incremented whenever its content is written.")
    upload = models.CharField(max_length=24, blank=True, help_text="Shared by those that were last uploaded together.")

    title = models.TextField()
    folded_title = models.TextField(help_text="The title, normalized for search.")
    source_format = models.CharField(max_length=200)
    model = models.CharField(max_length=200, blank=True, db_index=True)
    status = models.CharField(max_length=200, blank=True)
    date = models.DateTimeField(db_index=True, help_text="When it began if the file says, else when it was imported.")
    imported_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now, help_text="When an import last changed it.")

    message_count = models.PositiveIntegerField()
    block_count = models.PositiveIntegerField()
    exchange_count = models.PositiveIntegerField(default=0)
    call_count = models.PositiveIntegerField()
    result_count = models.PositiveIntegerField()
    thought_count = models.PositiveIntegerField()
    media_count = models.PositiveIntegerField()
    citation_count = models.PositiveIntegerField()
    failure_count = models.PositiveIntegerField(help_text="Calls that failed.")
    finding_count = models.PositiveIntegerField(help_text="Findings that are errors or warnings.")
    error_count = models.PositiveIntegerField(help_text="Findings that are errors.")
    tokens = models.PositiveBigIntegerField(default=0)
    cost = models.FloatField(null=True, help_text="An estimate in US dollars, at the prices known at import.")
    is_cost_partial = models.BooleanField(default=False, help_text="Whether `cost` leaves out unpriced requests.")

    usage = models.JSONField(null=True)
    warnings = models.JSONField(default=list)
    overview = models.JSONField(default=dict, help_text="The ribbon, the filters' counts and what was not checked.")
    summary = models.JSONField(default=dict, help_text="The run's times and the files that it changed.")
    header = models.TextField(help_text="The `content` export without its turns.")
    attribute_overrides = models.TextField(default="{}", help_text="JSON: the attributes that users set or removed.")

    class Meta:
        ordering = ["-pk"]
        # Lists a library's keys without reading its wide rows.
        indexes = [
            models.Index(fields=["owner", "copy_of"], name="transcript_by_owner"),
            models.Index(fields=["owner", "copy_of", "updated_at", "id", "revision"], name="transcript_by_update"),
        ]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return f"/transcripts/{self.public_id}/"

    def get_row_key(self, number: int) -> int:
        return build_row_key(self.pk, number)

    @property
    def parsed_header(self) -> content.Transcript:
        """The transcript as imported, without its messages."""
        return parse_transcript_header(json.loads(self.header))

    @property
    def parsed_overrides(self) -> AttributeChanges:
        overrides: AttributeChanges = json.loads(self.attribute_overrides)
        return overrides

    def get_attributes(self) -> dict[str, AttributeValue]:
        """Prefetch `attributes` to call this on many transcripts."""
        return {attribute.key: attribute.value for attribute in self.attributes.all()}

    def set_title(self, title: str) -> None:
        self.title = _format_title(title)
        self.folded_title = normalize_text(self.title)

    @property
    def is_renamed(self) -> bool:
        return bool(self.header) and self.title != _format_title(self.parsed_header.title)


class TranscriptRowQuerySet[RowT: TranscriptRow](models.QuerySet[RowT]):
    def for_transcript(self, transcript: Transcript, start: int = 0, stop: int = ROWS_PER_TRANSCRIPT) -> Self:
        return self.filter(pk__gte=transcript.get_row_key(start), pk__lt=transcript.get_row_key(stop))


class TranscriptRow(models.Model):
    """A row whose primary key combines its transcript's key and its own `number` (see `storage.keys`).

    A transcript's rows are one ordered range of the primary key: a window costs the same at any position in any
    library, a search hit gives its transcript and position without a join, and an import fills no second index.
    """

    id = models.BigIntegerField(primary_key=True)

    objects = TranscriptRowQuerySet.as_manager()

    class Meta:
        abstract = True
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{type(self).__name__} {self.number}"

    @property
    def number(self) -> int:
        return get_row_number(self.id)


class Turn(TranscriptRow):
    """A prompt and all its responses, up to the next prompt."""

    start = models.PositiveIntegerField(help_text="The position of its first block.")
    summary = models.TextField(blank=True)
    call_count = models.PositiveIntegerField()
    failure_count = models.PositiveIntegerField()
    began = models.FloatField(null=True, help_text="When its first timed call started, in Unix time.")
    ended = models.FloatField(null=True)
    usage = models.JSONField(null=True)


class Message(TranscriptRow):
    start = models.PositiveIntegerField(help_text="The position of its first block.")
    length = models.PositiveIntegerField(help_text="How many blocks it has; a failed response may have none.")
    details = models.TextField(help_text="JSON: the message header of the `content` export.")

    @property
    def parsed_details(self) -> content.Message:
        """The message as imported, without its blocks."""
        return parse_message_header(json.loads(self.details))


class Exchange(TranscriptRow):
    """One request to a model, with its response. `storage.exchanges` encodes the bodies."""

    position = models.PositiveIntegerField(null=True, help_text="Of the response's first block.")
    cost = models.FloatField(null=True, help_text="Its share of the transcript's estimate.")
    began = models.FloatField(null=True, help_text="In Unix time: recorded, or inferred from message times.")
    ended = models.FloatField(null=True)
    details = models.TextField(help_text="JSON: the exchange of the `content` export, without its bodies.")
    base_number = models.PositiveIntegerField(null=True, help_text="The last exchange whose request is stored whole.")
    request = models.TextField(blank=True, help_text="Compressed JSON: a whole request, or a patch to the one before.")
    response = models.TextField(blank=True, help_text="Compressed JSON.")

    class Meta(TranscriptRow.Meta):
        indexes = [models.Index(fields=["position", "id"], name="exchange_by_position")]

    @property
    def parsed_details(self) -> ExchangeContent:
        """The exchange as imported, without its bodies."""
        return parse_exchange_header(json.loads(self.details))


class Category(models.TextChoices):
    """How a block appears in the conversation."""

    PROMPT = "prompt", "Prompts"
    ANSWER = "answer", "Answers"
    THOUGHT = "thought", "Thoughts"
    CALL = "call", "Calls"
    ERROR = "error", "Errors"
    MEDIA = "media", "Media"
    OTHER = "other", "Other"
    IN_CARD = "in_card", "A result, shown in its call's card"
    MOVED = "moved", "A result far from its card, which leaves a link"


class BlockQuerySet(TranscriptRowQuerySet["Block"]):
    def without_bodies(self) -> Self:
        return self.defer("blobs", "preview", "body")

    def with_preview(self) -> Self:
        """Annotate `start` with the preview of a large body, or else the body, to bound the data that a page reads."""
        return self.defer("preview", "body").annotate(
            start=Coalesce(NullIf("preview", models.Value("")), "body", output_field=models.TextField()),
            is_clipped=~models.Q(preview=""),
        )


class Block(TranscriptRow):
    """A top-level block. Its number is its position."""

    message_number = models.PositiveIntegerField()
    turn_number = models.PositiveIntegerField()
    role = models.CharField(max_length=6)
    kind = models.CharField(max_length=10)
    category = models.CharField(max_length=7, choices=Category)
    size = models.PositiveBigIntegerField(help_text="In bytes, of a result or of a call's results.")
    name = models.TextField(blank=True, help_text="The tool of a call or a result.")
    status = models.CharField(max_length=10, blank=True)
    batch = models.PositiveIntegerField(help_text="Shared by calls that were made in parallel.")
    summary = models.TextField(blank=True)
    outcome = models.TextField(blank=True, help_text="Why a call failed.")
    links = models.JSONField(help_text="A call's `results`, timing and inference flags; a result's `call`.")
    is_verbatim = models.BooleanField(help_text="Whether the body can be exported unchanged.")
    blobs = models.TextField(blank=True, help_text="JSON: the blob metadata of each media block in the body.")
    preview = models.TextField(blank=True, help_text="The start of a large body, in the same shape.")
    body = models.TextField(help_text="JSON: the serialized `Content` union, without media bytes.")

    objects = BlockQuerySet.as_manager()  # type: ignore[misc]

    start: str  # annotated by `with_preview`, as is `is_clipped`
    is_clipped: bool

    @property
    def position(self) -> int:
        return self.number

    @property
    def is_standalone(self) -> bool:
        return self.category != Category.IN_CARD

    @property
    def results(self) -> list[int]:
        positions: list[int] = self.links.get("results", [])
        return positions

    @property
    def seconds(self) -> float | None:
        seconds: float | None = self.links.get("seconds")
        return seconds

    @property
    def content(self) -> content.Block:
        return bodies.decode_block(self.body, self.blobs)


class SearchDocument(TranscriptRow):
    """The normalized text of the block with the same key."""

    text = models.TextField()

    class Meta(TranscriptRow.Meta):
        db_table = "transcripts_passage"


class SearchIndexEntry(models.Model):
    """A row of the word index. The initial migration creates the table, and `search.index` maintains it."""

    id = models.BigIntegerField(primary_key=True, db_column="rowid")
    text = models.TextField()

    class Meta:
        managed = False
        db_table = "transcripts_posting"

    def __str__(self) -> str:
        return f"SearchIndexEntry {self.id}"


class Finding(models.Model):
    class Severity(models.TextChoices):
        ERROR = "error"
        WARNING = "warning"
        NOTE = "note"

    transcript = models.ForeignKey(Transcript, models.CASCADE, related_name="findings")
    check_name = models.CharField(max_length=40)
    severity = models.CharField(max_length=7, choices=Severity)
    position = models.PositiveIntegerField(null=True)
    message = models.TextField()

    class Meta:
        ordering = ["pk"]
        indexes = [models.Index(fields=["check_name", "transcript"], name="finding_by_check")]

    def __str__(self) -> str:
        return self.message


class ToolUse(models.Model):
    """The call statistics of one tool in one transcript."""

    transcript = models.ForeignKey(Transcript, models.CASCADE, related_name="tool_uses")
    name = models.CharField(max_length=200)
    calls = models.PositiveIntegerField()
    errors = models.PositiveIntegerField()
    result_bytes = models.PositiveBigIntegerField()
    largest_result = models.PositiveBigIntegerField()

    class Meta:
        indexes = [models.Index(fields=["name", "transcript", "errors"], name="tool_use_by_name")]

    def __str__(self) -> str:
        return self.name


class FailedCall(models.Model):
    transcript = models.ForeignKey(Transcript, models.CASCADE, related_name="failed_calls", db_index=False)
    position = models.PositiveIntegerField()
    tool = models.CharField(max_length=200)
    pattern = models.CharField(max_length=250, help_text="The error message, with its variable parts masked.")

    class Meta:
        indexes = [
            models.Index(fields=["transcript", "position"], name="failed_call_by_transcript"),
            models.Index(fields=["pattern", "tool", "transcript", "position"], name="failed_call_by_pattern"),
        ]

    def __str__(self) -> str:
        return self.pattern


class Attribute(models.Model):
    """A scalar of the metadata, or the value that `Transcript.attribute_overrides` gives its key."""

    transcript = models.ForeignKey(Transcript, models.CASCADE, related_name="attributes", db_index=False)
    key = models.CharField(max_length=MAX_KEY_LENGTH)
    json = models.TextField(help_text="The value, with its type.")
    text = models.CharField(max_length=MAX_VALUE_LENGTH, help_text="Equal for equal values.")
    number = models.FloatField(null=True, help_text="Set if the value is a number or a verdict.")

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["transcript", "key"], name="one_value_per_key")]
        indexes = [models.Index(fields=["key", "transcript", "number", "text"], name="attribute_by_key")]

    def __str__(self) -> str:
        return f"{self.key}={self.text}"

    @property
    def value(self) -> AttributeValue:
        value: AttributeValue = json.loads(self.json)
        return value


class Reference(models.Model):
    """A provider's id, which links transcripts that were uploaded separately."""

    class Relation(models.TextChoices):
        OWN = "own"
        PARENT = "parent"
        CHILD = "child"

    transcript = models.ForeignKey(Transcript, models.CASCADE, related_name="references")
    relation = models.CharField(max_length=6, choices=Relation)
    digest = models.CharField(max_length=64, db_index=True, help_text="Of the id, which may be any string.")
    position = models.PositiveIntegerField(null=True, help_text="Of the call that started a child.")

    def __str__(self) -> str:
        return f"{self.relation} {self.digest}"


class Source(models.Model):
    """A file that came in, with its import options. Its bytes are the concatenation of its `segments`."""

    id = models.CharField(primary_key=True, max_length=24, default=generate_public_id)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="sources")
    is_joined = models.BooleanField(default=False, help_text="Whether it was imported with `join`.")
    key = models.CharField(max_length=64, blank=True, db_index=True, help_text="A hash of the key that appends use.")
    head = models.CharField(max_length=64, blank=True, db_index=True, help_text="Stays the same when a log grows.")
    digest = models.CharField(max_length=64, db_index=True, help_text="Of its bytes, decompressed.")
    size = models.PositiveBigIntegerField(help_text="In bytes, decompressed.")
    is_erased = models.BooleanField(default=False, help_text="Its transcripts were deleted, so only hashes remain.")

    def __str__(self) -> str:
        return self.id


class Origin(models.Model):
    """The fragments of a source that a transcript is made of. It outlives the transcript, to record the deletion."""

    transcript = models.ForeignKey(Transcript, models.DO_NOTHING, db_constraint=False, related_name="origins")
    source = models.ForeignKey(Source, models.CASCADE, related_name="origins")
    name = models.TextField(blank=True, help_text="The file's name. Equal files with different names share a source.")
    upload_index = models.BigIntegerField(help_text="Orders uploads, and is equal for files that came together.")
    fragments = models.JSONField(help_text="Their indexes in the source.")
    is_deleted = models.BooleanField(default=False)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.name


class IdentityKey(models.Model):
    """A hash by which an upload finds a transcript that it may continue or repeat. It outlives the transcript."""

    transcript = models.ForeignKey(Transcript, models.DO_NOTHING, db_constraint=False, related_name="+")
    digest = models.CharField(max_length=64, db_index=True)

    def __str__(self) -> str:
        return self.digest


class BlobReference(models.Model):
    """A reference to a blob: a transcript's media, or a source's segment. A blob goes with its last reference."""

    transcript = models.ForeignKey(Transcript, models.CASCADE, null=True, related_name="files")
    source = models.ForeignKey(Source, models.CASCADE, null=True, related_name="segments")
    digest = models.CharField(max_length=64, db_index=True)
    size = models.PositiveBigIntegerField(help_text="In bytes, before compression.")
    is_compressed = models.BooleanField(default=False, help_text="Whether the blob is a Zstandard frame.")

    class Meta:
        db_table = "transcripts_fileuse"
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.digest


class Tag(models.Model):
    transcript = models.ForeignKey(Transcript, models.CASCADE, related_name="tags", db_index=False)
    name = models.CharField(max_length=MAX_TAG_LENGTH, db_index=True)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["transcript", "name"], name="tagged_once")]

    def __str__(self) -> str:
        return self.name


class Note(models.Model):
    transcript = models.ForeignKey(Transcript, models.CASCADE, related_name="notes")
    position = models.PositiveIntegerField(null=True, blank=True, help_text="None for the whole transcript.")
    text = models.TextField()

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.text


class WatchedFile(models.Model):
    """A file that `turnview watch` has read, so that a restart skips it while it is unchanged."""

    key = models.CharField(primary_key=True, max_length=64, help_text="A hash of its path and its owner's name.")
    signature = models.CharField(max_length=100, help_text="Its size and modification time, and the parser's version.")

    def __str__(self) -> str:
        return self.key


class TraceRoute(models.Model):
    """The source that receives the spans of one trace or conversation. Until that is known, the row holds them."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+")
    digest = models.CharField(max_length=64, db_index=True, help_text="Of the trace id or the conversation id.")
    source_key = models.CharField(max_length=64, blank=True, help_text="The key for appends, once it is known.")
    pending = models.TextField(blank=True, help_text="JSON Lines that are not in the source yet.")
    pending_size = models.PositiveIntegerField(default=0)
    updated_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return self.digest
