"""Serializers for the rows of `viewer.api.triage`."""

from typing import Any

from rest_framework import serializers

from transcripts.queries.contrast import CONTRAST_KINDS
from viewer.api.serializers import AttributeValueField, CallWithArgumentsSerializer, FindingSerializer


class AttributeKeySerializer(serializers.Serializer[Any]):
    key = serializers.CharField()
    transcripts = serializers.IntegerField()
    numeric = serializers.BooleanField(source="is_numeric", help_text="Every value is a number or a verdict.")


class TotalsSerializer(serializers.Serializer[Any]):
    transcripts = serializers.IntegerField()
    tokens = serializers.IntegerField()
    cost = serializers.FloatField(allow_null=True, help_text="An estimate in US dollars.")
    cost_partial = serializers.BooleanField(source="is_cost_partial", help_text="`cost` leaves out what has no price.")


class GroupSerializer(TotalsSerializer):
    value = AttributeValueField(allow_null=True, help_text="Null for the transcripts that have none.")
    mean = serializers.FloatField(allow_null=True, help_text="Of `metric`.")
    measured = serializers.IntegerField(help_text="The transcripts that have `metric`, over which `mean` is taken.")
    passed = serializers.IntegerField(allow_null=True, help_text="Null unless `metric` is always 0 or 1.")
    passing = serializers.CharField(allow_null=True, help_text="The id of a transcript whose `metric` is 1.")
    failing = serializers.CharField(allow_null=True, help_text="The id of a transcript whose `metric` is 0.")
    calls = serializers.IntegerField()
    failed_calls = serializers.IntegerField()


class DailyUsageSerializer(TotalsSerializer):
    day = serializers.DateField()
    model = serializers.CharField(allow_blank=True)


class CallLocationSerializer(serializers.Serializer[Any]):
    transcript = serializers.CharField()
    position = serializers.IntegerField()
    message = serializers.CharField(allow_blank=True, help_text="The start of the result.")


class ErrorGroupSerializer(serializers.Serializer[Any]):
    tool = serializers.CharField(allow_blank=True)
    pattern = serializers.CharField(help_text="The message, with ids, numbers, dates, paths and URLs masked.")
    calls = serializers.IntegerField()
    transcripts = serializers.IntegerField()
    example = CallLocationSerializer()


class DifferenceSerializer(serializers.Serializer[Any]):
    kind = serializers.ChoiceField(CONTRAST_KINDS)
    name = serializers.CharField(allow_blank=True)
    selected = serializers.IntegerField()
    selected_total = serializers.IntegerField()
    others = serializers.IntegerField()
    others_total = serializers.IntegerField()
    supported = serializers.BooleanField(
        source="is_supported", help_text="The 95% confidence interval of the difference in rates excludes 0."
    )


class LibraryCallSerializer(CallWithArgumentsSerializer):
    transcript = serializers.CharField(source="public_id")


class LibraryFindingSerializer(FindingSerializer):
    transcript = serializers.CharField(source="public_id")

    class Meta(FindingSerializer.Meta):
        fields = ["transcript", *FindingSerializer.Meta.fields]
