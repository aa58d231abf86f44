"""Selection of the call arguments to trace to their source, and token matching of their values."""

import math
import re
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from transcripts.content.embedded_json import parse_embedded_json
from transcripts.content.text import extract_text
from transcripts.content.types import Block, Json, Text, ToolCall, ToolResult

MAX_TRACED_ARGUMENTS = 40
# Shorter values match by chance, and longer ones are text that the model generated.
MIN_VALUE_LENGTH, MAX_VALUE_LENGTH = 3, 300

_ID = re.compile(r"(?=.*\d)[A-Za-z0-9#][\w:-]{4,}", re.ASCII)
_EMAIL = re.compile(r"[\w.+-]+@[\w-]+\.[\w.-]+")
_DATE_OR_AMOUNT = re.compile(r"\d{4}-\d\d(-\d\d.*)?|\d\d?:\d\d.*|\d+(-\d+|x\d+|[A-Za-z]{1,3})?")
_ID_KEY = re.compile(r"(?:(?:^|[._-])(?i:u?u?id)|[a-z]I[dD])s?(?:\[\d+\])?$")
_ZERO_FRACTION = re.compile(r"\.0{1,2}(?!\.?\d)")  # 1999.00 is still 1999
_SHORT_NUMBER = re.compile(r"\d{1,5}")
_PLAIN_WORD = re.compile(r"[a-z]+")
_HEXADECIMAL = re.compile(r"[0-9a-fA-F-]+")
# Arguments that configure the tool, whose values the model takes from the declaration or chooses itself.
_OPTION_KEY = re.compile(
    r"(?:^|_)(?:offset|limit|timeout|max|lines?|range|depth|mode|type|format|action|command|method|encoding)(?:_|$)"
)
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])")
# What surrounds a number that counts lines, or is one field of a date, a time, a path or an id.
_BEFORE_INCIDENTAL_NUMBER = re.compile(r"(?:\w[-/]|\.[A-Za-z]\w*[:(]|\d[:,]|\b[Ll]ines? )\Z")
_AFTER_INCIDENTAL_NUMBER = re.compile(r"[-/:,]\d")
_AFTER_LINE_NUMBER = re.compile(r"[\t→:-]| *[|│]|  ")
_FIRST_UNSPACED_CHARACTER = "\u0e00"  # from Thai on, most scripts put no space between words


class TraceableArgument(Struct, gc=False):
    argument: str  # a path, such as `items[0].sku`
    value: Json
    text: str  # `value` as it would appear in an earlier block's text
    is_id_like: bool  # the model cannot know such a value unless it was in the input


def find_traceable_arguments(arguments: Json) -> list[TraceableArgument]:
    candidates = (
        TraceableArgument(path, value, text, _is_id_like(path, text))
        for path, value in _iter_scalars(arguments, "")
        if MIN_VALUE_LENGTH <= len(text := _serialize_scalar(value)) <= MAX_VALUE_LENGTH and "\n" not in text
    )
    return list(islice(candidates, MAX_TRACED_ARGUMENTS))


def join_path(path: str, key: str | int) -> str:
    return f"{path}[{key}]" if type(key) is int else f"{path}.{key}" if path else str(key)


def normalize_key(key: str) -> str:
    """Return `key` in snake case. An acronym stays one word, so `userID` gives `user_id`."""
    return _WORD_START.sub("_", key).lower()


def _iter_scalars(value: Json, path: str) -> Iterator[tuple[str, Json]]:
    if type(value) is dict:
        for key, item in value.items():
            yield from _iter_scalars(item, join_path(path, key))
    elif type(value) is list:
        for index, item in enumerate(value):
            yield from _iter_scalars(item, join_path(path, index))
    else:
        yield path, value


def _serialize_scalar(value: Json) -> str:
    if type(value) is str:
        return value.strip()
    if isinstance(value, float) and math.isfinite(value):
        return str(value).removesuffix(".0")
    return str(value) if type(value) is int else ""


def _is_id_like(path: str, text: str) -> bool:
    if _ID_KEY.search(path[-40:]):
        return " " not in text
    return bool(_EMAIL.fullmatch(text) or (_ID.fullmatch(text) and not _DATE_OR_AMOUNT.fullmatch(text)))


