"""Serializers for the API's request and response bodies."""

from typing import Any

from drf_spectacular.utils import extend_schema_field, extend_schema_serializer
from rest_framework import serializers

from transcripts.analysis.pairing import CALL_STATUSES
from transcripts.content.attributes import InvalidAttributeError
from transcripts.content.serialization.values import replace_non_finite
from transcripts.content.text import TITLE_LENGTH, sanitize_text
from transcripts.content.types import BLOCK_KINDS, ROLES, ToolCall
from transcripts.models import MAX_TAG_LENGTH, Block, Finding, Note, Transcript
from transcripts.queries import argument_sources
from transcripts.services import annotations
from transcripts.services.attributes import set_attributes
from viewer.api.strictness import StrictFieldsMixin
from viewer.rendering.media_urls import serialize_with_media_urls


class SanitizedTextField(serializers.CharField):
    """Untrusted text, such as a file name, which may contain characters that cannot be stored or encoded."""

    def to_representation(self, value: Any) -> str:
        return sanitize_text(value)


class CountsSerializer(serializers.Serializer[Transcript]):
    messages = serializers.IntegerField(source="message_count")
    blocks = serializers.IntegerField(source="block_count")
    calls = serializers.IntegerField(source="call_count")
    results = serializers.IntegerField(source="result_count")
    thoughts = serializers.IntegerField(source="thought_count")
    media = serializers.IntegerField(source="media_count")
    citations = serializers.IntegerField(source="citation_count")


class UsageSerializer(serializers.Serializer[Any]):
    input = serializers.IntegerField()
    output = serializers.IntegerField()
    thought = serializers.IntegerField()
    tool_use = serializers.IntegerField()
    cached = serializers.IntegerField(help_text="Part of `input`. The others do not overlap.")
    total = serializers.IntegerField()


@extend_schema_serializer(component_name="Refusal")
class FileErrorSerializer(serializers.Serializer[Any]):
    file = SanitizedTextField(allow_blank=True)
    message = SanitizedTextField()


@extend_schema_serializer(component_name="Warning")
class WarningSerializer(FileErrorSerializer):
    where = SanitizedTextField(allow_blank=True)


class TagsField(serializers.ListField):
    child = serializers.CharField(max_length=MAX_TAG_LENGTH)

    def to_representation(self, data: Any) -> list[str]:
        return [tag.name for tag in data.all()]


@extend_schema_field({"oneOf": [{"type": "string"}, {"type": "number"}, {"type": "boolean"}]})
class AttributeValueField(serializers.JSONField):
    pass


class AttributesField(serializers.DictField):
    child = AttributeValueField(allow_null=True)

    def to_representation(self, value: Any) -> dict[str, Any]:
        return {attribute.key: attribute.value for attribute in value.all()}


class TranscriptSerializer(StrictFieldsMixin, serializers.ModelSerializer[Transcript]):
    id = serializers.CharField(source="public_id", read_only=True)
    title = serializers.CharField(max_length=TITLE_LENGTH)
    tags = TagsField(max_length=100)
    attributes = AttributesField(help_text="A change sets only the keys that it names. Null removes one.")
    shared = serializers.BooleanField(source="is_shared", help_text="Whether the whole team may read it.")
    usage = UsageSerializer(read_only=True, allow_null=True)
    url = serializers.SerializerMethodField(help_text="Its page.")
    warnings = WarningSerializer(many=True, read_only=True)
    counts = CountsSerializer(source="*", read_only=True)
    cost_partial = serializers.BooleanField(
        source="is_cost_partial", read_only=True, help_text="`cost` leaves out what could not be priced."
    )
    failed_calls = serializers.IntegerField(source="failure_count", read_only=True)
    findings = serializers.IntegerField(source="finding_count", read_only=True, help_text="Errors and warnings.")

    class Meta:
        model = Transcript
        read_only_fields = ["source_format", "model", "status", "date", "cost"]
        fields = ["id", "title", "tags", "shared", *read_only_fields, "usage", "url", "warnings", "counts"]
        fields += ["cost_partial", "failed_calls", "findings", "attributes"]

    def get_url(self, transcript: Transcript) -> str:
        return str(self.context["request"].build_absolute_uri(transcript.get_absolute_url()))

    def update(self, instance: Transcript, validated_data: dict[str, Any]) -> Transcript:
        try:
            set_attributes([instance], validated_data.get("attributes", {}))
        except InvalidAttributeError as error:
            raise serializers.ValidationError({"attributes": [str(error)]}) from None
        if "tags" in validated_data:
            annotations.set_tags(instance, validated_data["tags"])
        if "title" in validated_data:
            annotations.rename_transcript(instance, validated_data["title"])
        if "is_shared" in validated_data:
            instance.is_shared = validated_data["is_shared"]
            instance.save(update_fields=["is_shared"])
        return instance


class ImportedSerializer(TranscriptSerializer):
    duplicate = serializers.BooleanField(default=False, help_text="It was already in the library.")
    updated = serializers.BooleanField(default=False, help_text="Its log had grown.")

    class Meta(TranscriptSerializer.Meta):
        fields = [*TranscriptSerializer.Meta.fields, "duplicate", "updated"]

    def to_representation(self, instance: Any) -> dict[str, Any]:
        flags = {"duplicate": instance.duplicate, "updated": instance.updated}
        return super().to_representation(instance.transcript) | flags


