"""A sensitive value that a rule or a search term matched."""

from msgspec import Struct

from transcripts.content.normalization import normalize_text

# Shared account names and default passwords. They are also common words, so they are replaced only in context.
_COMMON_WORDS = frozenset(
    """admin administrator agent app build changeme claude code codex coder data default demo deploy dev developer
    docker example gemini guest jenkins jovyan jupyter local mysql name node pass password postgres project projects
    python redis root runner sandbox secret server service test tester testing token ubuntu user username users
    vagrant vscode work worker workspace""".split()  # noqa: SIM905
)
_MIN_DISTINCTIVE_LENGTHS = {"user": 4, "secret": 6}


class SensitiveValue(Struct, frozen=True, gc=False):
    kind: str  # `key`, `jwt`, `private_key`, `secret`, `email`, `user`, `card`, `phone`, `term` or `media`
    value: str
    prefix: str = ""  # the preceding text that identified it, such as `password=` or `/home/`

    @property
    def is_distinctive(self) -> bool:
        """Whether `value` is identifiable without `prefix`, so that every occurrence can be replaced."""
        if self.kind not in _MIN_DISTINCTIVE_LENGTHS:
            return True
        return len(self.value) >= _MIN_DISTINCTIVE_LENGTHS[self.kind] and self.value.lower() not in _COMMON_WORDS

    @property
    def canonical_value(self) -> str:
        """The key that case, accent and whitespace variants of one value share."""
        if self.kind == "term":
            return " ".join(normalize_text(self.value).split())
        return self.value.casefold() if self.kind == "email" else self.value