def is_source(block: Block, argument: TraceableArgument, *, is_prompt: bool = False) -> bool:
    """Return whether `block` gives the value of `argument`. A key, a line number or a stray word is a coincidence."""
    is_common = not argument.is_id_like and any(kind.fullmatch(argument.text) for kind in (_SHORT_NUMBER, _PLAIN_WORD))
    key = _get_key(argument.argument)
    for path, text in _iter_block_values(block):
        if not is_common:
            is_match = contains_argument(text, argument, is_prompt=is_prompt)
        elif _OPTION_KEY.search(key) and not (is_prompt and argument.text.isdigit()):
            is_match = text == argument.text and _get_key(path) == key
        elif is_prompt or argument.text.isdigit():
            is_match = contains_argument(text, argument, is_prompt=is_prompt)
        else:
            is_match = argument.text in map(str.strip, text.lower().split("\n"))
        if is_match:
            return True
    return False


def is_passed_to(call: Block, argument: TraceableArgument) -> bool:
    """Return whether `call` had the value of `argument`, so that its result may only echo it."""
    return any(contains_argument(text, argument) for _, text in _iter_block_values(call))


def _get_key(path: str) -> str:
    """Return the last key of `path` in snake case."""
    return normalize_key(path.rpartition(".")[2].partition("[")[0])


def _iter_block_values(block: Block) -> Iterator[tuple[str, str]]:
    """Yield the path and text of each scalar in `block`, and no key."""
    if type(block) is ToolResult:
        yield from _iter_json_values(block.value)
        for part in block.parts or ():
            yield from _iter_block_values(part)
    elif type(block) is Text:
        yield from _iter_json_values(block.text)
    else:
        yield from _iter_json_values(block.arguments if type(block) is ToolCall else extract_text(block))


def _iter_json_values(value: Json) -> Iterator[tuple[str, str]]:
    """Uses an explicit stack, since JSON inside strings can nest beyond Python's recursion limit."""
    stack = [("", value)]
    while stack:
        key, item = stack.pop()
        item = (type(item) is str and parse_embedded_json(item)) or item
        if type(item) is dict:
            # In a map of records, a key with a digit is an id and not a field's name.
            stack += [*item.items(), *(("", name) for name in item if _ID.fullmatch(name) or _EMAIL.fullmatch(name))]
        elif type(item) is list:
            stack += [(key, member) for member in item]
        else:
            yield key, _serialize_scalar(item)


def contains_argument(text: str, argument: TraceableArgument, *, is_prompt: bool = False) -> bool:
    """Return whether `text` contains `argument` as a whole token. Case matters only in an opaque id from a tool."""
    token = argument.text
    if is_prompt or not argument.is_id_like or _EMAIL.fullmatch(token) or _HEXADECIMAL.fullmatch(token):
        text, token = text.lower(), token.lower()
    is_short_number = not is_prompt and _SHORT_NUMBER.fullmatch(token)
    start = text.find(token)
    while start >= 0:
        end = start + len(token)
        if _is_whole_token(text, start, end) and not (is_short_number and _is_incidental_number(text, start, end)):
            return True
        start = text.find(token, start + 1)
    return False


def _is_whole_token(text: str, start: int, end: int) -> bool:
    before, after = text[max(start - 2, 0) : start], text[end : end + 2]
    is_after_escape = before in (r"\n", r"\t")  # in truncated JSON that a result holds as a string
    is_token_start = is_after_escape or not _is_token_continued(text[start], before[::-1])
    return is_token_start and bool(_ZERO_FRACTION.match(text, end) or not _is_token_continued(text[end - 1], after))


def _is_incidental_number(text: str, start: int, end: int) -> bool:
    before = text[max(start - 20, 0) : start].rpartition("\n")[2]
    is_line_number = not before.strip() and _AFTER_LINE_NUMBER.match(text, end)
    return bool(is_line_number or _BEFORE_INCIDENTAL_NUMBER.search(before) or _AFTER_INCIDENTAL_NUMBER.match(text, end))


def _is_token_continued(edge: str, adjacent: str) -> bool:
    """Return whether a token with the boundary character `edge` continues into `adjacent` (nearest character first)."""
    if edge.isdigit() and adjacent[:1] == "." and adjacent[1:].isdigit():
        return True
    return _is_word_character(edge) and _is_word_character(adjacent[:1])


def _is_word_character(character: str) -> bool:
    return character == "_" or (character.isalnum() and character < _FIRST_UNSPACED_CHARACTER)
