"""Detects a secret that is a tool's whole output, so that only the call names it: `printenv DB_PASSWORD`."""

import re
from collections.abc import Iterable, Iterator

from transcripts.content.text import extract_text
from transcripts.content.types import Block, ToolCall, ToolResult
from transcripts.redaction.credentials import classify_name, is_secret_like, iter_named_secrets
from transcripts.redaction.values import SensitiveValue

_MAX_CALL_LENGTH = 400  # a longer call is a script or a file, which can mention a secret by coincidence
_OUTPUT_KEYS = ("stdout", "output", "result", "value")
_NAME = re.compile(r"[\w-]++")
_SINGLE_WORD = re.compile(r"\s*+(\S{8,4096}+)\s*+")


def iter_result_secrets(blocks: Iterable[Block]) -> Iterator[SensitiveValue]:
    calls: dict[str | None, ToolCall] = {}  # a result without an id follows the last call without one
    for block in blocks:
        if type(block) is ToolCall:
            calls[block.id] = block
        elif type(block) is ToolResult and (call := calls.get(block.call_id)):
            output = _SINGLE_WORD.fullmatch(_get_output(block))
            if output and is_secret_like(output[1]) and (name := _find_secret_name(call)):
                yield from iter_named_secrets(name, output[1])


def _get_output(result: ToolResult) -> str:
    if type(value := result.value) is dict:
        return next((value[key] for key in _OUTPUT_KEYS if type(value.get(key)) is str), "")
    return extract_text(result)


def _find_secret_name(call: ToolCall) -> str | None:
    text = extract_text(call)
    return next(filter(classify_name, _NAME.findall(text)), None) if len(text) <= _MAX_CALL_LENGTH else None
