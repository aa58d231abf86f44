"""REST endpoints for share links."""

from typing import Any

from django.db.models import QuerySet
from rest_framework import mixins, serializers, viewsets

from viewer.accounts import links
from viewer.api.parameters import TermsField, reject_unknown_names
from viewer.http.downloads import ExportOptions
from viewer.models import Link


class LinkSerializer(serializers.ModelSerializer[Link]):
    url = serializers.SerializerMethodField(help_text="Opens the transcript in a browser, with no login.")
    shows = serializers.CharField(
        source="shown.public_id",
        read_only=True,
        help_text="The id that the token can read: a copy's, unless it follows.",
    )
    redact = serializers.BooleanField(source="is_redacted", default=False)
    terms = TermsField(write_only=True)
    media = serializers.BooleanField(default=True, write_only=True, help_text="`false` implies `redact`.")
    follow = serializers.BooleanField(
        source="follows", default=False, help_text="Show later changes too. A redacted link cannot."
    )

    class Meta:
        model = Link
        fields = ["id", "url", "token", "shows", "redact", "terms", "media", "follow", "created_at"]
        read_only_fields = ["token", "created_at"]

    def get_url(self, link: Link) -> str:
        return str(self.context["request"].build_absolute_uri(link.get_absolute_url()))

    def validate(self, values: dict[str, Any]) -> dict[str, Any]:
        reject_unknown_names(self.context["request"].query_params, [])
        reject_unknown_names(self.initial_data, ["redact", "terms", "media", "follow"])
        options = ExportOptions(values["is_redacted"], values["terms"], values["media"])
        if values["follows"] and options.requires_redaction:
            raise serializers.ValidationError(links.REDACTED_FOLLOW_MESSAGE)
        return {"options": options, "follows": values["follows"]}

    def create(self, values: dict[str, Any]) -> Link:
        return links.create_link(**values)


class LinkViewSet(
    mixins.ListModelMixin, mixins.CreateModelMixin, mixins.DestroyModelMixin, viewsets.GenericViewSet[Link]
):
    """A transcript's read-only links, for its owner in team mode. Deleting one revokes it at once."""

    queryset = Link.objects.none()
    serializer_class = LinkSerializer
    lookup_value_regex = "[0-9]{1,18}"

    def initial(self, request: Any, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.transcript = links.get_shareable_transcript(request, kwargs["public_id"])

    def get_queryset(self) -> QuerySet[Link]:
        return self.transcript.links.select_related("shown")

    def perform_create(self, serializer: serializers.BaseSerializer[Link]) -> None:
        serializer.save(transcript=self.transcript)

    def perform_destroy(self, instance: Link) -> None:
        links.revoke_links(Link.objects.filter(pk=instance.pk))
