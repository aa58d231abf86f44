"""Compares what two runs have besides their blocks: outcome, model, parameters and declared tools."""

import re
from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from transcripts.analysis.provenance import join_path, normalize_key
from transcripts.content.text import format_json, format_value
from transcripts.content.types import Json, Tool, Transcript

_MAX_DEPTH = 8
# Metadata that differs between any two runs: identifiers, times, token counts and transport details.
_VOLATILE_KEY = re.compile(
    r"(?:^|[_-])(?:u?u?ids?|at|time|timestamp|created|updated|date|duration|latency|ms|usage|fingerprint|headers)$"
)


class FactDifference(Struct, gc=False):
    group: str
    name: str
    a: str | None  # None if the run lacks it
    b: str | None


def compare_facts(a: Transcript, b: Transcript) -> list[FactDifference]:
    differences = _compare_values("Outcome", _get_outcome(a), _get_outcome(b))
    differences += _compare_values("Parameters and metadata", _get_settings(a), _get_settings(b))
    return differences + list(_compare_tools(a.tools, b.tools))


def _compare_values(group: str, a: dict[str, str], b: dict[str, str]) -> list[FactDifference]:
    return [FactDifference(group, name, a.get(name), b.get(name)) for name in a | b if a.get(name) != b.get(name)]


def _get_outcome(transcript: Transcript) -> dict[str, str]:
    responses = [message for message in transcript.messages if message.role == "model" and not message.mark]
    errors = dict.fromkeys([*(message.error for message in transcript.messages), transcript.error])
    reasons = Counter(message.finish_reason for message in responses[:-1] if message.finish_reason)
    outcome = {
        "Status": transcript.status,
        "Last finish reason": responses[-1].finish_reason if responses else None,
        "Earlier finish reasons": ", ".join(f"{reason} × {count}" for reason, count in sorted(reasons.items())),
        "Errors": "\n".join(filter(None, errors)),
    }
    return {name: value for name, value in outcome.items() if value}


def _get_settings(transcript: Transcript) -> dict[str, str]:
    models = dict.fromkeys(filter(None, [transcript.model, *(message.model for message in transcript.messages)]))
    settings = dict(_iter_leaves(transcript.metadata, "", skips_volatile=True))
    return settings | {"model": ", ".join(models)} if models else settings


def _compare_tools(a: list[Tool], b: list[Tool]) -> Iterator[FactDifference]:
    left, right = ({tool.name or tool.kind: tool for tool in tools} for tools in (a, b))
    for name in left | right:
        if name in left and name in right:
            yield from _compare_values(
                "Declared tools", _describe_tool(name, left[name]), _describe_tool(name, right[name])
            )
        else:
            yield FactDifference(
                "Declared tools", name, *("declared" if name in side else None for side in (left, right))
            )


def _describe_tool(name: str, tool: Tool) -> dict[str, str]:
    return dict(
        _iter_leaves({"description": tool.description, "parameters": tool.parameters, **(tool.extra or {})}, name)
    )


def _iter_leaves(value: Json, path: str, depth: int = 0, *, skips_volatile: bool = False) -> Iterator[tuple[str, str]]:
    has_objects = type(value) is list and any(type(item) is dict for item in value)
    if value and depth < _MAX_DEPTH and (has_objects or type(value) is dict):
        for key, item in enumerate(value) if has_objects else value.items():
            if not (skips_volatile and _VOLATILE_KEY.search(normalize_key(str(key)))):
                yield from _iter_leaves(item, join_path(path, key), depth + 1, skips_volatile=skips_volatile)
    elif value is not None and path:
        yield path, format_value(value) or format_json(value)
