"""Detects the secrets that the structure of a JSON value identifies: pairs, tables and argument lists."""

import re
import shlex
from collections.abc import Iterator
from itertools import pairwise

from transcripts.content.types import Json, JsonObject
from transcripts.redaction import rules
from transcripts.redaction.credentials import classify_name, is_secret_like, iter_named_secrets
from transcripts.redaction.tables import iter_column_secrets
from transcripts.redaction.values import SensitiveValue

_VALUE_KEY = re.compile(r"(?i)(?:parameter|default|string|new)?_?value|val|default|text")
_SECRET_MAP_KEY = re.compile(rf"(?i){rules.SECRET_MAP_NAME}|secret")
_DESCRIPTIVE_KEY = re.compile(r"(?i)(?:name|id|domain|path|expires|url|uri|user|host|type|email)$")
_NAME_KEY = re.compile(
    r"(?i)(?:parameter|option|env|field|header)?_?(?:name|key)|header|field|label|variable|selector|locator|element"
)
_CONTROL_SUFFIX = re.compile(r"(?i)(?:[ _-]?(?:field|input|text|box)){1,3}$")  # as in `Password field`


def get_member_names(value: JsonObject, parent_name: str) -> dict[str, str]:
    """Map each generic key of `value`, such as `value`, to the secret's name that a sibling or the parent gives it."""
    if _SECRET_MAP_KEY.fullmatch(parent_name):
        keys = [key for key, item in value.items() if type(item) is str and is_secret_like(item)]
        return {key: "secret" for key in keys if not _DESCRIPTIVE_KEY.search(key)}
    if not (value_keys := [key for key in value if len(key) < 16 and _VALUE_KEY.fullmatch(key)]):
        return {}
    labels = [
        _CONTROL_SUFFIX.sub("", item[-64:])
        for key, item in value.items()
        if type(item) is str and _NAME_KEY.fullmatch(key)
    ]
    name = next(filter(classify_name, [*labels, parent_name]), None)
    return dict.fromkeys(value_keys, name) if name else {}


def iter_structure_secrets(value: JsonObject | list[Json]) -> Iterator[SensitiveValue]:
    """Yield the secrets that the direct members of `value` identify together."""
    if isinstance(value, dict):
        yield from _iter_object_secrets(value)
    elif len(value) > 1 and type(value[0]) is list:
        yield from _iter_table_secrets(value[0], value[1:])
    elif len(value) > 1 and all(type(item) is str for item in value):
        yield from _iter_string_list_secrets(value)


def _iter_object_secrets(value: JsonObject) -> Iterator[SensitiveValue]:
    if type(columns := value.get("columns", value.get("header"))) is list:
        header = [column.get("name") if type(column) is dict else column for column in columns]
        for key in ("rows", "data", "values"):
            yield from _iter_table_secrets(header, value.get(key))
    if value.get("kind") == "Secret":  # Kubernetes
        for key in ("data", "stringData"):
            for item in value[key].values() if type(value.get(key)) is dict else ():
                yield from iter_named_secrets("secret", item) if type(item) is str else ()


def _iter_table_secrets(header: list[Json], rows: Json) -> Iterator[SensitiveValue]:
    # The first of a list of name and value pairs is not a header.
    is_pair = len(header) == 2 and type(header[1]) is str and (is_secret_like(header[1]) or "-" in str(header[0]))
    if type(rows) is list and not is_pair:
        secrets = iter_column_secrets(header, [row for row in rows if type(row) is list])
        yield from (secret for secret in secrets if is_secret_like(secret.value))


def _iter_string_list_secrets(items: list[str]) -> Iterator[SensitiveValue]:
    for name, item in pairwise(items):
        if len(name) < 64 and classify_name(name) and (name.startswith("--") or not item.startswith("-")):
            secrets = iter_named_secrets(name, item)
            yield from (secret for secret in secrets if name.startswith("--") or is_secret_like(secret.value))
    if any(item.startswith("-") for item in items):
        command = " ".join(shlex.quote(item) if " " in item else item for item in items)
        yield from (secret for secret in rules.iter_sensitive_values(command) if secret.kind == "secret")
