"""Forms for the library and transcript pages."""

from typing import Any

from django import forms

from transcripts.content.text import TITLE_LENGTH
from transcripts.models import MAX_TAG_LENGTH
from viewer.http.downloads import GENERATED_EXPORT_KINDS, MAX_TERM_LENGTH, MAX_TERMS, ExportOptions


class TagsField(forms.CharField):
    def clean(self, value: Any) -> list[str]:
        tags = [tag.strip() for tag in super().clean(value).split(",") if tag.strip()]
        if any(len(tag) > MAX_TAG_LENGTH for tag in tags):
            raise forms.ValidationError(f"A tag can have up to {MAX_TAG_LENGTH} characters. Put commas between tags.")
        return tags


class TitleAndTagsForm(forms.Form):
    title = forms.CharField(max_length=TITLE_LENGTH)
    tags = TagsField(required=False, max_length=6000, help_text="With commas between them.")


class SelectionForm(forms.Form):
    action = forms.ChoiceField(choices=[(name, name) for name in ("tag", "untag", "export", "compare", "delete")])
    tags = TagsField(required=False, max_length=6000)
    confirmed = forms.BooleanField(required=False)


class RedactionForm(forms.Form):
    terms = forms.CharField(
        label="Also redact",
        required=False,
        widget=forms.Textarea({"rows": 3, "spellcheck": "false"}),
        help_text="Names, customer ids or anything else, one on each line. Case and accents are ignored.",
    )
    without_media = forms.BooleanField(label="Leave media out", required=False)
    kind = forms.ChoiceField(choices={key: kind.label for key, kind in GENERATED_EXPORT_KINDS.items()}, required=False)

    def clean_terms(self) -> list[str]:
        terms = [term.strip() for term in self.cleaned_data["terms"].splitlines() if term.strip()]
        if len(terms) > MAX_TERMS or any(len(term) > MAX_TERM_LENGTH for term in terms):
            raise forms.ValidationError(f"Give up to {MAX_TERMS} terms, each of up to {MAX_TERM_LENGTH} characters.")
        return terms

    def get_options(self) -> ExportOptions:
        values = self.cleaned_data
        return ExportOptions(values.get("redact", True), values["terms"], media=not values["without_media"])
