"""Translates between the terms of the library's search box, such as `tool:refund`, and query parameters."""

import re
from collections.abc import Callable

PARAMETERS_BY_PREFIX = {
    "tool": "tool",
    "failed": "failed_tool",
    "error": "error",
    "finding": "finding",
    "tag": "tag",
    "model": "model",
    "status": "status",
    "format": "source_format",
    "since": "since",
    "until": "until",
    "role": "role",
    "id": "id",
}
_PREFIXES_BY_PARAMETER = {name: prefix for prefix, name in PARAMETERS_BY_PREFIX.items()}
_FLAG_TERMS = {
    "has:errors": ("has_errors", "true"),
    "has:findings": ("has_findings", "true"),
    "no:errors": ("has_errors", "false"),
    "no:findings": ("has_findings", "false"),
}
_QUOTED = r'"(?:[^"]|"")*"'
_TERM = re.compile(
    rf'(?P<key>{_QUOTED}|[^\s"<>=!:]+)(?P<operator>:|\s*(?:[<>!]=|[<>=])\s*)(?P<value>{_QUOTED}|[^\s"]+)|"[^"]*"?|[^\s"]+'
)


def extract_filters(text: str, is_attribute_key: Callable[[str], bool]) -> tuple[str, list[tuple[str, str]]]:
    """Split `text` into its words, and its filters as `(parameter, value)`.

    A term with an unknown prefix or attribute key stays a word, so that a URL or a line of code can be searched for.
    """
    words, filters = [], []
    for match in _TERM.finditer(text):
        if parameter := _parse_term(match, is_attribute_key):
            filters.append(parameter)
        else:
            words.append(match[0])
    return " ".join(words), filters


def _parse_term(match: re.Match[str], is_attribute_key: Callable[[str], bool]) -> tuple[str, str] | None:
    if not match["key"] or match[0] in _FLAG_TERMS:
        return _FLAG_TERMS.get(match[0])
    key, operator, value = _unquote(match["key"]), match["operator"].strip(), _unquote(match["value"])
    if operator == ":" and key in PARAMETERS_BY_PREFIX:
        return PARAMETERS_BY_PREFIX[key], value
    return ("where", f"{key}{operator.replace(':', '=')}{value}") if is_attribute_key(key) else None


def format_term(parameter: str, value: str) -> str:
    if parameter == "where":
        return value
    flag_terms = (term for term, flag in _FLAG_TERMS.items() if flag == (parameter, value))
    return next(flag_terms, f"{_PREFIXES_BY_PARAMETER.get(parameter, parameter)}:{quote_value(value)}")


def quote_value(value: str) -> str:
    return '"{}"'.format(value.replace('"', '""')) if re.search(r'[\s"<>=!]|^$', value) else value


def _unquote(value: str) -> str:
    return value[1:-1].replace('""', '"') if value.startswith('"') else value