@extend_schema_serializer(component_name="Outcome")
class ImportResultSerializer(serializers.Serializer[Any]):
    transcripts = ImportedSerializer(many=True)
    warnings = WarningSerializer(many=True)
    errors = FileErrorSerializer(many=True)  # type: ignore[assignment]
    skipped = serializers.ListField(child=SanitizedTextField(), help_text="Ignored files of a directory.")
    skip_reasons = serializers.SerializerMethodField(help_text="Why a file was skipped, by its name.")
    deleted_count = serializers.IntegerField(help_text="Conversations of a grown log that stay deleted.")

    def get_skip_reasons(self, result: Any) -> dict[str, str]:
        return {sanitize_text(name): sanitize_text(reason) for name, reason in result.skip_reasons.items()}


class FailureSerializer(serializers.Serializer[Any]):
    """An upload of which nothing was stored. It has the other keys of an outcome too, if its files were read."""

    detail = SanitizedTextField()
    errors = FileErrorSerializer(many=True, required=False)  # type: ignore[assignment]


class FilesSerializer(serializers.Serializer[None]):
    file = serializers.ListField(child=serializers.FileField(), min_length=1)


class BlockSerializer(serializers.Serializer[Block]):
    position = serializers.IntegerField()
    role = serializers.ChoiceField(ROLES)
    kind = serializers.ChoiceField(BLOCK_KINDS)
    content = serializers.SerializerMethodField(help_text="In the union's shape, with media as a `uri` on this server.")

    def get_content(self, block: Block) -> Any:
        request, transcript = self.context["request"], self.context["transcript"]
        return replace_non_finite(serialize_with_media_urls(request, transcript, block.position, block.content))


class CallSerializer(serializers.Serializer[Block]):
    position = serializers.IntegerField()
    name = serializers.CharField(allow_blank=True)
    status = serializers.ChoiceField(CALL_STATUSES)
    results = serializers.ListField(child=serializers.IntegerField())
    batch = serializers.IntegerField(help_text="Shared by calls that were made in parallel.")
    inferred = serializers.BooleanField(source="links.inferred", default=False, help_text="Paired by name and order.")
    failure_inferred = serializers.BooleanField(
        source="links.failure_inferred", default=False, help_text="The result reads as an error, but has no error flag."
    )
    seconds = serializers.FloatField(allow_null=True)


@extend_schema_serializer(component_name="Source")
class ArgumentSourceSerializer(serializers.Serializer[Any]):
    argument = serializers.CharField(allow_blank=True)
    value = serializers.JSONField()
    position = serializers.IntegerField(
        allow_null=True, help_text="Of the nearest earlier result or message that held it."
    )
    unsourced = serializers.BooleanField(help_text="It looks like an id, and nothing before the call held it.")


class CallWithArgumentsSerializer(CallSerializer):
    arguments = serializers.SerializerMethodField()

    def get_arguments(self, block: Block) -> Any:
        call = block.content
        return replace_non_finite(call.arguments) if isinstance(call, ToolCall) else None


class CallDetailSerializer(CallWithArgumentsSerializer):
    sources = serializers.SerializerMethodField()

    @extend_schema_field(ArgumentSourceSerializer(many=True))
    def get_sources(self, block: Block) -> Any:
        sources = argument_sources.find_argument_sources(block)
        return replace_non_finite(list(ArgumentSourceSerializer(sources, many=True).data))


class FindingSerializer(serializers.ModelSerializer[Finding]):
    check = serializers.CharField(source="check_name")

    class Meta:
        model = Finding
        fields = ["check", "severity", "position", "message"]


class NoteSerializer(StrictFieldsMixin, serializers.ModelSerializer[Note]):
    class Meta:
        model = Note
        fields = ["id", "position", "text"]
        extra_kwargs = {"text": {"max_length": 20_000}}

    def validate_position(self, position: int | None) -> int | None:
        count = self.context["transcript"].block_count
        if position is not None and position >= count:
            raise serializers.ValidationError(f"This transcript has {count} blocks, counted from 0.")
        return position


class HitSerializer(serializers.Serializer[Any]):
    transcript = serializers.CharField()
    position = serializers.IntegerField()
    snippet = serializers.CharField(allow_blank=True)


class ComparisonSerializer(serializers.Serializer[Any]):
    op = serializers.ChoiceField(["same", "changed", "only_a", "only_b"])
    kind = serializers.ChoiceField(BLOCK_KINDS)
    a = serializers.IntegerField(allow_null=True)
    b = serializers.IntegerField(allow_null=True)


class ToolSerializer(serializers.Serializer[Any]):
    name = serializers.CharField(allow_blank=True)
    calls = serializers.IntegerField()
    errors = serializers.IntegerField()  # type: ignore[assignment]
    transcripts = serializers.IntegerField()
    result_bytes = serializers.IntegerField()
    largest_result = serializers.IntegerField()
