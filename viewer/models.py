"""Team mode's models, in addition to Django's users and sessions."""

from typing import Self

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from transcripts.models import Transcript


class ApiToken(models.Model):
    """A bearer token that authenticates as `user`. Only its digest and `hint` are stored."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="api_tokens")
    name = models.CharField(max_length=100, blank=True)
    digest = models.CharField(max_length=64, unique=True)
    hint = models.CharField(max_length=12, help_text="The token's start, by which its holder can recognise it.")
    submission_id = models.CharField(max_length=32, blank=True, help_text="Identifies the form that created it.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.hint


_IS_PENDING = models.Q(follows=False, shown=models.F("transcript"))


class LinkQuerySet(models.QuerySet["Link"]):
    def filter_pending(self) -> Self:
        """Return the links of release 1.0.0 whose frozen copy has not been stored yet."""
        return self.filter(_IS_PENDING)

    def filter_active(self, tokens: list[str]) -> Self:
        """Return the links with one of `tokens`, excluding pending ones and those of a disabled account."""
        return self.filter(~_IS_PENDING, token__in=tokens, transcript__owner__is_active=True)


class Link(models.Model):
    """A token that grants read access to one transcript."""

    transcript = models.ForeignKey(Transcript, models.CASCADE, related_name="links")
    shown = models.ForeignKey(
        Transcript, models.CASCADE, related_name="+", help_text="A copy, or the transcript itself if it `follows`."
    )
    token = models.CharField(max_length=44, unique=True)
    is_redacted = models.BooleanField(default=False)
    follows = models.BooleanField(default=False, help_text="Whether it shows later changes to the transcript.")
    accepts_original_id = models.BooleanField(
        default=False, help_text="Whether the transcript's id addresses the copy. Release 1.0.0 gave out that id."
    )
    submission_id = models.CharField(max_length=32, blank=True, help_text="Identifies the form that created it.")
    created_at = models.DateTimeField(default=timezone.now)

    objects = LinkQuerySet.as_manager()

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"Link {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("link", args=[self.token])


class LoginAttempt(models.Model):
    """A pending or failed login. It is stored in the database so that the rate limit spans all servers."""

    username = models.CharField(max_length=150, db_index=True)
    client = models.CharField(max_length=64, default="", help_text="A network address, or a known browser's id.")
    is_known_browser = models.BooleanField(default=False)
    made_at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return self.username
