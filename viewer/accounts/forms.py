from functools import partial
from secrets import token_hex
from typing import Any

from django import forms
from django.contrib.auth.forms import PasswordChangeForm

from viewer.accounts.links import REDACTED_FOLLOW_MESSAGE
from viewer.views.forms import RedactionForm


class IdempotentForm(forms.Form):
    """Each rendering has its own `submission_id`, by which a view recognizes a reload or a double click."""

    submission_id = forms.CharField(
        max_length=32, required=False, initial=partial(token_hex, 16), widget=forms.HiddenInput
    )


class TokenForm(IdempotentForm):
    name = forms.CharField(label="What it is for", max_length=100, required=False)


class PasswordForm(PasswordChangeForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        del self.fields["old_password"].widget.attrs["autofocus"]  # this form is at the bottom of its page
        self.fields["new_password1"].help_text = "At least 8 characters, and not a common password."
        self.fields["new_password2"].help_text = ""


class LinkForm(IdempotentForm, RedactionForm):
    redact = forms.BooleanField(label="Redact keys, credentials, email addresses and home paths", required=False)
    follows = forms.BooleanField(label="Follow: also show what is added later (not with redaction)", required=False)
    previewed_block_count = forms.IntegerField(required=False, widget=forms.HiddenInput)

    def clean(self) -> None:
        if not self.errors and self.cleaned_data["follows"] and self.get_options().requires_redaction:
            raise forms.ValidationError(REDACTED_FOLLOW_MESSAGE)
